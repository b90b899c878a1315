/** Cards change places only while nobody is reaching for one. */

import { arrange } from "../dom.js";

const HANDS_OFF_MS = 5000;
const SLIDE_MS = 450;

export class SteadyGrid {
  #touchedAtMs = -Infinity;

  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    const touch = () => (this.#touchedAtMs = performance.now());
    for (const input of ["pointermove", "pointerdown", "touchmove", "wheel", "keydown"]) {
      element.addEventListener(input, touch, { passive: true });
    }
    addEventListener("close", touch, { capture: true });
  }

  /** Let the next order through at once, because a person asked for it. */
  release() {
    this.#touchedAtMs = -Infinity;
  }

  /** @param {HTMLElement[]} wanted */
  place(wanted) {
    const present = [...this.element.children];
    if (wanted.length === present.length && wanted.every((card, index) => card === present[index])) return;
    if (this.#inUse) {
      const kept = present.filter((card) => wanted.includes(/** @type {HTMLElement} */ (card)));
      return arrange(this.element, [...new Set([...kept, ...wanted])]);
    }
    const before = new Map(present.map((card) => [card, card.getBoundingClientRect()]));
    arrange(this.element, wanted);
    const after = new Map(wanted.map((card) => [card, card.getBoundingClientRect()]));
    for (const [card, to] of after) {
      const from = before.get(card);
      if (from && (from.x !== to.x || from.y !== to.y)) slide(card, from.x - to.x, from.y - to.y);
    }
  }

  get #inUse() {
    return performance.now() - this.#touchedAtMs < HANDS_OFF_MS || document.querySelector("dialog[open], #beds :active");
  }
}

/**
 * A card that has just moved takes no tap: the finger was on its way to another.
 * @param {HTMLElement} card
 * @param {number} x
 * @param {number} y
 */
function slide(card, x, y) {
  const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
  const translate = [still ? "0 0" : `${x}px ${y}px`, "0 0"];
  card.animate({ translate, pointerEvents: ["none", "none"] }, { duration: SLIDE_MS, easing: "ease-out" });
}
