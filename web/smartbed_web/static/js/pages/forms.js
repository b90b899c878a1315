/** A page that the server draws, with dialogs. */

import "../forms/dialogs.js";
import { watchWard } from "../shell/frame.js";

watchWard();
