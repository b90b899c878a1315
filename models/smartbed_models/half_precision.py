"""A float model with its convolutions in fp16, for a GPU.

ONNX Runtime's own converter passes every value between nodes through fp16, where the weights
of a faint heatmap's peak become 0 and its keypoint NaN. Here decoding never leaves fp32.
"""

from pathlib import Path

import onnx
from onnx import TensorProto, helper

_FOLLOW_A_CONVOLUTION = {"BatchNormalization", "LeakyRelu", "MaxPool", "Relu"}


def half_precision(path: Path) -> bytes:
    """The serialised model. Its inputs and outputs are as they were."""
    model = onnx.load(path)
    nodes: list[onnx.NodeProto] = []
    halves: dict[str, str] = {}
    computed_in_half: set[str] = set()
    for node in model.graph.node:
        follows = node.op_type in _FOLLOW_A_CONVOLUTION and node.input[0] in computed_in_half
        if node.op_type != "Conv" and not follows:
            nodes.append(node)
            continue
        for index, name in enumerate(node.input):
            if name and name not in halves:
                halves[name] = f"{name}.fp16"
                nodes.append(_cast(name, halves[name], TensorProto.FLOAT16))
            node.input[index] = halves.get(name, name)
        output = node.output[0]
        computed_in_half.add(output)
        node.output[0] = halves[output] = f"{output}.fp16"
        nodes += [node, _cast(halves[output], output, TensorProto.FLOAT)]

    used = {name for node in nodes for name in node.input} | {o.name for o in model.graph.output}
    needed = [node for node in nodes if used.intersection(node.output)]
    del model.graph.node[:]
    model.graph.node.extend(needed)
    serialised: bytes = model.SerializeToString()
    return serialised


def _cast(source: str, target: str, to: int) -> onnx.NodeProto:
    return helper.make_node("Cast", [source], [target], to=to)
