/** What staff do to a bed from the board and from its own page alike. */

import { alertTitle } from "./alerts.js";
import { dayAndTime } from "./clock.js";
import { leaverName, liesHere, notMoved, planOf, whoIsIn, woundWarning } from "./describe.js";
import { find, findAll, offerFields, setAttribute, setText, show } from "./dom.js";
import { closeDialog, onOpening, openDialog } from "./forms/dialogs.js";
import { readForm } from "./forms/values.js";
import { bedName } from "./page.js";
import { call } from "./rest.js";
import { firstValues, prepareSkinDialogs } from "./skin.js";
import { toast, toastFailure } from "./shell/toast.js";

/** @import {Alert, Bed} from "./types.js" */

const DOUBLE_TAP_MS = 800;

/** @param {Bed} bed */
export function subjectOf(bed) {
  return `${bedName(bed.id)} · ${whoIsIn(bed)}`;
}

/**
 * Open a dialog that acts on the bed's stay, so that it can never act on the next occupant.
 * @param {string} id
 * @param {Bed} bed
 * @param {Record<string, any>} [values] what the dialog edits, if it replaces them
 */
export function openForStay(id, bed, values) {
  openDialog(id, { target: bed.stay.id, subject: subjectOf(bed), values, etag: values && bed.stay.etag });
}

/**
 * @param {string} kind a skin check, a wound or a risk score
 * @param {Bed} bed
 * @param {Record<string, unknown>} [typed] the time and the note that have been given already
 */
export function openEntry(kind, bed, typed = {}) {
  openDialog(kind, { target: bed.stay.id, subject: subjectOf(bed), values: { ...typed, ...firstValues(kind, bed) } });
}

/** @param {Bed} bed */
export function openAdmit(bed) {
  const { plan, etag } = bed.newcomer ?? bed.stay;
  openDialog("admit", { target: bed.id, subject: bedName(bed.id), values: { plan }, etag });
}

/**
 * The discharge that can be undone from this bed. It is not shown under the next patient.
 * @param {Bed} bed
 */
export function undoableDischarge(bed) {
  const last = bed.stay.patient ? null : bed.last_discharge;
  return last && { stayId: last.stay_id, who: last.patient.name, words: `${last.patient.name} was discharged from this bed on ${dayAndTime(last.time)}.` };
}

/** @param {Bed} bed */
export function openReopen(bed) {
  const discharge = undoableDischarge(bed);
  if (discharge) openDialog("reopen", { target: discharge.stayId, subject: `${bedName(bed.id)} · ${discharge.who}` });
}

/**
 * Ask whose body it is, if the bed has one that is nobody's yet.
 * @param {HTMLElement} question
 * @param {Bed | undefined} bed
 */
export function askWhoseBody(question, bed) {
  const since = bed && !bed.stay.patient && bed.body_since;
  offerFields(question, since);
  if (!since) return;
  const last = bed.leftover ? ` That seems to be ${bed.not_moved?.patient?.name ?? "the last patient"}, who has not left.` : "";
  const kept = bed.leftover && bed.clocks_kept ? " If so, that patient's time, plan and alerts become theirs." : "";
  setText(find("legend", question), `The mat has felt somebody in ${bedName(bed.id)} since ${dayAndTime(since)}.${last} Is it this patient?${kept}`);
}

/** @param {Bed} bed */
export function bedAndOccupant({ id, ward, occupied, stay }) {
  const who = stay.patient?.name ?? (occupied && "somebody is in it");
  return [bedName(id), ward, who].filter(Boolean).join(" · ");
}

/**
 * Say what putting a patient into this bed would end for whoever was in it before.
 * @param {HTMLElement} note
 * @param {Bed | undefined} bed
 */
export function warnOfLastPatient(note, bed) {
  const free = bed?.stay.patient ? undefined : bed;
  const unanswered = free?.alerts.filter((alert) => alert.waits_for_person).map(alertTitle) ?? [];
  const open = unanswered.length ? `Still open there: ${unanswered.join(", ")}. ` : "";
  let warning = open && `${open}Find whoever was in that bed first, since this can end it.`;
  if (free?.leftover) warning = `${open}The last patient has not left this bed. Giving it to somebody else can end their alerts and any fall alarm, so wait until they have.`;
  show(note, warning);
  setText(note, warning);
}

/**
 * Say where to enter care, if the body in a bed may be a patient who is on record in another.
 * @param {HTMLElement} note
 * @param {Bed | undefined} bed
 */
