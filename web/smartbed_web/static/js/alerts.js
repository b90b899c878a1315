/** Alerts in words, and in order. */

import { words } from "./page.js";

/** @import {Alert} from "./types.js" */

const RANK = { low: 0, medium: 1, high: 2 };

/**
 * @param {Alert} a
 * @param {Alert} b
 */
export function byUrgency(a, b) {
  return (
    RANK[b.priority] - RANK[a.priority] ||
    Number(a.technical) - Number(b.technical) ||
    Date.parse(a.raised_at) - Date.parse(b.raised_at)
  );
}

/** @param {Alert} alert */
export function alertTitle({ kind, sites }) {
  if (kind !== "site_not_relieved" || !sites.length) return words.alert[kind];
  if (sites.length === 1) return `${words.site[sites[0]]} not relieved`;
  return sites.every((site) => site.endsWith("heel")) ? "Heels not relieved" : `${sites.length} sites not relieved`;
}

/**
 * @param {{alerts: Alert[]}} bed
 * @param {import("api").AlertKind} kind
 */
export function openAlert({ alerts }, kind) {
  return alerts.find((alert) => alert.kind === kind);
}

/**
 * The one alert that a bed's card shows: the most urgent that nobody has acknowledged, if any.
 * @param {Alert[]} alerts most urgent first
 * @returns {Alert | undefined}
 */
export function leadingAlert(alerts) {
  return alerts.find(({ state }) => state === "active") ?? alerts[0];
}
