/** The review of a stay. The server draws it, and this chooses its period and replays its pictures. */

import { Replay } from "../bed/replay.js";
import { pressedSites } from "../bed/lie.js";
import { exactTime, fromWardClock, toWardClock } from "../clock.js";
import "../corrections.js";
import { postureWords } from "../describe.js";
import { find, findAll, setText } from "../dom.js";
import { PictureView } from "../picture/view.js";
import { link } from "../rest.js";
import "./reports.js";

const WIDTH_PX = 150;
const ZOOM = 4;
const EARLIER_S = 90;

const stay = find("#stay");
/** @type {Omit<import("api").Mat, "mmhg_per_count">[]} */
const mats = JSON.parse(stay.dataset.mats ?? "");
const picture = new PictureView(find("#replay .picture"));
const caption = find(".past-picture [role=status]");
const replay = new Replay(showPicture);
const { start, end } = replay.span;
const [from, to] = /** @type {HTMLInputElement[]} */ (findAll("#period input"));

function showPicture() {
  const { snapshot, at } = replay;
  const { columns = 32, rows = 64 } = snapshot?.picture ?? {};
  // The patient may have lain on several mats, and a stored picture does not say which.
  const mat = mats.find((mat) => mat.columns === columns && mat.rows === rows) ?? { columns, rows, column_pitch_mm: 1, row_pitch_mm: 1 };
  picture.update(mat, snapshot, { stale: false, width: WIDTH_PX, sites: pressedSites(snapshot?.pose) });
  const isEarlier = snapshot && at !== null && at - new Date(snapshot.pose.time).getTime() / 1000 > EARLIER_S;
  setText(caption, snapshot ? `${isEarlier ? "Last picture before this: " : ""}${exactTime(snapshot.pose.time)} · ${postureWords(snapshot.pose)}` : at === null ? "Drag along the timeline to see a picture, and double-click to zoom in." : replay.whyNone);
}

/**
 * Show a period of this length, as near to being around that time as the bounds allow.
 * @param {number} middle in seconds since the epoch
 * @param {number} lengthS
 */
function goTo(middle, lengthS, bounds = { start: Number(stay.dataset.first), end: Number(stay.dataset.last) }) {
  const begins = Math.max(Math.min(middle - lengthS / 2, bounds.end - lengthS), bounds.start);
  const [first, last] = [begins, begins + lengthS].map((seconds) => new Date(seconds * 1000).toISOString());
  location.assign(link(location.pathname, { from: first, to: last }) + (replay.at === null ? "" : `#at=${replay.at}`));
}

const [middle, lengthS] = [(start + end) / 2, end - start];
/** @type {Record<string, () => void>} */
const STEPS = {
  earlier: () => goTo(middle - lengthS, lengthS),
  later: () => goTo(middle + lengthS, lengthS),
  in: () => goTo(replay.at ?? end, lengthS / ZOOM, { start, end }),
  out: () => goTo(middle, lengthS * ZOOM),
};
for (const button of findAll("[data-step]")) button.addEventListener("click", STEPS[button.dataset.step ?? ""]);
find("#timeline").addEventListener("dblclick", STEPS.in);

[from.defaultValue, to.defaultValue] = [start, end].map((seconds) => toWardClock(seconds * 1000));
to.min = from.value;
from.addEventListener("input", () => (to.min = from.value));
find("#period").addEventListener("submit", (event) => {
  event.preventDefault();
  location.assign(link(location.pathname, { from: fromWardClock(from.value), to: fromWardClock(to.value) }));
});
addEventListener("saved", () => location.reload());
replay.follow(stay.dataset.id ?? "");
showPicture();
// The moment that was being looked at stays on show when the period changes.
const lookedAt = Number(new URLSearchParams(location.hash.slice(1)).get("at"));
if (start <= lookedAt && lookedAt < end) replay.seek((lookedAt - start) / lengthS);
