/** Signing out, which must hold on a shared computer even when the server cannot be reached. */

import { findAll } from "../dom.js";

const PATIENCE_MS = 5000;
const RETRY_MS = 2000;

/** Take everything off the screen. */
function showUnreachable() {
  const notice = Object.assign(document.createElement("p"), { className: "panel", role: "alert" });
  notice.textContent = "You are signed out. The server is not answering, so this screen shows no alerts. Trying again…";
  const main = Object.assign(document.createElement("main"), { className: "centred" });
  main.append(notice);
  for (const dialog of findAll("dialog[open]")) /** @type {HTMLDialogElement} */ (dialog).close();
  for (const element of findAll("body > *")) element.style.setProperty("display", "none", "important");
  document.body.append(main);
}

/** @param {URLSearchParams} body */
async function tellServer(body) {
  const headers = { Accept: "application/json" };
  const response = await fetch("/sign-out", { method: "POST", headers, body, signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error(`The server answered with error ${response.status}.`);
  location.replace((await response.json()).next);
}

/** @param {HTMLFormElement} form */
async function signOut(form) {
  const body = new URLSearchParams(/** @type {any} */ (new FormData(form)));
  sessionStorage.removeItem("draft");
  // A script cannot delete the session's cookie. The server refuses it when this one comes too.
  document.cookie = "smartbed_signed_out=1; path=/; samesite=lax";
  for (let attempt = 0; ; attempt++) {
    try {
      return await tellServer(body);
    } catch {
      if (!attempt) showUnreachable();
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      // Somebody has signed in since, in another tab.
      if (!document.cookie.includes("smartbed_signed_out=")) return location.replace("/");
    }
  }
}

addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (!form.matches("[action='/sign-out']")) return;
  event.preventDefault();
  signOut(form);
});
