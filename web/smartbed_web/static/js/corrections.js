/** The dialog that corrects a move, which has only the fields that its kind of move has. */

import { offerFields, show } from "./dom.js";
import { closeDialog, onOpening, openDialog } from "./forms/dialogs.js";

onOpening("correct-move", ({ bed, mat, strike }, { target, subject, values = {} }) => {
  offerFields(bed, values.kind !== "discharged" && !values.swap);
  show(strike, values.kind !== "admitted");
  offerFields(mat, values.kind === "transferred");
  strike.onclick = () => {
    closeDialog(strike);
    openDialog("strike-move", { target, subject });
  };
});
