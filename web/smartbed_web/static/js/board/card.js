/** One bed on the board. */

import { AlertButton, openAdmit, openForStay } from "../actions.js";
import { leadingAlert } from "../alerts.js";
import { isAdmitted, isVacant } from "../describe.js";
import { fromTemplate, setAttribute, show } from "../dom.js";
import { BedSummary } from "../bed_summary.js";
import { bedName } from "../page.js";
import { PictureView } from "../picture/view.js";
import { bedPath } from "../rest.js";

/** @import {Feed} from "../shell/feed.js" */
/** @import {Mine} from "./mine.js" */

// As in board.css.
const PICTURE_PX = { roomy: 68, dense: 46 };

export class Card {
  element = fromTemplate("card");
  /** Whether it is on or near the screen. Pictures that nobody can see are not drawn. */
  inView = true;
  #summary = new BedSummary(this.element);
  #picture = new PictureView(this.#summary.parts.picture);
  #pictureWidth = PICTURE_PX.roomy;
  #alertButton;

  /**
   * @param {string} id
   * @param {Feed} feed
   * @param {Mine} mine
   */
  constructor(id, feed, mine) {
    this.id = id;
    this.feed = feed;
    this.mine = mine;
    const { bed: link, star, chart, admit, act } = this.#summary.parts;
    setAttribute(link, "href", bedPath(id));
    setAttribute(this.element, "aria-label", bedName(id));
    setAttribute(star, "aria-label", `My patient: ${bedName(id)}`);
    star.addEventListener("click", () => mine.toggle(id));
    // A viewer's card has none of these buttons.
    if (!act) return;
    this.#alertButton = new AlertButton(act);
    setAttribute(chart, "aria-label", `Chart ${bedName(id)}`);
    setAttribute(admit, "aria-label", `Admit to ${bedName(id)}`);
    chart.addEventListener("click", () => openForStay("chart", this.#bed));
    admit.addEventListener("click", () => openAdmit(this.#bed));
  }

  get #bed() {
    return /** @type {import("../types.js").Bed} */ (this.feed.beds.get(this.id));
  }

  /** @param {boolean} dense */
  update(dense) {
    this.#pictureWidth = dense ? PICTURE_PX.dense : PICTURE_PX.roomy;
    const bed = this.#bed;
    const { parts } = this.#summary;
    const snapshot = this.feed.snapshot(bed);
    this.#summary.update(bed, this.feed.live, snapshot?.fresh ? snapshot.pose : undefined);
    this.#alertButton?.update(this.feed.live ? leadingAlert(bed.alerts) : undefined);
    setAttribute(parts.star, "aria-pressed", String(this.mine.has(bed.id)));
    show(parts.chart, !isVacant(bed));
    show(parts.admit, !isAdmitted(bed) && (isVacant(bed) || parts.act?.hidden));
    this.showPicture();
  }

  showPicture() {
    const snapshot = this.feed.snapshot(this.#bed);
    this.#picture.update(this.#bed.mat, this.inView ? snapshot : null, { stale: !snapshot?.fresh, width: this.#pictureWidth });
  }
}
