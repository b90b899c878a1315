/** What staff do to a bed from the board and from its own page alike. */

import { alertTitle } from "./alerts.js";
import { whoIsIn } from "./describe.js";
import { find, findAll, setAttribute, setText, show } from "./dom.js";
import { openDialog } from "./forms/dialogs.js";
import { bedName } from "./page.js";
import { call } from "./rest.js";
import { toast, toastFailure } from "./shell/toast.js";

/** @import {Alert, Bed} from "./types.js" */

const DOUBLE_TAP_MS = 800;

/**
 * Open a dialog that acts on the bed's stay, so that it can never act on the next occupant.
 * @param {string} id
 * @param {Bed} bed
 * @param {Record<string, any>} [values] what the dialog edits, if it replaces them
 */
export function openForStay(id, bed, values) {
  const subject = `${bedName(bed.id)} · ${whoIsIn(bed)}`;
  openDialog(id, { target: bed.stay.id, subject, values, etag: values && bed.stay.etag });
}

/** @param {Bed} bed */
export function openAdmit(bed) {
  openDialog("admit", { target: bed.id, subject: bedName(bed.id), values: { plan: bed.stay.plan } });
}

/**
 * Mark the side to turn to, and the forbidden ones, each time that the Chart dialog opens.
 * @param {import("./shell/feed.js").Feed} feed
 */
export function adviseInChart(feed) {
  const dialog = document.getElementById("chart");
  dialog?.addEventListener("opening", (event) => {
    const bed = [...feed.beds.values()].find(({ stay }) => stay.id === /** @type {CustomEvent} */ (event).detail);
    for (const button of findAll("[data-posture]", dialog)) {
      const posture = /** @type {import("api").Posture} */ (button.dataset.posture);
      const remark = posture === bed?.turn_to ? "Suggested" : bed?.stay.plan.forbidden.includes(posture) ? "Forbidden by the plan" : "";
      button.classList.toggle("primary", posture === bed?.turn_to);
      setText(find("small", button), remark);
    }
  });
}

/** The button that acknowledges an alert, and then resolves it if it waits for a person. */
export class AlertButton {
  /** @type {{alert: Alert, verb: "acknowledge" | "resolve"} | null} */
  #offer = null;

  /** @param {HTMLElement} button */
  constructor(button) {
    this.button = button;
    button.addEventListener("click", () => this.#act());
  }

  /** @param {Alert | undefined} alert */
  update(alert) {
    const verb = alert?.state === "active" ? "acknowledge" : alert?.waits_for_person ? "resolve" : null;
    this.#offer = alert && verb ? { alert, verb } : null;
    show(this.button, verb);
    if (!alert || !verb) return;
    const label = verb === "resolve" ? "Resolve" : "Acknowledge";
    setText(this.button, label);
    setAttribute(this.button, "aria-label", `${label} ${bedName(alert.bed)}: ${alertTitle(alert)}`);
  }

  async #act() {
    if (!this.#offer || this.button.ariaDisabled) return;
    const { alert, verb } = this.#offer;
    this.button.ariaDisabled = "true";
    await call("POST", `/alerts/${alert.id}/${verb}`).then(
      () => toast(`${verb === "resolve" ? "Resolved" : "Acknowledged"}: ${bedName(alert.bed)} · ${alertTitle(alert)}`),
      toastFailure,
    );
    // The button now offers the next thing, which a double tap must not do unread.
    setTimeout(() => (this.button.ariaDisabled = null), DOUBLE_TAP_MS);
  }
}
