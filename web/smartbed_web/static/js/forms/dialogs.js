/**
 * Dialogs whose form is one REST call.
 *
 * The form's `data-call` is a method and a path, in which `*` stands for the dialog's target.
 * It fires `opening` before it is filled in. On success it closes and fires `saved`, with the
 * answer. On failure it says why and stays open. A refusal that is a question brings out the part
 * of the form whose `data-answers` is its code.
 */

import { find, findAll, offerFields, partsOf, setText } from "../dom.js";
import { page } from "../page.js";
import { call, Refusal } from "../rest.js";
import { toast } from "../shell/toast.js";
import { mergeChanges } from "./merging.js";
import { fillForm, readForm } from "./values.js";

/**
 * @typedef {object} Opening
 * @property {string} [target]
 * @property {string} [subject]
 * @property {Record<string, any>} [values] as the server had them
 * @property {string} [etag] of those values
 */

// The slowest double tap that a system counts as one takes half a second.
const DOUBLE_TAP_MS = 600;

/** @type {WeakMap<HTMLFormElement, Opening>} */
const openings = new WeakMap();
/** @type {WeakSet<HTMLFormElement>} the open ones that hold something not yet saved */
const touched = new WeakSet();

/** The second half of a double tap must not land on what the first half has put under the finger. */
function ignoreTaps() {
  document.body.animate({ pointerEvents: ["none", "none"] }, DOUBLE_TAP_MS);
}

/**
 * @param {string} id
 * @param {Opening} opening
 */
export function openDialog(id, opening) {
  const dialog = /** @type {HTMLDialogElement} */ (find(`#${id}`));
  const form = /** @type {HTMLFormElement} */ (find("form", dialog));
  openings.set(form, opening);
  form.reset();
  for (const part of findAll("[data-answers]", form)) offerFields(part, false);
  form.dispatchEvent(new CustomEvent("opening", { detail: opening }));
  fillForm(form, opening.values ?? {});
  setText(find(".subject", dialog), opening.subject ?? "");
  setText(find(".problem", dialog), "");
  ignoreTaps();
  dialog.showModal();
  return form;
}

/**
 * Prepare a dialog each time that it opens. A viewer's page has none to prepare.
 * @param {string} id
 * @param {(parts: Record<string, HTMLElement>, opening: Opening) => void} prepare
 */
export function onOpening(id, prepare) {
  const form = document.querySelector(`#${id} form`);
  form?.addEventListener("opening", (event) => prepare({ form: /** @type {HTMLElement} */ (form), ...partsOf(form) }, /** @type {CustomEvent} */ (event).detail));
}

/** @param {Element} within */
export function closeDialog(within) {
  ignoreTaps();
  within.closest("dialog")?.close();
}

/**
 * If somebody else's change came first, it is put into the form, and only then may this one follow.
 * @param {HTMLFormElement} form
 * @param {HTMLButtonElement | null} submitter
 * @returns {Promise<unknown>}
 */
async function send(form, submitter) {
  const opening = openings.get(form) ?? {};
  const [method, path] = (submitter?.dataset.call ?? form.dataset.call ?? "").split(" ");
  try {
    return await call(method, path.replace("*", encodeURIComponent(opening.target ?? "")), readForm(form, submitter), opening.etag);
  } catch (error) {
    if (!(error instanceof Refusal) || error.status !== 412) throw error;
    if ("whole" in form.dataset) throw new Error(`${error.message}. Load the page again to see theirs.`);
    const { current } = error.answer;
    const values = form.dataset.edits ? current[form.dataset.edits] : current;
    const changes = mergeChanges(form, opening.values ?? {}, values);
    openings.set(form, { ...opening, values, etag: current.etag });
    if (!changes.length) return send(form, submitter);
    throw new Error(["Not saved yet: somebody else has just changed this.", ...changes, "The form now has their changes and yours. Check it, and save again."].join("\n"));
  }
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLButtonElement | null} submitter
 */
