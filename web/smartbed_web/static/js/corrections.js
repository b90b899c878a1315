/** The dialogs that correct a move, a pause or a finding, each with only the fields that its entry has. */

import { askWhoseBody, bedAndOccupant, warnOfLastPatient } from "./actions.js";
import { find, findAll, offerFields, setText } from "./dom.js";
import { closeDialog, onOpening, openDialog } from "./forms/dialogs.js";
import { offer } from "./forms/free_choice.js";
import { bedName } from "./page.js";
import { bedPath, call } from "./rest.js";

/** @import {ListingBed} from "api" */
/** @import {Bed} from "./types.js" */

/**
 * Of another ward's bed she may learn nothing, and then the mats decide.
 * @param {string} bed
 */
async function lookUp(bed) {
  return /** @type {Bed | undefined} */ (await call("GET", bedPath(bed)).catch(() => undefined));
}

/** @param {HTMLSelectElement} list */
async function nameOccupants(list) {
  const listing = /** @type {ListingBed | undefined} */ (await call("GET", "/beds").catch(() => undefined));
  for (const option of list.options) {
    const bed = listing?.items.find(({ id }) => id === option.value);
    option.text = bed ? bedAndOccupant(bed) : bedName(option.value);
  }
}

/**
 * @param {HTMLElement} button
 * @param {string} dialog the one that asks whether she is sure
 * @param {import("./forms/dialogs.js").Opening} opening
 */
function offerStriking(button, dialog, { target, subject }) {
  button.onclick = () => {
    closeDialog(button);
    openDialog(dialog, { target, subject });
  };
}

for (const kind of ["skin_checked", "wound", "risk_scored"]) {
  onOpening(`correct-${kind}`, ({ strike, note }, opening) => {
    // A note that the page does not have must not be sent as empty.
    offerFields(note, opening.values?.note !== undefined);
    offerStriking(strike, "strike-entry", opening);
  });
}

onOpening("correct-pause", ({ resumed, strike }, opening) => {
  offerFields(resumed, opening.values?.resumed);
  offerStriking(strike, "strike-pause", opening);
});

onOpening("correct-move", ({ form, bed, body, last, mat, strike }, { target, subject, values = {} }) => {
  offerFields(bed, values.kind !== "discharged" && !values.swap);
  offerFields(mat, values.kind === "transferred");
  offerFields(body, typeof values.same_body === "boolean");
  setText(find("legend", body), "Was the body that the mat felt then this patient?");
  warnOfLastPatient(last, undefined);
  offerStriking(strike, "strike-move", { target, subject });

  const [beds, when] = ["to_bed", "time"].map((name) => /** @type {HTMLSelectElement} */ (find(`[name=${name}]`, form)));
  const [yes, no] = /** @type {HTMLInputElement[]} */ (findAll("input", body));
  nameOccupants(beds);
  beds.onchange = async () => {
    const chosen = beds.value;
    offerFields(body, false);
    yes.checked = no.checked = false;
    const right = await lookUp(chosen);
    if (beds.value !== chosen) return;
    askWhoseBody(body, right);
    warnOfLastPatient(last, right);
  };
  // If the body was the patient's all along, their stay began when the mat first felt it.
  yes.onchange = async () => {
    const since = values.kind === "admitted" && (await lookUp(beds.value))?.body_since;
    if (since && Date.parse(since) < Date.parse(values.happened) && yes.checked && !when.value) offer(when, since);
  };
});
