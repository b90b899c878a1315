/** A bed's state in the words that staff read. */

import { alertTitle, leadingAlert, openAlert } from "./alerts.js";
import { duration, nearTime, secondsUntil, timeOfDay } from "./clock.js";
import { bedName, words } from "./page.js";

/** @import {Load} from "api" */
/** @import {AnyBed as Bed, Pose} from "./types.js" */

const FULL_SIDE_DEG = 75;

/** @param {Bed} bed */
export function isAdmitted({ stay }) {
  return "admitted" in stay ? stay.admitted : Boolean(stay.patient);
}

/** @param {Bed} bed */
export function isVacant(bed) {
  return !isAdmitted(bed) && !bed.occupied && !bed.turn_due_at;
}

/**
 * The stay that was transferred, but whose body the mat still feels here.
 * @template {Bed} B
 * @param {B} bed
 * @returns {B["not_moved"]}
 */
export function notMoved(bed) {
  return bed.leftover && !bed.clocks_kept ? bed.not_moved : null;
}

/**
 * The plan that holds for the body in the bed.
 * @template {Bed} B
 * @param {B} bed
 * @returns {B["stay"]["plan"]}
 */
export function planOf(bed) {
  return ("plan_in_force" in bed && bed.plan_in_force) || bed.stay.plan;
}

/**
 * Why the bed's mat does not see its patient.
 * @param {Bed} bed
 */
export function gapWords({ gap, still_in }) {
  return still_in ? `Still in ${bedName(still_in)}` : gap ? words.gap[gap] : "";
}

/**
 * The name of the patient who has left on paper, and may not have gone. A wall display has none.
 * @param {Bed} bed
 */
export function leaverName({ not_moved }) {
  return (not_moved && "patient" in not_moved && not_moved.patient?.name) || "";
}

/**
 * Who lies in the bed in place of its patient, or may. It is empty if nobody does.
 * @param {Bed} bed
 */
export function liesHere(bed) {
  if (bed.in_doubt_since) return bed.occupied ? `Is it ${leaverName(bed) || "the last patient"}?` : "";
  return isAdmitted(bed) && bed.not_moved && bed.gap === "awaited" && bed.body_since ? `${leaverName(bed) || "Another patient"} lies here` : "";
}

/**
 * Who set off the bed's exit alert.
 * @param {Bed} bed
 * @param {string} at
 */
export function whoGotUp(bed, at) {
  const other = leaverName(bed) || "another patient";
  if (!isAdmitted(bed) || !(bed.still_in || leaverName(bed))) return whoIsIn(bed);
  return bed.in_doubt_since && secondsUntil(bed.in_doubt_since) < secondsUntil(at) ? `${whoIsIn(bed)} or ${other}` : `Left by ${other}`;
}

/** @param {Bed} bed */
export function whoIsIn(bed) {
  const patient = "patient" in bed.stay ? bed.stay.patient : null;
  const left = !patient && !bed.clocks_kept && leaverName(bed);
  if (left) return bed.leftover ? `Probably ${left}` : bed.occupied ? `Is it ${left}?` : `Left by ${left}`;
  const discharge = "last_discharge" in bed && bed.last_discharge;
  if (!patient && discharge) return `${bed.occupied ? "Occupied; discharge" : "Last discharge"} ${timeOfDay(discharge.time)}`;
  if (bed.leftover) return "Probably the last patient";
  return patient?.name ?? (bed.occupied ? "Occupied, nobody admitted" : "Nobody admitted");
}

/**
 * The countdown, or with no connection the time that it was counting to.
 * @param {Bed} bed
 * @param {boolean} live
 */
export function countdown(bed, live) {
  if (!bed.turn_due_at) {
    const amount = bed.status !== "live" || !live ? "Unknown" : isVacant(bed) ? "Vacant" : bed.occupied ? "In bed" : "Out of bed";
    return { lead: "No turn clock", amount, share: 0 };
  }
  const leftS = secondsUntil(bed.turn_due_at);
  const share = 1 - leftS / bed.turn_every_s;
  if (!live) return { lead: "Last known: due at", amount: nearTime(bed.turn_due_at), share };
  if (bed.must_turn_now) return { lead: "Forbidden:", amount: "Turn now", share };
  if (bed.turn_state === "overdue") return { lead: "Overdue by", amount: duration(-leftS), share };
  return { lead: "Turn in", amount: duration(leftS), share };
}

/**
 * What to beware of, when even the best side to turn to would load a wound.
 * @param {Bed} bed
 */
export function woundWarning(bed) {
  const sites = "turn_to_wounds" in bed ? bed.turn_to_wounds.map((site) => words.site[site].toLowerCase()) : [];
  return sites.length ? `Loads a wound: ${sites.join(", ")}` : "";
}

/**
 * An angle as coarse as the mat can tell it.
 * @param {number} degrees
 */
export function aboutDegrees(degrees) {
  return `about ${Math.round(Math.abs(degrees) / 5) * 5}°`;
}

/**
 * Such as "At most 30°". It is empty for a plan with no limit.
 * @param {import("api").Plan} plan
 */
