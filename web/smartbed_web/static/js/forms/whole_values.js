/** For a dialog whose call replaces all of something's values. */

import { find } from "../dom.js";

/**
 * Those that the form has no field for go along as they were, so nobody else's change is merged in.
 * @param {HTMLElement} form
 * @param {object} values
 */
export function keepTheRest(form, values) {
  form.dataset.whole = "";
  find(".dialog-foot .primary", form).dataset.sends = JSON.stringify(values);
}
