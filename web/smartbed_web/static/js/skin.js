/** The dialogs for a skin check, a wound and a risk score. */

import { findAll } from "./dom.js";

/** @import {Bed} from "./types.js" */

/**
 * What a new entry of each kind starts with.
 * @param {string} kind
 * @param {Bed} bed
 */
export function firstValues(kind, bed) {
  return kind === "risk_scored" ? { risk: { scale: bed.risk?.scale ?? "" } } : {};
}

for (const button of findAll("[data-part=normal]")) {
  button.addEventListener("click", () => {
    for (const site of /** @type {HTMLSelectElement[]} */ (findAll("[data-part=usual] select", button.parentElement ?? button))) site.value ||= "normal";
    button.dispatchEvent(new Event("input", { bubbles: true }));
  });
}
