/** Showing a mat's new account on the broker, once. */

import { find } from "../dom.js";
import { fillForm } from "../forms/values.js";

/** @param {import("api").BrokerAccount} account */
export function showAccount(account) {
  const dialog = /** @type {HTMLDialogElement} */ (find("#new-account"));
  const form = /** @type {HTMLFormElement} */ (find("form", dialog));
  fillForm(form, account);
  dialog.addEventListener("close", () => form.reset(), { once: true });
  dialog.showModal();
}
