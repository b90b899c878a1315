import gzip
import io
import json
import pickle
import struct
import tracemalloc
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat
from scipy.sparse import csc_array

from smartbed_core.errors import RecordingError
from smartbed_core.mat import STANDARD_GRIDS
from smartbed_core.pose import POSTURES, Posture
from smartbed_ingest.recordings import ReadOptions, find_recordings, open_recording
from smartbed_simulator.sampling import sample
from tests.support.mats import lying

FRAMES = np.random.default_rng(0).integers(1000, size=(3, 64, 32))
TEXT = "".join(" ".join(map(str, frame.ravel())) + "\n" for frame in FRAMES)


def read(path, **options):
    with open_recording(path, ReadOptions(**options)) as recording:
        frames, times = map(np.concatenate, zip(*recording.chunks(), strict=True))
    return frames, times.tolist(), recording.warnings


@pytest.mark.parametrize(
    "array",
    [
        FRAMES,
        FRAMES.astype(">u2"),
        FRAMES.reshape(3, -1),
        FRAMES[..., None],
        FRAMES.T.copy().T,
        np.dstack(FRAMES),
    ],
    ids=["grids", "big-endian", "flat", "a channel", "Fortran order", "frames last"],
)
def test_npy(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    assert np.array_equal(read(tmp_path / "a.npy")[0], FRAMES)


def test_an_array_with_all_its_axes_reversed_asks_for_the_order(tmp_path):
    np.save(path := tmp_path / "a.npy", FRAMES.T)
    with pytest.raises(RecordingError, match="pass --order columns"):
        read(path)
    assert np.array_equal(read(path, order="columns")[0], FRAMES)


def test_a_matrix_may_have_its_times_in_a_column_as_a_csv_file_may(tmp_path):
    cells, times = FRAMES.reshape(3, -1), [1.8e9, 1.8e9 + 2, 1.8e9 + 5]
    np.save(tmp_path / "a.npy", np.column_stack([range(3), cells, times]))
    savemat(tmp_path / "a.mat", {"log": np.column_stack([times, cells])})
    for name in "a.npy", "a.mat":
        frames, *rest = read(tmp_path / name)
        assert np.array_equal(frames, FRAMES)
        assert rest == [times, []]


def test_arrays_that_were_saved_one_after_another_are_all_read(tmp_path):
    with (path := tmp_path / "a.npy").open("wb") as file:
        np.save(file, FRAMES[0])
        np.save(file, FRAMES[1:])
    assert np.array_equal(read(path)[0], FRAMES)
    with path.open("ab") as file:
        np.save(file, np.arange(3.0))
    with pytest.raises(RecordingError, match="frame 3: got 3 values"):
        read(path)


@pytest.mark.parametrize("posture", ["supine", "left", "prone"])
@pytest.mark.parametrize("name", ["a.mat", "a.csv"])
def test_cells_that_go_column_by_column_are_never_read_as_rows(tmp_path, posture, name):
    frames = np.concatenate([np.zeros((64, 64, 32)), lying(posture).round()])
    by_columns, path = frames.transpose(0, 2, 1).reshape(len(frames), -1), tmp_path / name
    if name == "a.mat":
        savemat(path, {"P": csc_array(by_columns)})
    else:
        np.savetxt(path, by_columns, "%d", ",")
    with pytest.raises(RecordingError, match=r"striped.*pass --order columns"):
        read(path)
    assert np.array_equal(read(path, order="columns")[0], np.maximum(frames, 0))
    assert len(read(path, order="rows")[0]) == len(frames)


@pytest.mark.parametrize("grid", STANDARD_GRIDS.values(), ids=STANDARD_GRIDS)
def test_one_frame_of_anybody_on_any_mat_shows_the_order_of_its_cells(tmp_path, grid):
    samples, path = sample(60, seed=0, grid=grid), tmp_path / "a.npy"
    for frame in samples.frames[samples.posture != POSTURES.index(Posture.EMPTY)]:
        np.save(path, frame.ravel())
        assert read(path)[2] == []
        np.save(path, frame.T.ravel())
        with pytest.raises(RecordingError, match="striped"):
            read(path)


def test_a_short_visit_to_an_empty_mat_shows_the_order_of_its_cells(tmp_path):
    frames = np.random.default_rng(0).normal(45, 2, (200, 64, 32))
    np.save(path := tmp_path / "a.npy", frames.reshape(200, -1))
    assert read(path)[2] == []
    frames[126:130] += lying("left")[:4]
    np.save(path, frames.transpose(0, 2, 1).reshape(200, -1))
    with pytest.raises(RecordingError, match="striped"):
        read(path)


def test_a_load_too_small_to_prove_the_order_of_the_cells_gives_a_warning(tmp_path):
    frame = np.zeros((64, 32))
    frame[10:13, 10:13] = 50
    np.save(tmp_path / "a.npy", frame.T.ravel())
    assert "may go by columns; pass --order" in read(tmp_path / "a.npy")[2][0]


@pytest.mark.parametrize("gain", [0.1, 0.3, 0.6])
def test_a_mat_with_every_second_row_weak_is_not_taken_for_one_by_columns(tmp_path, gain):
    frames = lying("supine").copy()
    frames[:, ::2] *= gain
    np.save(tmp_path / "a.npy", frames.reshape(len(frames), -1))
    assert read(tmp_path / "a.npy")[2] == []


def test_a_striped_picture_in_a_file_that_has_rows_is_read_with_a_warning(tmp_path):
    frames = lying("supine").copy()
    frames[:, ::2] = 0
    np.save(tmp_path / "a.npy", frames)
    found, _, (warning,) = read(tmp_path / "a.npy")
    assert np.array_equal(found, frames)
    assert "every second row is dead" in warning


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
        (np.zeros((64, 32, 64)), "either end could count the frames"),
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


@pytest.mark.parametrize(
    "variables",
    [
        {"P": np.dstack(FRAMES), "t": [[0], [2], [4]], "weight": 70},
        {"night": {"cells": FRAMES.astype("u2"), "fs": 0.5, "who": "S1"}},
        {"log": [{"map": frame, "time_ms": 2000 * n} for n, frame in enumerate(FRAMES)]},
    ],
    ids=["frames last", "a struct", "a cell array of structs"],
)
def test_matlab(tmp_path, variables):
    savemat(tmp_path / "a.mat", variables, do_compression=True)
    frames, times, warnings = read(tmp_path / "a.mat")
    assert np.array_equal(frames, FRAMES)
    assert (times, warnings) == ([0, 2, 4], [])


def test_a_matlab_file_of_two_arrays_says_how_to_choose(tmp_path):
    savemat(path := tmp_path / "a.mat", {"bed": FRAMES, "chair": FRAMES[:2]})
    with pytest.raises(RecordingError, match=r"\(bed, chair\).*--array bed"):
        read(path)
    assert np.array_equal(read(path, array="chair")[0], FRAMES[:2])


def test_a_matlab_file_that_claims_gigabytes_is_refused(tmp_path):
    savemat(path := tmp_path / "a.mat", {"P": np.zeros((2, 2))})
    saved = path.read_bytes()
    packed = zlib.compress(
        saved[128:].replace(struct.pack("<II", 9, 32), struct.pack("<II", 9, 2**31))
    )
    path.write_bytes(saved[:128] + struct.pack("<II", 15, len(packed)) + packed)
    with pytest.raises(RecordingError, match="unpacks to more than the limit"):
        read(path)


def zipped(name, content, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        archive.writestr(name, content)
    return file.getvalue()


def picture(kind):
    Image.new("L", (32, 64)).save(file := io.BytesIO(), kind)
    return file.getvalue()


OTHER_KINDS = {
    "Excel workbook": zipped("[Content_Types].xml", ""),
    "zip archive": zipped("a.txt", TEXT),
    "gzip archive": gzip.compress(TEXT.encode()),
    "pickle": pickle.dumps(FRAMES),
    "PNG image": picture("PNG"),
    "PDF document": picture("PDF"),
    "MATLAB 7.3.*-v7": b"MATLAB 7.3 MAT-file".ljust(512) + b"\x89HDF\r\n\x1a\n",
    "Octave.*-v7": b"# Created by Octave 7.3.0\n# name: P\n",
    "HDF5": b"\x89HDF\r\n\x1a\n" + bytes(99),
    "Parquet": b"PAR1\x15\x04",
    "binary, of a kind that is not known .it starts 00 00 01 00": np.arange(999, dtype="u2"),
}


@pytest.mark.parametrize("kind", OTHER_KINDS)
def test_another_kind_of_file_is_named_for_what_it_is(tmp_path, kind):
    (tmp_path / "a.csv").write_bytes(OTHER_KINDS[kind])
    with pytest.raises(RecordingError, match=f"it is .*{kind}"):
        read(tmp_path / "a.csv")


def test_a_small_file_that_unpacks_to_a_great_one_is_refused_in_little_memory(tmp_path):
    size = 2**25
    bomb = zipped("a.txt", b"1" * size, zipfile.ZIP_BZIP2)
    header = b"\x93NUMPY\2\0" + struct.pack("<I", size) + b" " * size
    files = {
        "honest.zip/a.txt": (bomb, "would unpack to"),
        "lying.zip/a.txt": (bomb.replace(struct.pack("<I", size), b"\1\0\0\0"), "passes the limit"),
        "a.npz": (zipped("frames.npy", header), "its header has 33554432 bytes"),
        "lzma.zip/a.txt": (zipped("a.txt", TEXT, zipfile.ZIP_LZMA), "packed with lzma"),
    }
    for name, (content, cause) in files.items():
        (tmp_path / name.partition("/")[0]).write_bytes(content)
        tracemalloc.start()
        with pytest.raises(RecordingError, match=cause):
            read(tmp_path / name)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < size / 3
    (tmp_path / "sound.zip").write_bytes(zipped("a.txt", TEXT, zipfile.ZIP_BZIP2))
    assert np.array_equal(read(tmp_path / "sound.zip/a.txt")[0], FRAMES)


def test_a_file_that_version_0_1_0_recorded_opens_whole():
    path = Path(__file__).with_name("recorded") / "version-0.1.0.csv"
    with open_recording(path) as recording:
        ((frames, times),) = recording.chunks()
    cells = np.loadtxt(path, delimiter=",", skiprows=2, usecols=range(1, 2049))
    assert np.array_equal(frames, cells.reshape(3, 64, 32))
    assert np.diff(times) == pytest.approx([1, 1], abs=0.2)
    assert (recording.mat.seen_from, recording.warnings) == ("below", [])


MESSAGES = [{"id": n, "pressure": frame.ravel().tolist()} for n, frame in enumerate(FRAMES)]
STREAMS = {
    "indented": "\n".join(json.dumps(message, indent=2) for message in MESSAGES),
    "with nothing between": "".join(map(json.dumps, MESSAGES)),
    "with commas and NULs": ",\0\r\n".join(map(json.dumps, MESSAGES)),
    "with braces in strings": "".join(json.dumps(m | {"note": '}"['}) for m in MESSAGES),
    "after their topic": "".join(f"ward/1 {json.dumps(message)}\n" for message in MESSAGES),
    "bare": "".join(f"{frame.tolist()}\n" for frame in FRAMES),
    "from a DataPort": json.dumps(
        {"sensors": [{"rows": 64}], "frames": [{"readings": [m["pressure"]]} for m in MESSAGES]}
    ),
}


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.txt"])
@pytest.mark.parametrize("stream", STREAMS)
def test_json_documents_one_after_another(tmp_path, stream, name):
    (tmp_path / name).write_text(STREAMS[stream])
    frames, _, warnings = read(tmp_path / name)
    assert (frames.tolist(), warnings) == (FRAMES.tolist(), [])


@pytest.mark.parametrize("copies", [1, 100])
def test_a_broken_message_among_others_is_an_error(tmp_path, copies):
    lines = [json.dumps(message) for message in MESSAGES]
    (path := tmp_path / "a.jsonl").write_text("\n".join([lines[0], lines[1][:-9], *lines * copies]))
    with pytest.raises(RecordingError, match="line 2: got invalid JSON"):
        read(path)


@pytest.mark.parametrize(
    ("message", "choice"),
    [
        (lambda cells: {"top": cells[::-1], "under": cells}, "under"),
        (lambda cells: {"readings": [cells[::-1], cells]}, "readings.1"),
    ],
)
def test_messages_of_two_sensors_say_how_to_choose(tmp_path, message, choice):
    (path := tmp_path / "a.jsonl").write_text(
        "\n".join(json.dumps(message(each["pressure"])) for each in MESSAGES)
    )
    with pytest.raises(RecordingError, match="choose one, as with --array"):
        read(path)
    assert np.array_equal(read(path, array=choice)[0], FRAMES)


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
