"""OpenPose: a backbone, then stages that each refine 14 heatmaps and 28 affinity fields."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from smartbed_core.pose import JOINTS, LIMBS
from smartbed_training.networks.blocks import (
    Layer,
    Maps,
    conv_stack,
    stride_of,
)
from smartbed_training.networks.context import Context, ContextSize

HEATMAPS = len(JOINTS)
FIELDS = 2 * len(LIMBS)
OFFSETS = 2 * len(JOINTS)


@dataclass(frozen=True)
class OpenPoseSize:
    """How large an OpenPose is."""

    backbone: tuple[Layer, ...]
    stages: tuple[tuple[Layer, ...], ...]
    two_branches: bool
    """Heatmaps and fields have layers of their own in each stage, as in the original."""
    context: ContextSize | None = None
    offsets: bool = False

    def build(self, image_shape: tuple[int, int]) -> "OpenPose":
        """A new network of this size, for images of these rows and columns."""
        return OpenPose(self, image_shape)


class _Stage(nn.Module):
    def __init__(self, inputs: int, layers: tuple[Layer, ...], outputs: tuple[int, ...]) -> None:
        super().__init__()
        self.branches = nn.ModuleList()
        for channels in outputs:
            last = nn.Conv2d(layers[-1].width, channels, 1)
            nn.init.normal_(last.weight, std=0.01)
            self.branches.append(nn.Sequential(conv_stack(inputs, layers), last))

    def forward(self, features: Tensor) -> Tensor:
        maps: list[Tensor] = [branch(features) for branch in self.branches]
        return maps[0] if len(maps) == 1 else torch.cat(maps, dim=1)


class OpenPose(nn.Module):
    """Each stage after the first sees the features and the stage before's maps."""

    def __init__(self, size: OpenPoseSize, image_shape: tuple[int, int]) -> None:
        super().__init__()
        self.backbone = conv_stack(3, size.backbone)
        self.has_offsets = size.offsets
        self.context = None
        width = self.summary_width = size.backbone[-1].width
        if size.context:
            stride = stride_of(size.backbone)
            shape = (image_shape[0] // stride, image_shape[1] // stride)
            self.context = Context(size.context, width, shape)
            width, self.summary_width = size.context.output_width, size.context.dense[-1]
        self.stages = nn.ModuleList()
        for index, layers in enumerate(size.stages):
            vectors = FIELDS + (OFFSETS if size.offsets and index == len(size.stages) - 1 else 0)
            outputs = (HEATMAPS, vectors) if size.two_branches else (HEATMAPS + vectors,)
            self.stages.append(_Stage(width + (HEATMAPS + FIELDS if index else 0), layers, outputs))

    def forward(self, image: Tensor) -> Maps:
        """The maps of every stage, for images (N, 3, H, W) in -1..1."""
        features = self.backbone(image)
        if self.context:
            features, summary = self.context(features)
        else:
            summary = features.mean((2, 3), keepdim=True)
        answers: list[Tensor] = []
        for stage in self.stages:
            answers.append(stage(torch.cat([features, answers[-1]], 1) if answers else features))
        return Maps(
            heatmaps=[answer[:, :HEATMAPS] for answer in answers],
            fields=[answer[:, HEATMAPS : HEATMAPS + FIELDS] for answer in answers],
            summary=summary.flatten(1),
            offsets=answers[-1][:, HEATMAPS + FIELDS :] if self.has_offsets else None,
        )
