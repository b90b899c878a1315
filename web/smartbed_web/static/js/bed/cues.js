/** The silent cues, each with what to do about it. */

import { aboutDegrees, headLimits, planOf } from "../describe.js";
import { find, findAll, setText, show } from "../dom.js";
import { words } from "../page.js";

/** @import {Bed} from "../types.js" */

/** @param {Bed} bed */
function headAdvice(bed) {
  return `It is at ${aboutDegrees(bed.bed_head_deg ?? 0)} by the mat. The plan says ${headLimits(planOf(bed)).toLowerCase()}. Check the bed's own gauge.`;
}

/** @type {Record<import("api").Cue, (bed: Bed) => string>} */
const ADVICE = {
  sacrum_loaded: () => "The mat still feels weight on the sacrum. Add to the wedge until your hand slides under it.",
  too_shallow: (bed) => `The tilt is ${aboutDegrees(bed.roll_deg ?? 0)}, and this ward asks for ${bed.least_turn_deg}°.`,
  turn_not_seen: (bed) => `A turn was charted, but the mat still sees “${words.posture[bed.posture]}”, so the clock runs on. Look again, or correct the entry in the log.`,
  heel_loaded: () => "The heels were charted as floated, but the mat still feels weight on one. Move the pillow under the calves.",
  sacrum_unseen: () => "The mat cannot tell whether this turn has freed it.",
  head_too_high: headAdvice,
  head_too_low: headAdvice,
  slid: (bed) => `By about ${Math.round((bed.slid_mm ?? 0) / 10)} cm. Move the patient back up, with a slide sheet.`,
  risk_due: ({ risk }) => (risk ? `The last was ${risk.scale} ${risk.score}.` : ""),
};

const notices = findAll("[data-cue]").map((element) => ({ element, cue: /** @type {import("api").Cue} */ (element.dataset.cue) }));

/**
 * @param {Bed} bed
 * @param {boolean} live
 */
export function showCues(bed, live) {
  for (const { element, cue } of notices) {
    const holds = live && bed.cues.includes(cue);
    show(element, holds);
    setText(find("span", element), holds ? ADVICE[cue](bed) : "");
  }
}
