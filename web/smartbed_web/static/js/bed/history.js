/** The timeline, skin and risk, the totals and the log. The server draws them, as it does for the handover. */

import { find, findAll, partsOf, setAttribute, setText } from "../dom.js";
import { bedPath, request } from "../rest.js";

/** @import {Bed} from "../types.js" */

const REFRESH_MS = 20_000;
const RETRY_MS = 3000;

export class History {
  #slots = { timeline: find("#timeline"), skin: find("#skin"), figures: find("#figures"), log: find("#log") };
  #problem = find("#history-problem");
  #hours = "12";
  #stayId = "";
  #story = "";
  #dueAtMs = 0;
  #fetching = false;

  /** @param {() => void} onDrawn */
  constructor(onDrawn) {
    this.onDrawn = onDrawn;
    const buttons = findAll("[data-hours]");
    for (const button of buttons) {
      button.addEventListener("click", () => {
        this.#hours = button.dataset.hours ?? this.#hours;
        for (const other of buttons) setAttribute(other, "aria-pressed", String(other === button));
      });
    }
    addEventListener("saved", () => (this.#dueAtMs = 0));
  }

  /**
   * Fetch it again if it is old, or if something has happened that it would show.
   * @param {Bed} bed
   */
  async update(bed) {
    if (bed.stay.id !== this.#stayId) {
      this.#stayId = bed.stay.id;
      for (const slot of Object.values(this.#slots)) slot.replaceChildren();
    }
    const story = JSON.stringify([this.#hours, bed.stay.id, bed.revision, bed.posture_since, bed.gap, bed.alerts, bed.cues, bed.last_turn]);
    if (this.#fetching || (story === this.#story && performance.now() < this.#dueAtMs)) return;
    this.#fetching = true;
    this.#story = story;
    this.#dueAtMs = performance.now() + REFRESH_MS;
    try {
      const response = await request("GET", `${bedPath(bed.id)}/history?hours=${this.#hours}`);
      this.#draw(await response.text());
      setText(this.#problem, "");
    } catch (error) {
      this.#dueAtMs = performance.now() + RETRY_MS;
      setText(this.#problem, `The history is out of date. ${/** @type {Error} */ (error).message}`);
    } finally {
      this.#fetching = false;
    }
  }

  /** @param {string} html */
  #draw(html) {
    const fragment = find("[data-stay]", new DOMParser().parseFromString(html, "text/html"));
    if (fragment.dataset.stay !== this.#stayId) return;
    const focused = document.activeElement?.id;
    const parts = partsOf(fragment);
    for (const [name, slot] of Object.entries(this.#slots)) slot.replaceChildren(...parts[name].children);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
    this.onDrawn();
  }
}
