/** Scrubbing along the timeline to see past frames. */

import { dayAndTime } from "../clock.js";
import { find, findAll, setAttribute, setShare, setText } from "../dom.js";
import { page } from "../page.js";
import { bytesOf } from "../picture/records.js";
import { call } from "../rest.js";

/** @import {Snapshot} from "../types.js" */

const PLAY_EVERY_MS = 200;
const LOADING = "Replay: loading…";

export class Replay {
  /**
   * The time being shown, in seconds since the epoch; null while the picture is live.
   * @type {number | null}
   */
  at = null;
  /** @type {Snapshot | null} */
  snapshot = null;
  /** Why there is no snapshot, in words. */
  whyNone = LOADING;
  #stayId = "";
  #fetching = false;
  #player = 0;
  #panel = find("#replay");
  #toLive = document.querySelector("#go-live");
  #playButton = find("#play");
  #slider = /** @type {HTMLInputElement} */ (find("#scrub"));

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    this.#slider.addEventListener("input", () => this.seek(this.#sliderShare));
    this.#toLive?.addEventListener("click", () => this.seek(1));
    this.#playButton.addEventListener("click", () => this.#play(!this.#player));
    for (const input of /** @type {const} */ (["pointerdown", "pointermove"])) {
      find("#timeline").addEventListener(input, (event) => {
        const plot = /** @type {Element} */ (event.target).closest(".plot")?.getBoundingClientRect();
        // A finger that lands on the plot may be about to scroll the page.
        const dragging = event.buttons === 1 && (input === "pointermove" || event.pointerType !== "touch");
        if (plot && dragging) this.seek((event.clientX - plot.left) / plot.width);
      });
    }
  }

  /** @param {string} stayId */
  follow(stayId) {
    if (stayId === this.#stayId) return;
    this.#stayId = stayId;
    this.#stop();
    this.showPlace();
  }

  /** Put the slider and the cursor where the time lies on the timeline as it is now drawn. */
  showPlace() {
    const { start, end } = this.span;
    const share = this.at === null ? 1 : (this.at - start) / (end - start);
    const when = this.at === null ? "" : dayAndTime(this.at * 1000);
    this.#slider.value = String(share * Number(this.#slider.max));
    setShare(this.#panel, share);
    setAttribute(this.#slider, "aria-valuetext", when || (this.#toLive ? "Live" : "None"));
    setAttribute(this.#panel, "data-replaying", this.at !== null);
    this.#toLive?.setAttribute("aria-disabled", String(this.at === null));
    setText(find("#replay-time", this.#panel), when || "Drag to replay");
  }

  get #sliderShare() {
    return this.#slider.valueAsNumber / Number(this.#slider.max);
  }

  /** The times that the timeline covers, in seconds since the epoch. */
  get span() {
    const { start = 0, end = 0 } = findAll("#timeline .timeline")[0]?.dataset ?? {};
    return { start: Number(start), end: Number(end) };
  }

  /** @param {number} share of the way along the timeline; its end is live */
  seek(share) {
    const { start, end } = this.span;
    if (share >= 1 || end <= start) this.#stop();
    else this.at = start + Math.max(share, 0) * (end - start);
    this.showPlace();
    this.onChange();
    this.#fetchFrames();
  }

  #stop() {
    this.at = this.snapshot = null;
    this.whyNone = LOADING;
    this.#play(false);
  }

  /** @param {boolean} playing */
  #play(playing) {
    clearInterval(this.#player);
    const step = 2 / Number(this.#slider.max);
    this.#player = playing ? setInterval(() => this.seek(this.#sliderShare + step), PLAY_EVERY_MS) : 0;
    setAttribute(this.#playButton, "aria-label", playing ? "Stop playing" : "Play");
    setAttribute(find("use", this.#playButton), "href", playing ? "#icon-pause" : "#icon-play");
    if (playing && this.at === null) this.seek(0);
  }

  /** One request at a time, always for the latest place, however fast the finger moves. */
  async #fetchFrames() {
    if (this.#fetching) return;
    this.#fetching = true;
    for (let fetched = null; this.at !== null && this.at !== fetched; ) {
      fetched = this.at;
      const snapshot = await this.#frameAt(fetched).catch(() => undefined);
      if (this.at === null) break;
      this.snapshot = snapshot ?? null;
      this.whyNone = snapshot === undefined ? "Replay failed. Drag to try again" : "Replay: nothing was seen";
      this.onChange();
    }
    this.#fetching = false;
  }

  /**
   * The frame that stood at a time. In a gap there is none: the last one before it would mislead.
   * @param {number} at
   * @returns {Promise<Snapshot | null>}
   */
  async #frameAt(at) {
    const inGap = findAll('#timeline [data-gap="no_signal"], #timeline [data-gap="no_mat"], #timeline [data-gap="frozen"]').some(({ dataset }) => Number(dataset.from) <= at && at < Number(dataset.to));
    if (inGap) return null;
    const answer = call("GET", `/stays/${this.#stayId}/frame?time=${new Date(at * 1000).toISOString()}`);
    const frame = /** @type {import("api").Frame | null} */ (await answer.catch((error) => (error.status === 404 ? null : Promise.reject(error))));
    if (!frame?.picture || at - Date.parse(frame.time) / 1000 > 2 * page.pose_heartbeat_s) return null;
    return { pose: frame, picture: { ...frame.picture, levels: bytesOf(frame.picture.levels) }, broken: frame.picture.broken };
  }
}
