/** A bed's state, written into whichever of these parts a card, a tile or a panel has. */

import { openAlert } from "./alerts.js";
import { nowMs, timeOfDay } from "./clock.js";
import { bedsideCue, countdown, doubt, headline, isVacant, liesHere, planOf, position, whoGotUp, whoIsIn, woundWarning } from "./describe.js";
import { changeDetector, partsOf, setAttribute, setShare, setText, show } from "./dom.js";
import { bedName, words } from "./page.js";

export class BedSummary {
  #changed = changeDetector();

  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    this.parts = partsOf(element);
  }

  /**
   * @param {import("./types.js").AnyBed} bed
   * @param {boolean} live
   * @param {import("./types.js").Pose} [pose] the live frame's
   */
  update(bed, live, pose) {
    if (!this.#changed(bed, live, nowMs(), pose?.posture)) return;
    const { element, parts } = this;
    const { text, icon, alert } = headline(bed, live);
    const clock = countdown(bed, live);
    const other = parts.status && liesHere(bed) !== text ? liesHere(bed) : "";
    // Beside what may be a fall, or the need of somebody else, the time to the next turn is not the news.
    const isUrgent = alert?.kind === "bed_exit" || alert?.kind === "load_vanished" || (other && !bed.in_doubt_since && alert?.kind === "patient_away");
    const urgent = parts.status && isUrgent ? alert : null;
    const { lead, amount } = urgent ? { lead: `Since ${timeOfDay(urgent.raised_at)}`, amount: "Check now" } : clock;
    const { what, lasting } = position(bed, live, pose);
    const turnTo = !urgent && bed.turn_due_at && bed.turn_to;
    // An alert or a pause takes the headline, and the nurse at the bed must still be told.
    const cue = live && parts.status && icon !== "info" ? other || bedsideCue(bed) : "";
    const texts = {
      bed: bedName(bed.id),
      who: urgent?.kind === "bed_exit" ? whoGotUp(bed, urgent.raised_at) : whoIsIn(bed),
      headline: text,
      more: alert && bed.alerts.length > 1 ? `+${bed.alerts.length - 1}` : "",
      lead,
      amount,
      side: turnTo ? words.turn_to[turnTo] + (bed.still_in ? `, in ${bedName(bed.still_in)}` : "") : "",
      caution: turnTo ? woundWarning(bed) : "",
      doubt: doubt(bed) === text ? "" : doubt(bed),
      position: cue || what,
      lasting: cue ? "" : lasting,
    };
    for (const [name, value] of Object.entries(texts)) if (parts[name]) setText(parts[name], value);

    const mustTurn = live ? (openAlert(bed, "restricted_posture") ?? openAlert(bed, "prolonged_posture")) : undefined;
    setAttribute(element, "data-bed", bed.id);
    setAttribute(element, "data-turn", bed.turn_state);
    setAttribute(element, "data-vacant", isVacant(bed));
    setAttribute(element, "data-alarm", alert?.state === "active" && alert.priority);
    setAttribute(parts.turn, "data-priority", (urgent ?? mustTurn)?.priority ?? "none");
    if (parts.position) setAttribute(parts.position, "data-cue", Boolean(cue));
    show(parts.next, turnTo);
    show(parts.fall, planOf(bed).fall_risk);
    if (parts.status) {
      setAttribute(parts.status, "data-priority", alert?.priority ?? "none");
      setAttribute(parts.status, "data-state", alert?.state);
      setAttribute(parts.status, "data-icon", icon);
      setAttribute(parts.icon, "href", `#icon-${icon || "check"}`);
    }
    if (parts.meter) {
      setShare(parts.meter, clock.share);
      setAttribute(parts.meter, "data-unobserved", !bed.observed || !live);
    }
  }
}
