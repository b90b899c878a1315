/** "My patients": the beds that this person has starred, kept on the server. */

import { bedPath, call } from "../rest.js";
import { toastFailure } from "../shell/toast.js";

export class Mine {
  /** @type {Set<string>} */
  #beds = new Set();

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    this.#load().catch(toastFailure);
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

  async #load() {
    this.#beds = new Set(/** @type {import("api").ListingStr} */ (await call("GET", "/me/beds")).items);
    this.onChange();
  }
}
