/** One bed's page. */

import { prepareSharedDialogs } from "../actions.js";
import { showAlerts } from "../bed/alerts.js";
import { showClocks } from "../bed/clocks.js";
import { showCues } from "../bed/cues.js";
import { History } from "../bed/history.js";
import { showPicture } from "../bed/picture.js";
import { Replay } from "../bed/replay.js";
import { showSites } from "../bed/sites.js";
import { enableActions, showStay } from "../bed/stay.js";
import { find, show } from "../dom.js";
import { Feed } from "../shell/feed.js";
import { watchWard } from "../shell/staff.js";

const details = find("#bed");
const id = details.dataset.id ?? "";
const feed = Feed.forStaff({ beds: id, pictures: "true", every_s: "0.25" });
const replay = new Replay(draw);
const history = new History(() => replay.showPlace());

function draw() {
  // A locked page has none of this left.
  if (!details.isConnected) return;
  const bed = feed.beds.get(id);
  show(details, bed);
  show(find("#gone"), !bed && feed.settled);
  if (!bed) return;
  const latest = feed.snapshot(bed);
  const fresh = latest?.fresh ? latest : null;
  replay.follow(bed.stay.id);
  if (replay.at === null) showPicture(bed, latest, fresh ? "live" : "stale");
  else showPicture(bed, replay.snapshot, "replay", replay.whyNone);
  showStay(bed);
  showAlerts(bed, feed.status?.bed_problems[id]);
  showCues(bed, feed.live);
  showClocks(bed, feed.live, fresh?.pose);
  showSites(bed, fresh);
  show(find("#sites-time"), replay.at !== null);
  if (feed.live) history.update(bed);
}

prepareSharedDialogs(feed);
enableActions(() => feed.beds.get(id));
feed.addEventListener("change", draw);
// The picture's switches and the timeline's period take effect at once.
details.addEventListener("click", draw);
watchWard(feed);
