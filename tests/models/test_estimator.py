import ctypes.util
from functools import partial

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from smartbed_core.errors import ModelError
from smartbed_core.mat import GRID_32X64
from smartbed_core.settings.model import ModelSettings
from smartbed_ingest.colour import to_images
from smartbed_ingest.filter import median_of_windows
from smartbed_models.contract import SHIPPED_FLOAT, SHIPPED_INT8, Estimates
from smartbed_models.estimator import Estimator
from smartbed_models.half_precision import half_precision
from smartbed_models.runners import CPU, BoundRunner, open_session
from smartbed_simulator.sampling import sample

no_gpu = pytest.mark.skipif(bool(ctypes.util.find_library("cuda")), reason="there is a GPU")


@pytest.fixture(scope="module")
def images():
    frames = sample(64, 7, severity=0, moving_share=0).frames
    return to_images(median_of_windows(frames, frames, frames), GRID_32X64)


@pytest.fixture(scope="module")
def in_float(images):
    return Estimator(ModelSettings(int8=False, provider="cpu")).estimate(images)


def assert_close(estimates, expected, cells):
    assert np.median(np.abs(estimates.keypoints - expected.keypoints)[..., :2]) < cells
    assert np.mean(estimates.postures.argmax(1) == expected.postures.argmax(1)) > 0.98
    pressed = expected.body_map[:, 0] > 64
    assert np.mean((estimates.body_map == expected.body_map)[:, 1][pressed]) > 0.95


def test_the_shipped_weights_are_under_ten_megabytes():
    assert sum(path.stat().st_size for path in SHIPPED_FLOAT.parent.iterdir()) < 10e6


def test_int8_agrees_with_float(images, in_float):
    assert_close(Estimator(ModelSettings(provider="cpu")).estimate(images), in_float, 0.15)


def test_int8_weights_cannot_saturate_on_a_cpu_without_vnni():
    weights = [
        t for t in onnx.load(SHIPPED_INT8).graph.initializer if t.data_type == TensorProto.INT8
    ]
    assert max(np.abs(onnx.numpy_helper.to_array(t).astype(int)).max() for t in weights) <= 64


def test_the_gpu_form_agrees_with_float_at_every_batch_size(images, in_float):
    """On the CPU, which runs the same half-precision graph and the same bindings."""
    runner = BoundRunner(partial(open_session, half_precision(SHIPPED_FLOAT), CPU, 1), "cpu")
    parts = [runner.run(part) for part in np.split(images, [1, 2, 7, 15, 30])]
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    assert_close(Estimates(**joined), in_float, 0.02)


@no_gpu
def test_without_a_gpu_the_cpu_is_used_and_named():
    assert Estimator(ModelSettings()).provider == CPU


@no_gpu
def test_asking_for_cuda_without_it_fails_with_the_reason():
    with pytest.raises(ModelError, match=r"provider is cuda, but .*(driver|CUDA)"):
        Estimator(ModelSettings(provider="cuda"))


def renamed(model, name, to):
    for node in model.graph.node:
        node.input[:] = [to if each == name else each for each in node.input]
        node.output[:] = [to if each == name else each for each in node.output]
    for value in [*model.graph.input, *model.graph.output]:
        value.name = to if value.name == name else value.name


def other_input(model):
    renamed(model, "images", "x")


def no_roll(model):
    renamed(model, "roll", "tilt")


def logits(model):
    next(node for node in model.graph.node if node.op_type == "Softmax").op_type = "LogSoftmax"


def swapped_outputs(model):
    for pair in (("roll", "spare"), ("heights_mm", "roll"), ("spare", "heights_mm")):
        renamed(model, *pair)
    del model.graph.value_info[:]


def not_a_number(model):
    bias = next(t for t in model.graph.initializer if t.name.endswith("heads.output.bias"))
    bias.CopyFrom(helper.make_tensor(bias.name, bias.data_type, bias.dims, [np.nan] * bias.dims[0]))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (other_input, "must take only `images`"),
        (no_roll, "no output named roll"),
        (logits, "add up to 1"),
        (swapped_outputs, r"`heights_mm` must be float32 \[1, 14\]"),
        (not_a_number, "not finite"),
    ],
)
def test_a_users_model_is_checked_on_loading(tmp_path, spoil, message):
    model = onnx.load(SHIPPED_FLOAT)
    spoil(model)
    onnx.save(model, tmp_path / "own.onnx")
    with pytest.raises(ModelError, match=rf"own\.onnx cannot be used: .*{message}"):
        Estimator(ModelSettings(path=tmp_path / "own.onnx"))


@pytest.mark.parametrize("content", [None, b"", b"version https://git-lfs"])
def test_a_file_that_is_no_model_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "own.onnx").write_bytes(content)
    with pytest.raises(ModelError, match=r"own\.onnx"):
        Estimator(ModelSettings(path=tmp_path / "own.onnx"))
