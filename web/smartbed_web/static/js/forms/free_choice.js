/**
 * A list of the usual choices whose last one, "Another…", opens a field for any value.
 *
 * The `data-free` around the two names the kind of value. The list alone is read and sent.
 */

import { dayAndTime, fromWardClock, interval, nowMs, secondsUntil, timeOfDay, toWardClock } from "../clock.js";
import { find, findAll, offerFields, setText, show } from "../dom.js";

/** @type {Record<string, {valueOf: (typed: string) => string, inWords: (value: string) => string}>} */
const KINDS = {
  interval: { valueOf: (minutes) => String(Math.round(Number(minutes) * 60)), inWords: (seconds) => interval(Number(seconds)) },
  time: { valueOf: fromWardClock, inWords: dayAndTime },
};

/** @param {Element} within */
function partsAround(within) {
  const holder = /** @type {HTMLElement} */ (within.closest("[data-free]"));
  const select = /** @type {HTMLSelectElement} */ (find("select", holder));
  const input = /** @type {HTMLInputElement} */ (find("input", holder));
  return { kind: KINDS[holder.dataset.free ?? ""], select, input, another: select.options[select.length - 1] };
}

/** @param {Element} within */
function showInput(within) {
  const { input, another } = partsAround(within);
  input.disabled = !another.selected;
  show(input.closest("label") ?? undefined, another.selected);
}

/**
 * Choose a value, which joins the list if it is not there.
 * @param {Element} list
 * @param {string} value
 */
export function offer(list, value) {
  const { kind, select, another } = partsAround(list);
  let option = [...select.options].find((usual) => usual !== another && usual.value === value);
  if (!option) {
    option = Object.assign(new Option(kind.inWords(value), value), { className: "added" });
    select.add(option, another);
  }
  option.selected = true;
  showInput(select);
}

/** "10 min ago" is fixed as the dialog opens, so that it stays the same if she has to try again. */
function setRecentTimes(/** @type {Element} */ holder) {
  for (const option of /** @type {HTMLOptionElement[]} */ (findAll("[data-ago-s]", holder))) {
    const agoS = Number(option.dataset.agoS);
    option.value = new Date(nowMs() - agoS * 1000).toISOString();
    setText(option, `${interval(agoS)} ago, at ${timeOfDay(option.value)}`);
  }
  const input = /** @type {HTMLInputElement} */ (find("input", holder));
  input.value = toWardClock(nowMs());
}

/** @param {string} time */
function faultOfTime(time) {
  if (!time) return "The clocks went forward over that time.";
  return secondsUntil(time) > 60 ? `${dayAndTime(time)} is still to come. For a time before midnight, change the date too.` : "";
}

/**
 * A slip of the finger must not put a turn off for a day.
 * @param {Element} holder
 * @param {number} typedS
 */
function askIfLong(holder, typedS) {
  const question = holder.nextElementSibling;
  if (!(question instanceof HTMLElement && question.dataset.longAfterS)) return;
  offerFields(question, typedS > Number(question.dataset.longAfterS));
  setText(find("legend", question), `That is ${interval(typedS)}. Is it right?`);
}

for (const holder of findAll("[data-free]")) {
  const { kind, select, input, another } = partsAround(holder);
  holder.addEventListener("input", () => {
    const isInRange = input.value && !input.validity.rangeUnderflow && !input.validity.rangeOverflow;
    another.value = isInRange ? kind.valueOf(input.value) : "";
    input.setCustomValidity(isInRange && kind === KINDS.time ? faultOfTime(another.value) : "");
    showInput(holder);
    askIfLong(holder, another.selected ? Number(another.value) : 0);
  });
  select.form?.addEventListener("opening", () => {
    for (const added of findAll(".added", select)) added.remove();
    input.setCustomValidity("");
    if (kind === KINDS.time) setRecentTimes(holder);
    showInput(holder);
    askIfLong(holder, 0);
  });
}
