"""A time that a file holds is used, or named in a warning."""

import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smartbed_core.errors import RecordingError
from smartbed_ingest.recordings import ReadOptions, open_recording, recording_of
from smartbed_ingest.recordings.stamps import STAMP, WallClock, read_stamp

FRAME = np.arange(64 * 27).reshape(64, 27) % 7
LINE = ",".join(map(str, FRAME.ravel()))
GRID = "".join(",".join(map(str, row)) + "\n" for row in FRAME)
HEADINGS = ",".join(f"c{cell}" for cell in range(FRAME.size))
NEW_YORK = ZoneInfo("America/New_York")
START = 1772445600


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (path := tmp_path / "night.log").write_text(text)
        with open_recording(path, ReadOptions(**{"time_zone": UTC, **options})) as recording:
            frames, times = map(np.concatenate, zip(*recording.chunks(), strict=True))
        assert (frames == FRAME).all()
        return times.round(3), " ".join(recording.warnings)

    return read


def as_table(name, times):
    return f"{name},{HEADINGS}\n" + "".join(f'"{time}",{LINE}\n' for time in times)


def as_messages(name, times):
    return "".join(f'{{"seq": 4, "{name}": {json.dumps(t)}, "data": [{LINE}]}}\n' for t in times)


def as_nested_messages(name, times):
    messages = [{"meta": {name: time}, "pressure": FRAME.tolist()} for time in times]
    return "".join(json.dumps(message, indent=1) for message in messages)


def as_lists(name, times):
    return json.dumps({"frames": [FRAME.tolist()] * len(times), name: times})


def as_titles(name, times):
    return "".join(f"{name}: {time}\n{GRID}" for time in times)


def counted(start, per_s):
    return [start + seconds * per_s for seconds in (0, 5, 10)]


LAYOUTS = [as_table, as_messages, as_nested_messages, as_lists, as_titles]
DATED = {
    "timestamp": counted(START, 1),
    "ts": counted(START * 1000, 1000),
    "time": counted(START * 10**6, 10**6),
    "stamp": counted(START * 10**9, 10**9),
    "createdAt": [f"2026-03-02T11:00:{s:02}+01:00" for s in (0, 5, 10)],
    "taken": [f"2 March 2026 10:00:{s:02} AM" for s in (0, 5, 10)],
    "Date": [f"02.03.2026 10:00:{s:02}" for s in (0, 5, 10)],
    "datetime": [f"Mon, 02 Mar 2026 10:00:{s:02} GMT" for s in (0, 5, 10)],
    "t": counted(20260302100000, 1),
    "time_days": counted(46083 + 10 / 24, 1 / 86400),
}
UNDATED = {
    "millis": counted(1_500_000_000, 1000),
    "uptime_ms": counted(7, 1000),
    "micros": [2**32 - 6_000_000, 2**32 - 1_000_000, 4_000_000],
    "time (min)": counted(0, 1 / 60),
    "elapsed": counted(0.5, 1),
    "uptime": ["99:59:55", "100:00:00", "100:00:05"],
    "clock": [105950, 105955, 110000],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", DATED | UNDATED)
def test_a_time_is_used_under_any_name_and_in_any_unit(read, layout, name):
    times, warnings = read(layout(name, (DATED | UNDATED)[name]))
    assert (times - (START if name in DATED else times[0])).tolist() == [0, 5, 10]
    assert not warnings


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("values", "unit"),
    [
        (counted(81234, 1000), "ms"),
        (counted(1_500_000_000, 1000), "ms"),
        (counted(2_000_000_000, 10**6), "us"),
        (counted(740043.5, 1 / 86400), "days"),
    ],
)
def test_a_unit_that_only_the_steps_show_is_named(read, layout, values, unit):
    times, warnings = read(layout("time", values))
    assert (times - times[0]).tolist() == [0, 5, 10]
    assert f"time has no unit and was read in {unit}" in warnings


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("time_ms", ["81,234", "86,234", "91,234"]),
        ("time_ms", ["500", "5.500", "10.500"]),
        ("time_ms", ["995\xa0000", "1\xa0000\xa0000", "1\xa0005\xa0000"]),
        ("time_s", ["81,234", "86,234", "91,234"]),
    ],
)
def test_a_mark_between_thousands_is_told_from_a_decimal_one(read, name, values):
    assert np.diff(read(as_table(name, values))[0]) == pytest.approx([5, 5])


@pytest.mark.parametrize(
    ("dates", "named"),
    [
        (["46083"] * 3, "'46083') was not used"),
        (["2026 Mar 02", "46083", "46083"], "was not used"),
        (["?", "2026 Mar 02", "2026 Mar 02"], "'2026 Mar 02') was not used"),
        (["2026 Feb 28", "2026 Feb 28", "2026 Mrz 01"], "'2026 Mrz 01' is not plain"),
    ],
)
def test_a_date_that_cannot_be_used_is_named(read, dates, named):
    frames = "".join(f"Date,{day}\nTime,10:00:0{n}\n{GRID}" for n, day in enumerate(dates))
    assert named in read(frames)[1]


