/** The head of the board and of the wall: whom to turn next, and the ward in four numbers. */

import { isVacant, notMoved } from "../describe.js";
import { find, findAll, partsOf, setAttribute, setText, show } from "../dom.js";
import { BedSummary } from "../bed_summary.js";
import { bedPath } from "../rest.js";
import { turnQueue } from "./order.js";

export class Overview {
  #places = findAll("#queue .place").map((element) => new BedSummary(element));
  #counts = partsOf(find("#counts"));

  /**
   * @param {import("../types.js").AnyBed[]} beds
   * @param {boolean} live
   */
  update(beds, live) {
    // A patient who has not moved yet counts once, in the bed where they lie.
    const notYetIn = new Set(beds.map((bed) => notMoved(bed)?.bed));
    const lainIn = beds.filter(({ id }) => !notYetIn.has(id));
    const queue = turnQueue(lainIn);
    this.#places.forEach((place, index) => {
      const bed = queue[index];
      show(place.element, bed);
      if (!bed) return;
      place.update({ ...bed, id: bed.still_in ?? bed.id, still_in: null }, live);
      if (place.element.matches("a")) setAttribute(place.element, "href", bedPath(bed.id));
    });
    show(find("#no-turns"), beds.length && !queue.length);

    const inUse = lainIn.filter((bed) => !isVacant(bed));
    const numbers = {
      overdue: inUse.filter((bed) => bed.turn_state === "overdue").length,
      soon: inUse.filter((bed) => bed.turn_state === "due_soon").length,
      alerts: beds.reduce((count, bed) => count + bed.alerts.length, 0),
      unobserved: inUse.filter((bed) => !bed.observed).length,
    };
    for (const [name, number] of Object.entries(numbers)) {
      setText(this.#counts[name], live ? String(number) : "?");
      setAttribute(this.#counts[name], "data-zero", !number);
    }
  }
}
