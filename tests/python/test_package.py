import csv
import json
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

import smartbed
from smartbed_service.cli.main import build_app
from tests.support.mats import lying

START = 1772445600


@pytest.fixture(scope="module")
def frames():
    """80 frames on the back, 60 on the left, then 20 of an empty bed."""
    return np.concatenate([lying("supine")] * 4 + [lying("left")] * 3 + [lying("empty")])


@pytest.fixture(scope="module")
def result(frames):
    return smartbed.analyze(frames, "above", times=START + 2 * np.arange(160), turn_every="2m")


def command(*arguments):
    arguments = ["analyze", *map(str, arguments), "--seen-from", "above", "--turn-every", "2m"]
    return CliRunner().invoke(build_app("analyze"), arguments, catch_exceptions=False)


def test_the_page_runs_as_written(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    turns = names["turns"]
    assert turns[["from_posture", "to_posture"]].to_numpy().tolist() == [
        ["supine", "left"],
        ["left", "right"],
    ]
    assert turns["time"].tolist() == pytest.approx([200, 300], abs=20)
    assert names["alert"].kind == "prolonged_posture"
    assert names["stream"].turns.time.tolist() == turns["time"].tolist()
    with Image.open("night.png") as picture:
        assert len(picture.getcolors(2**16)) > 100


def test_importing_it_loads_nothing_heavy():
    check = "import smartbed, sys; assert not {'numpy', 'pydantic'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
    assert all(getattr(smartbed, name) for name in smartbed.__all__)


def test_the_arrays(result):
    assert result.postures[[0, 100, 159]].tolist() == ["supine", "left", "empty"]
    assert (result.keypoints.shape, result.times[-1]) == ((160, 14, 3), START + 318)
    assert result.sites["sacrum"]["state"][[0, 100, 159]].tolist() == ["loaded", "free", ""]
    assert result.turns[["from_posture", "to_posture"]].tolist() == [("supine", "left")]
    assert result.alerts[0].raised_at == pytest.approx(START + 120, abs=2)
    assert result.episodes.duration_s.sum() == result.recordings[0].duration_s == 318


def test_it_draws_itself_in_a_notebook(result):
    assert re.search(r'Turns: 1.*<img src="data:image/png;base64,', result._repr_html_(), re.DOTALL)


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_python_and_the_command_give_the_same_answers(frames, result, tmp_path, ending):
    np.savez(path := tmp_path / "night.npz", frames=frames, times=result.times)
    tables = {
        name: tmp_path / f"{name}.{ending}" for name in ("poses", "episodes", "turns", "alerts")
    }
    options = [part for name, file in tables.items() for part in (f"--{name}", file)]
    lines = list(map(json.loads, command(path, "--json", *options).stdout.splitlines()))
    for name, file in tables.items():
        written = pd.read_csv(file) if ending == "csv" else pd.read_parquet(file)
        assert written.to_csv(float_format="%.3f") == result.table(name).astype(
            written.dtypes
        ).to_csv(float_format="%.3f")
    assert [line["posture"] for line in lines] == result.postures.tolist()
    assert [line["time"] for line in lines] == result.times.tolist()
    points = [
        [(at["x"], at["y"], at["score"]) for at in each["keypoints"].values()] for each in lines
    ]
    np.testing.assert_allclose(points, result.keypoints, atol=0.006)
    for line, sites in zip(lines, result.sites, strict=True):
        for name, site in line["sites"].items():
            assert tuple(site.values()) == pytest.approx(sites[name].tolist(), abs=0.006)


def test_a_stream_gives_the_same_answers_across_a_gap_and_bad_frames(frames):
    times = np.arange(160.0) + 500 * (np.arange(160) > 70)
    whole = smartbed.analyze(frames, "below", times=times)
    stream, poses = smartbed.Stream("below"), []
    for frame, time in zip(frames, times, strict=True):
        poses.append(stream.add(frame.ravel(), time))
        if time == 9:
            wrong = frame * np.nan, frame[:, :27], frames[:2], [*frame[:-1], frame[-1, 1:]]
            for bad in *((each, 9) for each in wrong), (frame, 8), (frame, "noon"):
                with pytest.raises(smartbed.RecordingError, match="frame 10"):
                    stream.add(*bad)
    poses = [*poses[1:], stream.finish()]
    assert [pose.posture for pose in poses] == whole.postures.tolist()
    assert [pose.time for pose in poses] == times.tolist()
    np.testing.assert_allclose([pose.keypoints for pose in poses], whole.keypoints, atol=0.01)
    assert stream.episodes.tolist() == whole.episodes.tolist()


def test_a_stream_asks_for_the_order_of_cells_that_go_column_by_column(frames):
    flat, stream = [frame.T.ravel() for frame in frames[:3]], smartbed.Stream("above")
    with pytest.raises(smartbed.RecordingError, match='pass order="columns"'):
        list(map(stream.add, flat))
    *_, pose = map(smartbed.Stream("above", order="columns").add, flat)
    assert pose.posture == smartbed.analyze(frames[:3], "above").postures[1]


@pytest.mark.parametrize("kind", [datetime.fromisoformat, np.datetime64])
def test_a_stream_reads_a_local_time_in_the_same_zone_as_analyze(frames, tmp_path, kind):
    (config := tmp_path / "tokyo.toml").write_text('[care]\ntime_zone = "Asia/Tokyo"')
    times = [kind("2030-01-01T09:00:00"), kind("2030-01-01T09:00:01")]
    stream = smartbed.Stream("above", config=config)
    stream.add(frames[0], times[0])
    whole = smartbed.analyze(frames[:2], "above", times=times, config=config)
    assert stream.finish().time == whole.times[0] == datetime(2030, 1, 1, tzinfo=UTC).timestamp()


def test_a_folder_gives_a_row_for_each_recording_and_the_same_on_any_number_of_cores(
    frames, tmp_path
):
    (folder := tmp_path / "study").mkdir()
    np.save(folder / "=1.npy", frames)
    (folder / "2.txt").write_text("no frames")
    np.save(folder / "10.npy", frames[100:103])
    with pytest.warns(UserWarning, match=r"2\.txt: it holds no frame up to line 1"):
        alone, together = (smartbed.analyze(folder, "above", jobs=jobs) for jobs in (1, 2))
    assert alone.table("poses").equals(together.table("poses"))
    assert together.recordings.frames.tolist() == [0, 3, 160]
    assert together.turns.file.tolist() == [together.files[-1]] == [str(folder / "=1.npy")]
    with pytest.raises(smartbed.RecordingError, match="1 of 3"):
        command(folder, "--summary", tmp_path / "all.csv", "--jobs", 1)
    with (tmp_path / "all.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["posture"], row["turns"], bool(row["error"])) for row in csv.DictReader(file)]
    assert rows == [("", "0", True), ("left", "0", False), ("supine", "1", False)]


@pytest.mark.parametrize(
    "times",
    [
        [datetime.fromtimestamp(START, UTC) + timedelta(seconds=5 * n) for n in range(3)],
        pd.date_range("2026-03-02 11:00", periods=3, freq="5s", tz="Europe/Oslo"),
        [1000 * START + 5000 * n for n in range(3)],
    ],
)
def test_times_as_people_have_them(frames, times):
    result = smartbed.analyze(frames[:3].tolist(), "above", times=times)
    assert (result.times - START).tolist() == [0, 5, 10]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"seen_from": None}, 'pass seen_from="above" or seen_from="below"'),
        ({"seen_from": "top"}, "seen_from is 'top', not above or below"),
        ({"rate_hz": 0}, "rate_hz is 0"),
        ({"size": (32, 64)}, "is not a size"),
        ({"pitch_mm": (25, 25, 25)}, "pitch_mm is"),
        ({"pitch_mm": (25, None)}, "pitch_mm is"),
        ({"frames_or_path": "~no-such-user.csv"}, "No such file"),
        ({"turn_every": 120}, "turn_every: 120 is not a duration"),
        ({"times": [0, 1]}, "not one time for each of 3 frames"),
        ({"times": [0, 2, 1]}, "frame 2: the time runs backwards"),
        ({"frames_or_path": []}, "no frames"),
        ({"frames_or_path": [[1, 2], [3]]}, "not all of one shape"),
        ({"frames_or_path": np.ones((3, 50, 20))}, "needs pitch_mm"),
        ({"frames_or_path": np.ones((3, 32, 64))}, 'order="columns"'),
    ],
)
def test_a_wrong_argument_is_named_as_python_spells_it(frames, arguments, cause):
    with pytest.raises(smartbed.SmartbedError, match=cause):
        smartbed.analyze(**{"frames_or_path": frames[:3], "seen_from": "above"} | arguments)