async function submit(form, submitter) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const problem = find(".problem", form);
  const subject = find(".subject", form).textContent;
  setText(problem, "");
  try {
    const answer = await send(form, submitter);
    closeDialog(form);
    const done = submitter?.dataset.done ?? form.dataset.done;
    if (done) toast([done, subject].filter(Boolean).join(": "));
    form.dispatchEvent(new CustomEvent("saved", { detail: answer, bubbles: true }));
  } catch (error) {
    setText(problem, /** @type {Error} */ (error).message);
    const code = error instanceof Refusal && error.answer.code;
    for (const part of findAll(`[data-answers="${code}"]`, form)) {
      offerFields(part, true);
      part.scrollIntoView({ block: "center" });
    }
  } finally {
    form.ariaBusy = null;
  }
}

/**
 * The boxes that only open a part of a form, and are not sent.
 * @param {HTMLFormElement} form
 */
function switchesOf(form) {
  return /** @type {HTMLInputElement[]} */ (findAll("[type=checkbox]:not([name], [required])", form));
}

/**
 * Keep the open dialog for when the same person is back. A password is not kept.
 * @param {"locked" | "was left"} because what happened to the page
 */
export function saveDraft(because) {
  const [form] = /** @type {HTMLFormElement[]} */ (findAll("dialog[open] form[data-call]:not(:has([type=password]))"));
  if (!form || (because === "was left" && !touched.has(form))) return;
  const draft = { user: page.user, path: location.pathname, because, id: form.closest("dialog")?.id, opening: openings.get(form), typed: readForm(form, null), ticked: switchesOf(form).map((box) => box.checked) };
  sessionStorage.setItem("draft", JSON.stringify(draft));
}

/** Open the dialog that was open when this page locked or was left, if it is this person's. */
export function reopenDraft() {
  const draft = JSON.parse(sessionStorage.getItem("draft") ?? "null");
  if (!draft) return;
  const isOwn = draft.user === page.user;
  if (isOwn && (draft.path !== location.pathname || !document.getElementById(draft.id))) return;
  sessionStorage.removeItem("draft");
  if (!isOwn) return;
  const form = openDialog(draft.id, draft.opening);
  // A list that is fetched for each opening, such as that of the free beds, is not there yet.
  if (form.querySelector("select:enabled:empty")) return closeDialog(form);
  switchesOf(form).forEach((box, index) => (box.checked = draft.ticked[index]));
  form.dispatchEvent(new Event("change"));
  fillForm(form, draft.typed);
  // A choice may bring up a question or a warning, as it did when it was made.
  for (const list of findAll("select:enabled", form)) list.dispatchEvent(new Event("change", { bubbles: true }));
  touched.add(form);
  setText(find(".problem", form), `The page ${draft.because} while this was open, so it may not have been saved.`);
}

for (const form of /** @type {HTMLFormElement[]} */ (findAll("form[data-call]"))) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submit(form, /** @type {HTMLButtonElement | null} */ (event.submitter));
  });
  const dialog = /** @type {HTMLDialogElement} */ (form.closest("dialog"));
  form.addEventListener("input", () => touched.add(form));
  // Escape and a phone's Back close a dialog, and are easily pressed by mistake.
  dialog.addEventListener("cancel", (event) => {
    if (!touched.delete(form)) return;
    event.preventDefault();
    setText(find(".problem", form), "This is not saved yet. To drop it, close it again.");
  });
  // A closed dialog keeps nothing of a patient, nor a password.
  dialog.addEventListener("close", () => {
    if (dialog.open) return;
    touched.delete(form);
    form.reset();
    for (const text of findAll(".subject, .problem", form)) setText(text, "");
  });
}

addEventListener("pagehide", () => saveDraft("was left"));

addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  if (target.closest("[data-closes]")) closeDialog(target);
  const opener = target.closest("[data-opens]");
  if (opener instanceof HTMLElement) {
    const { opens = "", values = "{}", ...opening } = opener.dataset;
    openDialog(opens, { ...opening, values: JSON.parse(values) });
  }
});
