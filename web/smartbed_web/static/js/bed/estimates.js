/** The model's estimates of the body, which the large picture can show in place of the pressure. */

import { find, partsOf, setAttribute, setText, show } from "../dom.js";
import { page } from "../page.js";
import { drawHeatmap } from "../picture/heatmap.js";
import { bytesOf } from "../picture/records.js";
import { bedPath, call } from "../rest.js";

/** @import {BodyMap} from "api" */
/** @import {Snapshot} from "../types.js" */

const ASK_EVERY_MS = 1000;
const TRUSTED_FOR_MS = 4000;
const TITLES = { pressure: "Pressure", restored: "Restored pressure", regions: "Regions of the body" };
const NOTES = { restored: "Estimate: the picture as a perfect mat might show it.", regions: "Estimate: the part of the body on each place." };

const panel = find("#pressure");
const parts = partsOf(panel);

/** @type {{stay: string, map: BodyMap, atMs: number} | null} */
let latest = null;
let askedAtMs = -Infinity;

/**
 * @param {CanvasRenderingContext2D} context
 * @param {BodyMap} map
 */
function drawRestored(context, { columns, rows, levels }) {
  // The model's levels are the root of the pressure.
  drawHeatmap(context, { columns, rows, levels: bytesOf(levels).map((level) => level ** 2 / 255) });
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {BodyMap} map
 */
function drawRegions(context, map) {
  const [width, height] = [context.canvas.width / map.columns, context.canvas.height / map.rows];
  const levels = bytesOf(map.levels);
  bytesOf(map.regions).forEach((region, cell) => {
    context.fillStyle = !region && levels[cell] ? "#333" : page.region_colours[region];
    const [x, y] = [(cell % map.columns) * width, Math.floor(cell / map.columns) * height];
    context.fillRect(Math.floor(x), Math.floor(y), Math.ceil(width), Math.ceil(height));
  });
}

/**
 * @param {string} bed
 * @param {string} stay
 */
async function ask(bed, stay) {
  askedAtMs = performance.now();
  const map = /** @type {BodyMap | null} */ (await call("GET", `${bedPath(bed)}/body-map`).catch(() => null));
  latest = map && { stay, map, atMs: performance.now() };
}

/**
 * Follow the choice of picture. Estimates are not stored, so only a live bed has them.
 * @param {import("../types.js").Bed} bed
 * @param {Snapshot | null} snapshot
 * @param {boolean} isLive
 * @returns {((context: CanvasRenderingContext2D) => void) | undefined} draws in place of the pressure
 */
export function chosenEstimate(bed, snapshot, isLive) {
  const live = isLive && snapshot;
  const chosen = /** @type {"pressure" | keyof typeof NOTES} */ (/** @type {HTMLInputElement} */ (find(":checked", parts.shown)).value);
  if (chosen !== "pressure" && live && performance.now() - askedAtMs >= ASK_EVERY_MS) ask(bed.id, bed.stay.id);
  const isFresh = live && latest?.stay === bed.stay.id && performance.now() - latest.atMs < TRUSTED_FOR_MS;
  const map = chosen !== "pressure" && isFresh ? latest?.map : undefined;
  setAttribute(panel, "data-shown", map ? chosen : "pressure");
  setText(find("h2", panel), TITLES[map ? chosen : "pressure"]);
  show(parts.estimate, chosen !== "pressure" && snapshot);
  if (chosen !== "pressure") setText(parts.estimate, map ? NOTES[chosen] : "No estimate just now, so this is the pressure.");
  return map && ((context) => (chosen === "regions" ? drawRegions : drawRestored)(context, map));
}
