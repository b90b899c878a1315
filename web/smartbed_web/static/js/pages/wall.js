/** The wall display: every bed on one screen, always in the same place, and no names. */

import { byName, byNeed } from "../board/order.js";
import { showOverview } from "../board/overview.js";
import { arrange, find, fromTemplate, setText, Views } from "../dom.js";
import { Face } from "../face.js";
import { page } from "../page.js";
import { Feed } from "../shell/feed.js";
import { watch } from "../shell/frame.js";

// More than this cannot be read across a room, so those that need staff least are left out.
const MOST_TILES = 80;
const TILE_ASPECT = 1.55;

const query = page.ward ? `?${new URLSearchParams({ ward: page.ward })}` : "";
const feed = new Feed(`/wall/live${query}`, `/wall/beds${query}`);
const grid = find("#tiles");
const tiles = new Views(() => new Face(fromTemplate("tile")));

/** Choose the number of columns that makes the tiles largest. */
function fit() {
  const count = Math.max(tiles.byKey.size, 1);
  const { width, height } = grid.getBoundingClientRect();
  const size = (/** @type {number} */ columns) => Math.min(width / columns, (TILE_ASPECT * height) / Math.ceil(count / columns));
  const choices = Array.from({ length: count }, (_, index) => index + 1);
  grid.style.setProperty("--columns", String(choices.reduce((best, next) => (size(next) > size(best) ? next : best))));
}

function draw() {
  const all = [...feed.beds.values()];
  const beds = all.toSorted(byNeed).slice(0, MOST_TILES).sort(byName);
  const countBefore = tiles.byKey.size;
  const shown = tiles.keep(beds.map((bed) => bed.id));
  shown.forEach((tile, index) => tile.update(beds[index], feed.live));
  arrange(grid, shown.map((tile) => tile.element));
  if (shown.length !== countBefore) fit();
  showOverview(all, feed.live);
  setText(find("#left-out"), all.length > beds.length ? `The ${beds.length} most urgent of ${all.length} beds` : "");
}

/** Browsers offer this only over HTTPS and on localhost, and take it back from a hidden page. */
function keepScreenOn() {
  navigator.wakeLock?.request().catch(() => {});
}

new ResizeObserver(fit).observe(grid);
document.addEventListener("visibilitychange", keepScreenOn);
keepScreenOn();
feed.addEventListener("change", draw);
watch(feed);
