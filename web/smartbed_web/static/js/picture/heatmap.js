/** A frame's levels as a smooth picture in viridis. */

import { page } from "../page.js";

const PIXELS = new Uint32Array(Uint8Array.from(page.viridis.flatMap((rgb) => [...rgb, 255])).buffer);
// On a straight scale a light limb would vanish beside the hips. The legend has the same curve.
const BRIGHTENED = Uint8Array.from(PIXELS.keys(), (level) => Math.round(255 * (level / 255) ** 0.6));

/**
 * Stretch lines of values with a Catmull-Rom curve, and write them out transposed.
 * Two such passes enlarge a picture. Enlarging levels and not colours keeps every pixel in viridis.
 * @param {ArrayLike<number>} values lines of `length` values each
 * @param {number} length
 * @param {number} stretched
 */
function stretchAndTranspose(values, length, stretched) {
  const lines = values.length / length;
  const result = new Uint8ClampedArray(lines * stretched);
  const inside = (/** @type {number} */ cell) => Math.min(Math.max(cell, 0), length - 1);
  for (let pixel = 0, out = 0; pixel < stretched; pixel++) {
    const place = ((pixel + 0.5) * length) / stretched - 0.5;
    const cell = Math.floor(place);
    const t = place - cell;
    const [a, b, c, d] = [inside(cell - 1), inside(cell), inside(cell + 1), inside(cell + 2)];
    const wa = (t * (-1 + t * (2 - t))) / 2;
    const wb = 1 + (t * t * (3 * t - 5)) / 2;
    const wc = (t * (1 + t * (4 - 3 * t))) / 2;
    const wd = (t * t * (t - 1)) / 2;
    for (let line = 0; line < values.length; line += length) {
      result[out++] = wa * values[line + a] + wb * values[line + b] + wc * values[line + c] + wd * values[line + d];
    }
  }
  return result;
}

/**
 * Fill a canvas with a picture.
 * @param {CanvasRenderingContext2D} context
 * @param {Omit<import("../types.js").Picture, "peak">} picture
 */
export function drawHeatmap(context, { levels, columns, rows }) {
  const { width, height } = context.canvas;
  const bright = levels.map((level) => BRIGHTENED[level]);
  const enlarged = stretchAndTranspose(stretchAndTranspose(bright, columns, width), rows, height);
  const image = context.createImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  for (let at = 0; at < pixels.length; at++) pixels[at] = PIXELS[enlarged[at]];
  context.putImageData(image, 0, 0);
}

/**
 * Fill a canvas with the colour scale, least load on the left.
 * @param {HTMLCanvasElement} canvas
 */
export function drawScale(canvas) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  drawHeatmap(context, { levels: Uint8Array.of(...PIXELS.keys()), columns: PIXELS.length, rows: 1 });
}
