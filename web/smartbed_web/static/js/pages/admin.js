/** An admin's page. The server draws its lists, so each change loads it again. */

import { find } from "../dom.js";
import "./forms.js";

addEventListener("saved", (event) => {
  // Such a dialog changes nothing in the lists, and says itself that it is done.
  if (/** @type {HTMLElement} */ (event.target).dataset.done && !document.querySelector("[data-locked-out]")) return;
  const { token, secret = token } = /** @type {CustomEvent} */ (event).detail ?? {};
  if (!secret) return location.reload();
  const dialog = /** @type {HTMLDialogElement} */ (find("dialog.shows-secret"));
  const input = /** @type {HTMLInputElement} */ (find("input", dialog));
  input.value = secret;
  dialog.addEventListener("close", () => location.reload());
  dialog.showModal();
  input.select();
});
