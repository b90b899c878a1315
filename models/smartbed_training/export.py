"""A trained network as ONNX files: float for any device, and int8 for speed on a CPU."""

import logging
import sys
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

from smartbed_models.contract import IMAGE_SHAPE, INPUT, MAP_OUTPUTS, OUTPUTS
from smartbed_training import int8_rewrites
from smartbed_training.networks.blocks import count_parameters
from smartbed_training.networks.flip_test import FlipTested, Served
from smartbed_training.networks.pose_network import PoseNetwork

_CALIBRATION_BATCH = 4
_QUANTISED_LAYERS = {"Add", "Concat", "Conv", "MaxPool", "Relu", "Reshape", "Resize"}


def export_float(network: PoseNetwork, path: Path) -> None:
    """Write the network with flip test and decoding. `load_network` can read it back."""
    served = FlipTested(network).cpu().eval()
    served.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    names = [name for name in Served._fields if network.maps_body or name not in MAP_OUTPUTS]
    with _quietly():
        # Optimising would fold away the batch normalisation that further training needs.
        program = torch.onnx.export(
            served,
            (torch.zeros(3, *IMAGE_SHAPE, dtype=torch.uint8),),
            input_names=[INPUT],
            output_names=names,
            dynamic_shapes=[{0: torch.export.Dim("frames")}],
            opset_version=18,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    model = program.model
    _drop_zero_biases(model)
    RemoveUnusedNodesPass()(model)
    _store_kernels_in_half(model)
    _strip_source_paths(model)
    model.metadata_props["preset"] = network.preset_name
    model.metadata_props["parameters"] = f"{count_parameters(network):,}"
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx_ir.save(model, path)


def export_int8(float_path: Path, path: Path, images: NDArray[np.uint8]) -> None:
    """Quantise a float file's layers, with ranges measured on these images."""
    model = onnx_ir.load(float_path)
    for output in [output for output in model.graph.outputs if output.name not in OUTPUTS]:
        model.graph.outputs.remove(output)
    with _quietly(), tempfile.TemporaryDirectory() as folder:
        onnxscript.optimizer.optimize(
            model, input_size_limit=sys.maxsize, output_size_limit=sys.maxsize
        )
        folded, quantised = Path(folder) / "folded.onnx", Path(folder) / "quantised.onnx"
        onnx_ir.save(model, folded)
        quantization.quantize_static(
            folded,
            quantised,
            _Calibration(images),
            nodes_to_quantize=_layer_nodes(onnx.load(folded)),
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            # Seven-bit weights cannot saturate AVX2's 16-bit sums, so all CPUs agree.
            reduce_range=True,
        )
        model = onnx_ir.load(quantised)
    int8_rewrites.rewrite(model)
    onnx_ir.save(model, path)


def _drop_zero_biases(model: onnx_ir.Model) -> None:
    """The exporter computes zeros for a convolution with no bias.

    ONNX Runtime folds batch normalisation on loading, but not into a bias that is computed.
    """
    for node in model.graph:
        if node.op_type == "Conv" and (bias := node.inputs[2]) and not bias.is_initializer():
            node.resize_inputs(2)


def _store_kernels_in_half(model: onnx_ir.Model) -> None:
    """That halves the file. They are cast back on loading, so all sums keep their precision."""
    for node in [node for node in model.graph if node.op_type == "Conv"]:
        kernel = node.inputs[1]
        assert kernel is not None
        assert kernel.const_value is not None
        kernel.const_value = onnx_ir.tensor(kernel.const_value.numpy().astype(np.float16))
        kernel.dtype = onnx_ir.DataType.FLOAT16
        cast = onnx_ir.node("Cast", [kernel], {"to": onnx_ir.DataType.FLOAT})
        model.graph.insert_before(node, cast)
        node.replace_input_with(1, cast.outputs[0])


def _layer_nodes(model: onnx.ModelProto) -> list[str]:
    """The convolutions, and what joins them. Decoding keeps its full precision."""
    chosen, needed = [], set[str]()
    for node in reversed(model.graph.node):
        # The papers' PolishNetU ends here, and its leaky layers gain nothing from int8.
        if node.op_type == "Tanh":
            break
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
