/** The list of topics and ports on which a new mat may be sending. */

import { setText, show } from "../dom.js";
import { call } from "../rest.js";

/** @import {Sender, Senders} from "api" */

// The first is soon over, and the second hears a mat that sends only every five seconds.
const LISTEN_S = [1.5, 6];

export class SenderList {
  /** @type {Map<string, Sender>} */
  #known = new Map();

  /** @param {Record<string, HTMLElement>} parts */
  constructor(parts) {
    this.parts = parts;
    parts.search.addEventListener("click", () => this.search());
    this.search();
  }

  /** The source of the one that is chosen, if any is. */
  get chosen() {
    const input = /** @type {HTMLInputElement | null} */ (this.parts.senders.querySelector(":checked"));
    const sender = this.#known.get(input?.value ?? "");
    return sender && { type: sender.type, [sender.type === "mqtt" ? "topic" : "port"]: sender.place };
  }

  async search() {
    const { searched, search } = this.parts;
    show(search, false);
    setText(searched, "Listening for mats that have not been added.");
    try {
      for (const seconds of LISTEN_S) {
        const { items, problems } = /** @type {Senders} */ (await call("GET", `/senders?listen_s=${seconds}`));
        for (const sender of items) this.#add(sender);
        if (problems.length) throw new Error(`No topic can be heard, because ${problems[0]}. The broker is named by mqtt.url in the settings, or by SMARTBED_MQTT__URL.`);
      }
      setText(searched, this.#known.size ? "" : "Nothing new is sending. Switch the mat on or plug it in.");
    } catch (error) {
      setText(searched, /** @type {Error} */ (error).message);
    }
    show(search, true);
  }

  /**
   * A new one goes last, so that nothing moves under a finger.
   * @param {Sender} sender
   */
  #add(sender) {
    const key = `${sender.type} ${sender.place}`;
    if (this.#known.has(key)) return;
    this.#known.set(key, sender);
    const label = /** @type {HTMLElement} */ (this.parts.elsewhere.closest("label")?.cloneNode());
    const words = document.createElement("span");
    const about = [sender.type === "mqtt" ? "MQTT topic" : "Serial port", sender.about].filter(Boolean).join(", ");
    words.append(sender.place, Object.assign(document.createElement("small"), { textContent: about }));
    label.append(Object.assign(document.createElement("input"), { type: "radio", name: "sender", value: key }), words);
    this.parts.senders.append(label);
  }
}
