/** The audit log. A patient's name is turned into stays here, so that it is never in a URL. */

import { find, setText } from "../dom.js";
import { call } from "../rest.js";
import "./forms.js";

const form = /** @type {HTMLFormElement} */ (find("#audit-filter"));
const patient = /** @type {HTMLInputElement} */ (find("#patient"));
const problem = find(".problem", form);

/** @param {string} text */
async function staysOf(text) {
  const path = `/stays/search?limit=${form.dataset.mostStays}`;
  const { items, next } = /** @type {{items: {id: string}[], next: string | null}} */ (await call("POST", path, { text }));
  if (!items.length) throw new Error("No patient has that in their name or record number.");
  if (next) throw new Error("Too many patients match. Give more of the name or record number.");
  return items.map(({ id }) => id);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const given = [...new FormData(form)].filter(([, value]) => value);
  const query = new URLSearchParams(/** @type {string[][]} */ (given));
  try {
    if (patient.value.trim()) {
      query.delete("stay");
      for (const id of await staysOf(patient.value)) query.append("stay", id);
    }
    location.assign(`/audit?${query}`);
  } catch (error) {
    setText(problem, /** @type {Error} */ (error).message);
  }
});
