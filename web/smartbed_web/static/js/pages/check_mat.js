/** Checking that a mat lies as its settings say. */

import { find, partsOf, setText, show } from "../dom.js";
import { readForm } from "../forms/values.js";
import { ProbeView } from "../mats/probe.js";
import { call } from "../rest.js";
import { toastFailure } from "../shell/toast.js";
import "./forms.js";

const form = /** @type {HTMLFormElement} */ (find("#check"));
const { id = "", seenFrom, head } = form.dataset;
const path = `/mats/${encodeURIComponent(id)}`;
const parts = partsOf(find("#verdict"));
const view = new ProbeView(showVerdict);

/**
 * What brings the mat back to how its settings say that it lies.
 * @param {boolean} isFaceDown
 * @param {boolean} isEndForEnd
 */
function remedy(isFaceDown, isEndForEnd) {
  if (!isFaceDown) return "turn the mat round, so that its other end is at the head";
  return isEndForEnd ? "turn the mat over, with its other end at the head" : "turn the mat over, with the same end at the head";
}

function showVerdict() {
  const { passed = null, mat = null } = view.probe ?? {};
  const isNews = passed !== null && !parts.pending.hidden;
  show(parts.pending, passed === null);
  show(parts.right, passed);
  show(parts.wrong, passed === false);
  view.element.toggleAttribute("data-wrong", passed === false);
  if (mat && parts.keys) {
    setText(parts.remedy, remedy(mat.seen_from !== seenFrom, mat.head !== head));
    setText(parts.keys, `seen_from = "${mat.seen_from}", head = "${mat.head}"`);
  }
  if (isNews) find("#verdict").scrollIntoView({ block: "nearest" });
}

function save() {
  const { seen_from, head } = view.probe?.mat ?? {};
  call("PUT", `${path}/orientation`, { seen_from, head }).then(() => location.assign("/mats"), toastFailure);
}

function start() {
  view.start(`${path}/probes`, { sign: readForm(form, null).sign ?? null });
}

view.assumed = { seen_from: seenFrom, head };
form.addEventListener("change", start);
parts.again.addEventListener("click", () => {
  form.reset();
  start();
});
parts.save?.addEventListener("click", save);
start();
