/** One's own account. A nurse who has opened another ward goes on to it. */

import { findAll } from "../dom.js";
import { link } from "../rest.js";
import "./forms.js";

addEventListener("saved", (event) => {
  const dialog = /** @type {Element} */ (event.target).closest("dialog");
  if (dialog?.id === "emergency") location.assign(link("/", { ward: /** @type {CustomEvent} */ (event).detail.ward }));
  if (dialog?.id === "end-emergency") location.reload();
});

if (new URLSearchParams(location.search).has("emergency")) findAll("[data-opens=emergency]")[0]?.click();
