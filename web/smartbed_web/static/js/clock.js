/** The server's time, and times and durations in words. The browser's own clock is never read. */

import { page } from "./page.js";

const DAY_MS = 86_400_000;

let serverMs = Date.parse(page.now);

/**
 * Only heartbeats move the clock, so no countdown can run on without the server.
 * @param {string} time
 */
export function setClock(time) {
  serverMs = Date.parse(time);
}

/** The server's time at its last heartbeat, in milliseconds since the epoch. */
export function nowMs() {
  return serverMs;
}

/**
 * Seconds from now until a time; negative once it has passed.
 * @param {string} time
 */
export function secondsUntil(time) {
  return (Date.parse(time) - nowMs()) / 1000;
}

/** @param {Intl.DateTimeFormatOptions} parts */
function inWardTime(parts) {
  const format = new Intl.DateTimeFormat("en-GB", { timeZone: page.time_zone ?? undefined, ...parts });
  return (/** @type {string | number} */ time) => format.format(new Date(time));
}

export const timeOfDay = inWardTime({ timeStyle: "short" });
export const exactTime = inWardTime({ timeStyle: "medium" });
export const dayAndYear = inWardTime({ dateStyle: "medium" });
const withoutYear = inWardTime({ day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });
const withYear = inWardTime({ dateStyle: "medium", timeStyle: "short" });

/**
 * With its year, if that could be mistaken.
 * @param {string | number} time
 */
export function dayAndTime(time) {
  return Math.abs(new Date(time).getTime() - nowMs()) < 180 * DAY_MS ? withoutYear(time) : withYear(time);
}

/**
 * The time of day, with its day if that could be mistaken.
 * @param {string} time
 */
export function nearTime(time) {
  return Math.abs(Date.parse(time) - nowMs()) < DAY_MS / 2 ? timeOfDay(time) : dayAndTime(time);
}

/**
 * "45 s", "12 min", "2 h" or "2 h 05 min", rounded down.
 * @param {number} seconds
 */
export function duration(seconds) {
  const whole = Math.max(Math.floor(seconds), 0);
  if (whole < 60) return `${whole} s`;
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  if (!hours) return `${minutes} min`;
  return minutes ? `${hours} h ${String(minutes).padStart(2, "0")} min` : `${hours} h`;
}

/**
 * A length of time that somebody chose, with nothing rounded away: "1 min 30 s".
 * @param {number} seconds
 */
export function interval(seconds) {
  const odd = Math.round(seconds) % 60;
  return seconds > 60 && odd ? `${duration(seconds)} ${odd} s` : duration(Math.round(seconds));
}

// Swedish writes a date and a time as ISO 8601 does.
const WARD_CLOCK = new Intl.DateTimeFormat("sv-SE", { timeZone: page.time_zone ?? undefined, dateStyle: "short", timeStyle: "short" });

/**
 * A time as a `datetime-local` field holds it, on the ward's clock and not on this device's.
 * @param {number} ms
 */
export function toWardClock(ms) {
  return WARD_CLOCK.format(ms).replace(" ", "T");
}

/**
 * The time at which the ward's clock read this, or "" if it never did.
 * Of an hour that came twice it is the first, which never makes a turn look later than it was.
 * @param {string} reading
 */
export function fromWardClock(reading) {
  const asUtcMs = Date.parse(`${reading}Z`);
  const offsetMs = (/** @type {number} */ ms) => Date.parse(`${toWardClock(ms)}Z`) - ms;
  const candidates = [-DAY_MS, DAY_MS].map((away) => asUtcMs - offsetMs(asUtcMs + away));
  const first = candidates.find((ms) => toWardClock(ms) === reading);
  return first === undefined ? "" : new Date(first).toISOString();
}
