/** Who is in the bed, their plan, and the buttons that change either. */

import { openAdmit, openEntry, openForStay, openReopen, undoableDischarge } from "../actions.js";
import { alertTitle, openAlert } from "../alerts.js";
import { dayAndTime, interval, nearTime } from "../clock.js";
import { headLimits, isAdmitted, isVacant, notMoved, planOf, whoIsIn } from "../describe.js";
import { find, findAll, offerFields, partsOf, setAttribute, setText, show } from "../dom.js";
import { onOpening } from "../forms/dialogs.js";
import { bedName, words } from "../page.js";
import { bedPath, call } from "../rest.js";
import { toast, toastFailure } from "../shell/toast.js";
import { claimBody, disownBody, followMoves, openPlaceMat, openTransfer } from "./moves.js";

/** @import {Bed} from "../types.js" */

const heading = partsOf(find("#heading"));
const plan = partsOf(find("#plan"));

/** @type {Record<string, {run: (bed: Bed) => unknown, applies: (bed: Bed) => boolean}>} */
const ACTIONS = {
  admit: { run: openAdmit, applies: (bed) => !isAdmitted(bed) },
  chart: { run: (bed) => openForStay("chart", bed), applies: (bed) => !isVacant(bed) },
  pause: { run: (bed) => openForStay("pause", bed), applies: (bed) => !isVacant(bed) },
  resume: { run: (bed) => call("POST", `/stays/${bed.stay.id}/resume`).then(() => toast(`Alerts resumed: ${bedName(bed.id)}`)), applies: () => true },
  plan: { run: (bed) => openForStay("edit-plan", bed, planOf(bed)), applies: (bed) => !isVacant(bed) && !notMoved(bed) },
  ...Object.fromEntries(["skin_checked", "wound", "risk_scored"].map((kind) => [kind, { run: (bed) => openEntry(kind, bed), applies: (bed) => !isVacant(bed) }])),
  patient: { run: (bed) => openForStay("edit-patient", bed, bed.stay.patient ?? {}), applies: isAdmitted },
  transfer: { run: openTransfer, applies: (bed) => !isVacant(bed) && !notMoved(bed) },
  discharge: { run: (bed) => openForStay("discharge", bed), applies: (bed) => isAdmitted(bed) || !(isVacant(bed) || bed.may_be_in_bed) },
  reopen: { run: openReopen, applies: () => true },
  claim: { run: claimBody, applies: (bed) => bed.gap === "awaited" && Boolean(bed.body_since) },
  is_ours: { run: claimBody, applies: (bed) => Boolean(bed.in_doubt_since) },
  is_theirs: { run: disownBody, applies: (bed) => Boolean(bed.in_doubt_since && bed.body_since) },
  mat: { run: openPlaceMat, applies: (bed) => bed.status === "no_mat" },
};
const buttons = findAll("[data-action]").map((element) => ({ element, ...ACTIONS[element.dataset.action ?? ""] }));

/** @param {() => Bed | undefined} current */
export function enableActions(current) {
  for (const { element, run } of buttons) {
    element.addEventListener("click", () => {
      const bed = current();
      if (bed) Promise.resolve(run(bed)).catch(toastFailure);
    });
  }
  followMoves(current);
  // Once a score has been charted, the plan's own is an old one.
  onOpening("edit-plan", ({ risk }) => show(risk, current()?.risk?.in_plan ?? true));
  onOpening("discharge", ({ form, open, present }) => {
    const titles = current()?.alerts.filter(({ technical }) => !technical).map(alertTitle) ?? [];
    const warn = () => show(open, titles.length && !present.querySelector(":enabled:checked"));
    offerFields(present, current()?.may_be_in_bed);
    setText(open, `Still open: ${titles.join(", ")}. Discharging ends that too.`);
    form.onchange = warn;
    warn();
  });
}

