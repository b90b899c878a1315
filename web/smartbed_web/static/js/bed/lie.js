/** How the body lies in one frame, in words. */

import { aboutDegrees, postureWords } from "../describe.js";
import { words } from "../page.js";

/** @import {Pose} from "../types.js" */

// An ankle that rests on the mattress lies about half as high as this.
const RAISED_ANKLE_MM = 120;
const FLAT_BELOW_DEG = 7.5;

/**
 * The sites that bear weight in this frame. Their clocks follow once that has lasted.
 * @param {Pose | undefined} pose
 */
export function pressedSites(pose) {
  return Object.entries(pose?.sites ?? {}).flatMap(([site, { state }]) => (state === "loaded" ? [site] : []));
}

/** @param {{posture: string}} lying */
function isOnBack({ posture }) {
  return posture === "supine" || posture === "sitting";
}

/**
 * On a side the upper ankle is always high, and says nothing of a pillow.
 * @param {Pose} pose
 */
export function raisedHeels({ posture, keypoints }) {
  if (!isOnBack({ posture })) return [];
  const raised = ["left", "right"].filter((side) => (keypoints[`${side}_ankle`].height_mm ?? 0) >= RAISED_ANKLE_MM);
  return raised.map((side) => `${side}_heel`);
}

/**
 * What is not known of this frame is empty.
 * @param {Pose | undefined} pose
 */
export function lieInWords(pose) {
  if (!pose) return { posture: "", head: "", heels: "", movement: "" };
  if (pose.posture === "empty" || pose.posture === "unknown") {
    return { posture: pose.posture === "empty" ? "Nobody" : "Unreadable", head: "", heels: "", movement: "" };
  }
  const { bed_head_deg, movement } = pose;
  const raised = raisedHeels(pose);
  return {
    posture: postureWords(pose),
    head: bed_head_deg === null ? "" : !isOnBack(pose) ? "Not known in this posture" : bed_head_deg < FLAT_BELOW_DEG ? "Flat" : `Up, ${aboutDegrees(bed_head_deg)}`,
    heels: raised.length === 2 ? "Both raised" : raised.length ? `${words.site[raised[0]]} raised` : "",
    movement: movement ? words.movement[movement] : "",
  };
}