function warnWhose(note, bed) {
  const unseen = bed && !notMoved(bed) && bed.not_moved;
  const patient = bed?.stay.patient?.name;
  const ours = patient ? `This is for ${patient}${bed.still_in ? `, who still lies in ${bedName(bed.still_in)}` : ""}.` : "This stays with this bed.";
  show(note, unseen);
  if (!unseen) return;
  const name = unseen.patient?.name ?? "the last patient";
  setText(note, unseen.end ? `${ours} It is not for ${name}, who was discharged but may lie here.` : `${ours} For ${name}, who may lie here, use ${bedName(unseen.bed)}.`);
}

/**
 * Fill in what the Chart, Pause and Admit dialogs say of their bed, each time that they open.
 * @param {import("./shell/feed.js").Feed} feed
 */
export function prepareSharedDialogs(feed) {
  const bedOf = (/** @type {string | undefined} */ stayId) => [...feed.beds.values()].find(({ stay }) => stay.id === stayId);
  prepareSkinDialogs(bedOf);
  onOpening("pause", ({ whose }, { target }) => warnWhose(whose, bedOf(target)));
  onOpening("chart", ({ form, whose }, { target }) => {
    const bed = bedOf(target);
    warnWhose(whose, bed);
    if (bed?.in_doubt_since) setText(whose, `This is for ${bed.stay.patient?.name}, unless the person in the bed turns out to be ${leaverName(bed) || "the last patient"}.`);
    for (const button of findAll("[data-posture]", form)) {
      const posture = /** @type {import("api").Posture} */ (button.dataset.posture);
      const toOther = bed && liesHere(bed) && bed.not_moved?.plan.forbidden.includes(posture) && `Forbidden to ${leaverName(bed) || "the patient who lies here"}`;
      const suggested = bed && posture === bed.turn_to && !toOther;
      const forbidden = bed && planOf(bed).forbidden.includes(posture) ? "Forbidden by the plan" : toOther;
      button.classList.toggle("primary", Boolean(suggested));
      setText(find("small", button), suggested ? woundWarning(bed) || "Suggested" : forbidden || "");
    }
    for (const button of findAll("[data-kind]", form)) {
      button.onclick = () => {
        const { time, note } = readForm(/** @type {HTMLFormElement} */ (form), null);
        closeDialog(button);
        if (bed) openEntry(button.dataset.kind ?? "", bed, { time, note });
      };
    }
  });
  onOpening("admit", ({ body, discharged, undo, last }, { target = "" }) => {
    const bed = feed.beds.get(target);
    askWhoseBody(body, bed);
    warnOfLastPatient(last, bed);
    const discharge = bed && undoableDischarge(bed);
    show(discharged, discharge);
    setText(find("span", discharged), discharge?.words ?? "");
    undo.onclick = () => {
      closeDialog(undo);
      if (bed) openReopen(bed);
    };
  });
}

/** The button that acknowledges an alert, and then resolves it if it waits for a person. */
export class AlertButton {
  /** @type {{alert: Alert, verb: "acknowledge" | "resolve"} | null} */
  #offer = null;

  /** @param {HTMLElement} button */
  constructor(button) {
    this.button = button;
    button.addEventListener("click", () => this.#act());
  }

  /** @param {Alert | undefined} alert */
  update(alert) {
    const verb = alert?.state === "active" ? "acknowledge" : alert?.waits_for_person ? "resolve" : null;
    this.#offer = alert && verb ? { alert, verb } : null;
    show(this.button, verb);
    if (!alert || !verb) return;
    const label = verb === "resolve" ? "Resolve" : "Acknowledge";
    setText(this.button, label);
    setAttribute(this.button, "aria-label", `${label} ${bedName(alert.bed)}: ${alertTitle(alert)}`);
  }

  async #act() {
    if (!this.#offer || this.button.ariaDisabled) return;
    const { alert, verb } = this.#offer;
    this.button.ariaDisabled = "true";
    await call("POST", `/alerts/${alert.id}/${verb}`).then(
      () => toast(`${verb === "resolve" ? "Resolved" : "Acknowledged"}: ${bedName(alert.bed)} · ${alertTitle(alert)}`),
      toastFailure,
    );
    // The button now offers the next thing, which a double tap must not do unread.
    setTimeout(() => (this.button.ariaDisabled = null), DOUBLE_TAP_MS);
  }
}
