/** The nameless view: every bed on one screen, always in the same place. */

import { byName, byNeed } from "./board/order.js";
import { Overview } from "./board/overview.js";
import { arrange, find, fromTemplate, setText, Views } from "./dom.js";
import { BedSummary } from "./bed_summary.js";
import { Feed } from "./shell/feed.js";
import { watch } from "./shell/status.js";

// More than this cannot be read across a room, so those that need staff least are left out.
const MOST_TILES = 80;
const TILE_ASPECT = 1.55;

/**
 * Choose the number of columns that makes the tiles largest.
 * @param {HTMLElement} grid
 */
function fit(grid) {
  const count = Math.max(grid.childElementCount, 1);
  const { width, height } = grid.getBoundingClientRect();
  const size = (/** @type {number} */ columns) => Math.min(width / columns, (TILE_ASPECT * height) / Math.ceil(count / columns));
  const choices = Array.from({ length: count }, (_, index) => index + 1);
  grid.style.setProperty("--columns", String(choices.reduce((best, next) => (size(next) > size(best) ? next : best))));
}

/**
 * Fill parts/wall.html with a ward's beds, and sound their alerts.
 * @param {string | null} ward
 */
export function showWall(ward) {
  const feed = Feed.nameless(ward);
  const grid = find("#tiles");
  const overview = new Overview();
  const tiles = new Views(() => new BedSummary(fromTemplate("tile")));

  feed.addEventListener("change", () => {
    const all = [...feed.beds.values()];
    const beds = all.toSorted(byNeed).slice(0, MOST_TILES).sort(byName);
    const countBefore = tiles.byKey.size;
    const shown = tiles.keep(beds.map((bed) => bed.id));
    shown.forEach((tile, index) => tile.update(beds[index], feed.live));
    arrange(grid, shown.map((tile) => tile.element));
    if (shown.length !== countBefore) fit(grid);
    overview.update(all, feed.live);
    setText(find("#left-out"), all.length > beds.length ? `The ${beds.length} most urgent of ${all.length} beds` : "");
  });
  new ResizeObserver(() => fit(grid)).observe(grid);
  watch(ward, feed);
}
