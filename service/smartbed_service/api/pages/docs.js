/** Swagger UI. The answers that it shows hold patients' names, so it locks as every page does. */

const ASK_EVERY_S = 5;
const docs = document.getElementById("docs");
const csrf = { "X-CSRF-Token": docs.dataset.csrfToken };
let locksAtMs = Infinity;
let used = false;

SwaggerUIBundle({
  url: "/openapi.json",
  domNode: docs,
  validatorUrl: null,
  requestInterceptor(request) {
    Object.assign(request.headers, csrf);
    return request;
  },
});

async function askWhenItLocks() {
  if (used) await fetch("/api/v1/me/activity", { method: "POST", headers: csrf });
  used = false;
  const response = await fetch("/api/v1/me/session");
  if (response.status === 401) locksAtMs = 0;
  else if (response.ok) locksAtMs = Date.now() + 1000 * ((await response.json()).locks_in_s ?? Infinity);
}

async function lockWhenIdle() {
  // With the server away, the last answer stands.
  const waited = new Promise((resolve) => setTimeout(resolve, 1000));
  await Promise.race([askWhenItLocks().catch(() => {}), waited]);
  const leftMs = locksAtMs - Date.now();
  if (leftMs > 0) return setTimeout(lockWhenIdle, Math.min(leftMs, 1000 * ASK_EVERY_S));
  docs.remove();
  location.reload();
}

for (const input of ["pointerdown", "keydown", "wheel"]) addEventListener(input, () => (used = true), { passive: true });
lockWhenIdle();
