/** The next turn, and the clock of each surface that bears weight. */

import { duration, interval, nearTime, timeOfDay } from "../clock.js";
import { loadedSeconds } from "../describe.js";
import { find, findAll, partsOf, setAttribute, setShare, setText, show } from "../dom.js";
import { BedSummary } from "../bed_summary.js";
import { bedName, page, words } from "../page.js";

/** @import {Load} from "api" */
/** @import {Bed, Pose} from "../types.js" */

const summary = new BedSummary(find("#turn"));
const surfaces = findAll("[data-surface]").map((element) => ({ element, parts: partsOf(element) }));

/**
 * @param {Bed} bed
 * @param {Load | undefined} load
 */
function surfaceState(bed, load) {
  if (!load && bed.observed) return "Rested";
  if (!load) return !bed.turn_due_at ? "" : bed.surface === "unknown" ? "Not known" : "Rested, as far as known";
  if (load.loaded) return bed.observed ? "Bearing weight" : "Running on, unobserved";
  return load.relieved_at && bed.observed ? `Resting until ${timeOfDay(load.relieved_at)}` : "Not yet rested";
}

/**
 * @param {Bed} bed
 * @param {Pose} [pose]
 */
function remark(bed, pose) {
  if (bed.still_in) return `The mat of ${bedName(bed.still_in)} last saw: ${words.posture[bed.posture].toLowerCase()}.`;
  if (bed.status === "no_mat" && bed.turn_due_at) return "This bed has no mat, so its clock goes by the turns that you chart.";
  if (!bed.observed && bed.turn_due_at) {
    const last = bed.posture === "unknown" ? "" : ` The mat last saw: ${words.posture[bed.posture].toLowerCase()}.`;
    const why = bed.gap === "awaited" ? "No mat feels the patient" : "The mat cannot tell the posture";
    return `${why}, so the clock runs on and nothing is relieved.${last}`;
  }
  if (bed.leftover && !bed.not_moved) {
    const clock = bed.clocks_kept ? "Their clocks and plan go on here." : "This clock began with that entry, so turn them by their own clock and plan.";
    return `The mat still feels the patient who was recorded as leaving. ${clock} If they are staying, undo the discharge or correct the transfer.`;
  }
  if (bed.shallow_tilt) return "The patient leans to one side, but the tilt is too shallow to count as a turn.";
  if (bed.turn_state === "overdue" && !bed.turn_to && !bed.in_chair) return "The plan allows no other side. Relieve the skin as you can, or change the plan.";
  const side = pose && pose.posture !== bed.posture && words.turn_to[pose.posture];
  if (!side) return "";
  // The cue waits for the turn to be confirmed, and the nurse may not.
  const sacrum = pose.posture !== "supine" && pose.sites.sacrum?.state === "loaded" ? ", with weight still on the sacrum" : "";
  return `The mat now sees the patient on the ${side}${sacrum}. It counts once it has held for about ${interval(page.confirm_after_s)}.`;
}

/**
 * How the last turn went, if a mat sensed it.
 * @param {Bed} bed
 */
function outcome({ last_turn: turn, last_turn_at }) {
  if (!turn || turn.start !== last_turn_at) return "";
  const freed = turn.sacrum === "free" ? ", sacrum free" : "";
  return `${words.turned_by[turn.by]} · ${words.verdict[turn.verdict]}${freed}`;
}

/**
 * @param {Bed} bed
 * @param {boolean} live
 * @param {Pose} [pose] the live frame's
 */
export function showClocks(bed, live, pose) {
  summary.update(bed, live, pose);
  setText(summary.parts.due, bed.must_turn_now ? "Now" : bed.turn_due_at ? nearTime(bed.turn_due_at) : "No clock");
  setText(summary.parts.last, bed.last_turn_at ? nearTime(bed.last_turn_at) : "None yet");
  setText(summary.parts.outcome, outcome(bed));
  const said = remark(bed, pose);
  setText(summary.parts.remark, said);
  show(summary.parts.remark, said);

  for (const { element, parts } of surfaces) {
    const { surface = "" } = element.dataset;
    const load = bed.surfaces[surface];
    const seconds = loadedSeconds(bed, load);
    show(element, load || !("rare" in element.dataset));
    setAttribute(element, "data-loaded", Boolean(load?.loaded));
    setText(parts.time, load ? duration(seconds) : "");
    setText(parts.state, surfaceState(bed, load));
    setShare(parts.bar, seconds / bed.turn_every_s);
    setAttribute(parts.bar, "data-unobserved", !bed.observed || !live);
  }
}
