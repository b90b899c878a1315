/** Two people's changes to one form, put together. */

import { fieldsOf, fillForm, setState, stateOf } from "./values.js";

/** @import {Field} from "./values.js" */

/**
 * Such as "Ticked “Front” under Forbidden postures" or "Notes: Two staff to turn".
 * @param {Field} field
 */
function inWords(field) {
  const label = field.closest("label");
  const name = (label?.querySelector("span") ?? label)?.textContent?.trim();
  const group = field.closest("fieldset")?.querySelector("legend")?.textContent;
  if (field.type === "radio") return field.checked ? `${group}: ${name}` : "";
  if (field.type === "checkbox") return `${field.checked ? "Ticked" : "Unticked"} “${name}”${group ? ` under ${group}` : ""}`;
  const shown = field instanceof HTMLSelectElement ? field.selectedOptions[0].text : field.value;
  return `${name}: ${shown || "left empty"}`;
}

/**
 * Neither person's notes may be lost.
 * @param {Field} field which has the other person's value
 * @param {string | boolean} before
 * @param {string | boolean} own
 */
function merged({ type, value }, before, own) {
  if (type !== "textarea" || value === before || value === own) return own;
  const added = String(own).replace(String(before), "").trim();
  return [value, added].filter(Boolean).join("\n");
}

/**
 * Give the form the other person's values, but keep each field that this person has changed.
 * @param {HTMLFormElement} form
 * @param {Record<string, any>} opened the values that both began with
 * @param {Record<string, any>} theirs
 * @returns {string[]} what they changed, where it is news to this person
 */
export function mergeChanges(form, opened, theirs) {
  const fields = fieldsOf(form);
  const own = fields.map(stateOf);
  form.reset();
  fillForm(form, opened);
  const before = fields.map(stateOf);
  fillForm(form, theirs);
  const news = fields.flatMap((field, at) => {
    const words = [before[at], own[at]].includes(stateOf(field)) ? "" : inWords(field);
    const kept = field.type === "textarea" ? " (yours is added)" : " (yours is kept)";
    return words ? [`• ${words}${own[at] === before[at] ? "" : kept}`] : [];
  });
  fields.forEach((field, at) => own[at] !== before[at] && setState(field, merged(field, before[at], own[at])));
  return news;
}
