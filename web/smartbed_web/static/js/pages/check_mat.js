/** Checking that a mat lies as its settings say. */

import { find, partsOf, setText, show } from "../dom.js";
import { readForm } from "../forms/values.js";
import { ProbeView } from "../mats/probe.js";
import { call } from "../rest.js";
import { toastFailure } from "../shell/toast.js";
import "./forms.js";

const form = /** @type {HTMLFormElement} */ (find("#check"));
const { id = "", seenFrom, head, etag } = form.dataset;
const path = `/mats/${encodeURIComponent(id)}`;
const parts = partsOf(find("#verdict"));
const view = new ProbeView(showVerdict);

/**
 * What brings the mat back to how its settings say that it lies.
 * @param {boolean} isFaceDown
 * @param {boolean} isEndForEnd
 */
function remedy(isFaceDown, isEndForEnd) {
  if (!isFaceDown) return "Turn the mat round, so that its other end is at the head";
  return isEndForEnd ? "Turn the mat over, with its other end at the head" : "Turn the mat over, with the same end at the head";
}

function showVerdict() {
  const found = view.probe?.state === "found" ? view.probe.mat : null;
  const isRight = found?.seen_from === seenFrom && found?.head === head;
  show(parts.pending, !found);
  show(parts.right, isRight);
  show(parts.wrong, found && !isRight);
  if (!found) return;
  setText(parts.remedy, remedy(found.seen_from !== seenFrom, found.head !== head));
  if (parts.keys) setText(parts.keys, `seen_from = "${found.seen_from}", head = "${found.head}"`);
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
parts.save?.addEventListener("click", () => call("PUT", path, { ...view.probe?.mat, id }, etag).then(() => location.assign("/mats"), toastFailure));
start();
