/** A mat's live picture and the probe's advice, for as long as the page shows them. */

import { find, partsOf, setText, show } from "../dom.js";
import { drawHeatmap } from "../picture/heatmap.js";
import { call } from "../rest.js";

/** @import {Probe} from "api" */
/** @typedef {{seen_from?: unknown, head?: unknown}} Orientation */

const LOOK_EVERY_MS = 400;
const PICTURE_HEIGHT_PX = 384;

export class ProbeView {
  element = find("#probe");
  #parts = partsOf(this.element);
  #canvas = /** @type {HTMLCanvasElement} */ (this.#parts.canvas);
  #starts = 0;
  /** @type {Probe | null} */
  probe = null;
  /**
   * How to turn the picture until the probe has found that out.
   * @type {Orientation}
   */
  assumed = {};

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    this.#draw();
  }

  /**
   * Start a probe in place of the last.
   * @param {string} path
   * @param {object} body
   */
  async start(path, body) {
    const start = ++this.#starts;
    // A locked page has none of this left.
    const isWanted = () => start === this.#starts && this.element.isConnected;
    this.#parts.again.onclick = () => this.start(path, body);
    this.#show(null, "waiting", "Connecting.");
    if (start > 1) this.#parts.advice.scrollIntoView({ block: "nearest" });
    try {
      let probe = /** @type {Probe} */ (await call("POST", path, body));
      const { mat } = probe;
      while (isWanted()) {
        this.#show({ ...probe, mat: probe.mat ?? mat }, probe.state, probe.advice);
        if (probe.state === "failed") return;
        await new Promise((resolve) => setTimeout(resolve, LOOK_EVERY_MS));
        if (isWanted()) probe = /** @type {Probe} */ (await call("GET", `/probes/${probe.id}`));
      }
    } catch (error) {
      // What was found still holds, but its picture is no longer live.
      if (isWanted()) this.#show(this.probe && { ...this.probe, picture: null }, "failed", /** @type {Error} */ (error).message);
    }
  }

  /** @param {string} advice what to do next */
  stop(advice) {
    this.#starts++;
    this.#show(null, "idle", advice);
  }

  /**
   * @param {Probe | null} probe
   * @param {string} state
   * @param {string} advice
   */
  #show(probe, state, advice) {
    this.probe = probe;
    this.element.dataset.state = state;
    setText(this.#parts.advice, advice);
    show(this.#parts.again, state === "failed");
    this.#draw();
    this.onChange();
  }

  #draw() {
    const { picture = null, state = "", mat = null } = this.probe ?? {};
    const { seen_from, head } = state === "found" && mat ? mat : this.assumed;
    const { caption, top, figure } = this.#parts;
    show(this.#canvas, picture);
    top.style.visibility = picture && seen_from ? "" : "hidden";
    if (!picture) return setText(caption, "No live picture.");
    const { columns, rows, levels, lowest, highest } = picture;
    const isTurned = head === "last-row";
    Object.assign(this.#canvas, { height: PICTURE_HEIGHT_PX, width: Math.round((PICTURE_HEIGHT_PX * columns) / rows) });
    this.#canvas.style.scale = `${isTurned === (seen_from === "below") ? 1 : -1} ${isTurned ? -1 : 1}`;
    figure.style.setProperty("--shape", String(columns / rows));
    drawHeatmap(/** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d")), { columns, rows, levels: Uint8Array.from(levels) });
    const values = [lowest, highest].map((value) => Number(value.toPrecision(4))).join(" to ");
    setText(caption, `${seen_from ? "Seen from above" : "As the mat sends it"}. ${columns}x${rows} cells, reading ${values}.`);
  }
}
