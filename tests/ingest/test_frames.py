import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import median_filter

from smartbed_core.settings.beds import MatSettings
from smartbed_ingest.colour import to_images
from smartbed_ingest.frames import BedWindow, frames_of_recording, make_frames

MAT = MatSettings(size="27x64", seen_from="below", head="last-row")
RAW = np.random.default_rng(0).random((12, 64, 27), np.float32)
UPRIGHT = RAW[:, ::-1]


def recorded(times, cuts=()):
    chunks = zip(
        np.split(RAW[: len(times)], cuts), np.split(np.array(times, float), cuts), strict=True
    )
    return [frame for batch in frames_of_recording(chunks, MAT) for frame in batch]


@settings(max_examples=25)
@given(count=st.integers(1, 12), cuts=st.lists(st.integers(0, 12), max_size=4).map(sorted))
def test_a_recording_gives_one_frame_for_each_however_it_is_chunked(count, cuts):
    frames = recorded(range(count), cuts)
    expected = median_filter(UPRIGHT[:count], 3, mode="nearest")
    assert np.array_equal([frame.reading.values for frame in frames], expected)
    assert np.array_equal([frame.image for frame in frames], to_images(expected, MAT.grid))
    assert [(f.reading.seq, f.reading.time) for f in frames] == [(n, n) for n in range(count)]


@pytest.mark.parametrize(("gap_s", "signal_was_lost"), [(5, False), (60, True)])
def test_the_median_never_mixes_frames_from_across_a_gap(gap_s, signal_was_lost):
    readings = [frame.reading for frame in recorded([0, 1, 2, 3, *(3 + gap_s + np.arange(4))])]
    parts = [median_filter(part, 3, mode="nearest") for part in (UPRIGHT[:4], UPRIGHT[4:8])]
    assert np.array_equal([reading.values for reading in readings], np.concatenate(parts))
    assert [r.after_gap for r in readings] == [True, *[False] * 3, signal_was_lost, *[False] * 3]


def lying(seconds):
    rows, columns = np.indices((64, 27))
    load = 400 * np.exp(-(((rows - 28) / 18) ** 2) - ((columns - 13) / 6) ** 2)
    return (load * np.random.default_rng(0).normal(1, 0.02, (seconds, 64, 27))).astype("f4")


def values_of(frames, **options):
    made = frames_of_recording([(frames, np.arange(len(frames), dtype=float))], MAT, **options)
    return [frame.reading.values for batch in made for frame in batch]


def test_a_still_bed_is_filtered_twice_a_minute_unless_skipping_is_off():
    frames = lying(63)
    assert len(set(map(id, values_of(frames)[3:]))) in (3, 4)
    exact = median_filter(frames[:, ::-1], 3, mode="nearest")
    assert np.array_equal(values_of(frames, skip_still=False), exact)


@pytest.mark.parametrize("moved_at", [20, 23, 26])
def test_a_hand_that_is_put_down_shows_at_once_and_exactly(moved_at):
    frames = lying(32)
    frames[moved_at:, 50:54, 1:4] += 80
    exact = median_filter(frames[:, ::-1], 3, mode="nearest")
    shown = slice(moved_at, moved_at + 2)
    assert np.array_equal(values_of(frames)[shown], exact[shown])


def live(clocks):
    window = BedWindow("a", MAT, stale_after_s=10)
    windows = [window.add(RAW[0], clock, clock) for clock in clocks]
    return [frame.reading for frame in make_frames([window for window in windows if window])]


@pytest.mark.parametrize("interval_s", [1 / 30, 0.1, 1, 5])
def test_a_jittery_mat_of_any_rate_has_no_gaps(interval_s):
    clocks = (np.arange(40) + np.random.default_rng(0).uniform(-0.3, 0.3, 40)) * interval_s
    readings = live(clocks.tolist())
    assert len(readings) == 39
    assert readings[-1].interval_s == pytest.approx(interval_s, rel=0.1)


def test_a_live_frame_from_before_a_gap_is_not_sent_after_it():
    assert [reading.time for reading in live([0, 1, 2, 30, 31])] == [0, 1, 30]


def test_a_mat_that_slows_down_is_soon_heard_again():
    readings = live([*np.arange(0, 2, 0.1), *np.arange(7, 40, 5.0)])
    assert [reading.time for reading in readings][-4:] == [17, 22, 27, 32]
