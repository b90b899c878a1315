import tracemalloc
from datetime import UTC

import numpy as np
import pytest

from smartbed_core.errors import RecordingError
from smartbed_core.mat import Grid
from smartbed_core.settings.beds import MatSettings
from smartbed_ingest.recordings import ReadOptions, open_recording
from smartbed_ingest.recordings.writing import frame_line, header_lines

FRAMES = np.random.default_rng(0).integers(4000, size=(3, 64, 27)).astype(np.float32) / 4
HEADINGS = [f"c{cell}" for cell in range(64 * 27)]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "night.csv"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        with open_recording(path, ReadOptions(**options)) as recording:
            frames, times = map(np.concatenate, zip(*recording.chunks(), strict=True))
        return frames, (times - times[0]).round(3).tolist(), recording

    return read


def table(rows, separator=",", spell="{:g}".format, before=None, after=None, end="\n"):
    lines = []
    for number, row in enumerate(rows):
        fields = [before[number]] if before else []
        fields += [*map(spell, row.ravel()), *([after[number]] if after else [])]
        lines.append(separator.join(fields) + end)
    return "".join(lines)


def grids(between="", frames=FRAMES, **style):
    return "".join(between.format(n + 1) + table(frame, **style) for n, frame in enumerate(frames))


def comma(value):
    return f"{value:g}".replace(".", ",")


def without_line(text, number):
    lines = text.splitlines(keepends=True)
    return "".join(lines[: number - 1] + lines[number:])


