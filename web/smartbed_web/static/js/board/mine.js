/** "My patients": those that this person has starred, kept on the server. */

import { changeDetector } from "../dom.js";
import { bedPath, call } from "../rest.js";
import { toastFailure } from "../shell/toast.js";

// A database that has gone silent keeps a request waiting for many seconds.
const PATIENCE_MS = 1500;

export class Mine {
  /** While the stars cannot be looked up, no bed may be hidden for lack of one. */
  unknown = false;
  /** Whether they have ever been looked up. */
  loaded = false;
  /** @type {Set<string>} */
  #beds = new Set();
  #occupantsChanged = changeDetector();
  #loads = 0;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
  }

  /** @param {string} id */
  has(id) {
    return this.#beds.has(id);
  }

  /** @param {string} id */
  toggle(id) {
    call(this.has(id) ? "DELETE" : "PUT", `/me${bedPath(id)}`)
      .then(() => this.#load())
      .catch(toastFailure);
  }

  /**
   * A star goes with its patient, so it is looked up again whenever a bed changes hands.
   * @param {import("../types.js").Bed[]} beds
   */
  follow(beds) {
    const occupants = beds.map(({ stay }) => stay.id).join();
    if (!this.#occupantsChanged(occupants)) return;
    const slow = setTimeout(() => this.#doubt(), PATIENCE_MS);
    this.#load()
      .catch(() => {
        this.#doubt();
        // The next news tries again.
        this.#occupantsChanged("");
      })
      .finally(() => clearTimeout(slow));
  }

  #doubt() {
    this.unknown = true;
    this.onChange();
  }

  async #load() {
    const load = ++this.#loads;
    const { items } = /** @type {import("api").ListingStr} */ (await call("GET", "/me/beds"));
    if (load !== this.#loads) return;
    this.#beds = new Set(items);
    this.unknown = false;
    this.loaded = true;
    this.onChange();
  }
}
