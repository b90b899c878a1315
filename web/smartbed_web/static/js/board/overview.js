/** The head of the board and of the wall: whom to turn next, and the ward in four numbers. */

import { isVacant, turnState } from "../describe.js";
import { find, findAll, partsOf, setAttribute, setText, show } from "../dom.js";
import { Face } from "../face.js";
import { bedPath } from "../rest.js";
import { turnQueue } from "./order.js";

const places = findAll("#queue .place").map((element) => new Face(element));
const counts = partsOf(find("#counts"));

/**
 * @param {import("../types.js").Bed[]} beds
 * @param {boolean} live
 */
export function showOverview(beds, live) {
  const queue = turnQueue(beds);
  places.forEach((place, index) => {
    const bed = queue[index];
    show(place.element, bed);
    if (!bed) return;
    place.update(bed, live);
    if (place.element.matches("a")) setAttribute(place.element, "href", bedPath(bed.id));
  });
  show(find("#no-turns"), beds.length && !queue.length);

  const inUse = beds.filter((bed) => !isVacant(bed));
  const numbers = {
    overdue: inUse.filter((bed) => turnState(bed) === "overdue").length,
    soon: inUse.filter((bed) => turnState(bed) === "soon").length,
    alerts: beds.flatMap((bed) => bed.alerts).length,
    unobserved: inUse.filter((bed) => !bed.observed).length,
  };
  for (const [name, number] of Object.entries(numbers)) {
    setText(counts[name], live ? String(number) : "?");
    setAttribute(counts[name], "data-zero", !number);
  }
}
