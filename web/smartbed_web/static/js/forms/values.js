/** A form as JSON, and back. A dot in a field's name nests it; a name ending in [] is a list. */

/** @typedef {HTMLInputElement} Field a select or a textarea has all that is used of one */

/** @param {HTMLFormElement} form */
function fieldsOf(form) {
  return /** @type {Field[]} */ ([...form.querySelectorAll("input[name], select[name], textarea[name]")]);
}

/** @param {Field} field */
function valueOf({ value, type, dataset }) {
  if (type === "number" || "number" in dataset) return value ? Number(value) : null;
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
    if (field.name.endsWith("[]")) field.checked = value.includes(field.value);
    else if (field.type === "checkbox") field.checked = value;
    else if (field.type === "radio") field.checked = field.value === String(value ?? "");
    else field.value = String(value ?? "");
    if (field.checked) field.closest("details")?.toggleAttribute("open", true);
  }
}