export function headLimits({ head_least_deg: least, head_most_deg: most }) {
  if (least !== null && most !== null) return `From ${least}° to ${most}°`;
  return least !== null ? `At least ${least}°` : most !== null ? `At most ${most}°` : "";
}

/**
 * The cue for the nurse who is still at the bed, in words.
 * @param {Bed} bed
 */
export function bedsideCue({ cues: [cue] }) {
  return ["sacrum_loaded", "too_shallow", "turn_not_seen", "heel_loaded"].includes(cue) ? words.cue[cue] : "";
}

/**
 * Such as "Left, about 30°".
 * @param {{posture: string, roll_deg: number | null}} lying
 */
export function postureWords({ posture, roll_deg }) {
  if ((posture !== "left" && posture !== "right") || roll_deg === null) return words.posture[posture];
  return `${words.posture[posture]}, ${Math.abs(roll_deg) < FULL_SIDE_DEG ? aboutDegrees(roll_deg) : "full side"}`;
}

/**
 * How the patient lies, and for how long.
 * @param {Bed} bed
 * @param {boolean} live
 * @param {Pose} [pose] the live frame's
 */
export function position(bed, live, pose) {
  // A bed exit does not wait for the posture to be confirmed, so neither does what is said of it.
  if (pose && pose.posture !== bed.posture && openAlert(bed, "bed_exit")) {
    return { what: words.posture[pose.posture], lasting: "now" };
  }
  const since = bed.observed ? bed.posture_since : bed.unobserved_since;
  const lasting = since && live ? duration(-secondsUntil(since)) : "";
  const surface = bed.status === "no_mat" && !bed.in_chair && bed.surface && words.surface[bed.surface];
  if (surface) return { what: `Last known: ${surface.toLowerCase()}`, lasting: "" };
  // A lost signal has an alert that names it already.
  if (!bed.observed) return { what: bed.gap && bed.gap !== "no_signal" ? gapWords(bed) : "Unobserved", lasting };
  // The mat knows only how long they have been out of bed, and its word beats the record's.
  if (bed.in_chair && bed.posture === "empty") return { what: "In chair", lasting: "" };
  if (isVacant(bed)) return { what: "Empty", lasting: "" };
  return { what: bed.shallow_tilt ? "Back: tilt too shallow" : postureWords(bed), lasting };
}

/**
 * Why the patient is not seen, in a word or two. It is empty if they are.
 * @param {Bed} bed
 */
export function doubt(bed) {
  return bed.observed || isVacant(bed) ? "" : gapWords(bed) || "Unobserved";
}

/**
 * The one thing to say of a bed. Only a bed that the mat sees is ever called within plan.
 * @param {Bed} bed
 * @param {boolean} live
 * @returns {{text: string, icon: string, alert?: import("./types.js").Alert}}
 */
export function headline(bed, live) {
  const alert = leadingAlert(bed.alerts);
  // Losing the connection is no evidence that an alert has ended.
  if (!live) return { text: alert ? `${alertTitle(alert)} · not live` : "Not live", icon: "eye-off", alert };
  const question = alert?.kind === "patient_away" && bed.in_doubt_since && liesHere(bed);
  if (alert?.state === "active") return { text: question || alertTitle(alert), icon: "", alert };
  if (!bed.monitored) return { text: "Not monitored", icon: "warning" };
  if (bed.pause && !alert?.waits_for_person) {
    // It may be the wrong patient's pause.
    const isDoubted = bed.pause.reason === "off_ward" && bed.observed && bed.occupied;
    return { text: `${isDoubted ? "Still in bed, paused" : words.pause[bed.pause.reason]} until ${timeOfDay(bed.pause.until)}`, icon: "pause" };
  }
  if (alert) return { text: question || alertTitle(alert), icon: "bell-off", alert };
  const turn = bed.turn_state;
  if (bed.must_turn_now) return { text: words.alert.restricted_posture, icon: "clock" };
  if (turn === "overdue") return { text: words.alert.prolonged_posture, icon: "clock" };
  if (liesHere(bed)) return { text: liesHere(bed), icon: "warning" };
  if (bed.still_in) return { text: "Has not come yet", icon: "warning" };
  if (bed.status === "no_mat") return { text: words.gap.no_mat, icon: "eye-off" };
  if (!bed.observed) return { text: "Unobserved", icon: "eye-off" };
  // The record has that body elsewhere, and this clock may have begun only with the entry.
  if (bed.leftover && !bed.clocks_kept) return { text: "Has not left the bed", icon: "warning" };
  if (turn === "due_soon" && !bedsideCue(bed)) return { text: "Due soon", icon: "clock" };
  if (bed.cues.length) return { text: words.cue[bed.cues[0]], icon: "info" };
  return turn === "ok" ? { text: bed.head_in_doubt ? "Turns within plan" : "Within plan", icon: "check" } : { text: "", icon: "" };
}

/**
 * A surface's or a site's time under load, now.
 * @param {Bed} bed
 * @param {Load | undefined} load
 */
export function loadedSeconds(bed, load) {
  if (!load) return 0;
  return load.loaded_s + (load.loaded ? Math.max(-secondsUntil(bed.as_of), 0) : 0);
}
