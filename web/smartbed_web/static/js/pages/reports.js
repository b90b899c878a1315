/** The handover and the ward report: the server draws them, and this prints them. */

import { find, findAll } from "../dom.js";
import { watchWard } from "../shell/staff.js";

find("#print").addEventListener("click", () => print());
addEventListener("beforeprint", () => {
  for (const log of findAll("details")) log.toggleAttribute("open", true);
});
// Back must not leave another period's dates over these figures.
addEventListener("pageshow", ({ persisted }) => {
  for (const form of persisted ? findAll("form.filters") : []) /** @type {HTMLFormElement} */ (form).reset();
});
watchWard();
