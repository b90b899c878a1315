/** The people page. The server draws its lists, so each change loads it again. */

import { find } from "../dom.js";
import "./forms.js";

addEventListener("saved", (event) => {
  if (/** @type {Element} */ (event.target).closest("#set-password")) return;
  const token = /** @type {CustomEvent} */ (event).detail?.token;
  if (!token) return location.reload();
  const dialog = /** @type {HTMLDialogElement} */ (find("#new-token"));
  const input = /** @type {HTMLInputElement} */ (find("input", dialog));
  input.value = token;
  dialog.addEventListener("close", () => location.reload());
  dialog.showModal();
  input.select();
});
