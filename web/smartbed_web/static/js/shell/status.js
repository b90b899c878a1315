/** What every live page has: the time, the state of its connection, problems and the alarm. */

import { alertTitle, byUrgency } from "../alerts.js";
import { exactTime, nowMs, timeOfDay } from "../clock.js";
import { arrange, changeDetector, find, fromTemplate, partsOf, setAttribute, setText, show, Views } from "../dom.js";
import { bedName } from "../page.js";
import { bedPath } from "../rest.js";
import "./sign_out.js";
import { canSound, soundAlarm } from "./sound.js";
import "./theme.js";

/** @import {Alert, AnyBed} from "../types.js" */
/** @typedef {import("./feed.js").Feed<AnyBed>} Feed */

// A phone that moves between access points drops out for a moment. That shows, but does not sound.
const DEAFNESS_SOUNDS_AFTER_MS = 10_000;
const DEAFNESS = /** @type {const} */ ({ id: "deafness", priority: "medium" });

let workingAtMs = performance.now();
let title = document.title;
let silenced = false;
const silencer = find("#silence");
silencer.addEventListener("click", () => (silenced = true));
const problems = new Views((message) => {
  const element = fromTemplate("problem");
  setText(find("span", element), message);
  return { element };
});

/**
 * @param {Feed["link"]} link
 * @param {boolean} refused
 * @param {string | null} ward
 */
function showLink(link, refused, ward) {
  const cause = refused ? "This screen was signed out" : "Connection lost";
  const text = {
    connecting: "Connecting…",
    live: "Live",
    lost: `${cause} at ${exactTime(nowMs())}. No new alert will show here. ${refused ? "" : "Trying again…"}`,
  };
  setAttribute(document.body, "data-link", link);
  setText(find("#link-state span"), text[link]);
  setText(find("#link-state .wide-only"), link === "live" && ward ? ` · ${ward}` : "");
  setText(find("#ward-time"), link === "lost" ? "--:--" : timeOfDay(nowMs()));
  show(find("#sign-in-again"), refused);
  show(silencer, refused && !silenced);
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

/**
 * @param {Feed[]} feeds
 * @param {string | null} ward
 */
function showStatus(feeds, ward) {
  const link = (feeds.find((feed) => feed.link === "lost") ?? feeds.find((feed) => !feed.live))?.link ?? "live";
  const [{ status, refused }] = feeds;
  const codes = status?.problems.map(({ code }) => code) ?? [];
  const beds = new Map(feeds.flatMap((feed) => [...feed.beds]));
  // The last known alerts go on sounding while the connection is lost.
  const alerts = [...beds.values()].flatMap((bed) => /** @type {Alert[]} */ (bed.alerts));
  const active = alerts.filter(({ state }) => state === "active").sort(byUrgency);
  const messages = link === "live" ? (status?.problems ?? []).map(({ message }) => message) : [];
  silenced &&= refused;
  showLink(link, refused, codes.includes("ward_gone") ? null : ward);
  showAlerts(active);
  arrange(find("#problems"), problems.keep(messages).map(({ element }) => element));

  const news = link === "lost" ? "Not live · " : active.length ? `(${active.length}) ` : "";
  if (document.title !== news + title) document.title = news + title;
  // With any of these no new alert could sound, so they must.
  const deaf = link === "lost" || codes.includes("care_down") || codes.includes("no_wards");
  if (!deaf) workingAtMs = performance.now();
  const sounding = refused || performance.now() - workingAtMs > DEAFNESS_SOUNDS_AFTER_MS;
  const causes = sounding && active[0]?.priority !== "high" ? [DEAFNESS, ...active] : active;
  if (link !== "connecting") soundAlarm(silenced ? [] : causes);
}

/**
 * Keep the status current, and sound the feeds' alerts. The page is live only while they all are.
 * @param {string | null} ward the first feed's
 * @param {Feed[]} feeds
 */
export function watch(ward, ...feeds) {
  const [changed, beat] = [changeDetector(), changeDetector()];
  function update() {
    if (changed(...feeds.map(({ revision }) => revision))) showStatus(feeds, ward);
    if (beat(feeds[0].status) && canSound()) feeds[0].saySounding();
  }
  for (const feed of feeds) feed.addEventListener("change", update);
}

/** @param {string} text */
export function setTitle(text) {
  title = text;
}
