/** The dialogs for a skin check, a wound and a risk score. */

import { dayAndTime } from "./clock.js";
import { find, findAll, offerFields, setText, show } from "./dom.js";
import { onOpening } from "./forms/dialogs.js";
import { words } from "./page.js";

/** @import {Bed} from "./types.js" */

/**
 * What a new entry of each kind starts with.
 * @param {string} kind
 * @param {Bed} bed
 */
export function firstValues(kind, bed) {
  return kind === "risk_scored" ? { risk: { scale: bed.risk?.scale ?? "" } } : {};
}

/**
 * Fill in what the dialogs say of their bed, each time that they open.
 * @param {(stayId: string | undefined) => Bed | undefined} bedOf
 */
export function prepareSkinDialogs(bedOf) {
  onOpening("skin_checked", ({ form }, { target }) => {
    for (const last of findAll("[data-last]", form)) {
      const found = bedOf(target)?.skin_findings.find(({ site }) => site === last.dataset.last);
      show(last, found);
      setText(last, found ? `${words.finding[found.finding]}, ${dayAndTime(found.time)}` : "");
    }
  });
  onOpening("wound", ({ form, lower }, { target, values = {} }) => {
    const [site, stage] = /** @type {HTMLSelectElement[]} */ (findAll("[name^=wound]", form));
    // An update with another site would be a second wound.
    for (const option of site.options) option.disabled = Boolean(values.wound) && option.value !== values.wound.site;
    offerFields(lower, false);
    site.onchange = stage.onchange = () => {
      const before = bedOf(target)?.wounds.find((wound) => wound.site === site.value)?.stage;
      offerFields(lower, before?.startsWith("stage") && stage.value.startsWith("stage") && stage.value < before);
    };
  });
}

for (const button of findAll("[data-part=normal]")) {
  button.addEventListener("click", () => {
    // A site that was not normal last time needs an answer of its own.
    for (const field of findAll("[data-part=usual] .field:has([data-last][hidden])", button.parentElement ?? button)) {
      /** @type {HTMLSelectElement} */ (find("select", field)).value ||= "normal";
    }
    button.dispatchEvent(new Event("input", { bubbles: true }));
  });
}
