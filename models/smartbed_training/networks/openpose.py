"""OpenPose: a backbone, then stages that each refine 14 heatmaps and 28 affinity fields."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from smartbed_core.pose import JOINTS, LIMBS
from smartbed_training.networks.blocks import (
    Layer,
    Maps,
    conv_block,
    conv_stack,
    stride_of,
    upsample_to,
)

HEATMAPS = len(JOINTS)
FIELDS = 2 * len(LIMBS)
OFFSETS = 2 * len(JOINTS)


@dataclass(frozen=True)
class ContextSize:
    """A path that sees the whole body at once, in place of the paper's many 7x7 layers."""

    coarse: tuple[Layer, ...]
    """From the backbone's map to a coarser one."""
    squeeze: tuple[Layer, ...]
    """From the coarse map to the one that is flattened."""
    dense: tuple[int, ...]
    spread_width: int
    """The channels of the coarse map that the dense layers draw."""
    merge: tuple[Layer, ...]
    output_width: int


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


class _Context(nn.Module):
    def __init__(self, size: ContextSize, inputs: int, shape: tuple[int, int]) -> None:
        super().__init__()
        stride = stride_of(size.coarse)
        rows, columns = shape[0] // stride, shape[1] // stride
        self.spread_shape = (-1, size.spread_width, rows, columns)
        self.coarse = conv_stack(inputs, size.coarse)
        self.squeeze = conv_stack(size.coarse[-1].width, size.squeeze)
        # Dense layers are convolutions here, so that the whole network quantises alike.
        whole = (rows // stride_of(size.squeeze), columns // stride_of(size.squeeze))
        self.dense = nn.Sequential(
            nn.Conv2d(size.squeeze[-1].width, size.dense[0], whole, bias=False),
            nn.BatchNorm2d(size.dense[0]),
            nn.ReLU(),
            conv_stack(size.dense[0], [Layer(width, 1) for width in size.dense[1:]]),
        )
        self.spread = conv_block(size.dense[-1], size.spread_width * rows * columns, 1)
        self.merge = conv_stack(size.coarse[-1].width + size.spread_width, size.merge)
        self.join = conv_block(inputs + size.merge[-1].width, size.output_width, 1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        coarse = self.coarse(features)
        summary = self.dense(self.squeeze(coarse))
        spread = self.spread(summary).reshape(self.spread_shape)
        merged = self.merge(torch.cat([coarse, spread], dim=1))
        return self.join(torch.cat([features, upsample_to(merged, features)], dim=1)), summary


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
            self.context = _Context(size.context, width, shape)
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
