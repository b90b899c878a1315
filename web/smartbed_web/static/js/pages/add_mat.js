/** Adding a mat: find it, see its picture, learn which way it lies, and put it on a bed. */

import { find, findAll, partsOf, setText } from "../dom.js";
import { offerChosenParts } from "../forms/chosen_parts.js";
import { onOpening } from "../forms/dialogs.js";
import { readForm } from "../forms/values.js";
import { showAccount } from "../mats/account.js";
import { ProbeView } from "../mats/probe.js";
import { SenderList } from "../mats/senders.js";
import { bedPath, call } from "../rest.js";
import "./forms.js";

const NO_BED = "/";

const sourceForm = /** @type {HTMLFormElement} */ (find("#source"));
const finishForm = /** @type {HTMLFormElement} */ (find("#finish"));
const { summary, problem } = partsOf(finishForm);
const name = /** @type {HTMLInputElement} */ (find("[name=id]", finishForm));
const senders = new SenderList(partsOf(sourceForm));
const view = new ProbeView(showSummary);
/** @type {object | null} */
let described = null;
let isAdded = false;

/** The mat's keys, or else what is still to be done. */
function settings() {
  const { sign, seen_from, head } = readForm(finishForm, null);
  const { mat, state } = view.probe ?? {};
  if (!described) return "First choose where the mat sends.";
  if (mat && sign === "known") return { ...mat, seen_from, head };
  return mat && state === "found" ? mat : "It is not yet clear which way the mat lies. Follow the advice beside its picture.";
}

function showSummary() {
  const mat = /** @type {string | Record<string, any>} */ (settings());
  if (typeof mat === "string" || !mat.seen_from) return setText(summary, "");
  const unheard = view.probe?.picture || view.probe?.state === "found" ? "" : " No frame has come, so its size and format are unchecked.";
  setText(summary, `It is added as ${mat.size}, seen from ${mat.seen_from}, with the head at its ${mat.head.replace("-", " ")}.${unheard}`);
  if (problem.dataset.isEarly) setText(problem, "");
}

function start() {
  const { sign = null } = readForm(finishForm, null);
  if (described) view.start("/probes", { ...described, sign: sign === "known" ? null : sign });
}

function connect() {
  const { size, pitch_mm, source } = readForm(sourceForm, null);
  const isTyped = sourceForm.querySelector("[data-part=elsewhere]:checked");
  if (!isTyped && !senders.chosen) return;
  described = { size, pitch_mm, source: isTyped ? source : { ...senders.chosen, more: source.more } };
  start();
}

async function add() {
  const mat = settings();
  problem.dataset.isEarly = typeof mat === "string" ? "yes" : "";
  const { id, bed } = readForm(finishForm, null);
  if (!isAdded) {
    if (typeof mat === "string") throw new Error(mat);
    await call("POST", "/mats", { ...mat, id });
    isAdded = name.readOnly = true;
    view.stop("The mat has been added.");
  }
  if (bed !== NO_BED) await call("PUT", `${bedPath(bed)}/mat`, { mat: id });
  location.assign(bed === NO_BED ? "/mats" : bedPath(bed));
}

sourceForm.addEventListener("submit", (event) => {
  event.preventDefault();
  connect();
});
sourceForm.addEventListener("change", ({ target }) => {
  const { type, name: field, value } = /** @type {HTMLInputElement} */ (target);
  if (type !== "radio" && !/topic|port|url/.test(field)) return;
  // What was seen and said of one mat must never be saved under another.
  if (described) for (const answer of findAll("[name=sign], [name=seen_from]", finishForm)) /** @type {HTMLInputElement} */ (answer).checked = false;
  offerChosenParts(finishForm);
  [described, view.assumed] = [null, {}];
  if (field === "sender" && value) connect();
  else view.stop("Say where the mat sends, and press Connect.");
});
finishForm.addEventListener("change", ({ target }) => {
  view.assumed = readForm(finishForm, null);
  if (/** @type {HTMLInputElement} */ (target).name === "sign") start();
  showSummary();
});
finishForm.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (finishForm.ariaBusy) return;
  finishForm.ariaBusy = "true";
  setText(problem, "");
  await add().catch((error) => setText(problem, `${isAdded ? "The mat was added, but is on no bed yet. " : ""}${error.message}`));
  finishForm.ariaBusy = null;
});

onOpening("make-account", ({ form, name: field }, opening) => {
  const input = /** @type {HTMLInputElement} */ (field);
  form.oninput = () => {
    opening.target = input.value.trim();
    input.setCustomValidity(JSON.parse(input.dataset.taken ?? "").includes(opening.target) ? "There is a mat of that name already." : "");
  };
});
addEventListener("saved", (event) => {
  const account = /** @type {CustomEvent} */ (event).detail;
  name.value = account.username.replace("mat-", "");
  showAccount(account);
  find("#new-account").addEventListener("close", () => senders.search(), { once: true });
});
