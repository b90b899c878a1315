/** Finding and changing elements. Text is only ever set as text, so a name cannot become markup. */

/**
 * The element that a selector must find.
 * @template {Element} [T=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} [within]
 * @returns {T}
 */
export function find(selector, within = document) {
  const element = within.querySelector(selector);
  if (!element) throw new Error(`The page has no ${selector}`);
  return /** @type {T} */ (element);
}

/**
 * Every element that a selector finds.
 * @template {Element} [T=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} [within]
 * @returns {T[]}
 */
export function findAll(selector, within = document) {
  return /** @type {T[]} */ ([...within.querySelectorAll(selector)]);
}

/**
 * The elements marked `data-part` inside one, by name.
 * @param {Element} element
 * @returns {Record<string, HTMLElement>}
 */
export function partsOf(element) {
  return Object.fromEntries(findAll("[data-part]", element).map((part) => [part.dataset.part, part]));
}

/**
 * A fresh copy of a `<template>`'s one element.
 * @param {string} id
 */
export function fromTemplate(id) {
  const template = /** @type {HTMLTemplateElement} */ (find(`#${id}`));
  return /** @type {HTMLElement} */ (document.importNode(find("*", template.content), true));
}

/**
 * Set text, touching the page only if it differs: most of a board is the same each second.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Set an attribute if it differs. `false` and `null` remove it.
 * @param {Element} element
 * @param {string} name
 * @param {string | boolean | null | undefined} value
 */
export function setAttribute(element, name, value) {
  if (typeof value !== "string") element.toggleAttribute(name, value === true);
  else if (element.getAttribute(name) !== value) element.setAttribute(name, value);
}

/**
 * Show or hide an element, which a role may have left out of the page. The focus stays near.
 * @param {Element | undefined} element
 * @param {unknown} shown
 */
export function show(element, shown) {
  if (!shown && element === document.activeElement) {
    /** @type {HTMLElement | null | undefined} */ (element.parentElement?.closest("[tabindex]"))?.focus({ preventScroll: true });
  }
  element?.toggleAttribute("hidden", !shown);
}

/**
 * Show or hide a `<fieldset>`. While it is hidden, its fields are neither required nor sent.
 * @param {Element} fieldset
 * @param {unknown} offered
 */
export function offerFields(fieldset, offered) {
  show(fieldset, offered);
  fieldset.toggleAttribute("disabled", !offered);
}

/**
 * Fill a meter to a share of 0 to 1.
 * @param {HTMLElement | SVGElement} element
 * @param {number} share
 */
export function setShare(element, share) {
  element.style.setProperty("--share", Math.min(Math.max(share, 0), 1).toFixed(3));
}

/**
 * Make these the children of a parent, in order, without ever moving the one that has the focus.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next || (child.parentNode === parent && child.contains(document.activeElement))) {
      next = child.nextElementSibling;
    } else {
      parent.insertBefore(child, next);
    }
  }
}

/** A function that tells whether its arguments differ from those of its last call. */
export function changeDetector() {
  /** @type {unknown[]} */
  let last = [];
  return (/** @type {unknown[]} */ ...inputs) => {
    const changed = inputs.some((input, index) => input !== last[index]);
    last = inputs;
    return changed;
  };
}

/**
 * One view for each item, kept for as long as its key is.
 * @template {{element: Element}} View
 */
export class Views {
  /** @type {Map<string, View>} */
  byKey = new Map();

  /** @param {(key: string) => View} create */
  constructor(create) {
    this.create = create;
  }

  /**
   * The views of these keys, in order. Those of any other key are forgotten.
   * @param {string[]} keys
   */
  keep(keys) {
    this.byKey = new Map(keys.map((key) => [key, this.byKey.get(key) ?? this.create(key)]));
    return [...this.byKey.values()];
  }
}
