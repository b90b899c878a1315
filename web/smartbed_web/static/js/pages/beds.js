/** The page of beds and mats. */

import { find, findAll, offerFields } from "../dom.js";
import { onOpening } from "../forms/dialogs.js";
import "./admin.js";

/** @param {HTMLElement} form */
function offerChosenParts(form) {
  for (const part of findAll("[data-when]", form)) offerFields(part, form.querySelector(`${part.dataset.when}:checked`));
}

/**
 * The call replaces all of the settings, so those that the form has no field for go along as they were.
 * @param {HTMLElement} form
 * @param {object} values
 */
function keepTheRest(form, values) {
  find(".dialog-foot .primary", form).dataset.sends = JSON.stringify(values);
}

for (const form of findAll("form:has([data-when])")) form.addEventListener("change", () => offerChosenParts(form));
onOpening("add-mat", ({ form }) => offerChosenParts(form));
onOpening("edit-mat", ({ form }, { values = {} }) => keepTheRest(form, values));
onOpening("ward-rules", ({ form }, { values = {} }) => {
  /** @type {HTMLInputElement} */ (find("#has-night")).checked = Boolean(values.night);
  offerChosenParts(form);
  keepTheRest(form, { ...values, night: null });
});
