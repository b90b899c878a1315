/** The ward and the patients that were last chosen on the board. They hold on this tab's other pages. */

import { findAll } from "../dom.js";
import { link } from "../rest.js";

/** @typedef {{ward: string | null, mine: string | null}} Choice as the board's query has it */

/** @returns {Choice} */
export function choice() {
  return JSON.parse(sessionStorage.getItem("choice") ?? '{"ward": null, "mine": null}');
}

/** @param {Choice} chosen */
export function choose(chosen) {
  sessionStorage.setItem("choice", JSON.stringify(chosen));
  carryChoice();
}

/** Put it into the query of each link whose `data-carries` names its parts. */
export function carryChoice() {
  for (const anchor of /** @type {HTMLAnchorElement[]} */ (findAll("a[data-carries]"))) {
    const carried = Object.entries(choice()).filter(([name]) => anchor.dataset.carries?.includes(name));
    anchor.href = link(anchor.pathname, Object.fromEntries(carried));
  }
}
