"""Body sites and the map of regions, with the shipped file through the serving code."""

from collections import defaultdict

import numpy as np
import onnx
import pytest

from smartbed_core.mat import GRID_32X64, Grid
from smartbed_core.messages import Frame, Reading
from smartbed_core.pose import Posture
from smartbed_core.settings.care import CareSettings
from smartbed_core.settings.model import ModelSettings
from smartbed_core.sites import SITE_BIT, SITE_INDEX, Site, SiteState, mask_of, sites_json
from smartbed_ingest.preparing import prepare_stills
from smartbed_models.contract import MAP_OUTPUTS, SHIPPED_FLOAT
from smartbed_models.reader import PoseReader
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.render import Visibility
from smartbed_simulator.script import Step
from smartbed_training.body_scoring import score_bodies
from smartbed_training.datasets import load_dataset
from smartbed_training.playback import play, read_stills


@pytest.fixture(scope="module")
def reader():
    return PoseReader(ModelSettings())


def frames_of(posture, grid=GRID_32X64, seed=3, **step):
    bed = SimulatedBed([Step(60, posture, **step)], grid=grid, seed=seed)
    return bed.at(np.arange(30.0, 34)).frames


def states(pose):
    return {name: site["state"] for name, site in sites_json(pose.sites).items()}


def test_regions_and_sites_of_unseen_simulated_bodies(reader):
    results = score_bodies(reader, 1024, worn=False)
    assert results.right_load_share.mean() >= 0.89
    assert results.restored_error.mean() < results.filtered_error.mean()
    assert results.share_called(SiteState.LOADED, Visibility.LOADED) >= 0.95
    assert results.share_called(SiteState.FREE, Visibility.LOADED) < 0.01
    assert results.share_called(SiteState.FREE, Visibility.LOADED, SITE_INDEX[Site.SACRUM]) < 0.01
    assert results.share_called(SiteState.FREE, Visibility.LIFTED) > 0.85


def test_what_the_test_people_lie_on_is_never_free_and_a_turn_frees_the_sacrum(reader, real_data):
    found = defaultdict(list)
    clips = load_dataset(real_data, "pmat-i", "test") + load_dataset(real_data, "pmat-ii", "test")
    for clip in clips:
        sites = states(play(reader, clip.frames[clip.settled_from :][:3], clip.grid)[-1])
        lower, upper = ("left", "right") if clip.roll_deg > 0 else ("right", "left")
        if clip.roll_deg == clip.bed_head_deg == 0:
            found["pressed"] += [sites["occiput"], sites["sacrum"]]
            found["heels"] += [sites["left_heel"], sites["right_heel"]]
        elif abs(clip.roll_deg) == 90:
            found["pressed"] += [sites[f"{lower}_hip"], sites[f"{lower}_shoulder"]]
            found["relieved"] += [sites["sacrum"], sites[f"{upper}_hip"]]
            found["upper knee"].append(sites[f"{upper}_knee"])
        elif abs(clip.roll_deg) == 30:
            found["relieved"].append(sites["sacrum"])
    assert set(found["pressed"]) == {"loaded"}
    assert set(found["relieved"]) == {"free"}
    assert set(found["heels"]) == {"loaded", "unseen"}
    assert found["upper knee"].count("loaded") < len(found["upper knee"]) / 2


def test_floated_heels_are_free(reader):
    frames = [frames_of(Posture.SUPINE, seed=seed, heels_floated=True)[0] for seed in range(8)]
    heels = [
        states(pose)["left_heel"] for pose in read_stills(reader, np.array(frames), GRID_32X64)
    ]
    assert heels.count("free") >= 5
    assert heels.count("loaded") <= 1


@pytest.mark.parametrize("grid", [GRID_32X64, Grid(13, 30, 60, 60), Grid(64, 128, 12.7, 12.7)])
def test_sites_do_not_depend_on_the_mats_unit_or_baseline(reader, grid):
    frames = frames_of(Posture.PRONE, grid)
    pose, other = (play(reader, each, grid)[-1] for each in (frames, frames * 1e-3 + 7))
    assert (states(pose)["chest"], states(pose)["sacrum"]) == ("loaded", "free")
    np.testing.assert_allclose(pose.sites[:, :3], other.sites[:, :3], atol=0.5, rtol=0.1)
    assert pose.mean_contact == pytest.approx(other.mean_contact * 1e3, rel=0.02)
    assert pose.loaded_sites == mask_of(pose.sites, SiteState.LOADED)
    assert pose.unseen_sites == mask_of(pose.sites, SiteState.UNSEEN)


