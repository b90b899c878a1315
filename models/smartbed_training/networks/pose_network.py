"""The whole network, and the form in which it is served."""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS
from smartbed_core.pose import MIRRORED_JOINTS
from smartbed_models.contract import MIRRORED_POSTURES
from smartbed_training.networks.blocks import Maps
from smartbed_training.networks.decoding import PeakFinder
from smartbed_training.networks.heads import Heads, Readout
from smartbed_training.networks.presets import Preset, preset_named


class Prediction(NamedTuple):
    """Everything that one pass gives."""

    image: Tensor
    """(N, 3, H, W) in -1..1: what PolishNetU was given."""
    polished: Tensor
    maps: Maps
    points: Tensor
    """(N, 14, 2): x and y on the canvas."""
    strength: Tensor
    """(N, 14, 1): the weight of each heatmap's peak."""
    readout: Readout


class PoseNetwork(nn.Module):
    """PolishNetU, an estimator and the heads. Those are also the names of its parts."""

    def __init__(self, preset: str | Preset) -> None:
        super().__init__()
        self.preset_name = preset if isinstance(preset, str) else ""
        size = preset_named(preset) if isinstance(preset, str) else preset
        self.zoom = size.zoom
        shape = (CANVAS_ROWS * size.zoom, CANVAS_COLUMNS * size.zoom)
        self.polish = size.polish.build() if size.polish else nn.Identity()
        self.estimator = size.estimator.build(shape)
        self.heads = Heads(cast(int, self.estimator.summary_width), size.head_width)
        with torch.no_grad():
            trial: Maps = self.estimator.eval()(torch.zeros(1, 3, *shape))
        self.estimator.train()
        self.peaks = PeakFinder(*trial.heatmaps[-1].shape[2:])

    def forward(self, images: Tensor) -> Prediction:
        """One pass over ingest's images, (N, 64, 32, 3) in 0..255."""
        return self.read_scaled(scaled(images))

    def read_scaled(self, image: Tensor) -> Prediction:
        """One pass over images that `scaled` has prepared."""
        if self.zoom != 1:
            image = functional.interpolate(image, scale_factor=self.zoom, mode="bilinear")
        polished = self.polish(image)
        maps: Maps = self.estimator(polished)
        points, strength = self.peaks(maps.heatmaps[-1], maps.offsets)
        return Prediction(image, polished, maps, points, strength, self.heads(maps.summary))


def scaled(images: Tensor) -> Tensor:
    """Images (N, H, W, 3) in 0..255 as (N, 3, H, W) in -1..1."""
    return images.permute(0, 3, 1, 2).float() * (2 / 255) - 1


class Served(NamedTuple):
    """The served outputs, as `smartbed_models.contract` describes them, then the maps."""

    keypoints: Tensor
    postures: Tensor
    heights_mm: Tensor
    roll: Tensor
    bed_head_deg: Tensor
    upside_down: Tensor
    polished: Tensor
    heatmaps: Tensor
    affinity_fields: Tensor


class FlipTested(nn.Module):
    """Reads each image and its mirror image, swaps the second's sides, and averages the two."""

    other_joint: Tensor
    other_posture: Tensor
    negate_x: Tensor
    far_edge: Tensor

    def __init__(self, network: PoseNetwork) -> None:
        super().__init__()
        self.network = network
        constants = {
            "other_joint": MIRRORED_JOINTS,
            "other_posture": MIRRORED_POSTURES,
            "negate_x": (-1.0, 1.0),
            "far_edge": (CANVAS_COLUMNS - 1.0, 0.0),
        }
        for name, values in constants.items():
            self.register_buffer(name, torch.tensor(values), persistent=False)

    def forward(self, images: Tensor) -> Served:
        """The answers for ingest's images."""
        count = images.shape[0]
        image = scaled(images)
        seen = self.network.read_scaled(torch.cat([image, image.flip(3)]))

        def mean(both: Tensor, swap: Tensor | None = None) -> Tensor:
            other = both[count:] if swap is None else both[count:].index_select(1, swap)
            return (both[:count] + other) / 2

        # Weighing by strength equals finding the peak of the two sharpened heatmaps' mean.
        unmirrored = seen.points[count:] * self.negate_x + self.far_edge
        moments = torch.cat([seen.points[:count], unmirrored]) * seen.strength
        points = mean(moments, self.other_joint) / mean(seen.strength, self.other_joint)
        readout = seen.readout
        scores = mean(readout.score_logits, self.other_joint).sigmoid()
        maps = seen.maps
        return Served(
            keypoints=torch.cat([points, scores[..., None]], dim=2),
            postures=mean(readout.posture_logits, self.other_posture).softmax(1),
            heights_mm=mean(readout.heights_mm, self.other_joint).relu(),
            roll=(readout.roll[:count] + readout.roll[count:] * self.negate_x) / 2,
            bed_head_deg=mean(readout.bed_head_deg).relu(),
            upside_down=mean(readout.upside_down_logit).sigmoid(),
            polished=seen.polished[:count],
            heatmaps=maps.heatmaps[-1][:count],
            affinity_fields=(maps.fields[-1] if maps.fields else maps.heatmaps[-1][:, :0])[:count],
        )
