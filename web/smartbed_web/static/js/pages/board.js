/** The ward board. */

import { prepareSharedDialogs } from "../actions.js";
import { Card } from "../board/card.js";
import { watchHl7Questions } from "../board/hl7_questions.js";
import { Mine } from "../board/mine.js";
import { byName, byNeed } from "../board/order.js";
import { Overview } from "../board/overview.js";
import { SteadyGrid } from "../board/steady.js";
import { changeDetector, find, findAll, setAttribute, show, Views } from "../dom.js";
import { page } from "../page.js";
import { choose } from "../shell/choice.js";
import { Feed } from "../shell/feed.js";
import { watchAsStaff, watchWard } from "../shell/staff.js";

const MOST_ROOMY_CARDS = 12;

const feed = Feed.forStaff({ ward: page.ward, pictures: "true", every_s: "1" });
const grid = new SteadyGrid(find("#beds"));
const onlyMine = "mine" in grid.element.dataset;
const overview = new Overview();
const mine = new Mine(draw);
const orderButtons = findAll("[data-order]");
let order = localStorage.getItem("order") ?? "need";

const onScreen = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      const card = cards.byKey.get(/** @type {HTMLElement} */ (target).dataset.bed ?? "");
      if (card?.element !== target || !feed.beds.has(card.id)) continue;
      card.inView = isIntersecting;
      card.showPicture();
    }
  },
  { rootMargin: "300px" },
);

/** @type {Views<Card>} */
const cards = new Views((id) => {
  const card = new Card(id, feed, mine);
  onScreen.observe(card.element);
  return card;
});

function draw() {
  // A locked page has none of this left.
  if (!grid.element.isConnected) return;
  if (feed.live) mine.follow([...feed.beds.values()]);
  const beds = [...feed.beds.values()].filter((bed) => !onlyMine || mine.unknown || mine.has(bed.id));
  const shown = cards.keep(beds.sort(order === "name" ? byName : byNeed).map((bed) => bed.id));
  const dense = beds.length > MOST_ROOMY_CARDS;
  for (const card of shown) card.update(dense);
  setAttribute(grid.element, "data-dense", dense);
  grid.place(shown.map((card) => card.element));
  overview.update(beds, feed.live);
  show(find("#no-beds"), !beds.length && (feed.settled || feed.beds.size) && (!onlyMine || mine.loaded));
  show(find("#mine-unknown"), onlyMine && mine.unknown);
  for (const button of orderButtons) setAttribute(button, "aria-pressed", String(button.dataset.order === order));
}

for (const button of orderButtons) {
  button.addEventListener("click", () => {
    order = button.dataset.order ?? order;
    localStorage.setItem("order", order);
    grid.release();
    draw();
  });
}

// A ward that was opened in an emergency must not take the place of her own in what sounds.
const isOpened = page.opened_wards.includes(page.ward ?? "");
choose({ ward: isOpened ? null : page.ward, mine: onlyMine ? "1" : null });
const changed = changeDetector();
feed.addEventListener("change", () => {
  if (changed(feed.revision)) draw();
  else for (const card of cards.byKey.values()) card.showPicture();
});
prepareSharedDialogs(feed);
watchHl7Questions();
if (isOpened) watchWard(feed);
else watchAsStaff(feed);
