/** The Mats page. The server draws its cards, and they are fetched again as things change. */

import { dayAndTime, duration } from "../clock.js";
import { find, findAll, setAttribute, setText } from "../dom.js";
import { onOpening } from "../forms/dialogs.js";
import { keepTheRest } from "../forms/whole_values.js";
import { showAccount } from "../mats/account.js";
import { bedName, words } from "../page.js";
import { call, request } from "../rest.js";
import "./forms.js";

const REFRESH_MS = 2000;

const cards = find("#mat-cards");
const outOfDate = find("#out-of-date");
let timer = 0;

/**
 * Only the pieces that differ are replaced, so that a button is never taken from under a finger.
 * @param {HTMLElement} fresh
 */
function draw(fresh) {
  const [old, now] = [cards, fresh].map((root) => findAll("[data-piece]", root));
  const names = (/** @type {HTMLElement[]} */ pieces) => pieces.map(({ dataset }) => dataset.piece).join();
  if (names(old) !== names(now)) return cards.replaceChildren(...fresh.children);
  old.forEach((piece, at) => piece.isEqualNode(now[at]) || piece.replaceWith(now[at]));
}

/** @param {string} reason empty while the cards are live */
function setOutOfDate(reason) {
  setAttribute(cards, "data-out-of-date", Boolean(reason));
  setText(outOfDate, reason);
}

async function refresh() {
  // A locked page has none of this left.
  if (!cards.isConnected) return;
  try {
    const html = await (await request("GET", "/mats/cards")).text();
    draw(find("#mat-cards", new DOMParser().parseFromString(html, "text/html")));
    setOutOfDate("");
  } catch (error) {
    setOutOfDate(`This list is out of date. ${/** @type {Error} */ (error).message}`);
  }
  clearTimeout(timer);
  timer = setTimeout(refresh, REFRESH_MS);
}

/**
 * @param {HTMLElement} list
 * @param {string} choices the id of a hidden list among the cards
 */
function offer(list, choices) {
  list.replaceChildren(...[...find(`#${choices}`).children].map((option) => option.cloneNode(true)));
}

/** @param {import("../types.js").Alert} alert */
function faultItem({ kind, bed, raised_at, resolved_at, detail }) {
  const lasted = resolved_at ? `for ${duration((Date.parse(resolved_at) - Date.parse(raised_at)) / 1000)}` : "not over yet";
  const item = document.createElement("li");
  item.append(
    Object.assign(document.createElement("b"), { textContent: `${words.alert[kind]}, on ${bedName(bed)}` }),
    Object.assign(document.createElement("span"), { textContent: detail }),
    Object.assign(document.createElement("small"), { className: "soft", textContent: `${dayAndTime(raised_at)}, ${lasted}` }),
  );
  return item;
}

onOpening("past-faults", async ({ list }, { target = "" }) => {
  const say = (/** @type {string} */ textContent) => list.replaceChildren(Object.assign(document.createElement("li"), { textContent }));
  say("Loading.");
  try {
    const { items } = /** @type {import("api").ListingAnonymousAlert} */ (await call("GET", `/mats/${encodeURIComponent(target)}/faults`));
    if (items.length) list.replaceChildren(...items.map(faultItem));
    else say("It has had none.");
  } catch (error) {
    say(/** @type {Error} */ (error).message);
  }
});
onOpening("put-on", ({ bed }, opening) => {
  offer(bed, "bed-choices");
  bed.onchange = () => (opening.target = /** @type {HTMLSelectElement} */ (bed).value);
});
onOpening("replace", ({ mat }) => offer(mat, "spare-choices"));
for (const id of ["put-on", "take-off", "edit-mat", "accept-lines", "stop-accepting"]) {
  onOpening(id, ({ form }, { values = {} }) => keepTheRest(form, values));
}
addEventListener("saved", (event) => {
  const answer = /** @type {CustomEvent} */ (event).detail;
  if (answer?.password) showAccount(answer);
  refresh();
});
timer = setTimeout(refresh, REFRESH_MS);
