import csv
import json
import os

import numpy as np
import pytest
from PIL import Image, ImageSequence
from typer.testing import CliRunner

from smartbed_core.errors import RecordingError
from smartbed_core.pose import JOINTS
from smartbed_service.cli.main import build_app
from tests.support.mats import lying
from tests.support.service import smartbed


def analyze(*arguments, seen_from="above"):
    command = ["analyze", *map(str, arguments), "--seen-from", seen_from]
    return CliRunner().invoke(build_app("analyze"), command)


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def recording(tmp_path):
    """200 frames on the back, then 100 on the left."""
    frames = np.concatenate([lying("supine")] * 10 + [lying("left")] * 5)
    np.savetxt(path := tmp_path / "night.txt", frames.reshape(300, -1), "%d")
    return path


def test_json_has_a_line_for_each_frame_in_order(recording):
    poses = lines(analyze(recording, "--json"))
    assert [pose["frame"] for pose in poses] == list(range(300))
    assert [pose["posture"] for pose in poses] == ["supine"] * 200 + ["left"] * 100
    assert tuple(poses[0]["keypoints"]) == JOINTS


def test_seen_from_below_swaps_the_sides(recording):
    assert lines(analyze(recording, "--json", seen_from="below"))[-1]["posture"] == "right"


def test_the_rules_run_on_the_recordings_time(recording):
    assert "prolonged_posture" not in analyze(recording).stdout
    slow = analyze(recording, "--rate", 0.02).stdout
    assert "Alert at 2:00:00: prolonged_posture" in slow
    assert "Turns: 1" in slow
    assert "not observed" not in slow


def test_files_are_written(recording, tmp_path):
    table, film, report = (tmp_path / name for name in ("out.csv", "out.gif", "out.html"))
    options = "--csv", table, "--picture", film, "--report", report, "--turn-every", "2m"
    assert analyze(recording, *options).exit_code == 0
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    last = lines(analyze(recording, "--json"))[-1]
    assert len(rows) == 300
    assert float(rows[-1]["left_hip_y"]) == last["keypoints"]["left_hip"]["y"]
    with Image.open(film) as image:
        assert image.n_frames == 300
    assert "night.txt" in report.read_text()
    assert "overdue" in report.read_text().lower()


def test_a_picture_shows_dead_cells_in_grey(recording, tmp_path):
    frames = np.loadtxt(recording)[:90].reshape(-1, 64, 32)
    frames[40:, 28:32] = 0
    dying, film = tmp_path / "dying.txt", tmp_path / "out.gif"
    np.savetxt(dying, frames.reshape(90, -1), "%d")
    assert analyze(dying, "--picture", film).exit_code == 0
    with Image.open(film) as image:
        greys = [
            (np.ptp(rgb := np.array(frame.convert("RGB"))[:, : image.width // 3], axis=2) < 9)
            & (abs(rgb[..., 0] - 128.0) < 9)
            for frame in ImageSequence.Iterator(image)
        ]
    assert greys[-1].mean() > 0.03 > 3 * greys[0].mean()


def test_a_bad_file_of_a_folder_is_named_and_the_rest_are_read(recording):
    (recording.parent / "broken.txt").write_text("1 2 3\n" * 5)
    result = analyze(recording.parent, "--json")
    assert isinstance(result.exception, RecordingError)
    assert "broken.txt" in result.stderr
    assert [pose["file"] for pose in lines(result)] == [str(recording)] * 300


def test_the_poses_before_a_damaged_line_are_given(recording):
    rows = recording.read_text().splitlines()
    recording.write_text("\n".join([*rows[:200], "1 2 3", *rows[200:]]))
    result = analyze(recording, "--json")
    assert "line 201" in str(result.exception)
    assert len(lines(result)) >= 199


def test_an_output_never_replaces_the_recording(recording):
    before = recording.read_bytes()
    assert analyze(recording, "--csv", recording).exit_code == 2
    assert recording.read_bytes() == before


def test_a_folder_that_cannot_be_written_in_is_refused_at_once(recording, monkeypatch):
    # A folder's mode would not stop root.
    monkeypatch.setattr(os, "access", lambda _, mode, **more: not mode & os.W_OK)
    result = analyze(recording, "--report", recording.with_name("out.html"))
    assert result.exit_code == 2
    assert "cannot write in" in result.stderr


@pytest.mark.parametrize("way", ["smartbed.toml", "SMARTBED_CONFIG", "SMARTBED_CARE__TURN_EVERY"])
def test_the_settings_are_found_as_by_every_command(recording, monkeypatch, way):
    monkeypatch.chdir(recording.parent)
    (recording.parent / way).write_text('[care]\nturn_every = "2m"')
    monkeypatch.setenv(way, "2m" if "CARE" in way else way)
    assert "Alert at 0:02:00: prolonged_posture" in analyze(recording).stdout


def test_a_long_recording_gives_the_same_on_one_core_and_on_two(recording):
    text = recording.read_text()
    recording.write_text("Night of 2026-03-02 22:00:00\n" + text * 3 + "lost\n" + text)
    command = "analyze", recording, "--seen-from", "above", "--json"
    one, two = (smartbed(*command, "--jobs", jobs) for jobs in ("1", "2"))
    assert (one.stdout, one.stderr) == (two.stdout, two.stderr)
    assert len(lines(two)) >= 899
    assert "line 902 is not a frame" in two.stderr
    assert "22:00:00') was not used" in two.stderr


def test_a_full_disk_is_named_without_a_traceback(recording):
    (report := recording.with_name("out.html")).symlink_to("/dev/full")
    done = smartbed("analyze", recording, "--seen-from", "above", "--report", report)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "No space left" in done.stderr
