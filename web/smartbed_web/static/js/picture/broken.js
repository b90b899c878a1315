/** Hatching over a mat's broken cells, which would otherwise look unloaded. */

import { bytesOf } from "./records.js";

/**
 * @param {CanvasRenderingContext2D} context
 * @param {import("../types.js").Snapshot} snapshot
 * @param {boolean} overEstimate an estimate of what is there shows through
 */
export function hatchBroken(context, { picture: { columns, rows }, broken }, overEstimate) {
  const { width, height } = context.canvas;
  const [bits, cells] = [bytesOf(broken), new Path2D()];
  for (let cell = 0; cell < columns * rows; cell++) {
    if (!((bits[cell >> 3] << (cell & 7)) & 0x80)) continue;
    cells.rect(((cell % columns) * width) / columns, (Math.floor(cell / columns) * height) / rows, width / columns, height / rows);
  }
  const [stripes, step] = [new Path2D(), Math.max(width / 30, 4)];
  for (let x = 0; x < width + height; x += step) {
    stripes.moveTo(x, 0);
    stripes.lineTo(x - height, height);
  }
  context.save();
  context.clip(cells);
  context.fillStyle = "#6b7280";
  if (!overEstimate) context.fillRect(0, 0, width, height);
  context.strokeStyle = "#c9ced6";
  context.lineWidth = step / 4;
  context.stroke(stripes);
  context.restore();
}
