"""The form in which a network is served, with OpenPose's flip test."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from smartbed_core.canvas import CANVAS_COLUMNS
from smartbed_core.pose import JOINTS, MIRRORED_JOINTS
from smartbed_core.sites import MIRRORED_SITES, SITES
from smartbed_models.contract import MIRRORED_POSTURES
from smartbed_training.networks.pose_network import PoseNetwork

_MIDDLE_X = (CANVAS_COLUMNS - 1) / 2


class Served(NamedTuple):
    """The served outputs, as `smartbed_models.contract` describes them, and the maps."""

    keypoints: Tensor
    postures: Tensor
    heights_mm: Tensor
    roll: Tensor
    bed_head_deg: Tensor
    upside_down: Tensor
    polished: Tensor
    heatmaps: Tensor
    affinity_fields: Tensor
    sites: Tensor | None = None
    body_map: Tensor | None = None


class _Mirroring(NamedTuple):
    """What a mirror does to one answer, which is a row of values for each of some things."""

    other: Sequence[int] = (0,)
    """The thing that each changes places with."""
    signs: Sequence[float] = (1,)
    middles: Sequence[float] | None = None
    """What a value that changes its sign is mirrored about, if not 0."""


# In the order of `FlipTested.forward`'s answers.
_MIRRORINGS = (
    _Mirroring(MIRRORED_JOINTS, (-1, 1)),
    *[_Mirroring(MIRRORED_JOINTS)] * 3,
    _Mirroring(MIRRORED_POSTURES),
    _Mirroring(signs=(-1, 1)),
    *[_Mirroring()] * 2,
    _Mirroring(MIRRORED_SITES, (-1, 1, 1, 1), (_MIDDLE_X, 0, 0, 0)),
)


class FlipTested(nn.Module):
    """Reads each image and its mirror image, swaps the second's sides, and averages the two.

    All answers are averaged as one row, since a small step costs a lone frame as much as a layer.
    """

    other: Tensor
    signs: Tensor
    middles: Tensor
    middle: Tensor

    def __init__(self, network: PoseNetwork) -> None:
        super().__init__()
        self.network = network
        self._widths: list[int] = []
        other, signs, middles = [], [], []
        for each in _MIRRORINGS if network.maps_body else _MIRRORINGS[:-1]:
            places = torch.arange(len(each.other) * len(each.signs)) + sum(self._widths)
            other += places.view(len(each.other), -1)[list(each.other)].flatten().tolist()
            signs += [*each.signs] * len(each.other)
            middles += [*(each.middles or [0.0] * len(each.signs))] * len(each.other)
            self._widths.append(len(places))
        self.register_buffer("other", torch.tensor(other), persistent=False)
        for name, values in ("signs", signs), ("middles", middles), ("middle", [_MIDDLE_X, 0]):
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)

    def forward(self, images: Tensor) -> Served:
        """The answers for ingest's images."""
        count = images.shape[0]
        seen = self.network.read_both_ways(images)
        readout, maps = seen.readout, seen.maps
        answers = [
            # Weighing by strength equals finding the peak of the two sharpened heatmaps' mean.
            ((seen.points - self.middle) * seen.strength).flatten(1),
            seen.strength.flatten(1),
            readout.score_logits,
            readout.heights_mm,
            readout.posture_logits,
            readout.roll,
            readout.bed_head_deg[:, None],
            readout.upside_down_logit[:, None],
            *([] if seen.sites is None else [seen.sites.flatten(1)]),
        ]
        both = torch.cat(answers, 1)
        mirrored = both[count:].index_select(1, self.other) * self.signs
        mean = (both[:count] + mirrored) / 2 + self.middles
        moments, strength, scores, heights, postures, roll, bed_head, upside_down, *sites = (
            torch.split(mean, self._widths, 1)
        )
        points = moments.reshape(-1, len(JOINTS), 2) / strength[..., None] + self.middle
        return Served(
            keypoints=torch.cat([points, scores.sigmoid()[..., None]], dim=2),
            postures=postures.softmax(1),
            heights_mm=heights.relu(),
            roll=roll,
            bed_head_deg=bed_head[:, 0].relu(),
            upside_down=upside_down[:, 0].sigmoid(),
            polished=seen.polished[:count],
            heatmaps=maps.heatmaps[-1][:count],
            affinity_fields=(maps.fields[-1] if maps.fields else maps.heatmaps[-1][:, :0])[:count],
            sites=sites[0].reshape(-1, len(SITES), 4) if sites else None,
            body_map=seen.body.as_served() if seen.body else None,
        )
