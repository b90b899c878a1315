/** What the server put in the page for its scripts. */

import { find } from "./dom.js";

/** @type {import("api").PageData} */
export const page = JSON.parse(find("#page-data").textContent ?? "");

export const { words } = page;

/**
 * A bare number beside a countdown would not read as a bed.
 * @param {string} id
 */
export function bedName(id) {
  return /^\d/.test(id) ? `Bed ${id}` : id;
}
