"""The movement classifier: its examples, its network and its training."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from smartbed_core.pose import MIRRORED_JOINTS, MOVEMENTS
from smartbed_models.contract import MIRRORED_POSTURES
from smartbed_models.movement import INPUT, OUTPUT, SkeletonWindow, gather
from smartbed_models.movement_features import (
    CHANGE,
    CONFIDENCE,
    HEIGHT,
    ROLL_SINE,
    SCORE,
    X,
    Y,
    features,
)
from smartbed_models.movement_loads import GAINED, LOST, Floats
from smartbed_training.loop import Losses, Schedule, fit
from smartbed_training.movement_sequences import Played

_WIDTHS = (160, 96)
_BATCH = 512
_AT_ONCE = 4096


class Windows(NamedTuple):
    """Labelled windows of skeletons."""

    skeletons: Floats
    spacing_s: Floats
    movements: NDArray[np.int64]


def windows_of(sequences: Iterable[Played]) -> Windows:
    """Every window that a live bed would have classified."""
    parts = []
    for frames, poses, movements in sequences:
        rows, skeletons, spacings_s = gather([SkeletonWindow()] * len(frames), frames, poses)
        parts.append((skeletons, spacings_s, movements[rows]))
    return Windows(*map(np.concatenate, zip(*parts, strict=True)))


def mirrored(skeletons: Floats) -> Floats:
    """Skeletons as a mirror would show them."""
    mirror = skeletons.copy()
    for part in (X, Y, HEIGHT, SCORE):
        mirror[..., part] = skeletons[..., part][..., MIRRORED_JOINTS]
    for part in (GAINED, LOST):
        mirror[..., CHANGE][..., part] = skeletons[..., CHANGE][..., part][..., MIRRORED_JOINTS]
    mirror[..., CONFIDENCE] = skeletons[..., CONFIDENCE][..., MIRRORED_POSTURES]
    mirror[..., X] *= -1
    mirror[..., ROLL_SINE] *= -1
    return mirror


class _MovementTask:
    def __init__(self, windows: Windows) -> None:
        parts = [slice(at, at + _AT_ONCE) for at in range(0, len(windows.movements), _AT_ONCE)]
        inputs = np.concatenate(
            [
                features(view(windows.skeletons[part]), windows.spacing_s[part])
                for view in (np.asarray, mirrored)
                for part in parts
            ]
        )
        self.mean, self.spread = inputs.mean(0), inputs[::7].std(0) + np.float32(0.03)
        inputs -= self.mean
        inputs /= self.spread
        self._inputs = torch.from_numpy(inputs)
        self._labels = torch.from_numpy(np.tile(windows.movements, 2))
        self.network = nn.Sequential(nn.Dropout(0.1))
        width = inputs.shape[1]
        for next_width in _WIDTHS:
            self.network.extend([nn.Linear(width, next_width), nn.ReLU(), nn.Dropout(0.1)])
            width = next_width
        self.network.append(nn.Linear(width, len(MOVEMENTS)))

    def losses(self, progress: Tensor) -> Losses:
        rows = torch.randint(len(self._labels), (_BATCH,))
        scores = self.network(self._inputs[rows])
        return {"movement": functional.cross_entropy(scores, self._labels[rows])}


def _export(task: _MovementTask, path: Path) -> None:
    """Write the layers as ONNX, with the inputs' standardisation folded into the first."""
    layers = [
        (layer.weight.detach().numpy(), layer.bias.detach().numpy())
        for layer in task.network
        if isinstance(layer, nn.Linear)
    ]
    first = layers[0][0] / task.spread
    layers[0] = first, layers[0][1] - first @ task.mean
    values: list[onnx.TensorProto] = []
    nodes, name = [], INPUT
    for index, (weight, bias) in enumerate(layers):
        if index:
            nodes.append(helper.make_node("Relu", [name], [name := f"active{index}"]))
        own = [f"weight{index}", f"bias{index}"]
        values += map(numpy_helper.from_array, (weight, bias), own)
        result = OUTPUT if index == len(layers) - 1 else f"sum{index}"
        nodes.append(helper.make_node("Gemm", [name, *own], [name := result], transB=1))
    inputs, outputs = (
        [helper.make_tensor_value_info(end, onnx.TensorProto.FLOAT, ["windows", width])]
        for end, width in ((INPUT, first.shape[1]), (OUTPUT, len(MOVEMENTS)))
    )
    graph = helper.make_graph(nodes, "movement", inputs, outputs, values)
    onnx.save(
        helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 18)]), path
    )


def train_classifier(windows: Windows, path: Path, steps: int, seed: int = 0) -> None:
    """Train on these windows and their mirror images, and write the ONNX file."""
    torch.manual_seed(seed)
    task = _MovementTask(windows)
    fit(task, Schedule(steps, learning_rate=3e-3, weight_decay=0.1), seed=seed, title="Movement")
    _export(task, path)
