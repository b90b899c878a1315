"""A coverage-guided fuzz run of the wire decoders or the file readers. It needs `atheris`.

python -m benchmarks.fuzz_ingest wire -max_total_time=120 -timeout=10
python -m benchmarks.fuzz_ingest files -max_total_time=600 -timeout=10 -rss_limit_mb=512

Anything but a finite frame of the right shape, or one of our own errors, stops the run.
"""

import io
import json
import sys
import tempfile
import warnings
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from zoneinfo import ZoneInfo

import atheris
import numpy as np
from scipy.io import savemat

with atheris.instrument_imports(include=["smartbed_ingest"]):
    from smartbed_core.errors import FrameError, RecordingError
    from smartbed_core.settings.sources import FormatSettings
    from smartbed_ingest.formats import format_for
    from smartbed_ingest.recordings import ReadOptions, open_recording

SHAPE = 2, 8
FRAME = np.arange(16, dtype=np.float32).reshape(SHAPE) * 3
WIRES = [
    format_for(FormatSettings.model_validate(settings), SHAPE)
    for settings in [
        {},
        {"values_at": "a.0.b", "order": "columns", "scale": -1e9},
        {"format": "text"},
        {"format": "text", "line": "row", "prefix": "$", "skip_before": 1, "skip_after": 1},
        {"format": "binary", "cell": "u8", "header": "AA 55"},
        {"format": "binary", "cell": "f32", "trailer": "FF FE"},
        {"format": "binary", "header": "AA", "trailer": "0D", "checksum": "xor8"},
        {"format": "binary", "trailer": "0D 0A", "checksum": "crc16-ccitt"},
        {"format": "binary", "packets": "cobs"},
        {"format": "binary", "packets": "slip"},
    ]
]
NAMES = ["a.csv", "a.json", "a.jsonl", "a.npy", "a.npz", "a.zip/a.csv", "a.mat"]
SMALL = ReadOptions(size="11x26", pitch_mm=55.0)
OPTIONS = [
    ReadOptions(),
    SMALL,
    ReadOptions(order="columns"),
    replace(SMALL, sensor="a", array="pressure", time_zone=ZoneInfo("America/New_York")),
    replace(SMALL, time_unit="days"),
]
MATLAB_ONCE_IN = 100
"""Each such file takes a process, and would leave no time for the others."""


def wire(data: bytes) -> None:
    """The first byte picks a format and the second a chunk size."""
    if len(data) < 2:
        return
    decoder, step, stream = WIRES[data[0] % len(WIRES)], data[1] + 1, data[2:]
    cutter, other = decoder.cutter(), decoder.cutter()
    whole = cutter.feed(stream) + cutter.pause()
    parts = [m for at in range(0, len(stream), step) for m in other.feed(stream[at : at + step])]
    messages = [message for message in whole if isinstance(message, bytes)]
    assert messages == [m for m in parts + other.pause() if isinstance(m, bytes)]
    for message in [stream, *messages]:
        with suppress(FrameError):
            values = decoder.decode(message).values
            assert values.shape == SHAPE
            assert np.isfinite(values).all()


def files(data: bytes) -> None:
    """The first byte picks a kind of file and the second the options."""
    if len(data) < 2:
        return
    name = NAMES[data[0] % len(NAMES)]
    if (name == "a.mat" or b"MATLAB" in data) and zlib.crc32(data) % MATLAB_ONCE_IN:
        return
    (FOLDER / name.partition("/")[0]).write_bytes(data[2:])
    options = OPTIONS[data[1] % len(OPTIONS)]
    with suppress(RecordingError), open_recording(FOLDER / name, options) as recording:
        for frames, times in recording.chunks():
            assert frames.shape[1:] == recording.grid.shape
            assert np.isfinite(frames).all()
            assert np.isfinite(times).all()
            assert (np.diff(times) >= 0).all()