@pytest.mark.parametrize(
    ("posture", "site", "rows", "state"),
    [
        (Posture.LEFT, "sacrum", 2, "free"),
        (Posture.SUPINE, "left_hip", 2, "free"),
        (Posture.SUPINE, "left_hip", 3, "unseen"),
        (Posture.LEFT, "right_heel", 1, "unseen"),
    ],
)
def test_thin_dead_lines_hide_a_heel_but_no_broad_site(reader, posture, site, rows, state):
    made = prepare_stills(frames_of(posture), GRID_32X64)
    reading = Reading("a", 0, 0, GRID_32X64, made.values[0], unloaded=float(made.unloaded[0]))
    reading.after_gap = True
    frame = Frame(reading, made.images[0], made.sharp[0])
    sound = sites_json(reader.read([frame])[0].sites)[site]
    assert sound["state"] == "free"
    reading.untrusted = np.zeros(GRID_32X64.shape, bool)
    reading.untrusted[round(sound["y"]) - 1 :][:rows] = True
    assert states(reader.read([frame])[0])[site] == state


def test_a_site_beyond_the_mat_or_over_dead_cells_is_never_free(reader):
    frames = frames_of(Posture.LEFT)
    assert states(play(reader, frames, GRID_32X64)[-1])["sacrum"] == "free"
    made, untrusted = prepare_stills(frames, GRID_32X64), np.zeros(GRID_32X64.shape, bool)
    untrusted[20:45:2] = True
    reading = Reading("a", 0, 0, GRID_32X64, made.values[0], unloaded=float(made.unloaded[0]))
    reading.untrusted = untrusted
    (pose,) = reader.read([Frame(reading, made.images[0], made.sharp[0])])
    assert (states(pose)["sacrum"], states(pose)["left_hip"]) == ("unseen", "loaded")

    short = Grid(32, 56, 25.4, 25.4)
    beyond = [
        site["state"]
        for seed in range(4)
        for site in sites_json(
            play(reader, frames_of(Posture.SUPINE, short, seed), short)[-1].sites
        ).values()
        if site["y"] > 58
    ]
    assert set(beyond) == {"unseen"}


def test_thresholds_from_the_settings_decide_in_place_of_the_model(reader):
    frames = frames_of(Posture.SUPINE)
    usual = sites_json(play(reader, frames, GRID_32X64)[-1].sites)
    for share, state in ((0.9, "loaded"), (1.02, "unseen"), (1.2, "free")):
        care = CareSettings(site_threshold=usual["sacrum"]["load"] * share)
        sites = states(play(PoseReader(ModelSettings(), care), frames, GRID_32X64)[-1])
        assert (sites["sacrum"], sites["left_heel"]) == (state, usual["left_heel"]["state"])


def test_only_a_frame_that_the_model_looked_at_carries_a_body_map(reader):
    poses = play(reader, frames_of(Posture.SUPINE)[:1].repeat(3, axis=0), GRID_32X64)
    assert poses[0].body_map.shape == (2, 64, 32)
    assert any(pose.body_map is None and pose.sites is poses[0].sites for pose in poses)
    (empty,) = play(reader, np.zeros((1, 64, 32), np.float32), GRID_32X64)
    assert (empty.sites, empty.body_map) == (None, None)


def test_a_file_with_no_maps_gets_the_shipped_models_sites_where_they_agree(tmp_path):
    model = onnx.load(SHIPPED_FLOAT)
    for output in [output for output in model.graph.output if output.name in MAP_OUTPUTS]:
        model.graph.output.remove(output)
    # This model reads no frame as prone.
    bias = next(t for t in model.graph.initializer if t.name.endswith("heads.output.bias"))
    values = onnx.numpy_helper.to_array(bias).copy()
    values[[0, 3]] += 3, -100
    bias.CopyFrom(onnx.numpy_helper.from_array(values, bias.name))
    onnx.save(model, tmp_path / "own.onnx")
    reader = PoseReader(ModelSettings(path=tmp_path / "own.onnx", unknown_below=0))
    left, prone = (
        play(reader, frames_of(p), GRID_32X64)[-1] for p in (Posture.LEFT, Posture.PRONE)
    )
    assert left.loaded_sites & SITE_BIT[Site.LEFT_HIP]
    assert set(states(prone).values()) == {"unseen"}
