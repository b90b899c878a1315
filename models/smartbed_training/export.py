"""A trained network as ONNX files: float for any device, and int8 for speed on a CPU."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import onnx_ir
import onnxscript.optimizer
import torch
from numpy.typing import NDArray
from onnx_ir.passes.common import ClearMetadataAndDocStringPass, RemoveUnusedNodesPass
from onnxruntime import quantization

from smartbed_models.contract import IMAGE_SHAPE, INPUT, OUTPUT_SHAPES
from smartbed_training.networks.blocks import count_parameters
from smartbed_training.networks.pose_network import FlipTested, PoseNetwork, Served

_CALIBRATION_BATCH = 4
_QUANTISED_LAYERS = {"Add", "Concat", "Conv", "MaxPool", "Relu", "Reshape", "Resize"}


def export_float(network: PoseNetwork, path: Path) -> None:
    """Write the network with flip test and decoding. `load_network` can read it back."""
    served = FlipTested(network).cpu().eval()
    served.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    with _quietly():
        # Optimising would fold batch normalisation away; ONNX Runtime does that on loading.
        program = torch.onnx.export(
            served,
            (torch.zeros(3, *IMAGE_SHAPE, dtype=torch.uint8),),
            input_names=[INPUT],
            output_names=list(Served._fields),
            dynamic_shapes=[{0: torch.export.Dim("frames")}],
            opset_version=18,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    model = program.model
    RemoveUnusedNodesPass()(model)
    _strip_source_paths(model)
    model.metadata_props["preset"] = network.preset_name
    model.metadata_props["parameters"] = f"{count_parameters(network):,}"
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx_ir.save(model, path)


def export_int8(float_path: Path, path: Path, images: NDArray[np.uint8]) -> None:
    """Quantise a float file's estimator, with ranges measured on these images."""
    model = onnx_ir.load(float_path)
    for output in [output for output in model.graph.outputs if output.name not in OUTPUT_SHAPES]:
        model.graph.outputs.remove(output)
    with _quietly(), tempfile.TemporaryDirectory() as folder:
        onnxscript.optimizer.optimize(model)
        folded = Path(folder) / "folded.onnx"
        onnx_ir.save(model, folded)
        quantization.quantize_static(
            folded,
            path,
            _Calibration(images),
            nodes_to_quantize=_estimator_nodes(onnx.load(folded)),
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            # Seven-bit weights cannot saturate AVX2's 16-bit sums, so all CPUs agree.
            reduce_range=True,
        )


def _estimator_nodes(model: onnx.ModelProto) -> list[str]:
    """The layers after PolishNetU. Its own are too narrow to gain from int8."""
    chosen, needed = [], set[str]()
    for node in reversed(model.graph.node):
        if node.op_type == "Tanh":
            break
        # Decoding feeds no convolution, and so keeps its full precision.
        if node.op_type == "Conv" or needed.intersection(node.output):
            needed.update(node.input)
            chosen.append(node)
    return [node.name for node in chosen if node.op_type in _QUANTISED_LAYERS]


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, images: NDArray[np.uint8]) -> None:
        starts = range(0, len(images), _CALIBRATION_BATCH)
        self._feeds = ({INPUT: images[start : start + _CALIBRATION_BATCH]} for start in starts)

    def get_next(self) -> dict[str, NDArray[np.uint8]] | None:
        return next(self._feeds, None)


def _strip_source_paths(model: onnx_ir.Model) -> None:
    """The exporter notes where each node was written, which names the user's folders."""
    ClearMetadataAndDocStringPass()(model)
    graph = model.graph
    outputs = [output for node in graph for output in node.outputs]
    for value in (*graph.inputs, *graph.initializers.values(), *outputs):
        value.metadata_props.clear()


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter and the quantiser talk about their own internals."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
