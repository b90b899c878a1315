"""Rewrites of a quantised graph that give the very same outputs sooner.

ONNX Runtime runs int8 convolutions an image at a time, with the channels last. Several of its other
kernels then work a byte at a time. Each rule puts steps in their place that work on whole rows.
"""

from functools import partial
from typing import Any

import numpy as np
import onnx_ir
from onnx_ir.passes.common import ClearMetadataAndDocStringPass, ShapeInferencePass
from onnxscript import rewriter

# An `Op` builds nodes of any name. A `Value` is part of a pattern, or else of the graph.
Op = Any
Value = Any

_CHANNELS_LAST, _CHANNELS_FIRST = [0, 2, 3, 1], [0, 3, 1, 2]


def rewrite(model: onnx_ir.Model) -> None:
    """Apply each rule wherever it fits."""
    ShapeInferencePass(strict_mode=False)(model)
    rule = partial(rewriter.RewriteRule, remove_nodes=False)
    rules = [
        rule(_upsampling, _repeat_cells),
        rule(_mirroring, _reverse_columns),
        rule(_green, _cut_out_plane),
        rule(_layer, _stack_the_batch, _is_dense),
    ]
    rewriter.rewrite(model, rules)
    ClearMetadataAndDocStringPass()(model)


def _ints(op: Op, *values: int) -> Value:
    return op.Constant(value_ints=[*values])


def _upsampling(op: Op, x: Value, scale: Value, zero: Value, factors: Value) -> Value:
    return op.Resize(op.DequantizeLinear(x, scale, zero), None, factors, mode="nearest")


def _repeat_cells(op: Op, x: Value, scale: Value, zero: Value, factors: Value) -> Value:
    cells = op.Transpose(x, perm=_CHANNELS_LAST)
    for axis in 3, 2:
        repeated = np.arange(x.shape[axis]).repeat(int(factors.const_value.numpy()[axis]))
        cells = op.Gather(cells, _ints(op, *repeated.tolist()), axis=axis - 1)
    return op.DequantizeLinear(op.Transpose(cells, perm=_CHANNELS_FIRST), scale, zero)


def _mirroring(op: Op, x: Value, scale: Value, zero: Value, end: Value) -> Value:
    return op.Slice(op.DequantizeLinear(x, scale, zero), [-1], end, [3], [-1])


def _reverse_columns(op: Op, x: Value, scale: Value, zero: Value, **_: Value) -> Value:
    columns = op.Transpose(op.Flatten(x, axis=3))
    mirrored = op.Transpose(op.Gather(columns, _ints(op, *reversed(range(x.shape[3])))))
    return op.DequantizeLinear(op.Reshape(mirrored, _ints(op, -1, *x.shape[1:])), scale, zero)


def _green(op: Op, x: Value, scale: Value, zero: Value) -> Value:
    return op.Slice(op.DequantizeLinear(x, scale, zero), [1], [2], [1], [1])


def _cut_out_plane(op: Op, x: Value, scale: Value, zero: Value) -> Value:
    cells = x.shape[2] * x.shape[3]
    plane = op.Slice(op.Flatten(x), _ints(op, cells), _ints(op, 2 * cells), _ints(op, 1))
    return op.DequantizeLinear(op.Reshape(plane, _ints(op, -1, 1, *x.shape[2:])), scale, zero)


def _layer(op: Op, x: Value, scale: Value, zero: Value, kernel: Value, bias: Value) -> Value:
    floats = op.DequantizeLinear(x, scale, zero)
    sums = op.Conv(floats, kernel, bias, group=1, pads=[0] * 4, _outputs=["sums"])
    return op.QuantizeLinear(sums, _allow_other_inputs=True)


def _is_dense(_context: object, x: Value, kernel: Value, **_: Value) -> bool:
    return bool(x.shape and x.shape[2:] == kernel.shape[2:])


def _stack_the_batch(
    op: Op, x: Value, scale: Value, zero: Value, kernel: Value, bias: Value, sums: Value
) -> Value:
    """As one tall image, a batch reads the weights only once."""
    _, channels, rows, columns = x.shape
    tall = op.Reshape(op.Transpose(x, perm=_CHANNELS_LAST), _ints(op, 1, -1, columns, channels))
    tall = op.DequantizeLinear(op.Transpose(tall, perm=_CHANNELS_FIRST), scale, zero)
    (quantising,) = sums.consumers()
    tall = op.Conv(tall, kernel, bias, strides=[rows, columns])
    tall = op.Transpose(op.QuantizeLinear(tall, *quantising.inputs[1:]), perm=_CHANNELS_LAST)
    return op.Reshape(tall, _ints(op, -1, *sums.shape[1:]))
