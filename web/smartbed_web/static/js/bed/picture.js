/** The large picture with its legend. It always says whether it is live. */

import { exactTime } from "../clock.js";
import { find, partsOf, setAttribute, setText, show } from "../dom.js";
import { drawScale } from "../picture/heatmap.js";
import { PictureView } from "../picture/view.js";
import { chosenEstimate } from "./estimates.js";
import { lieInWords, pressedSites } from "./lie.js";

/** @import {Bed, Snapshot} from "../types.js" */

const WIDTH_PX = 270;

const panel = find("#pressure");
const parts = partsOf(panel);
const view = new PictureView(parts.picture);
drawScale(/** @type {HTMLCanvasElement} */ (parts.scale));

/** @param {HTMLElement} box */
const isChecked = (box) => /** @type {HTMLInputElement} */ (box).checked;

/**
 * @param {Bed} bed
 * @param {Snapshot | null} snapshot
 * @param {"live" | "stale" | "replay"} mode
 * @param {string} [whyNone] why a replay has no snapshot
 */
export function showPicture(bed, snapshot, mode, whyNone = "") {
  const taken = snapshot ? exactTime(snapshot.pose.time) : "";
  const caption = {
    live: "Live",
    stale: bed.gap === "frozen" ? "Not live: the picture is frozen" : snapshot ? `Not live: last seen ${taken}` : "No picture",
    replay: snapshot ? `Replay of ${taken}` : whyNone,
  };
  setAttribute(panel, "data-mode", mode);
  setText(parts.mode, caption[mode]);

  const sites = isChecked(parts.sites) ? pressedSites(snapshot?.pose) : [];
  const draw = chosenEstimate(bed, snapshot, mode === "live");
  show(parts.broken, snapshot?.broken);
  view.update(bed.mat, snapshot, { stale: mode === "stale", width: WIDTH_PX, skeleton: isChecked(parts.skeleton), sites, draw });

  const { mmhg_per_count } = bed.mat;
  const top = mmhg_per_count && snapshot ? `${Math.round(snapshot.picture.peak * mmhg_per_count)} mmHg` : "Most pressure";
  setText(parts.least, mmhg_per_count ? "0" : "None");
  setText(parts.most, top);
  for (const [name, text] of Object.entries(lieInWords(mode === "stale" ? undefined : snapshot?.pose))) {
    setText(find("dd", parts[name]), text);
    show(parts[name], text);
  }
}
