/** What every live page has: the time, the state of its connection, problems and the alarm. */

import { alertTitle, byUrgency } from "../alerts.js";
import { exactTime, nowMs, timeOfDay } from "../clock.js";
import { arrange, changeDetector, find, fromTemplate, partsOf, setAttribute, setText, show, Views } from "../dom.js";
import { bedName, page } from "../page.js";
import { bedPath } from "../rest.js";
import { Feed } from "./feed.js";
import "./habits.js";
import { soundAlarm } from "./sound.js";

/** @import {Alert} from "../types.js" */

// A phone that moves between access points drops out for a moment. That shows, but does not sound.
const DEAFNESS_SOUNDS_AFTER_MS = 10_000;
const DEAFNESS = /** @type {const} */ ({ id: "deafness", priority: "medium" });

let workingAtMs = performance.now();
const title = document.title;
const problems = new Views((message) => {
  const element = fromTemplate("problem");
  setText(find("span", element), message);
  return { element };
});

/** @param {Feed["link"]} link */
function showLink(link) {
  const text = {
    connecting: "Connecting…",
    live: "Live",
    lost: `Connection lost at ${exactTime(nowMs())}. Alerts cannot reach this screen. Trying again…`,
  };
  setAttribute(document.body, "data-link", link);
  setText(find("#link-state"), text[link]);
  setText(find("#ward-time"), link === "lost" ? "--:--" : timeOfDay(nowMs()));
}

/** @param {Alert[]} active most urgent first */
function showAlerts(active) {
  const pill = find("#alert-count");
  const [first] = active;
  show(pill, first);
  setText(find("#announcer"), first ? `${bedName(first.bed)}: ${alertTitle(first)}` : "");
  if (!first) return;
  const parts = partsOf(pill);
  setAttribute(pill, "data-priority", first.priority);
  setAttribute(pill, "data-state", "active");
  if (pill.matches("a")) setAttribute(pill, "href", bedPath(first.bed));
  setText(parts.bed, bedName(first.bed));
  setText(parts.what, `· ${alertTitle(first)}${active.length > 1 ? ` · ${active.length - 1} more` : ""}`);
}

/** @param {Feed[]} feeds */
function showFrame(feeds) {
  const link = (feeds.find((feed) => feed.link === "lost") ?? feeds.find((feed) => !feed.live))?.link ?? "live";
  const [ward] = feeds;
  const alerts = [...ward.beds.values()].flatMap((bed) => bed.alerts);
  const active = link === "live" ? alerts.filter(({ state }) => state === "active").sort(byUrgency) : [];
  const messages = link === "live" ? (ward.status?.problems ?? []).map(({ message }) => message) : [];
  showLink(link);
  showAlerts(active);
  arrange(find("#problems"), problems.keep(messages).map(({ element }) => element));

  const news = link === "lost" ? "Not live · " : active.length ? `(${active.length}) ` : "";
  if (document.title !== news + title) document.title = news + title;
  // With either of these nothing else could sound, so they must.
  const deaf = link === "lost" || ward.status?.problems.some(({ code }) => code === "care_down");
  if (!deaf) workingAtMs = performance.now();
  const sounding = performance.now() - workingAtMs > DEAFNESS_SOUNDS_AFTER_MS;
  if (link !== "connecting") soundAlarm(sounding && active[0]?.priority !== "high" ? [DEAFNESS, ...active] : active);
}

/**
 * Keep the frame current. The page is live only while all of its feeds are.
 * @param {Feed[]} feeds the first one's alerts sound
 */
export function watch(...feeds) {
  const changed = changeDetector();
  const update = () => changed(...feeds.map(({ revision }) => revision)) && showFrame(feeds);
  for (const feed of feeds) feed.addEventListener("change", update);
}

/**
 * For a page that is not a board: sound its ward's alerts, or else those of the last board seen.
 * @param {Feed[]} more
 */
export function watchWard(...more) {
  const ward = Feed.forStaff({ poses: "false", ward: page.ward ?? sessionStorage.getItem("ward") });
  watch(ward, ...more);
  return ward;
}
