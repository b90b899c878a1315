/** The orders in which beds are shown. */

import { isVacant } from "../describe.js";

/** @import {AnyBed as Bed} from "../types.js" */

const NATURAL = new Intl.Collator("en", { numeric: true });

/**
 * A forbidden posture cannot wait for its clock.
 * @param {Bed} bed
 */
function dueMs(bed) {
  if (bed.must_turn_now) return 0;
  return bed.turn_due_at ? Date.parse(bed.turn_due_at) : Number.MAX_SAFE_INTEGER;
}

/**
 * Bed 2 before bed 10.
 * @param {Bed} a
 * @param {Bed} b
 */
export function byName(a, b) {
  return NATURAL.compare(a.id, b.id);
}

/**
 * @param {Bed} a
 * @param {Bed} b
 */
export function byNeed(a, b) {
  return b.urgency - a.urgency || dueMs(a) - dueMs(b) || Number(isVacant(a)) - Number(isVacant(b)) || byName(a, b);
}

/**
 * Those who can be turned, soonest first. A patient who is away or in a procedure cannot.
 * @param {Bed[]} beds
 */
export function turnQueue(beds) {
  const waiting = beds.filter((bed) => bed.turn_due_at && (!bed.pause || bed.in_chair));
  return waiting.sort((a, b) => dueMs(a) - dueMs(b) || byName(a, b));
}
