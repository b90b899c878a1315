/**
 * The frame of a page that shows names.
 *
 * When its session ends it turns into the wall's nameless view. It does so in place, because a
 * browser that loads another page may block its sound until the next tap.
 */

import { find, findAll, fromTemplate } from "../dom.js";
import { reopenDraft, saveDraft } from "../forms/dialogs.js";
import { showWall } from "../wall.js";
import { carryChoice, choice } from "./choice.js";
import { Feed } from "./feed.js";
import { setTitle, watch } from "./status.js";
import { watchIdleness } from "./idle.js";

/**
 * @param {Feed[]} feeds
 * @param {AbortController} session
 */
function lock(feeds, session) {
  session.abort();
  saveDraft("locked");
  for (const feed of feeds) feed.close();
  for (const part of findAll("dialog, [data-signed-in], .toast")) part.remove();
  find("main").replaceWith(fromTemplate("locked"));
  find(".top").append(fromTemplate("locked-notice"));
  setTitle("Locked · smartbed");
  showWall(choice().ward);
}

/**
 * Sound these feeds' alerts, until the page locks.
 * @param {Feed[]} feeds the first is of the chosen ward
 */
export function watchAsStaff(...feeds) {
  const session = new AbortController();
  const { signal } = session;
  carryChoice();
  watch(choice().ward, ...feeds);
  watchIdleness(signal);
  addEventListener("signedout", () => lock(feeds, session), { signal });
  for (const feed of feeds) feed.addEventListener("change", () => feeds.every(({ live }) => live) && reopenDraft());
}

/**
 * For a page that is not the board: sound the alerts of the ward that was chosen there.
 * @param {Feed[]} more
 */
export function watchWard(...more) {
  watchAsStaff(Feed.forStaff({ poses: "false", ward: choice().ward }), ...more);
}
