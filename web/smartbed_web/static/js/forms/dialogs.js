/**
 * Dialogs whose form is one REST call.
 *
 * The form's `data-call` is a method and a path, in which `*` stands for the dialog's target.
 * On success it closes and fires `saved`, with the answer; on failure it says why and stays open.
 */

import { find, findAll, setText } from "../dom.js";
import { call } from "../rest.js";
import { toast } from "../shell/toast.js";
import { fillForm, readForm } from "./values.js";

/**
 * @param {string} id
 * @param {{target?: string, subject?: string, values?: Record<string, any>}} about
 */
export function openDialog(id, { target = "", subject = "", values = {} }) {
  const dialog = /** @type {HTMLDialogElement} */ (find(`#${id}`));
  const form = /** @type {HTMLFormElement} */ (find("form", dialog));
  form.reset();
  fillForm(form, values);
  form.dataset.target = target;
  setText(find(".subject", dialog), subject);
  setText(find(".problem", dialog), "");
  dialog.showModal();
  return dialog;
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLButtonElement | null} submitter
 */
async function submit(form, submitter) {
  // A second tap while the first is on its way would chart twice.
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const [method, path] = (form.dataset.call ?? "").split(" ");
  const problem = find(".problem", form);
  const subject = find(".subject", form).textContent;
  setText(problem, "");
  try {
    const target = encodeURIComponent(form.dataset.target ?? "");
    const answer = await call(method, path.replace("*", target), readForm(form, submitter));
    form.closest("dialog")?.close();
    const done = submitter?.dataset.done ?? form.dataset.done;
    if (done) toast([done, subject].filter(Boolean).join(": "));
    form.dispatchEvent(new CustomEvent("saved", { detail: answer, bubbles: true }));
  } catch (error) {
    setText(problem, /** @type {Error} */ (error).message);
    problem.scrollIntoView({ block: "nearest" });
  } finally {
    form.ariaBusy = null;
  }
}

for (const form of /** @type {HTMLFormElement[]} */ (findAll("form[data-call]"))) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submit(form, /** @type {HTMLButtonElement | null} */ (event.submitter));
  });
  // A closed dialog keeps nothing of a patient, nor a password.
  const dialog = /** @type {HTMLDialogElement} */ (form.closest("dialog"));
  dialog.addEventListener("close", () => {
    if (dialog.open) return;
    form.reset();
    setText(find(".subject", form), "");
  });
}

addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  if (target.closest("[data-closes]")) target.closest("dialog")?.close();
  const opener = target.closest("[data-opens]");
  if (opener instanceof HTMLElement) {
    const { opens = "", values = "{}", ...about } = opener.dataset;
    openDialog(opens, { ...about, values: JSON.parse(values) });
  }
});
