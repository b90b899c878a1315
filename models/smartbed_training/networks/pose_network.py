"""The whole network."""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS
from smartbed_core.pose import JOINTS
from smartbed_core.sites import SITES
from smartbed_training.networks.blocks import Maps
from smartbed_training.networks.decoding import PeakFinder
from smartbed_training.networks.heads import Heads, Readout
from smartbed_training.networks.mapping import BodyMaps, MappingPolishNetU
from smartbed_training.networks.presets import Preset, preset_named

# A site is placed from the joint of its own name, or else from these.
_JOINTS_OF_SITE = {
    "occiput": "head",
    "face": "head",
    "ear": "head",
    "chest": "neck",
    "shoulder_blade": "shoulder",
    "sacrum": "hip",
    "iliac_crest": "hip",
    "heel": "ankle",
    "toes": "ankle",
}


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
    body: BodyMaps | None
    sites: Tensor | None
    """As the contract's `sites`. Only a network that maps the body has these two."""


class PoseNetwork(nn.Module):
    """PolishNetU, an estimator and the heads. Those are also the names of its parts."""

    site_joints: Tensor

    def __init__(self, preset: str | Preset) -> None:
        super().__init__()
        self.preset_name = preset if isinstance(preset, str) else ""
        size = preset_named(preset) if isinstance(preset, str) else preset
        self.zoom = size.zoom
        shape = (CANVAS_ROWS * size.zoom, CANVAS_COLUMNS * size.zoom)
        self.polish = size.polish.build() if size.polish else nn.Identity()
        self.maps_body = isinstance(self.polish, MappingPolishNetU)
        self.estimator = size.estimator.build(shape)
        self.heads = Heads(cast(int, self.estimator.summary_width), size.head_width, self.maps_body)
        self.register_buffer("site_joints", _site_joints(), persistent=False)
        with torch.no_grad():
            trial: Maps = self.estimator.eval()(torch.zeros(1, 3, *shape))
        self.estimator.train()
        self.peaks = PeakFinder(*trial.heatmaps[-1].shape[2:])

    def forward(self, images: Tensor) -> Prediction:
        """One pass over ingest's images, (N, 64, 32, 3) in 0..255."""
        image = self._enlarged(scaled(images))
        if not self.maps_body:
            return self._read(image, self.polish(image), None)
        body: BodyMaps = self.polish(image)
        return self._read(image, body.picture(image), body)

    def read_both_ways(self, images: Tensor) -> Prediction:
        """One pass over the images and then their mirror images. `body` has only the first half."""
        image = self._enlarged(scaled(images))
        if not self.maps_body:
            return self._read(image, self.polish(torch.cat([image, image.flip(3)])), None)
        body: BodyMaps = self.polish(image)
        polished = body.picture(image)
        return self._read(image, torch.cat([polished, polished.flip(3)]), body)

    def _enlarged(self, image: Tensor) -> Tensor:
        if self.zoom == 1:
            return image
        return functional.interpolate(image, scale_factor=self.zoom, mode="bilinear")

    def _read(self, image: Tensor, polished: Tensor, body: BodyMaps | None) -> Prediction:
        maps: Maps = self.estimator(polished)
        points, strength = self.peaks(maps.heatmaps[-1], maps.offsets)
        readout: Readout = self.heads(maps.summary)
        sites = readout.sites
        if sites is not None:
            with torch.autocast(points.device.type, enabled=False):
                sites = sites + functional.pad(self.site_joints @ points.detach(), (0, 2))
        return Prediction(image, polished, maps, points, strength, readout, body, sites)


def _site_joints() -> Tensor:
    """(sites, 14): the mean of the joints that each site is placed from."""
    rows = []
    for site in SITES:
        part = site.removeprefix("left_").removeprefix("right_")
        side, joint = site.removesuffix(part), _JOINTS_OF_SITE.get(part, part)
        rows.append([name == joint or name.endswith(side + joint) for name in JOINTS])
    return functional.normalize(torch.tensor(rows).float(), p=1)


def scaled(images: Tensor) -> Tensor:
    """Images (N, H, W, 3) in 0..255 as (N, 3, H, W) in -1..1."""
    return images.permute(0, 3, 1, 2).float() * (2 / 255) - 1
