/** For a dialog whose call replaces all of something's values. */

import { find } from "../dom.js";

/**
 * Those that the form has no field for go along as they were.
 * @param {HTMLElement} form
 * @param {object} values
 */
export function keepTheRest(form, values) {
  find(".dialog-foot .primary", form).dataset.sends = JSON.stringify(values);
}
