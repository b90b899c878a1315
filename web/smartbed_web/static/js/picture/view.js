/** A pressure picture with the skeleton and the body sites on it. */

import { changeDetector, find, setAttribute } from "../dom.js";
import { page, words } from "../page.js";
import { hatchBroken } from "./broken.js";
import { drawHeatmap } from "./heatmap.js";

/** @import {Mat} from "api" */
/** @import {Pose, Snapshot} from "../types.js" */
/** @typedef {(point: {x: number, y: number}) => [number, number]} ToCanvas */

const LEAST_SCORE = 0.2;
const OUTLINE = "rgb(12 6 32 / 60%)";
const LABELLED_SITES = /sacrum|hip|heel/;

/**
 * White with a dark edge shows on every colour of viridis.
 * @param {CanvasRenderingContext2D} context
 * @param {Path2D} path
 * @param {number} width
 */
function strokeOutlined(context, path, width) {
  context.lineCap = context.lineJoin = "round";
  context.strokeStyle = OUTLINE;
  context.lineWidth = width * 2.2;
  context.stroke(path);
  context.strokeStyle = "#fff";
  context.lineWidth = width;
  context.stroke(path);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Pose} pose
 * @param {ToCanvas} toCanvas
 */
function drawSkeleton(context, { keypoints }, toCanvas) {
  const width = 0.5 + context.canvas.width / 170;
  const path = new Path2D();
  for (const ends of page.limbs) {
    const [start, end] = ends.map((joint) => keypoints[joint]);
    if (Math.min(start.score, end.score) < LEAST_SCORE) continue;
    path.moveTo(...toCanvas(start));
    path.lineTo(...toCanvas(end));
  }
  for (const point of Object.values(keypoints).filter(({ score }) => score >= LEAST_SCORE)) {
    const [x, y] = toCanvas(point);
    path.moveTo(x + width / 2, y);
    path.arc(x, y, width / 2, 0, 2 * Math.PI);
  }
  strokeOutlined(context, path, width);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Pose} pose
 * @param {string[]} sites
 * @param {ToCanvas} toCanvas
 */
function drawSites(context, pose, sites, toCanvas) {
  const radius = context.canvas.width / 24;
  context.font = `600 ${radius * 1.15}px ${getComputedStyle(context.canvas).fontFamily}`;
  context.textAlign = "center";
  for (const site of sites.filter((name) => name in pose.sites)) {
    const [x, y] = toCanvas(pose.sites[site]);
    const ring = new Path2D();
    ring.arc(x, y, radius, 0, 2 * Math.PI);
    strokeOutlined(context, ring, radius / 6);
    if (!LABELLED_SITES.test(site)) continue;
    const label = words.site[site].replace(/^(L|R)(eft|ight)/, "$1");
    const margin = context.measureText(label).width / 2 + 4;
    const labelX = Math.min(Math.max(x, margin), context.canvas.width - margin);
    const below = site === "sacrum" && y + radius * 3 < context.canvas.height;
    const labelY = Math.min(y + radius * (below ? 2.4 : -1.5), context.canvas.height - radius);
    context.strokeStyle = OUTLINE;
    context.lineWidth = radius / 3;
    context.strokeText(label, labelX, labelY);
    context.fillStyle = "#fff";
    context.fillText(label, labelX, labelY);
  }
}

export class PictureView {
  #changed = changeDetector();

  /** @param {HTMLElement} element holds a canvas */
  constructor(element) {
    this.element = element;
    this.canvas = /** @type {HTMLCanvasElement} */ (find("canvas", element));
    // Kept in main memory: pixels are put there each second, and never read from the GPU.
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d", { willReadFrequently: true }));
  }

  /**
   * @param {Omit<Mat, "mmhg_per_count">} mat
   * @param {Snapshot | null} snapshot
   * @param {{stale: boolean, width: number, skeleton?: boolean, sites?: string[], draw?: (context: CanvasRenderingContext2D) => void}} options
   *   `width` is in CSS pixels, and `draw` fills the canvas in place of the pressure
   */
  update(mat, snapshot, { stale, width, skeleton = true, sites = [], draw }) {
    setAttribute(this.element, "data-stale", stale || !snapshot);
    // A picture follows its pose by a moment, so each pair is drawn once.
    if (!this.#changed(snapshot?.picture, snapshot?.broken, width, skeleton, sites.join(), draw)) return;

    const { canvas, context } = this;
    const pixels = Math.round(width * Math.min(devicePixelRatio, 2));
    if (canvas.width !== pixels) canvas.width = pixels;
    const height = Math.round((canvas.width * mat.rows * mat.row_pitch_mm) / (mat.columns * mat.column_pitch_mm));
    if (canvas.height !== height) canvas.height = height;
    if (!snapshot) return context.clearRect(0, 0, canvas.width, height);
    /** @type {ToCanvas} */
    const toCanvas = ({ x, y }) => [((x + 0.5) * canvas.width) / mat.columns, ((y + 0.5) * height) / mat.rows];
    if (draw) draw(context);
    else drawHeatmap(context, snapshot.picture);
    if (snapshot.broken) hatchBroken(context, snapshot, Boolean(draw));
    if (skeleton) drawSkeleton(context, snapshot.pose, toCanvas);
    if (sites.length) drawSites(context, snapshot.pose, sites, toCanvas);
  }
}
