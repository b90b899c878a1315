"""What is read from the whole body at once: posture, keypoint scores and the one-view 3D pose."""

from itertools import accumulate, pairwise
from typing import NamedTuple

from torch import Tensor, nn

from smartbed_core.pose import JOINTS, Posture

# The network's outputs are near 1 in these units.
HEIGHT_UNIT_MM = 200.0
BED_HEAD_UNIT_DEG = 30.0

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


class Heads(nn.Module):
    """One hidden layer over the estimator's summary."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.hidden = nn.Sequential(nn.Conv2d(inputs, width, 1), nn.ReLU())
        self.output = nn.Linear(width, sum(_WIDTHS))

    def forward(self, summary: Tensor) -> Readout:
        """The readout for summaries (N, inputs)."""
        answers = self.output(self.hidden(summary[:, :, None, None]).flatten(1)).float()
        parts = (answers[:, start:end] for start, end in pairwise(accumulate(_WIDTHS, initial=0)))
        posture, scores, heights, roll, bed_head, upside_down = parts
        return Readout(
            posture,
            scores,
            heights * HEIGHT_UNIT_MM,
            roll,
            bed_head[:, 0] * BED_HEAD_UNIT_DEG,
            upside_down[:, 0],
        )
