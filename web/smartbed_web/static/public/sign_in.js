/** The sign-in page sounds no alarm, so it is not left in front of a screen that did. */

const LEFT_ALONE_MS = 20_000;
const lockedView = document.querySelector("#locked-view");
let leaving;

function waitForTyping() {
  clearTimeout(leaving);
  leaving = setTimeout(() => location.replace(lockedView.href), LEFT_ALONE_MS);
}

if (lockedView) {
  for (const input of ["pointerdown", "keydown"]) addEventListener(input, waitForTyping);
  waitForTyping();
}

// Back must not show the form as it was before somebody signed in.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
