import numpy as np
import pytest

from smartbed_core.settings.beds import MatSettings
from smartbed_ingest.frames import frames_of_recording
from smartbed_ingest.recordings import find_recordings, open_recording

ROWS, COLUMNS = np.indices((64, 32))
SECONDS = 120


def lying(baseline=45.0, column=15):
    """A smooth load with noise on it, in whole counts."""
    load = 400 * np.exp(-(((ROWS - 28) / 18) ** 2) - ((COLUMNS - column) / 6) ** 2)
    noise = np.random.default_rng(0).normal(0, 1, (SECONDS, 64, 32))
    return np.rint(baseline + load + noise * (1 + load / 50)).astype(np.float32)


def faults(frames):
    mat = MatSettings(size="32x64", seen_from="above")
    made = frames_of_recording([(frames, np.arange(len(frames), dtype=float))], mat)
    return [frame.reading.faults for batch in made for frame in batch]


def held(where, value):
    frames = lying()
    frames[where] = value
    return frames


def empty(level, noise):
    return np.random.default_rng(0).normal(level, noise, (SECONDS, 64, 32)).round().astype("f4")


SOUND = {
    "a patient": lying(),
    "a load at the cells' limit": lying().clip(max=350),
    "one stuck cell": held(np.s_[:, 2, 2], 4095),
    "constant zeros": empty(0, 0),
    "constant zeros after the patient has left": np.concatenate([lying(0).clip(0), empty(0, 0)]),
    "an empty mat's noise": empty(45, 2),
    "noise of a count or so": empty(45.3, 0.5),
    "a constant pattern without load": np.repeat(empty(45, 2)[:1], SECONDS, axis=0),
    "a row that drops out for ten seconds": held(np.s_[40:50, 30], 0),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_mat_has_no_fault(name):
    assert not any(faults(SOUND[name]))


FAULTY = {
    "Row 30 is dead.": held(np.s_[:, 30], 45),
    "Columns 14, 15 and 16 are dead.": held(np.s_[:, :, 14:17], 0),
    "4 cells are stuck.": held(np.s_[:, 2::58, 2::27], 900),
    "The picture is frozen.": held(np.s_[30:], lying()[30]),
    "Many cells are spiking.": held(
        np.random.default_rng(1).random((SECONDS, 64, 32)) < 0.05, 4095
    ),
    "The unloaded level has drifted.": lying() + np.float32(2 * np.arange(SECONDS))[:, None, None],
}


@pytest.mark.parametrize("unit", [1, 0.01])
@pytest.mark.parametrize("fault", FAULTY)
def test_a_fault_is_named_in_any_unit_and_clears_when_it_is_mended(fault, unit):
    found = faults(np.concatenate([FAULTY[fault], lying()[:20]]) * np.float32(unit))
    assert found[SECONDS - 2] == (fault,)
    assert found[-1] == ()


def test_a_frozen_picture_takes_a_minute():
    found = faults(FAULTY["The picture is frozen."])
    assert found.index(("The picture is frozen.",)) == 90


def test_a_dead_column_stays_dead_while_nobody_lies_on_it():
    frames = np.concatenate([lying(column=8), lying(column=24)])
    frames[:, :, 8] = 45
    assert set(faults(frames)[40:]) == {("Column 8 is dead.",)}


def test_real_recordings_have_no_fault(real_data):
    for path in find_recordings(real_data / "pmatdata.zip/experiment-i/S9"):
        with open_recording(path) as recording:
            assert not any(faults(np.concatenate([chunk.frames for chunk in recording.chunks()])))
