/** Telling the server that a person is at the page, and warning them before it locks. */

import { find, setText, show } from "../dom.js";
import { page } from "../page.js";
import { call } from "../rest.js";

const WARN_S = Math.min(60, page.idle_s / 2);
const TELL_EVERY_MS = Math.min(30, page.idle_s / 4) * 1000;

/** @param {AbortSignal} signal ends it */
export function watchIdleness(signal) {
  const warning = find("#idle-warning");
  let toldAtMs = -Infinity;
  let timer = 0;

  /** Only the server knows how long is left, because the session's other tabs may be in use. */
  async function ask() {
    const justTold = performance.now() - toldAtMs < TELL_EVERY_MS;
    const session = /** @type {import("api").Session | null} */ (await call("GET", "/me/session").catch(() => null));
    if (signal.aborted) return;
    const leftS = session?.locks_in_s ?? Infinity;
    if (leftS <= WARN_S) setText(find("b", warning), `${Math.ceil(leftS)} s`);
    // A session that has reached its longest time locks however much it is used.
    show(find("span", warning), !justTold);
    warning.togglePopover(leftS <= WARN_S);
    clearTimeout(timer);
    timer = setTimeout(ask, Math.min(Math.max(leftS - WARN_S, 1), WARN_S) * 1000);
  }

  function tell() {
    const warned = warning.matches(":popover-open");
    if (!warned && performance.now() - toldAtMs < TELL_EVERY_MS) return;
    toldAtMs = performance.now();
    warning.togglePopover(false);
    // The status strip already says when the server is away.
    call("POST", "/me/activity").catch(() => {});
  }

  for (const input of ["pointerdown", "keydown", "wheel"]) addEventListener(input, tell, { passive: true, signal });
  document.addEventListener("visibilitychange", ask, { signal });
  signal.addEventListener("abort", () => clearTimeout(timer));
  timer = setTimeout(ask, WARN_S * 1000);
}
