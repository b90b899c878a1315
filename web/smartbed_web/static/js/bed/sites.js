/** The body chart: each site's load now, and its time under load. */

import { openAlert } from "../alerts.js";
import { duration, interval } from "../clock.js";
import { loadedSeconds } from "../describe.js";
import { find, findAll, partsOf, setAttribute, setShare, setText, show } from "../dom.js";
import { raisedHeels } from "./lie.js";

/** @import {Bed, Snapshot} from "../types.js" */

const LIGHT_LOAD = 0.1;

const chart = find("#body-chart");
const sites = findAll("[data-site]", chart).map((element) => {
  const site = /** @type {import("api").Site} */ (element.dataset.site);
  return { site, element, parts: partsOf(element), spot: find(`[data-spot="${site}"]`, chart) };
});

/**
 * Beyond the mat's edge a site shows no load, whatever it bears.
 * @param {Bed} bed
 * @param {{x: number, y: number}} place
 */
function isOnMat({ mat }, { x, y }) {
  return x >= -0.5 && y >= -0.5 && x <= mat.columns - 0.5 && y <= mat.rows - 0.5;
}

/** @param {import("api").LiveSiteLoad} site */
function loadNow({ load, mmhg, state }) {
  // The touch may be light, or lie on dead cells.
  if (state === "loaded" && (mmhg === 0 || load < LIGHT_LOAD)) return "load unclear";
  return typeof mmhg === "number" ? `${mmhg} mmHg` : `${load.toFixed(1)}×`;
}

/**
 * @param {Bed} bed
 * @param {Snapshot | null} snapshot only if it is live
 */
export function showSites(bed, snapshot) {
  const limitS = bed.site_limit_s;
  const alert = openAlert(bed, "site_not_relieved");
  const raised = snapshot ? raisedHeels(snapshot.pose) : [];
  setText(find("#site-scale"), `A full ring is ${interval(limitS)} under load. Load now is ${bed.mat.mmhg_per_count ? "in mmHg" : "a multiple of the body's mean pressure"}.`);

  for (const { site, element, parts, spot } of sites) {
    const load = bed.sites[site];
    const seconds = loadedSeconds(bed, load);
    const place = snapshot?.pose.sites[site];
    const sensed = place && place.state !== "unseen";
    const bedIsEmpty = snapshot?.pose.posture === "empty" && bed.observed && !bed.in_chair;
    const state = load?.loaded || place?.state === "loaded" ? "loaded" : load ? "resting" : sensed || bedIsEmpty ? "free" : "unknown";
    const known = { loaded: load ? "" : "just loaded", resting: sensed || bedIsEmpty ? "loaded, now off" : "", free: raised.includes(site) ? "raised" : "free", unknown: "" }[state];
    const doubt = place ? (isOnMat(bed, place) ? "cannot tell" : "off the mat") : "not seen";
    const isJustOff = state === "loaded" && place?.state === "free";
    const now = sensed ? (state === "resting" ? "" : isJustOff ? "off just now" : loadNow(place)) : bedIsEmpty ? "" : doubt;
    const wounded = bed.wounds.some((wound) => wound.site === site);
    for (const part of [element, spot]) {
      show(part, !("rare" in element.dataset) || load || state === "loaded" || wounded);
      setAttribute(part, "data-load", state);
      setAttribute(part, "data-unseen", !sensed && !bedIsEmpty);
      setAttribute(part, "data-priority", alert?.sites.includes(site) ? alert.priority : "none");
    }
    setShare(spot, seconds / limitS);
    setText(parts.time, load ? `${load.may_have_rested ? "up to " : ""}${duration(seconds)}` : "");
    setText(parts.now, [known, now].filter(Boolean).join(" · "));
    show(parts.wound, wounded);
  }
}
