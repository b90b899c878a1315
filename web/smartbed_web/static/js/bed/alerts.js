/** The bed's open alerts, and anything else that staff must know before they read on. */

import { AlertButton } from "../actions.js";
import { alertTitle } from "../alerts.js";
import { nearTime, timeOfDay } from "../clock.js";
import { gapWords, isVacant } from "../describe.js";
import { arrange, find, fromTemplate, partsOf, setAttribute, setText, show, Views } from "../dom.js";
import { words } from "../page.js";

/** @import {Alert} from "api" */
/** @import {Bed} from "../types.js" */

/** @type {Record<import("api").Gap, string>} */
const WHAT_TO_DO = {
  no_signal: "Check the mat and its cable, and chart each turn until it works.",
  frozen: "The mat sends the same picture again and again. Unplug it, plug it in, and chart each turn until it works.",
  unreadable: "The mat cannot tell how the patient lies. Look at them, and chart each turn.",
  unconfirmed: "",
  vanished: "The load went, but the mat did not see the patient get up. Look at them, and chart what you find.",
  awaited: "The patient is recorded here, but the mat has not felt them get in.",
  no_mat: "Nothing senses this bed, so leaving it sounds no alarm. Chart each turn.",
};

const LINGERS = "That bed's mat still feels this patient, so their clocks follow it until they leave it.";

const rows = new Views(() => {
  const element = fromTemplate("alert");
  const parts = partsOf(element);
  return { element, parts, button: parts.act && new AlertButton(parts.act) };
});

/** @param {Alert} alert */
function story({ raised_at, escalated_at, state, acknowledged_by, silenced_until }) {
  const silenced = state === "acknowledged";
  return [
    `Since ${nearTime(raised_at)}`,
    escalated_at && `escalated at ${nearTime(escalated_at)}`,
    silenced && acknowledged_by && `acknowledged by ${acknowledged_by}`,
    silenced && silenced_until && `silent until ${timeOfDay(silenced_until)}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/**
 * @param {Bed} bed
 * @param {string | undefined} problem why the mat gives no usable frames
 */
export function showAlerts(bed, problem) {
  const shown = rows.keep(bed.alerts.map(({ id }) => id));
  shown.forEach(({ element, parts, button }, index) => {
    const alert = bed.alerts[index];
    setAttribute(element, "data-priority", alert.priority);
    setAttribute(element, "data-state", alert.state);
    setText(parts.title, alertTitle(alert));
    setText(parts.detail, [alert.detail, alert.kind === "no_signal" && problem && `Cause: ${problem}`].filter(Boolean).join(" "));
    setText(parts.story, story(alert));
    button?.update(alert);
  });
  arrange(find("#alerts"), shown.map(({ element }) => element));

  const { pause, gap } = bed;
  const advice = gap && (gap === "no_mat" || !isVacant(bed)) ? WHAT_TO_DO[gap] : "";
  show(find("#doubt"), advice);
  setText(find("#doubt b"), gapWords(bed));
  setText(find("#doubt span"), bed.still_in ? LINGERS : advice && bed.turn_due_at ? `${advice} The clocks run on.` : advice);
  show(find("#unmonitored"), !bed.monitored);
  show(find("#paused"), pause || bed.in_chair);
  const pauseWords = pause
    ? [`${words.pause[pause.reason]}: alerts paused until ${timeOfDay(pause.until)} by ${pause.by}. ${bed.in_chair ? "A turn that falls due in the chair still sounds." : "The clocks run on."}`, pause.note]
    : ["In chair. The back's clock runs."];
  setText(find("#paused p"), pauseWords.join(" "));
}
