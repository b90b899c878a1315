/** The people page. The server draws its lists, so each change loads it again. */

import { find } from "../dom.js";
import "./forms.js";

addEventListener("saved", (event) => {
  const stale = document.querySelector("[data-locked-out]");
  if (/** @type {Element} */ (event.target).closest("#set-password") && !stale) return;
  const token = /** @type {CustomEvent} */ (event).detail?.token;
  if (!token) return location.reload();
  const dialog = /** @type {HTMLDialogElement} */ (find("#new-token"));
  const input = /** @type {HTMLInputElement} */ (find("input", dialog));
  input.value = token;
  dialog.addEventListener("close", () => location.reload());
  dialog.showModal();
  input.select();
});