@pytest.mark.parametrize("start", [START, "2026-03-02T10:00:00"])
def test_a_start_beside_times_that_count_from_it_is_named(read, start):
    rows = "".join(f"{start},{second},{LINE}\n" for second in (0, 5, 10))
    times, warnings = read(f"start_time,elapsed_s,{HEADINGS}\n{rows}")
    assert (times.tolist(), "start_time" in warnings) == ([0, 5, 10], True)


def test_a_titles_date_is_not_that_of_the_frames(read):
    frames = "".join(f"Date,2026 Mar 02\nTime,10:00:0{n}\n{GRID}" for n in range(2))
    text = frames.replace("\n", "\n# Exported: 2022-09-07\n", 1)
    assert read(text)[0].tolist() == [START, START + 1]


@pytest.mark.parametrize("frame", [GRID, LINE + "\n"], ids=["rows", "a line"])
@pytest.mark.parametrize("title", ["Frame 1 ({}.0 s)", "Frame 1, t={}000 ms", "17724456{:02}"])
def test_a_time_in_each_frames_title(read, title, frame):
    times, warnings = read("".join(f"{title.format(s)}\n{frame}" for s in (0, 5, 10)))
    assert (np.diff(times).tolist(), warnings) == ([5, 5], "")


def test_a_time_in_seconds_and_nanoseconds(read):
    stamps = [{"sec": START, "nanosec": part} for part in (0, 250_000_000)]
    assert read(as_messages("stamp", stamps))[0].tolist() == [START, START + 0.25]


def test_the_unit_can_be_given(read):
    times, warnings = read(as_table("time", [0, 100, 200]), time_unit="s")
    assert (times.tolist(), warnings) == ([0, 100, 200], "")


@pytest.mark.parametrize("layout", [as_table, as_messages, as_lists])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("time", ["noon", "one", "two"]),
        ("time", ["59:58.0", "59:59.0", "00:00.0"]),
        ("time", ["1.77245E+12"] * 3),
        ("time", ["3/2/2026 10:00"] * 3),
        ("count", [100, 1100, 2100]),
    ],
)
def test_a_time_that_cannot_be_used_is_named(read, layout, name, values):
    times, warnings = read(layout(name, values), rate_hz=2)
    assert times.tolist() == [0, 0.5, 1]
    assert f"{name} ({str(values[0])!r}) was not used" in warnings


def test_a_time_that_only_later_frames_have_is_named(read):
    _, warnings = read(f'{{"data": [{LINE}]}}\n' * 70 + as_messages("time", [START]))
    assert "time ('1772445600') was not used" in warnings


@pytest.mark.parametrize("stamp", ["10:00:{:02}.123 -> ", "[10:00:{:02}] ", "10:00:{:02}.1 > "])
@pytest.mark.parametrize("lines", [LINE, GRID + "\n", f'{{"pressure": [{LINE}]}}'], ids=range(3))
def test_a_serial_monitors_stamps(read, stamp, lines):
    text = "".join(f"{stamp.format(s)}{line}\n" for s in (0, 5, 10) for line in lines.splitlines())
    times, warnings = read(text)
    assert ((times - times[0]).round().tolist(), warnings) == ([0, 5, 10], "")


@pytest.mark.parametrize(
    "text", ["Sample rate: 5 Hz\n" + GRID * 2, f'{{"fps": 5, "frames": [[{LINE}], [{LINE}]]}}']
)
def test_a_stated_rate_is_used(read, text):
    assert read(text)[0].tolist() == [0, 0.2]


@pytest.mark.parametrize(
    "times",
    [
        np.array(counted(START, 1), "datetime64[s]"),
        np.array(counted(0, 1000), "timedelta64[ms]"),
        np.array(DATED["createdAt"], "S"),
        np.array(DATED["ts"])[:, None],
    ],
)
def test_an_array_of_times(tmp_path, times):
    arrays = {"frames": np.stack([FRAME] * 3), "timestamp": times}
    np.savez(path := tmp_path / "a.npz", **arrays)
    with open_recording(path) as saved:
        for recording in saved, recording_of(arrays, ReadOptions(), "arrays"):
            ((_, got),) = recording.chunks()
            assert (np.diff(got).tolist(), recording.warnings) == ([5, 5], [])


CHANGES = [
    (NEW_YORK, datetime(2026, 3, 8, 7, tzinfo=UTC)),
    (NEW_YORK, datetime(2026, 11, 1, 6, tzinfo=UTC)),
    (ZoneInfo("Europe/Oslo"), datetime(2026, 10, 25, 1, tzinfo=UTC)),
    (ZoneInfo("Australia/Lord_Howe"), datetime(2026, 4, 4, 15, tzinfo=UTC)),
]
FORMS = ["%F %T", "%m/%d/%Y %I:%M:%S %p", "%d/%m/%Y %T", "%d.%m.%Y %T", "%a %b %d %T %Y"]


