"""What is read from the whole body at once: posture, scores, the 3D pose and the sites."""

from itertools import accumulate, pairwise
from typing import NamedTuple

from torch import Tensor, nn

from smartbed_core.pose import JOINTS, Posture
from smartbed_core.sites import SITES

# The network's outputs are near 1 in these units.
HEIGHT_UNIT_MM = 200.0
BED_HEAD_UNIT_DEG = 30.0
SITE_UNIT = 3.0

_WIDTHS = (len(Posture), len(JOINTS), len(JOINTS), 2, 1, 1)


class Readout(NamedTuple):
    """The heads' answers. Each has one row for each frame."""

    posture_logits: Tensor
    """In the order of `Posture`. `unknown` stands for frames that show no readable bed."""
    score_logits: Tensor
    heights_mm: Tensor
    roll: Tensor
    """The sine and cosine of the trunk's roll, which has no ends."""
    bed_head_deg: Tensor
    upside_down_logit: Tensor
    sites: Tensor | None
    """(N, sites, 4): as the contract's `sites`, but with x and y counted from the site's joints."""


class Heads(nn.Module):
    """One hidden layer over the estimator's summary."""

    def __init__(self, inputs: int, width: int, with_sites: bool) -> None:
        super().__init__()
        self.hidden = nn.Sequential(nn.Conv2d(inputs, width, 1), nn.ReLU())
        self.output = nn.Linear(width, sum(_WIDTHS))
        self.sites = nn.Linear(width, 4 * len(SITES)) if with_sites else None

    def forward(self, summary: Tensor) -> Readout:
        """The readout for summaries (N, inputs)."""
        hidden = self.hidden(summary[:, :, None, None]).flatten(1)
        answers = self.output(hidden).float()
        parts = (answers[:, start:end] for start, end in pairwise(accumulate(_WIDTHS, initial=0)))
        posture, scores, heights, roll, bed_head, upside_down = parts
        return Readout(
            posture,
            scores,
            heights * HEIGHT_UNIT_MM,
            roll,
            bed_head[:, 0] * BED_HEAD_UNIT_DEG,
            upside_down[:, 0],
            self.sites(hidden).float().view(-1, len(SITES), 4) * SITE_UNIT if self.sites else None,
        )