SAVED = {
    "clean": table(FRAMES),
    "tabs, a trailing tab and CRLF": table(FRAMES, "\t", end="\t\r\n"),
    "CR": table(FRAMES, end="\r"),
    "no last newline": table(FRAMES).rstrip(),
    "byte-order mark": "\ufeff" + table(FRAMES),
    "spaces": table(FRAMES, " ", "{:9.2f}".format),
    "exponents": table(FRAMES, " ", "{:.18e}".format),
    "semicolons and decimal commas": table(FRAMES, ";", comma),
    "quoted decimal commas": table(FRAMES, ",", lambda value: f'"{comma(value)}"'),
    "three decimals": table(FRAMES, ";", lambda value: f"{value:.3f}".replace(".", ",")),
    "a title and a footer": "Ward 3, night of 2 May\n,,,\n" + table(FRAMES) + "Exported by hand\n",
    "a title in another encoding": "Größe\n".encode("cp1252") + table(FRAMES).encode(),
    "UTF-16": table(FRAMES, "\t", end="\r\n").encode("utf-16"),
    "a capture that starts in mid-line": table(FRAMES[:1])[4000:] + table(FRAMES),
    "headings": ",".join(HEADINGS) + "\n" + table(FRAMES),
    "units": ",".join(HEADINGS) + "\n" + "-," * 1728 + "\n" + table(FRAMES),
    "a comment in JSON": '# {"mat": 1}\n' + table(FRAMES),
    "an empty last column": ",".join([*HEADINGS, "note"]) + "\n" + table(FRAMES, end=",\n"),
    "pandas": "," + ",".join(map(str, range(1728))) + "\n" + table(FRAMES, before="012"),
    "blank lines": "\n" + table(FRAMES, end=",,\n\n,,,\n"),
    "an empty first column": table(FRAMES, "\t", before=[""] * 3),
    "a label column": table(FRAMES, after=["left", "left", "prone"]),
    "a row a line": grids(),
    "rows with blank lines between frames": grids("\n", separator=" "),
    "rows under titles": grids("Frame {}\n", separator=";", spell=comma),
    "rows, double spaced": grids(end="\r\r\n"),
    "rows under numbered headings": grids(",".join(map(str, range(27))) + "\n"),
    "a stray blank line among rows": grids("\n").replace("\n", "\n,,\n", 9),
    "numbered rows": grids("\n", before=[str(row) for row in range(64)]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(read, name):
    frames, times, _ = read(SAVED[name])
    assert np.array_equal(frames, FRAMES)
    assert times == [0, 1, 2]


@pytest.mark.parametrize(
    ("heading", "stamps"),
    [
        (None, ["2026-03-01T23:59:59Z", "2026-03-01T23:59:59.5Z", "2026-03-02T00:00:01Z"]),
        (None, ["1772366400", "1772366400.5", "1772366402"]),
        (None, ["1772366400000", "1772366400500", "1772366402000"]),
        (None, ["23:59:59", "23:59:59.5", "00:00:01"]),
        (None, ["01/02/2026 11:59:59 PM", "01/02/2026 11:59:59.5 PM", "01/03/2026 12:00:01 AM"]),
        (None, ["1 Mar 2026 10:00:00", "1 Mar 2026 10:00:00.5", "1 Mar 2026 10:00:02"]),
        ("time", ["0", "0.5", "2"]),
        ("Time (ms)", ["100", "600", "2100"]),
        ("date,time", ["2026-03-01,10:00:00", "2026-03-01,10:00:00.5", "2026-03-01,10:00:02"]),
    ],
)
@pytest.mark.parametrize("side", ["before", "after"])
def test_a_time_column_gives_the_times(read, heading, stamps, side):
    headings = [heading, *HEADINGS] if side == "before" else [*HEADINGS, heading]
    text = (",".join(headings) + "\n" if heading else "") + table(FRAMES, **{side: stamps})
    frames, times, recording = read(text)
    assert np.array_equal(frames, FRAMES)
    assert (times, recording.has_times) == ([0, 0.5, 2], True)
    assert read(text, ignore_times=True, rate_hz=4)[1] == [0, 0.25, 0.5]


def test_a_column_that_may_be_seconds_or_milliseconds_is_not_guessed_at(read):
    _, times, recording = read(table(FRAMES, before=["0", "500", "1000"]))
    assert times == [0, 1, 2]
    assert "column 1 ('0') was not used as the time" in recording.warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        table(FRAMES)[:-500],
        table(FRAMES)[:-500] + "\n",
        grids()[:-500],
        grids("\n")[:-500],
        table(FRAMES[:2]) + "12,5",
        without_line(grids("Frame {}\n"), 195),
    ],
    ids=range(6),
)
def test_a_cut_off_last_frame_is_reported_and_the_rest_is_read(read, text):
    frames, _, recording = read(text)
    assert np.array_equal(frames, FRAMES[:2])
    assert "cut off" in recording.warnings[0]


def spoilt(value, row=9):
    frames = FRAMES.copy()
    frames[1, row, 3] = value
    return frames