@given(st.sampled_from(CHANGES), st.sampled_from(FORMS), st.integers(-7200, 3600), st.booleans())
def test_lengths_are_right_across_a_change_of_the_clocks(change, form, start_s, clock_follows):
    zone, moment = change
    moments = [moment + timedelta(seconds=start_s + 50 * step) for step in range(200)]
    stamps = [
        read_stamp(f"{at.astimezone(zone if clock_follows else UTC):{form}}") for at in moments
    ]
    clock = WallClock(zone, stamps[:64], lambda _: None)
    assert set(np.diff(list(map(clock.read, stamps)))) == {50}


AUTUMN = [f"2026-11-01 {time}" for time in ("01:59:58", "01:59:59", "01:00:00")]
SPRING = [f"2026-03-08 {time}" for time in ("01:59:58", "01:59:59", "03:00:00")]


@pytest.mark.parametrize(("stamps", "change"), [(SPRING, CHANGES[0]), (AUTUMN, CHANGES[1])])
def test_local_times_are_those_of_the_zone(read, stamps, change):
    times, warnings = read(as_table("time", stamps), time_zone=NEW_YORK)
    assert ((times - change[1].timestamp()).tolist(), warnings) == ([-2, -1, 0], "")


@pytest.mark.parametrize(
    ("stamps", "zone", "length_s", "warning"),
    [
        (SPRING, UTC, 3602, "an hour forward to 03:00"),
        (AUTUMN, UTC, 2, "an hour back to 01:00"),
        ([stamp[11:] for stamp in AUTUMN], NEW_YORK, 2, "an hour back to 01:00"),
        ([*AUTUMN[:2], "2026-11-01 02:00:00"], NEW_YORK, 2, "runs on at 02:00"),
        (["01/02/2026 10:00:00", "01/05/2026 10:00:00"], UTC, 3 * 86400, ""),
    ],
)
def test_a_clock_that_its_zone_does_not_explain_is_named(read, stamps, zone, length_s, warning):
    times, warnings = read(as_table("time", stamps), time_zone=zone)
    assert np.ptp(times) == length_s
    assert warning in warnings


@pytest.mark.parametrize("stamps", [AUTUMN[1::-1], [5000, 6000, 7000, 12]])
def test_a_time_that_truly_runs_backwards_is_an_error(read, stamps):
    with pytest.raises(RecordingError, match="runs backwards"):
        read(as_table("time", stamps), time_zone=NEW_YORK)


VALUES = st.one_of(
    st.floats(),
    st.integers(-(2**63), 2**63 - 1),
    st.datetimes().map(str),
    st.from_regex(STAMP, fullmatch=True),
    st.text("0123456789:-/., TZe+", max_size=26),
)


@given(st.sampled_from([*DATED, *UNDATED]), st.lists(VALUES, min_size=1, max_size=3))
def test_any_values_give_times_in_order_or_a_clear_error(name, values):
    arrays = {"frames": np.stack([FRAME] * len(values)), name: np.array(values, object)}
    with suppress(RecordingError):
        for _, times in recording_of(arrays, ReadOptions(time_zone=NEW_YORK), "arrays").chunks():
            assert (np.diff(times) >= 0).all()
            assert (abs(times) < 1e11).all()


@pytest.mark.parametrize(
    ("name", "step_ms", "unit"), [("t", 120_000, None), ("time_ms", 1000, None), ("t", 1000, "ms")]
)
def test_a_timedelta_has_its_own_unit(name, step_ms, unit):
    arrays = {"frames": np.stack([FRAME] * 3), name: (np.arange(3) * step_ms).astype("m8[ms]")}
    recording = recording_of(arrays, ReadOptions(time_unit=unit), "night")
    assert (next(recording.chunks()).times[1], recording.warnings) == (step_ms / 1000, [])


def test_another_unit_is_not_taken_for_seconds(read):
    assert read(as_table("time_minute", [0, 1, 2]))[0].tolist() == [0, 60, 120]
    assert read(as_table("time_hour", [0, 0.5, 1]))[0].tolist() == [0, 1800, 3600]
    # This is how the µ of a file from Excel on Windows is decoded.
    times, warnings = read(as_table("time (\ufffds)", [0, 500_000, 1_000_000]))
    assert (times.tolist(), "was read in us" in warnings) == ([0, 0.5, 1], True)


@pytest.mark.parametrize(("names", "half"), [("sec,nanosec", 500_000_000), ("time,ms", 500)])
def test_a_fraction_in_a_column_of_its_own_is_named(read, names, half):
    lines = (f"{START + n // 2},{n % 2 * half},{LINE}\n" for n in range(8))
    _, warnings = read(f"{names},{HEADINGS}\n{''.join(lines)}")
    assert f"{names.split(',')[1]} was not used" in warnings


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_the_headings_of_numpy_savetxt_are_read(read, separator):
    table = f"time_ms,{HEADINGS}\n0,{LINE}\n5000,{LINE}\n".replace(",", separator)
    times, warnings = read(f"# {table}")
    assert (times.tolist(), warnings) == ([0, 5], "")
