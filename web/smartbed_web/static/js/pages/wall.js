/** The wall display. */

import { page } from "../page.js";
import { showWall } from "../wall.js";

/** Browsers offer this only over HTTPS and on localhost, and take it back from a hidden page. */
function keepScreenOn() {
  navigator.wakeLock?.request().catch(() => {});
}

document.addEventListener("visibilitychange", keepScreenOn);
keepScreenOn();
showWall(page.ward);
