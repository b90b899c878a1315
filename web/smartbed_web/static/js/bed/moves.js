/** Transferring a patient, and putting a mat on the bed. */

import { askWhoseBody, bedAndOccupant, openForStay, subjectOf, warnOfLastPatient } from "../actions.js";
import { byName } from "../board/order.js";
import { dayAndTime } from "../clock.js";
import "../corrections.js";
import { leaverName } from "../describe.js";
import { find, offerFields, setAttribute, setText, show } from "../dom.js";
import { onOpening, openDialog } from "../forms/dialogs.js";
import { bedName } from "../page.js";
import { bedPath, call } from "../rest.js";
import { toast, toastFailure } from "../shell/toast.js";

/** @import {ListingBed, ListingPlacedMat, ListingWard, Stay} from "api" */
/** @import {Bed} from "../types.js" */

/** @type {Bed[]} */
let otherBeds = [];

/**
 * @param {string} label
 * @param {HTMLOptionElement[]} options
 */
function group(label, options) {
  const element = Object.assign(document.createElement("optgroup"), { label });
  element.append(...options);
  return options.length ? [element] : [];
}

/** Of the wards that are not hers, she learns only which beds are free. */
async function groupsOfOtherWards() {
  const { items } = /** @type {ListingWard} */ (await call("GET", "/wards"));
  return items
    .filter(({ yours }) => !yours)
    .flatMap(({ name, free_beds }) => group(`Free in ${name}`, free_beds.map((id) => new Option(`${bedName(id)} · ${name}`, id))));
}

/** @param {Bed} bed */
export async function openTransfer(bed) {
  const { items } = /** @type {ListingBed} */ (await call("GET", "/beds"));
  otherBeds = items.filter(({ id }) => id !== bed.id).sort(byName);
  const [free, taken] = [false, true].map((admitted) => otherBeds.filter(({ stay }) => Boolean(stay.patient) === admitted).map((each) => new Option(bedAndOccupant(each), each.id)));
  const groups = [...group("Free", free), ...(await groupsOfOtherWards()), ...group("Swap with a patient", taken)];
  find("#transfer [name=to_bed]").replaceChildren(new Option("Choose a bed", ""), ...groups);
  setAttribute(find("#transfer [name=from_bed]"), "value", bed.id);
  show(find("#transfer [data-part=unseen]"), bed.gap === "awaited");
  openForStay("transfer", bed);
}

/** @param {Bed} bed */
export async function openPlaceMat(bed) {
  const { items } = /** @type {ListingPlacedMat} */ (await call("GET", "/mats"));
  const mats = items.toSorted((a, b) => Number(Boolean(a.bed)) - Number(Boolean(b.bed)));
  const options = mats.map((mat) => new Option(`Mat ${mat.id} · ${mat.bed ? `now on ${bedName(mat.bed)}` : "on no bed"}`, mat.id));
  find("#place-mat select").replaceChildren(new Option("Choose a mat", ""), ...options);
  openDialog("place-mat", { target: bed.id, subject: bedName(bed.id) });
}

/**
 * Say that the body which the mat feels is the patient's after all.
 * @param {Bed} bed
 */
export function claimBody(bed) {
  const other = bed.not_moved && (leaverName(bed) || "the last patient");
  const whose = bed.in_doubt_since ? ` Saving ends any alarm that holds here for ${other}.` : other ? ` That seems to be ${other}, so look before you save.` : "";
  const felt = `The mat has felt somebody since ${dayAndTime(bed.in_doubt_since ?? bed.body_since ?? "")}.${whose}`;
  openDialog(bed.in_doubt_since ? "confirm-body" : "claim-body", { target: bed.id, subject: subjectOf(bed), values: { felt } });
}

/**
 * Say that it is the discharged patient who got back in.
 * @param {Bed} bed
 */
export function disownBody(bed) {
  openDialog("disown-body", { target: bed.id, subject: `${bedName(bed.id)} · ${leaverName(bed) || "the last patient"}` });
}

for (const id of ["claim-body", "confirm-body"]) onOpening(id, ({ felt }, { values = {} }) => setText(felt, values.felt));

onOpening("transfer", ({ form, swap, body, last }, { target }) => {
  const list = /** @type {HTMLSelectElement} */ (find("[name=to_bed]", form));
  function ask() {
    const to = otherBeds.find(({ id }) => id === list.value);
    const patient = to?.stay.patient;
    offerFields(swap, patient);
    if (patient) setText(find("legend", swap), `${patient.name} is in ${bedName(to.id)}. Do they come to this bed?`);
    setAttribute(find("[name=swap_with]", swap), "value", to?.stay.id ?? "");
    askWhoseBody(body, to);
    warnOfLastPatient(last, to?.not_moved?.id === target ? undefined : to);
  }
  list.onchange = ask;
  ask();
});

/** @param {import("../rest.js").Refusal} refusal */
function sayWhyNot(refusal) {
  if (refusal.status === 403) toast("The patient is now on another ward.");
  else toastFailure(refusal);
}

/**
 * After a move or its correction, go to the bed that the patient is then in.
 * @param {() => Bed | undefined} current
 */
export function followMoves(current) {
  let stayId = "";
  for (const id of ["transfer", "correct-move", "strike-move"]) {
    onOpening(id, () => (stayId = current()?.stay.id ?? ""));
    document.getElementById(id)?.addEventListener("saved", async () => {
      const stay = /** @type {Stay | undefined} */ (await call("GET", `/stays/${stayId}`).catch(sayWhyNot));
      if (stay && !stay.end && stay.bed !== current()?.id) location.assign(bedPath(stay.bed));
    });
  }
}