def test_frames_that_confirm_no_posture_are_not_called_a_lost_signal():
    empty = lying("empty")
    frames = np.concatenate([empty, lying("supine"), *[empty] * 4])
    episodes = smartbed.analyze(frames, "above").episodes
    assert episodes[["posture", "gap"]].tolist() == [("unknown", "unconfirmed"), ("empty", "")]


def streamed_times(frames, times, **arguments):
    stream = smartbed.Stream("above", **arguments)
    return [pose.time for pose in [*map(stream.add, frames, times), stream.finish()] if pose]


@pytest.mark.parametrize(
    "times",
    [
        (np.arange(4) * 10**9).astype("m8[ns]"),
        pd.to_timedelta(range(4), unit="s"),
        1000 * (START + np.arange(4)),
        [f"2026-03-02T10:00:0{n}Z" for n in range(4)],
        np.array([f"2026-10-25T01:{at}" for at in ("59:58", "59:59", "00:00", "00:01")], "M8[s]"),
        None,
    ],
)
def test_a_stream_reads_every_kind_of_time_as_analyze_does(frames, tmp_path, times):
    (config := tmp_path / "london.toml").write_text('[care]\ntime_zone = "Europe/London"')
    whole = smartbed.analyze(frames[:4], "above", times=times, rate_hz=10, config=config)
    each = [None] * 4 if times is None else times
    assert streamed_times(frames, each, rate_hz=10, config=config) == whole.times.tolist()


