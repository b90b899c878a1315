/** A form as JSON, and back. A dot in a field's name nests it; a name ending in [] is a list. */

import { offer } from "./free_choice.js";

/** @typedef {HTMLInputElement} Field a select or a textarea has all that is used of one */

/** @param {HTMLFormElement} form */
export function fieldsOf(form) {
  return /** @type {Field[]} */ ([...form.querySelectorAll(":is(input, select, textarea)[name]:enabled")]);
}

/**
 * Whether a box is ticked, or else what the field holds.
 * @param {Field} field
 */
export function stateOf({ type, checked, value }) {
  return type === "checkbox" || type === "radio" ? checked : value;
}

/**
 * @param {Field} field
 * @param {string | boolean} state
 */
export function setState(field, state) {
  if (typeof state === "boolean") field.checked = state;
  else if (field.matches("[data-free] select")) offer(field, state);
  else field.value = state;
  if (state === true) field.closest("details")?.toggleAttribute("open", true);
}

/** @param {Field} field */
function valueOf({ value, type, dataset }) {
  if (type === "number" || "number" in dataset) return value ? Number(value) : null;
  if ("flag" in dataset) return value === "true";
  if ("nullable" in dataset) return value || null;
  if ("optional" in dataset) return value || undefined;
  return type === "password" ? value : value.trim();
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLButtonElement | null} submitter its `data-sends` JSON is added
 */
export function readForm(form, submitter) {
  /** @type {Record<string, any>} */
  const body = JSON.parse(submitter?.dataset.sends ?? "{}");
  for (const field of fieldsOf(form)) {
    const path = field.name.replace("[]", "").split(".");
    const key = /** @type {string} */ (path.pop());
    const holder = path.reduce((outer, name) => (outer[name] ??= {}), body);
    if (field.name.endsWith("[]")) holder[key] = [...(holder[key] ?? []), ...(field.checked ? [field.value] : [])];
    else if (field.type === "checkbox") holder[key] = field.checked;
    else if (field.type !== "radio" || field.checked) holder[key] = valueOf(field);
  }
  return body;
}

/**
 * @param {HTMLFormElement} form
 * @param {Record<string, any>} body
 */
export function fillForm(form, body) {
  for (const field of fieldsOf(form)) {
    /** @type {any} */
    const value = field.name.replace("[]", "").split(".").reduce((outer, name) => outer?.[name], body);
    if (value === undefined) continue;
    if (field.name.endsWith("[]")) setState(field, (value ?? []).includes(field.value));
    else if (field.type === "checkbox") setState(field, value);
    else setState(field, field.type === "radio" ? field.value === String(value ?? "") : String(value ?? ""));
  }
}
