/** The dialog that corrects a move, which has only the fields that its kind of move has. */

import { askWhoseBody } from "./actions.js";
import { find, offerFields, show } from "./dom.js";
import { closeDialog, onOpening, openDialog } from "./forms/dialogs.js";
import { offer } from "./forms/free_choice.js";
import { bedPath, call } from "./rest.js";

/** @import {Bed} from "./types.js" */

onOpening("correct-move", ({ form, bed, body, mat, strike }, { target, subject, values = {} }) => {
  offerFields(bed, values.kind !== "discharged" && !values.swap);
  offerFields(mat, values.kind === "transferred");
  offerFields(body, false);
  show(strike, values.kind !== "admitted");
  strike.onclick = () => {
    closeDialog(strike);
    openDialog("strike-move", { target, subject });
  };

  const [beds, when] = ["to_bed", "time"].map((name) => /** @type {HTMLSelectElement} */ (find(`[name=${name}]`, form)));
  beds.onchange = async () => {
    const chosen = beds.value;
    offerFields(body, false);
    // Of another ward's bed she may learn nothing, and then the mats decide.
    const right = /** @type {Bed | undefined} */ (await call("GET", bedPath(chosen)).catch(() => undefined));
    if (beds.value !== chosen) return;
    askWhoseBody(body, right);
    // A patient who was admitted to the wrong bed has been in the right one since its mat felt them.
    find("[value=true]", body).onchange = () => {
      if (values.kind === "admitted" && right?.body_since && !when.value) offer(when, right.body_since);
    };
  };
});
