/** A nurse takes her patients, and has their alerts pushed to this phone. */

import { find, setText } from "../dom.js";
import { bedPath, call } from "../rest.js";
import { toast, toastFailure } from "../shell/toast.js";
import "./forms.js";

const form = /** @type {HTMLFormElement} */ (find("#shift"));

/** @param {boolean} isWorking whether alerts come by the present subscription, which a failure must then not cost */
async function subscribe(isWorking) {
  if (!isSecureContext) throw new Error("Notifications need this site to be served over HTTPS. Ask an admin.");
  if (!("PushManager" in window)) throw new Error("This browser takes no notifications. On an iPhone, add this site to the Home Screen and open it from there.");
  if ((await Notification.requestPermission()) !== "granted") throw new Error("Notifications are blocked for this site. Allow them in the browser's settings.");
  const { key } = /** @type {import("api").PushKey} */ (await call("POST", "/me/shift/key"));
  await navigator.serviceWorker.register("/service-worker.js");
  const { pushManager } = await navigator.serviceWorker.ready;
  // An older one may have lapsed unnoticed, or be for the key of another database.
  if (!isWorking) await (await pushManager.getSubscription())?.unsubscribe();
  const subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: key }).catch(() => {
    throw new Error("This phone cannot reach its maker's push service. Check its connection to the internet.");
  });
  const { endpoint, keys } = subscription.toJSON();
  return { endpoint, keys };
}

/**
 * @param {FormData} values
 * @param {boolean} hasBegun
 */
async function setShift(values, hasBegun) {
  await call("PUT", "/me/shift", { ward: values.get("ward"), hours: Number(values.get("hours")), ...(await subscribe(hasBegun)) });
  location.reload();
}

/** @type {Record<string, (values: FormData) => Promise<void>>} */
const actions = {
  start: (values) => setShift(values, false),
  extend: (values) => setShift(values, true),
  async test() {
    await call("POST", "/me/shift/test");
    toast("Sent. If it does not show in a moment, alerts will not either.");
  },
  async end() {
    await call("DELETE", "/me/shift");
    location.reload();
  },
};

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  setText(find(".problem", form), "");
  actions[/** @type {HTMLButtonElement} */ (event.submitter).value](new FormData(form))
    .catch((error) => setText(find(".problem", form), error.message))
    .finally(() => (form.ariaBusy = null));
});

find("#patients").addEventListener("change", ({ target }) => {
  const box = /** @type {HTMLInputElement} */ (target);
  const { checked } = box;
  call(checked ? "PUT" : "DELETE", `/me${bedPath(box.value)}`).catch((error) => {
    box.checked = !checked;
    toastFailure(error);
  });
});
