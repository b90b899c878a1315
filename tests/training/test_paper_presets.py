import re

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from smartbed_core.bus import MemoryBus
from smartbed_core.mat import GRID_32X64
from smartbed_core.messages import Frame, Reading
from smartbed_core.stage import FRAMES, OBSERVATIONS, PARTITIONS
from smartbed_ingest.colour import to_images
from smartbed_models import worker
from smartbed_service.cli.model.commands import app
from smartbed_simulator.sampling import sample
from smartbed_training.export import export_float
from smartbed_training.networks.flip_test import FlipTested
from smartbed_training.networks.pose_network import PoseNetwork
from smartbed_training.networks.presets import PRESETS, SMALL_CPN, SMALL_POLISH, Preset
from smartbed_training.recipe import RECIPES, load_recipe
from tests.support.stages import running_stage
from tests.support.waiting import wait_for


def test_info_shows_the_papers_three_sizes():
    shown = CliRunner().invoke(app, ["info", "--preset", "paper"], catch_exceptions=False).output
    counts = {name: int(n.replace(",", "")) for name, n in re.findall(r"(\w+) +([\d,]+) p", shown)}
    for name, in_the_paper in {"PolishNetU": 13.6e6, "OpenPose": 52.3e6, "CPN": 46.0e6}.items():
        assert counts[name] == pytest.approx(in_the_paper, rel=0.05)


def test_cpn_is_supervised_at_four_levels_and_after_refinenet():
    with torch.device("meta"):
        maps = PRESETS["paper-cpn"].estimator.build((256, 128))(torch.zeros(2, 3, 256, 128))
    assert [tuple(stage.shape) for stage in maps.heatmaps] == [(2, 14, 64, 32)] * 5


@pytest.mark.parametrize("estimator", ["openpose", "cpn"])
def test_the_recipe_has_the_four_regimes_on_the_papers_schedule(estimator):
    phases = load_recipe(RECIPES / "paper.toml").phases
    regimes = [phases[f"{estimator}-{name}"] for name in ("frozen", "retrained", "polish", "both")]
    presets = [PRESETS[phase.preset] for phase in regimes]
    assert [preset.polish is not None for preset in presets] == [False, False, True, True]
    assert len({preset.estimator for preset in presets}) == 1
    assert ["estimator" in phase.frozen for phase in regimes] == [False, False, True, False]
    for phase in regimes:
        assert phase.schedule.rate_at(2500, 0.1) == pytest.approx(1e-3 * 0.95**2)
        assert phase.simulated + sum(phase.real.values()) == 16


@pytest.mark.parametrize(
    "preset", ["paper", Preset(SMALL_POLISH, SMALL_CPN)], ids=["paper", "small cpn"]
)
def test_an_exported_file_gives_torchs_keypoints_through_the_worker(preset, tmp_path):
    values = sample(1, 0).frames
    images = to_images(values, GRID_32X64)
    torch.manual_seed(0)
    network = PoseNetwork(preset).eval()
    with torch.no_grad():
        # Untrained heatmaps are flat, and would put every joint in the middle whatever ran.
        for layer in network.estimator.modules():
            if isinstance(layer, torch.nn.Conv2d) and layer.out_channels == 14:
                torch.nn.init.normal_(layer.weight, std=30)
        # The file keeps its kernels in half precision.
        network.half().float()
        expected = FlipTested(network)(torch.from_numpy(images)).keypoints[0, :, :2].numpy()
    assert expected.std(0).min() > 0.1
    export_float(network, tmp_path / "own.onnx")
    config = tmp_path / "ward.toml"
    config.write_text(
        '[model]\npath = "own.onnx"\nprovider = "cpu"\n[care]\nstale_after = "5m"\n'
        '[[beds]]\nid = "a"\nmat = { size = "32x64", seen_from = "above" }\n'
        'source = { type = "mqtt", topic = "a" }\n'
    )
    bus = MemoryBus()
    poses = bus.consumer(OBSERVATIONS.name)
    with running_stage("infer", worker.run, config, bus) as stage:
        stage.send(
            FRAMES, [Frame(Reading("a", 0, 0.0, GRID_32X64, values[0]), images[0], values[0])]
        )
        (entry,) = wait_for(lambda: poses.receive(frozenset(range(PARTITIONS)), 0.1), 240)
    (tmp_path / "own.onnx").unlink()
    pose = entry.data[0].pose
    np.testing.assert_allclose(pose.keypoints[:, :2], expected, atol=0.02)