REFUSED = {
    "line 2: value 247 is nan": table(spoilt(np.nan)),
    "line 74: value 4 is inf": grids(frames=spoilt(np.inf)),
    "line 2: value 247 is 'n/a'": table(spoilt(-7)).replace("-7", "n/a"),
    "line 2: value 4 is empty": table(spoilt(-7, 0)).replace("-7", ""),
    "line 2: it has 1727 values": table(spoilt(-7)).replace("-7,", ""),
    "line 3: it has 1729 values": table(FRAMES).rstrip() + ",5\n",
    "line 2 is not a frame": table(FRAMES).replace("\n", "\nlost\n", 1),
    "line 1: got 1700 values.*--size": table(FRAMES.reshape(3, -1)[:, :1700]),
    "which 1728 are the cells": table(FRAMES[:1], before=["7"]),
    "line 130: the frame from line 67 ends there": without_line(grids("\n"), 70),
    "line 65: the frame from line 2 ends after 63": without_line(grids("Frame {}\n"), 5),
    "line 1: value 1 is '#N/A'": "#N/A," + grids().partition(",")[2],
    "line 1: value 1 is 'n/a'": "n/a," * 26 + "n/a\n" + without_line(grids(), 1),
    "headings are out of order": ",".join(sorted(HEADINGS)) + "\n" + table(FRAMES),
    "headings do not show rows of 27": ",".join(f"r{r}c{c}" for c in range(27) for r in range(64))
    + "\n"
    + table(FRAMES),
    "missing or empty; 'ms' is not a cell": ",".join(["ms", *HEADINGS[1:]]) + "\n" + table(FRAMES),
    "missing or empty; 't' is not a cell": ",".join(["t", *HEADINGS])
    + "\n"
    + table(FRAMES, end=",\n"),
    "no whole frame": table(FRAMES[0, :48]),
    "27x48 mat needs --pitch": grids("\n", FRAMES[:, :48]),
    "sideways.*--order columns": table(FRAMES[0].T),
    "line 3: the time runs backwards": table(FRAMES, before=["10:00:01", "10:00:02", "10:00:00"]),
    "line 2: the time is missing": table(FRAMES, before=["10:00:01", "?", "10:00:03"]),
    "thousands; pass --decimal": table(FRAMES * 4, "\t", "{:,.0f}".format),
    "UTF-16 text with no byte-order mark": table(FRAMES).encode("utf-16-le"),
    "line 1 passes the limit": "1," * 2**20,
    "limit of 100000 lines after line 3": table(FRAMES) + "\n" * 100_001,
    "it is empty": "",
    "holds no frame up to line 1": "Dear colleague,\n",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_wrong_or_ambiguous_file_is_an_error_that_names_the_cause(read, cause):
    with pytest.raises(RecordingError, match=f"night.csv: .*{cause}"):
        read(REFUSED[cause])


def test_options_settle_what_a_file_leaves_open(read):
    grouped = table(FRAMES * 4, "\t", "{:,.0f}".format)
    assert np.array_equal(read(grouped, decimal="point")[0], FRAMES * 4)
    assert np.array_equal(read(table(FRAMES[0].T), order="columns")[0], FRAMES[:1])
    frames, _, recording = read(table(FRAMES[:, :48, :20]), size="20x48", pitch_mm=35.0)
    assert np.array_equal(frames, FRAMES[:, :48, :20])
    assert recording.grid == Grid(20, 48, 35, 35)


def test_a_coarse_mats_short_frames_are_not_joined_into_standard_ones(read):
    short = FRAMES.reshape(8, 24, 27)
    assert np.array_equal(read(grids("\n", short), pitch_mm=(25, 62))[0], short)


def test_tekscan(read):
    header = (
        "DATA_TYPE MOVIE\nROWS 50\nCOLS 20\nROW_SPACING 1.2 inches\nCOL_SPACING 3.5 centimeters\n"
        "SECONDS_PER_FRAME 0.25\nUNITS mmHg\nCOMMENTS:\nASCII_DATA @@\n"
    )
    frames = FRAMES[:, :50, :20].copy()
    frames[:, :2, :19] = 0
    text = header + grids("\nFrame {}\n", frames, spell=lambda v: f"{v:g}" if v else "B") + "@@\n"
    got, times, recording = read(text)
    assert np.array_equal(got, frames)
    assert (times, recording.warnings) == ([0, 0.25, 0.5], [])
    assert recording.grid == Grid(20, 50, 35, 30.48)


def test_xsensor(read):
    header = 'File:,"a.xsn"\nUnits:,mmHg\n'
    each = (
        '\nFrame:,{0}\nDate:,"2026 Mar 01"\nTime:,"10:00:0{0}.500"\nSensor:,PX100\nRows:,64\n'
        'Columns:,27\nSensel Width (cm):,"3,175"\nSensel Height (cm):,"2,54"\nCOP Row:,"31,2"\n'
    )
    text = header + grids(each, spell=lambda value: f'"{comma(value)}"').replace(":03.5", ":04.0")
    frames, times, recording = read(text)
    assert np.array_equal(frames, FRAMES)
    assert (times, recording.grid) == ([0, 1, 2.5], Grid(27, 64, 31.75, 25.4))


@pytest.mark.parametrize(("second", "chosen"), [("Seat", "seat"), ("Bed", "Bed #2")])
def test_one_of_two_sensors_is_chosen_by_name(read, second, chosen):
    text = "".join(
        f"FRAME,{n + 1}\nDate, 2026 Mar 02\nTime, 22:00:{5 * n:02}.000\n"
        f"SENSOR,Bed\nRows,64\nColumns,27\nSENSELS\n{table(frame)}"
        f"SENSOR,{second}\nRows,50\nColumns,20\nSENSELS\n{table(frame[:50, :20])}"
        for n, frame in enumerate(FRAMES)
    )
    with pytest.raises(RecordingError, match=f"more than one sensor .'Bed', '{second}.*--sensor"):
        read(text)
    with pytest.raises(RecordingError, match="no sensor 'Chair', only 'Bed', "):
        read(text, sensor="Chair")
    assert np.array_equal(read(text, sensor="Bed")[0], FRAMES)
    frames, times, recording = read(text, sensor=chosen, pitch_mm=32.0)
    assert np.array_equal(frames, FRAMES[:, :50, :20])
    assert (times, recording.warnings) == ([0, 5, 10], [])


def test_two_mats_in_one_table_are_never_read_as_one(read):
    text = ",".join(["mat_id", *HEADINGS]) + "\n" + table(FRAMES, before=["7", "8", "7"])
    with pytest.raises(RecordingError, match="'7', '8'"):
        read(text)
    assert np.array_equal(read(text, sensor="7")[0], FRAMES[::2])
    assert np.array_equal(read(text, sensor="all")[0], FRAMES)


def test_a_recording_of_a_later_format_is_refused(read):
    text = header_lines(MatSettings(size="27x64", seen_from="below")) + frame_line(FRAMES[0], 2e9)
    assert read(text)[2].seen_from == "below"
    with pytest.raises(RecordingError, match="format version 2"):
        read(text.replace("version=1", "version=2"))


def test_tactilus(read):
    each = "\nFRAME      {0}(mmHg)\nFri Aug 26 16:45:{0}0 2022\n"
    frames, times, _ = read(grids(each, separator="", spell="{:8g}".format))
    assert np.array_equal(frames, FRAMES)
    assert times == [0, 10, 20]


def test_memory_does_not_grow_with_the_length(tmp_path):
    peaks = []
    for copies in 50, 200:
        (path := tmp_path / "long.txt").write_text(table(FRAMES) * copies)
        tracemalloc.start()
        with open_recording(path) as recording:
            assert sum(len(chunk.frames) for chunk in recording.chunks()) == 3 * copies
            assert recording.share_done() == 1
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_lines_are_whole_in_a_file_longer_than_one_read(read, end):
    frames, _, recording = read(table(FRAMES, end=end) * 80)
    assert np.array_equal(frames, np.tile(FRAMES, (80, 1, 1)))
    assert not recording.warnings


@pytest.mark.parametrize("space", ["\xa0", "\u202f"])
def test_no_break_spaces_between_thousands_make_no_difference(read, space):
    text = table(FRAMES * 8, ";", lambda value: f"{value:,.0f}".replace(",", space))
    assert np.array_equal(read(text)[0], FRAMES * 8)


@pytest.mark.parametrize(("title", "start"), [("Date:", 1773532799), ("Date saved:", 86399)])
def test_a_date_above_the_first_frame_dates_the_others(tmp_path, title, start):
    blocks = zip(["23:59:59", "00:00:01", "00:00:03"], FRAMES, strict=True)
    text = "".join(f"Time: {time}\n{table(frame)}" for time, frame in blocks)
    (path := tmp_path / "a.csv").write_text(f"{title} 2026-03-14\n{text}")
    with open_recording(path, ReadOptions(time_zone=UTC)) as recording:
        assert next(recording.chunks()).times.tolist() == [start, start + 2, start + 4]
