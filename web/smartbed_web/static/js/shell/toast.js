/** Short messages about what was just done, or could not be. */

import { find } from "../dom.js";

/**
 * @param {string} message
 * @param {{failed?: boolean}} [options]
 */
export function toast(message, { failed = false } = {}) {
  const element = Object.assign(document.createElement("p"), { className: "toast", textContent: message });
  element.toggleAttribute("data-failed", failed);
  find("#toasts").replaceChildren(element);
  setTimeout(() => element.remove(), failed ? 12_000 : 4000);
}

/** @param {Error} error */
export function toastFailure(error) {
  toast(error.message, { failed: true });
}
