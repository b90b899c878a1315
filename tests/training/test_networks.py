import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from smartbed_core.errors import ModelError
from smartbed_core.mat import GRID_32X64
from smartbed_ingest.colour import to_images
from smartbed_models.contract import SHIPPED_FLOAT, SHIPPED_INT8
from smartbed_simulator.sampling import sample
from smartbed_training.losses import MapTargets
from smartbed_training.networks.blocks import count_parameters
from smartbed_training.networks.decoding import PeakFinder
from smartbed_training.networks.flip_test import FlipTested, Served
from smartbed_training.networks.pose_network import PoseNetwork
from smartbed_training.networks.presets import MAT_OPENPOSE, PRESETS, Preset
from smartbed_training.weights import load_network, save_network, start_from


@pytest.fixture(scope="module")
def images():
    return to_images(sample(16, 3).frames, GRID_32X64)


@torch.no_grad()
def served(network, images):
    return FlipTested(network).eval()(torch.from_numpy(images))


def test_the_shipped_file_agrees_with_torch(images):
    session = onnxruntime.InferenceSession(SHIPPED_FLOAT, providers=["CPUExecutionProvider"])
    in_onnx = Served(*session.run(Served._fields, {"images": images}))
    in_torch = served(load_network(SHIPPED_FLOAT), images)
    assert np.mean(in_onnx.body_map == in_torch.body_map.numpy()) > 0.999
    for one, other in zip(in_onnx[:-1], in_torch[:-1], strict=True):
        np.testing.assert_allclose(one, other, atol=2e-3, rtol=1e-3)
    assert in_onnx.heatmaps.shape[1] == 14
    assert in_onnx.affinity_fields.shape[1] == 28


def test_batch_normalisation_is_folded_away_on_loading(tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "loaded.onnx")
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    onnxruntime.InferenceSession(SHIPPED_FLOAT, options, ["CPUExecutionProvider"])
    kinds = {node.op_type for node in onnx.load(tmp_path / "loaded.onnx").graph.node}
    assert "Conv" in kinds
    assert "BatchNormalization" not in kinds


def test_a_network_that_version_0_1_saved_as_mat_is_rebuilt(tmp_path):
    first = PoseNetwork("mat-0.1")
    assert (count_parameters(first.polish), first.heads.hidden[0].in_channels) == (7123, 448)
    torch.save({"preset": "mat", "weights": first.state_dict()}, tmp_path / "own.pt")
    rebuilt = load_network(tmp_path / "own.pt")
    assert torch.equal(rebuilt.polish.output.weight, first.polish.output.weight)


def test_the_keypoints_come_through_polishnetu(images):
    network = load_network(SHIPPED_FLOAT)
    before = served(network, images).keypoints
    network.polish.output.bias.data += 1
    assert (served(network, images).keypoints - before).abs().mean() > 0.2


def test_the_paper_preset_is_the_papers_size():
    with torch.device("meta"):
        polish, estimator = (
            PRESETS["paper"].polish.build(),
            PRESETS["paper"].estimator.build((256, 128)),
        )
        maps = estimator(polish(torch.zeros(2, 3, 256, 128)))
    assert count_parameters(polish) == pytest.approx(13.6e6, rel=0.05)
    assert count_parameters(estimator) == pytest.approx(52.3e6, rel=0.05)
    assert [tuple(stage.shape) for stage in maps.fields] == [(2, 28, 32, 16)] * 6


@pytest.mark.parametrize("shape", [(16, 8), (32, 16)])
def test_peaks_are_found_between_cells(shape):
    joints = torch.rand(20, 14, 2, generator=torch.Generator().manual_seed(0))
    joints = joints * torch.tensor([15, 47]) + 8
    points, _ = PeakFinder(*shape)(MapTargets().heatmaps(joints, *shape), None)
    assert (points - joints).abs().max() < 0.15


def test_an_affinity_field_points_along_its_limb_and_nowhere_else():
    joints = torch.zeros(1, 14, 2)
    joints[0, 0], joints[0, 1] = torch.tensor([13.5, 5.5]), torch.tensor([13.5, 21.5])
    neck_to_head = MapTargets().fields(joints, 16, 8)[0, :2]
    assert neck_to_head[:, 3, 3].tolist() == [0, -1]
    assert not neck_to_head[:, 8:].any()
    assert not neck_to_head[:, :, 6:].any()


def test_a_network_starts_from_the_parts_that_a_file_has(tmp_path):
    estimator_alone, network = PoseNetwork("mat-unpolished"), PoseNetwork("mat")
    save_network(estimator_alone, tmp_path / "own.pt")
    start_from(network, tmp_path / "own.pt")
    assert torch.equal(network.heads.output.weight, estimator_alone.heads.output.weight)
    with pytest.raises(ModelError, match="another preset"):
        start_from(PoseNetwork(Preset(None, MAT_OPENPOSE, head_width=8)), tmp_path / "own.pt")


@pytest.mark.parametrize("name", ["notes.pt", "notes.onnx", "missing.pt"])
def test_a_file_without_weights_is_named(tmp_path, name):
    if name.startswith("notes"):
        (tmp_path / name).write_text("these are not weights")
    with pytest.raises(ModelError, match=name):
        load_network(tmp_path / name)


def test_an_int8_file_cannot_be_trained_further():
    with pytest.raises(ModelError, match="give the float file"):
        load_network(SHIPPED_INT8)