def test_a_stream_refuses_what_is_no_time_and_goes_on(frames):
    stream = smartbed.Stream("above")
    for second in range(2):
        for time in pd.NaT, np.datetime64("NaT"), np.nan, [1, 2]:
            with pytest.raises(smartbed.RecordingError, match=f"frame {second}: .* not a time"):
                stream.add(frames[0], time)
        stream.add(frames[0], second)
    assert stream.finish().time == 1


def test_a_stream_whose_every_frame_was_refused_finishes_with_no_pose(frames):
    stream = smartbed.Stream("above")
    with pytest.raises(smartbed.RecordingError, match="not that of one frame"):
        stream.add(frames[:2])
    with pytest.raises(smartbed.RecordingError, match="not a time"):
        stream.add(frames[0], "noon")
    assert stream.finish() is None


def test_a_stream_uses_a_time_beside_the_cells(frames):
    rows = np.column_stack([times := START + 5 * np.arange(3), frames[:3].reshape(3, -1)])
    assert streamed_times(rows, [None] * 3) == times.tolist()


def test_a_stream_warns_once_of_a_striped_picture(frames):
    with pytest.warns(UserWarning, match="striped") as caught:
        streamed_times([frame.T.reshape(frame.shape) for frame in frames[:6]], range(6))
    assert len(caught) == 1


def test_a_tables_index_is_its_times(frames):
    def times(index, **arguments):
        table = pd.DataFrame(frames[:3].reshape(3, -1), index)
        return smartbed.analyze(table, "above", **arguments).times.tolist()

    dates = pd.to_datetime([START, START + 5, START + 10], unit="s", utc=True)
    assert times(dates) == [START, START + 5, START + 10]
    assert times(pd.Index([0, 500, 1000], name="time_ms")) == [0, 0.5, 1]
    assert times(None) == times(dates, times=[0, 1, 2]) == [0, 1, 2]


def test_masked_values_are_not_read_as_if_they_were_there(frames):
    with pytest.raises(smartbed.RecordingError, match="frames have masked values"):
        smartbed.analyze(np.ma.masked_equal(frames[:3], frames[0, 0, 0]), "above")


def test_a_rate_may_be_a_numpy_number(frames):
    assert smartbed.analyze(frames[:2], "above", rate_hz=np.float32(2)).times.tolist() == [0, 0.5]


def test_the_settings_may_be_named_from_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "own.toml").write_text("wrong = 1")
    with pytest.raises(smartbed.SettingsError, match="wrong: unknown key"):
        smartbed.Stream("above", config="~/own.toml")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf_8_is_written_with_escapes(frames, tmp_path):
    np.save(tmp_path / "m\udcfcller.npy", frames[:1])
    (tmp_path / "z\udcfc.txt").write_text("no frames")
    with pytest.warns(UserWarning, match="no frame"):
        result = smartbed.analyze(tmp_path, "above", jobs=1)
    assert result.table("poses").file[0].endswith(r"m\udcfcller.npy")
    assert r"z\udcfc.txt" in result.table("recordings").error[1]
