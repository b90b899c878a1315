import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import median_filter

from smartbed_ingest.filter import median_of_recording, median_of_windows


@given(
    shape=st.tuples(st.integers(1, 12), st.integers(1, 70), st.integers(1, 40)),
    levels=st.sampled_from([2, 5, 4096, 10**7]),
    seed=st.integers(0, 2**32),
)
def test_a_recording_equals_scipy_value_for_value(shape, levels, seed):
    frames = (np.random.default_rng(seed).integers(levels, size=shape) / 7 - 1).astype(np.float32)
    untouched = frames.copy()
    assert np.array_equal(median_of_recording(frames), median_filter(frames, 3, mode="nearest"))
    assert np.array_equal(frames, untouched)


def test_the_windows_of_many_beds_do_not_leak_into_each_other():
    windows = np.random.default_rng(0).random((11, 3, 64, 27), np.float32)[..., ::-1]
    filtered = median_of_windows(*([window[at] for window in windows] for at in range(3)))
    assert np.array_equal(filtered, [median_filter(w, 3, mode="nearest")[1] for w in windows])


def test_no_frames_give_none():
    assert median_of_recording(np.zeros((0, 64, 32), np.float32)).shape == (0, 64, 32)
