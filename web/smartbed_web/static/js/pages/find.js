/** Finding a patient, on the ward or discharged. */

import { dayAndYear } from "../clock.js";
import { find, fromTemplate, partsOf, setAttribute, setText } from "../dom.js";
import { bedName } from "../page.js";
import { call } from "../rest.js";
import { watchWard } from "../shell/staff.js";

/** @import {ListingStay, Stay} from "api" */

const MOST = 30;
const TYPING_PAUSE_MS = 250;

const input = /** @type {HTMLInputElement} */ (find("#search input"));
const [found, results] = [find("#found"), find("#results")];
let timer = 0;

/** @param {Stay} stay */
function result({ id, bed, patient, start, end }) {
  const element = fromTemplate("result");
  const parts = partsOf(element);
  setAttribute(find("a", element), "href", `/stays/${id}`);
  setText(parts.name, patient?.name ?? "");
  setText(parts.number, patient?.record_number ?? "");
  setText(parts.where, `${bedName(bed)} · ${end ? `${dayAndYear(start)} to ${dayAndYear(end)}` : `here since ${dayAndYear(start)}`}`);
  return element;
}

/** @param {string} text */
async function lookUp(text) {
  const answer = text ? call("POST", `/stays/search?limit=${MOST}`, { text }) : call("GET", "/stays?admitted=true&current=false&limit=10");
  const { items, next } = /** @type {ListingStay} */ (await answer);
  if (!text) return { items, words: items.length ? "The latest stays that have ended:" : "" };
  return { items, words: !items.length ? "No patient has that in their name or record number." : next ? `The newest ${MOST} that match:` : "" };
}

async function search() {
  const text = input.value.trim();
  const { items, words } = await lookUp(text).catch((error) => ({ items: [], words: `The search failed. ${error.message}` }));
  if (text !== input.value.trim() || !input.isConnected) return;
  setText(found, words);
  results.replaceChildren(...items.map(result));
}

input.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(search, TYPING_PAUSE_MS);
});
find("#search").addEventListener("submit", (event) => {
  event.preventDefault();
  search();
});
search();
watchWard();
