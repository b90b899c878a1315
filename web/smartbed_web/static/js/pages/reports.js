/** The handover and the ward report: the server draws them, and this prints them. */

import { find, findAll } from "../dom.js";
import { watchWard } from "../shell/staff.js";

find("#print").addEventListener("click", () => print());
addEventListener("beforeprint", () => {
  for (const log of findAll("details")) log.toggleAttribute("open", true);
});
watchWard();
