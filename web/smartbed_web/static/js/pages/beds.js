/** The page of beds and wards. */

import { find } from "../dom.js";
import { offerChosenParts } from "../forms/chosen_parts.js";
import { onOpening } from "../forms/dialogs.js";
import { keepTheRest } from "../forms/whole_values.js";
import "./admin.js";

onOpening("ward-rules", ({ form }, { values = {} }) => {
  /** @type {HTMLInputElement} */ (find("#has-night")).checked = Boolean(values.night);
  offerChosenParts(form);
  keepTheRest(form, { ...values, night: null });
});
