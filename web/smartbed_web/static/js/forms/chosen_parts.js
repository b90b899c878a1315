/** A `data-when` part of a form is there only while that choice is made. */

import { findAll, offerFields } from "../dom.js";

/** @param {HTMLElement} form */
export function offerChosenParts(form) {
  for (const part of findAll("[data-when]", form)) offerFields(part, form.querySelector(`${part.dataset.when}:checked`));
}

for (const form of findAll("form:has([data-when])")) {
  form.addEventListener("change", () => offerChosenParts(form));
  offerChosenParts(form);
}
