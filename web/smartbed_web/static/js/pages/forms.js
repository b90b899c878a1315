/** A page that the server draws, with dialogs. */

import { watchWard } from "../shell/staff.js";

watchWard();
