/** The theme switch, and telling the server that a person is still at the page. */

import { call } from "../rest.js";

const ACTIVITY_EVERY_MS = 30_000;

document.querySelector("#theme")?.addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
  localStorage.setItem("theme", dataset.theme);
});

let toldAtMs = performance.now();

function tellOfActivity() {
  if (performance.now() - toldAtMs < ACTIVITY_EVERY_MS) return;
  toldAtMs = performance.now();
  // The status strip already says when the server is away.
  call("POST", "/me/activity").catch(() => {});
}

if (document.querySelector("#menu")) {
  for (const input of ["pointerdown", "keydown", "wheel"]) addEventListener(input, tellOfActivity, { passive: true });
}
