/** Messages of the hospital's system that were refused or left in doubt, for a nurse to settle. */

import { timeOfDay } from "../clock.js";
import { arrange, find, fromTemplate, partsOf, setText, show, Views } from "../dom.js";
import { onOpening, openDialog } from "../forms/dialogs.js";
import { bedName, page } from "../page.js";
import { call, link } from "../rest.js";

/** @import {Hl7Question, ListingHl7Question} from "api" */

const ASK_EVERY_MS = 5000;
const MOST_SHOWN = 3;

/** @type {Record<string, string>} */
const EVENTS = {
  A01: "Admission",
  A02: "Transfer",
  A03: "Discharge",
  A06: "Admission",
  A07: "Change to outpatient",
  A08: "Update",
  A11: "Cancelled admission",
  A12: "Cancelled transfer",
  A13: "Cancelled discharge",
  A17: "Swap",
  A31: "Update",
};

/** @param {Hl7Question} question */
function what({ bed, event, patient_name, record_number, authority }) {
  if (!bed) return "A refused message";
  const number = [authority, record_number].filter(Boolean).join(" ");
  return `${bedName(bed)}: ${EVENTS[event] ?? "Change of number"} of ${patient_name || "a patient"} (${number})`;
}

/** @param {Hl7Question} question */
function why({ time, reason, messages, was_applied }) {
  const count = messages > 1 ? ` ${messages} such messages have come.` : "";
  return `From the hospital's system at ${timeOfDay(time)}, and ${was_applied ? "applied, but" : "not applied:"} ${reason}.${count}`;
}

class Row {
  element = fromTemplate("hl7-question");
  #parts = partsOf(this.element);

  /** @param {Hl7Question} question */
  update(question) {
    setText(this.#parts.what, `${what(question)}.${question.was_applied ? " Look who is in the bed." : ""}`);
    setText(this.#parts.why, why(question));
    if (!this.#parts.settle) return;
    this.#parts.settle.onclick = () => openDialog("settle", { target: question.id, subject: what(question), values: question });
  }
}

onOpening("settle", (parts, { values }) => {
  const question = /** @type {Hl7Question} */ (values);
  setText(parts.why, why(question));
  show(parts.apply, question.can_apply);
});

/** Keep the list current until the page locks. A board with no HL7 feed has none. */
export function watchHl7Questions() {
  const section = document.getElementById("hl7-questions");
  if (!section) return;
  const rows = new Views(() => new Row());

  const load = async () => {
    if (!section.isConnected) return;
    // The strip above says so when the service does not answer.
    const listing = /** @type {ListingHl7Question | null} */ (await call("GET", link("/hl7/questions", { ward: page.ward })).catch(() => null));
    if (!listing || !section.isConnected) return;
    const questions = listing.items.slice(0, MOST_SHOWN);
    const shown = rows.keep(questions.map(({ id }) => id));
    shown.forEach((row, index) => row.update(questions[index]));
    arrange(find("ul", section), shown.map(({ element }) => element));
    const { more } = partsOf(section);
    setText(more, `${listing.items.length - questions.length} more to settle after these.`);
    show(more, listing.items.length > questions.length);
    show(section, questions.length);
  };

  load();
  setInterval(load, ASK_EVERY_MS);
  addEventListener("saved", load);
}