def wire_seeds() -> list[bytes]:
    """A short, sound stream in each format."""
    return [bytes([at, 7]) + wire.encode(FRAME, 1e9) * 4 for at, wire in enumerate(WIRES)]


def file_seeds() -> list[bytes]:
    """A small, sound file in each layout."""
    frames = np.arange(2 * 26 * 11, dtype=np.uint8).reshape(2, 26, 11) % 7
    grid = "".join(",".join(map(str, row)) + "\n" for row in frames[0])
    line = grid.replace("\n", ",")[:-1] + "\n"
    tekscan = "ROWS 26\nCOLS 11\nROW_SPACING 55 mm\nCOL_SPACING 5.5 cm\nSECONDS_PER_FRAME 1\n"
    texts = [
        "time_ms," + "c," * 286 + f"\n0,{line}5,{line}",
        f"2026-03-01 10:00:00,{line}2026-03-01 10:00:01,{line}",
        "# smartbed size=11x26 pitch_mm=55x55 seen_from=above head=first-row\n" + line,
        f"{tekscan}ASCII_DATA @@\nFrame 1\n{grid}Frame 2\n{grid}@@",
        f'Sensor:,A\nSensel Width (cm):,"5,5"\nTime:,"10:00:00"\n{grid}' * 2,
        f"11/01/2026 01:59:59 AM,{line}11/01/2026 01:00:00 AM,{line}",
        f"10:00:00.123 -> {line}10:00:01.123 -> {line}",
        "mat,t," + "c," * 286 + f"\na,46083.5,{line}a,46083.50001,{line}",
        f"FRAME,1\nDate, 2026 Mar 02\nTime, 22:00:00\nSENSOR,A\n{grid}SENSOR,B\n{grid}",
        f"fps: 5\nFrame 1, t=0.5 s\n{grid}Frame 2, t=1 s\n{grid}",
        grid.replace(",", ";").replace("3", "3,5").replace("4", '"1.234,5"'),
    ]
    message = json.dumps({"pressure": frames[0].tolist(), "time": 1})
    snapshots = {"0": {"tactilus_readings": frames[0].ravel().tolist()}}
    popu = json.dumps({"tactilus_rows": 26, "tactilus_columns": 11, "snapshots": snapshots})
    lists = json.dumps({"frames": frames.tolist(), "ts": ["2026-03-02T10:00Z"] * 2, "fps": 2})
    documents = [popu, f"[{message}]", lists, f"a/b {message}\n" * 2, message * 2]
    files = [(kind, io.BytesIO()) for kind in (3, 3, 4, 6, 3)]
    np.save(files[0][1], frames)
    np.save(files[1][1], np.asfortranarray(np.dstack(list(frames))))
    np.savez(files[2][1], frames=frames, times=np.array([0, 1], "M8[s]"), mat=["a", "a"])
    savemat(files[3][1], {"s": {"P": frames, "t": [0, 1]}})
    np.save(files[4][1], np.column_stack([[0, 1], frames.reshape(2, -1)]).astype("f2"))
    for method in zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2:
        with zipfile.ZipFile(archive := io.BytesIO(), "w", method) as opened:
            opened.writestr("a.csv", line)
        files.append((5, archive))
    kinds = [*((0, text) for text in texts), *((1, text) for text in documents)]
    seeds = [bytes([kind, 1]) + text.encode() for kind, text in kinds]
    return seeds + [bytes([kind, 1]) + file.getvalue() for kind, file in files]


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)
    target, seeds = {"wire": (wire, wire_seeds), "files": (files, file_seeds)}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as scratch:
        FOLDER = Path(scratch)
        (corpus := FOLDER / "corpus").mkdir()
        for number, seed in enumerate(seeds()):
            (corpus / str(number)).write_bytes(seed)
        keep_crashes = f"-artifact_prefix={tempfile.gettempdir()}/"
        atheris.Setup([sys.argv[0], keep_crashes, *sys.argv[2:], str(corpus)], target)
        atheris.Fuzz()