/** @param {Bed} bed */
function fallAlarm(bed) {
  if (bed.still_in && !bed.pause) return `Yes: the alarm is on ${bedName(bed.still_in)} until they leave it`;
  if (bed.status === "no_mat") return "Yes, but with no mat no alarm can sound";
  if (bed.status !== "live" || bed.gap === "frozen") return "Yes, but no alarm can sound until the mat works";
  return bed.pause ? "Yes, but the alarm is paused" : "Yes: leaving the bed sounds an alarm";
}

/** @param {Bed} bed */
function showNotMoved(bed) {
  const [notice, stay] = [find("#not-moved"), bed.not_moved];
  show(notice, stay);
  // This bed's own record would pass for the patient's.
  for (const panel of findAll("[data-own-record]")) show(panel, !notMoved(bed));
  if (!stay) return;
  const [name, there] = [stay.patient?.name ?? "The last patient", bedName(stay.bed)];
  const ours = bed.stay.patient ? `is ${bed.stay.patient.name}'s` : "stays with this bed";
  const rest = notMoved(bed)
    ? `the mat still feels them here. What you chart here goes to their log, which is under ${there} with their alerts and plan.`
    : `has not been seen there.${bed.body_since ? ` If they lie here, chart under ${there}, since what you chart here ${ours}.` : ""}`;
  const ownName = bed.stay.patient?.name ?? "this bed's patient";
  const limits = [stay.plan.fall_risk && "fall alarm", ...stay.plan.forbidden.map((posture) => `${words.posture[posture].toLowerCase()} forbidden`)].filter(Boolean).join(", ");
  const mayBeBack = bed.in_doubt_since && `may have come back at ${nearTime(bed.in_doubt_since)}. Say who it is.${limits && ` Until then, their limits hold here: ${limits}.`}`;
  const kept = openAlert(bed, "bed_exit") ? "it is they who got up." : `the mat still feels them here. The clock on this page is not theirs, so turn them by their own plan. What you chart here ${ours}.`;
  setText(find("p", notice), stay.end ? `${name} was discharged, but ${mayBeBack || kept}` : `${name} was transferred to ${there}, but ${rest}`);
  findAll("button", notice).forEach((button) => setText(button, `It is ${button.dataset.action === "is_ours" ? ownName : name}`));
  setText(find("a", notice), stay.end ? "Open their stay" : `Open ${there}`);
  setAttribute(find("a", notice), "href", stay.end ? `/stays/${stay.id}` : bedPath(stay.bed));
}

/** @param {Bed} bed */
export function showStay(bed) {
  const { patient, start } = bed.stay;
  const { forbidden, fall_risk, walks_alone, notes, turn_every_s } = planOf(bed);
  setText(heading.who, whoIsIn(bed));
  setText(heading.about, [bed.ward, patient?.record_number, patient && `here since ${dayAndTime(start)}`].filter(Boolean).join(" · "));
  show(heading.fall, fall_risk);
  setAttribute(find("#review"), "href", `/stays/${bed.stay.id}`);
  showNotMoved(bed);
  const discharge = undoableDischarge(bed);
  show(find("#discharged"), discharge);
  setText(find("#discharged p"), discharge?.words ?? "");

  setText(plan.interval, interval(bed.turn_every_s) + (turn_every_s ? "" : " (the ward's default)"));
  setText(plan.forbidden, forbidden.map((posture) => words.posture[posture]).join(", ") || "None");
  setText(plan.head, (headLimits(planOf(bed)) || "No limit") + (bed.head_in_doubt ? ". The mat cannot tell the angle now, so check it yourself." : ""));
  setText(plan.fall, fall_risk ? fallAlarm(bed) : "No");
  setText(plan.walks, walks_alone ? "Yes" : "No");
  setText(plan.notes, (notMoved(bed)?.plan.notes ?? notes) || "None");
  show(plan.slow, bed.too_slow_for_exit);
  for (const { element, applies } of buttons) show(element, applies(bed));
}
