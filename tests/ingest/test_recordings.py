import json
import zipfile

import numpy as np
import pytest

from smartbed_core.errors import RecordingError
from smartbed_ingest.recordings import ReadOptions, find_recordings, open_recording

FRAMES = np.random.default_rng(0).integers(1000, size=(3, 64, 32))
TEXT = "".join(" ".join(map(str, frame.ravel())) + "\n" for frame in FRAMES)


def read(path, **options):
    with open_recording(path, ReadOptions(**options)) as recording:
        frames, times = map(np.concatenate, zip(*recording.chunks(), strict=True))
    return frames, times.tolist(), recording.warnings


@pytest.mark.parametrize(
    "array",
    [FRAMES, FRAMES.astype(">u2"), FRAMES.reshape(3, -1), FRAMES[..., None], FRAMES.T.copy().T],
    ids=["grids", "big-endian", "flat", "a channel", "Fortran order"],
)
def test_npy(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    assert np.array_equal(read(tmp_path / "a.npy")[0], FRAMES)


def test_a_cut_off_array_gives_its_whole_frames(tmp_path):
    np.save(path := tmp_path / "a.npy", FRAMES)
    path.write_bytes(path.read_bytes()[:-9])
    frames, _, warnings = read(path)
    assert np.array_equal(frames, FRAMES[:2])
    assert warnings == ["it is cut off in frame 2 of 3"]


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([{}] * 2048), "holds object, not numbers"),
        (np.where(np.arange(3)[:, None, None] == 1, np.nan, FRAMES), "frame 1: value 1 is nan"),
        (np.zeros((2, 64, 32, 3)), "is not frames by rows by columns"),
        (FRAMES.transpose(0, 2, 1), "--order columns"),
    ],
)
def test_an_array_that_is_not_frames_is_refused(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(RecordingError, match=cause):
        read(tmp_path / "a.npy")


def test_npz(tmp_path):
    path = tmp_path / "a.npz"
    np.savez_compressed(path, night=FRAMES, joints=np.zeros((3, 14, 2)), times=[5, 5.5, 7])
    frames, times, _ = read(path)
    assert np.array_equal(frames, FRAMES)
    assert times == [5, 5.5, 7]
    np.savez(path, night=FRAMES, day=FRAMES[0])
    with pytest.raises(RecordingError, match=r"2 arrays that could be frames \(night, day\)"):
        read(path)
    assert np.array_equal(read(path / "day")[0], FRAMES[:1])


def test_popu_snapshots_come_in_their_numbered_order(tmp_path):
    snapshots = {
        key: {"id": "1", "tactilus_readings": frame.ravel().tolist()}
        for key, frame in zip(["1", "2", "10"], FRAMES, strict=True)
    }
    document = {"tactilus_rows": 64, "tactilus_columns": 32, "snapshots": snapshots}
    (tmp_path / "a.json").write_text(json.dumps(document, sort_keys=True))
    assert np.array_equal(read(tmp_path / "a.json")[0], FRAMES)


def test_a_mats_messages_in_a_list_or_one_a_line(tmp_path):
    messages = [{"pressure": frame.tolist(), "time": 2 * n} for n, frame in enumerate(FRAMES)]
    (tmp_path / "a.json").write_text(json.dumps(messages))
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, messages)) + '\n{"pressure": [1')
    for name in "a.json", "a.jsonl":
        frames, times, warnings = read(tmp_path / name)
        assert np.array_equal(frames, FRAMES)
        assert times == [0, 2, 4]
    assert "line 4, is cut off" in warnings[0]


@pytest.mark.parametrize("top", ["study", "study.zip"])
def test_a_folder_or_zip_lists_its_recordings_in_natural_order(tmp_path, top):
    names = ["S10/1.txt", "S2/10.txt", "S2/9.txt", "README.txt", ".hidden/1.txt", "S2/photo.png"]
    with zipfile.ZipFile(tmp_path / "study.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(f"study/{name}", TEXT)
        archive.extractall(tmp_path)
    found = find_recordings(tmp_path / top)
    assert found == [tmp_path / top / name for name in ("S2/9.txt", "S2/10.txt", "S10/1.txt")]
    assert find_recordings(tmp_path / top / "S2") == found[:2]
    assert find_recordings(found[0]) == found[:1]
    assert np.array_equal(read(found[0])[0], FRAMES)
    with pytest.raises(RecordingError, match="holds 3 recordings; name one"):
        read(tmp_path / top)


@pytest.mark.parametrize("name", ["a.zip/1.txt", "a.npz", "a.npy", "a.json", "missing.txt"])
def test_a_damaged_or_missing_file_is_named(tmp_path, name):
    for damaged in "a.zip", "a.npz", "a.npy", "a.json":
        (tmp_path / damaged).write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(RecordingError, match=name):
        read(tmp_path / name)


def test_the_side_it_was_seen_from_is_never_assumed(tmp_path):
    (tmp_path / "a.txt").write_text(TEXT)
    with (
        open_recording(tmp_path / "a.txt") as recording,
        pytest.raises(RecordingError, match="--seen-from"),
    ):
        _ = recording.mat


def test_real_recordings_equal_numpys_reading_of_them(real_data):
    with zipfile.ZipFile(real_data / "pmatdata.zip") as archive:
        top = archive.namelist()[0].partition("/")[0]
        for name in "experiment-i/S9/1.txt", "experiment-ii/S7/Air_Mat/Matrix_Air_B1.txt":
            with archive.open(f"{top}/{name}") as file:
                expected = np.loadtxt(file)
            frames, _, warnings = read(real_data / "pmatdata.zip" / name)
            assert np.array_equal(frames.reshape(expected.shape), expected)
            assert (frames.shape[1], warnings) == (64, [])
    assert read(real_data / "popu.zip/tactilus_data/4/others.json")[0].shape == (579, 64, 27)
    assert read(real_data / "softline.npz")[0].shape == (27, 64, 27)
