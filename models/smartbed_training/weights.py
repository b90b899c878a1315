"""Reading and writing a network's weights."""

from collections.abc import Mapping
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from smartbed_core.errors import ModelError
from smartbed_training.networks.pose_network import PoseNetwork

_SERVED_PREFIX = "network."


def save_network(network: PoseNetwork, path: Path) -> None:
    """Write the weights and the name of their preset. The file is whole, or else not there."""
    partial = path.with_suffix(".partial")
    torch.save({"preset": network.preset_name, "weights": network.state_dict()}, partial)
    partial.replace(path)


def load_network(path: Path) -> PoseNetwork:
    """Rebuild a network from `save_network`'s file, or from a float ONNX file of ours."""
    preset, weights = _read(path)
    if not preset:
        raise ModelError(f"{path} names no preset, so its network cannot be rebuilt")
    network = PoseNetwork(preset)
    _copy_into(network, weights, path, whole=True)
    return network.eval()


def preset_of(path: Path) -> str:
    """The preset of a file's network, or "" if it names none."""
    return _read(path)[0]


def start_from(network: nn.Module, path: Path) -> None:
    """Copy a file's weights into the parts of a network that have the same names."""
    _copy_into(network, _read(path)[1], path, whole=False)


def _read(path: Path) -> tuple[str, dict[str, Tensor]]:
    preset, weights = _read_file(path)
    # In version 0.1, `mat` was a network that maps no regions.
    return (
        "mat-0.1" if preset == "mat" and "polish.parts.weight" not in weights else preset,
        weights,
    )


def _read_file(path: Path) -> tuple[str, dict[str, Tensor]]:
    try:
        if path.suffix == ".onnx":
            return _read_onnx(path)
        saved = torch.load(path, map_location="cpu", weights_only=True)
        return saved.get("preset", ""), dict(saved.get("weights", saved))
    except ModelError:
        raise
    except Exception as error:  # Unpickling and protobuf fail in many ways on a foreign file.
        reason = str(error).partition("\n")[0]
        raise ModelError(f"cannot read weights from {path}: {reason}") from error


def _read_onnx(path: Path) -> tuple[str, dict[str, Tensor]]:
    model = onnx.load(path)
    if any(node.op_type == "QuantizeLinear" for node in model.graph.node):
        raise ModelError(f"{path} is quantised; give the float file that it was made from")
    notes = {note.key: note.value for note in model.metadata_props}
    return notes.get("preset", ""), {
        value.name.removeprefix(_SERVED_PREFIX): torch.tensor(onnx.numpy_helper.to_array(value))
        for value in model.graph.initializer
    }


def _copy_into(network: nn.Module, weights: Mapping[str, Tensor], path: Path, whole: bool) -> None:
    own = {name: value for name, value in network.state_dict().items() if value.is_floating_point()}
    shared = {name: weights[name] for name in own if name in weights}
    if not shared or (whole and len(shared) < len(own)):
        missing = next(name for name in own if name not in shared)
        raise ModelError(f"{path} does not fit this network: it has no {missing}")
    for name, value in shared.items():
        if value.shape != own[name].shape:
            raise ModelError(
                f"{path} does not fit this network: {name} is {tuple(value.shape)} there "
                f"and {tuple(own[name].shape)} here; is it of another preset?"
            )
    network.load_state_dict(shared, strict=False)
