from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest

from smartbed_core.messages import Frame, encode
from smartbed_core.packing import Packer, Unpacker
from smartbed_core.settings.beds import MatSettings
from smartbed_core.state_files import StateFiles
from smartbed_ingest.frames import BedWindow, make_frames
from smartbed_ingest.health import HealthState, Look, MatHealth
from smartbed_ingest.health.levels import Levels, LevelsState
from smartbed_ingest.recordings import find_recordings, open_recording

ROWS, COLUMNS = np.indices((64, 32))
SECONDS = 70
NOISE = np.random.default_rng(0).normal(0, 1, (SECONDS, 64, 32))
BLIND = ", so the posture cannot be seen."


def lying(baseline=45.0, column=15, row=28):
    """A smooth load in whole counts. Without a baseline, the unloaded cells are quiet."""
    load = 400 * np.exp(-(((ROWS - row) / 18) ** 2) - ((COLUMNS - column) / 6) ** 2)
    frames = baseline + load + NOISE * (2 * bool(baseline) + load / 50)
    return np.rint(frames).astype(np.float32)


def held(where, value, frames=None):
    frames = lying() if frames is None else frames.copy()
    frames[where] = value
    return frames


def empty(level, noise):
    return np.rint(level + noise * NOISE).astype(np.float32)


def readings(*parts, folder=None, setup=0, **mat):
    """What ingest says of these frames at 1 Hz, from its start to its stop."""
    mat = MatSettings(size="32x64", seen_from="above", **mat)
    with closing(StateFiles(HealthState, folder)) as states:
        window = BedWindow("a", mat, 10, health=MatHealth("a", mat, states, setup))
        frames = enumerate(np.concatenate(parts, dtype=np.float32))
        windows = (window.add(frame, second, second) for second, frame in frames)
        return [make_frames([each])[0].reading for each in windows if each]


def on_air_cells(period, down):
    """Every 20 s, other cells are let down."""
    is_down = (ROWS + (np.arange(SECONDS) // 20 * down)[:, None, None]) % period < down
    return np.concatenate([lying(0)[:10], lying(0) * ~is_down])


BOX = 200 * ((abs(ROWS - 30) < 12) & (abs(COLUMNS - 14) < 7)) * (1 + NOISE / 50)
VISITOR = 300 * ((abs(ROWS - 30) < 8) & (COLUMNS > 19)) * (1 + NOISE / 50)
SOUND = {
    "a patient": lying(),
    "a load at the cells' limit": lying().clip(max=350),
    "one stuck cell": held(np.s_[:, 2, 2], 4095),
    "constant zeros": empty(0, 0),
    "a constant baseline": empty(45, 0),
    "constant zeros after the patient has left": np.concatenate([lying(0), empty(0, 0)]),
    "noise after the patient has left": np.concatenate([lying(), empty(45, 2)]),
    "zeros after a patient whose crosstalk looked like a baseline": np.concatenate(
        [lying()[:20], lying(0)[20:23] * (abs(ROWS - 28) < 8), empty(0, 0)]
    ),
    "an empty mat's noise": empty(45, 2),
    "noise of a count or so": empty(45.3, 0.5),
    "zeros after a patient who covered the whole mat": np.concatenate(
        [(lying(0) + 2) ** 0.4 * 40 + ROWS + NOISE, empty(0, 0)]
    ),
    "a patient who slides off the edge": np.concatenate(
        [
            np.roll(BOX, 11, 2)[:20] * (abs(ROWS - 30) < 9) * (edge < COLUMNS)
            for edge in (20, 27, 32)
        ]
    ),
    "a box": BOX,
    "an arm that is lifted": np.concatenate(
        [lying(0) + 100 * (COLUMNS > 26) * (abs(ROWS - 24) < 10), lying(0)]
    ),
    "a visitor who gets up from beside the patient": (
        lying(0, 10) + VISITOR * np.interp(np.arange(SECONDS), [19, 21], [1, 0])[:, None, None]
    ),
    "a row between two air cells": lying(0) * np.where(ROWS == 30, 0.04, 1),
    "a row that drops out for eight seconds": held(np.s_[40:48, 30], 0),
    "a burst of huge values": lying()
    * np.where(np.arange(SECONDS) // 3 == 9, 40, 1)[:, None, None],
    "a mat that is polled faster than it scans": lying()[np.arange(SECONDS) // 5],
    "a recording that is replayed in a loop": lying()[np.arange(SECONDS) % 20],
    "a recording that is played to and fro": lying()[abs(np.arange(SECONDS) - 35)],
    "an alternating mattress": on_air_cells(8, 4),
    "a mattress with one cell in three down": on_air_cells(9, 3),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_mat_has_no_fault(name):
    found = readings(SOUND[name])
    assert not any(reading.faults or reading.frozen for reading in found)
    assert not found[-1].unreadable


FAULTY = {
    "Row 30 is dead; an admin can accept that with dead_rows = [30].": held(np.s_[:, 30], 45),
    "Columns 14, 15 and 16 are dead; an admin can accept that with dead_columns = [14, 15, 16].": (
        held(np.s_[:, :, 14:17], 0)
    ),
    "4 cells are stuck.": held(np.s_[:, 2::58, 2::27], 900),
    "The picture is frozen.": held(np.s_[30:], lying()[30]),
    "Many cells are spiking.": held(NOISE > 1.65, 4095),
    "The unloaded level has drifted.": lying() + 4 * np.arange(SECONDS)[:, None, None],
    f"Rows 32 to 63 are stuck{BLIND}": held(np.s_[:, 32:], lying()[0, 32:]),
}


@pytest.mark.parametrize("unit", [1, 0.01])
@pytest.mark.parametrize("fault", FAULTY)
def test_a_fault_is_named_in_any_unit_and_clears_when_it_is_mended(fault, unit):
    found = readings(FAULTY[fault] * unit, lying()[:35] * unit)
    assert found[SECONDS - 2].faults == (fault,)
    assert (found[-1].faults, found[-1].untrusted) == ((), None)


DEAD = {
    "Columns 16 to 31 are dead": np.s_[:, 16:],
    "Columns 0 to 10 are dead": np.s_[:, :11],
    "Rows 0 to 20 are dead": np.s_[:21],
    "Rows 20 to 39 are dead": np.s_[20:40],
    "Rows 32 to 63 are dead in columns 0 to 15": np.s_[32:, :16],
    "Rows 1, 3, 5 and others up to 63 are dead": np.s_[1::2],
    "Columns 0, 2, 4 and others up to 30 are dead": np.s_[:, ::2],
}


@pytest.mark.parametrize("sound_s", [0, 20])
@pytest.mark.parametrize(("baseline", "value"), [(0, 0), (45, 0), (45, 45)])
@pytest.mark.parametrize("fault", DEAD)
def test_a_dead_part_hides_the_posture_at_once_and_is_named_soon(fault, baseline, value, sound_s):
    dead = np.zeros((64, 32), bool)
    dead[DEAD[fault]] = True
    frames = lying(baseline)
    found = readings(frames[:sound_s], np.where(dead, value, frames[sound_s:][:26]))
    assert all(reading.unreadable for reading in found[sound_s:])
    assert found[-1].faults == (fault + BLIND,)
    assert np.array_equal(found[-1].untrusted, dead)
    assert found[-1].unloaded == pytest.approx(baseline, abs=3)


SEAT = np.rint(
    400 * np.exp(-(((ROWS - 40) / 5) ** 2) - ((COLUMNS - 15) / 6) ** 2) * (1 + NOISE / 50)
)


@pytest.mark.parametrize(
    ("frames", "first", "last"), [(lying(0, row=16), 48, 63), (SEAT, 0, 29)], ids=["long", "short"]
)
def test_a_band_that_was_always_dead_is_found_where_it_cuts_the_faint_spread(frames, first, last):
    found = readings(held(np.s_[:, first : last + 1], 0, frames + 2)[:20])
    assert found[-1].faults == (f"Rows {first} to {last} are dead{BLIND}",)


def test_a_dead_quarter_is_found_on_air_cells_too():
    is_up = (ROWS % 8 < 5) | (abs(ROWS - 32) < 8)
    frames = held(np.s_[:, 32:, 16:], 0, lying(0) * is_up)
    assert readings(frames)[-1].faults == (f"Rows 32 to 63 are dead in columns 16 to 31{BLIND}",)


def test_a_dead_row_behind_a_seated_patient_is_not_a_dead_half():
    along = np.select([ROWS < 29, ROWS < 31, ROWS < 43], [0, 0.04, ((46 - ROWS) / 12).clip(0, 1)])
    seat = 400 * along * (abs(COLUMNS - 15) < 5)
    heels = 200 * (abs(ROWS - 58) < 2) * (abs(COLUMNS - 15) < 2)
    frames = held(np.s_[:, 30], 45, 45 + seat + heels + NOISE * (1 + seat / 50))
    assert not any(reading.unreadable for reading in readings(frames))


def test_a_part_that_dies_under_a_faint_load_is_found_by_its_going():
    frames = lying(0)
    found = readings(frames[:20], held(np.s_[:, 50:], 0, frames[20:]))
    assert found[-1].faults == (f"Rows 50 to 63 are dead{BLIND}",)


def test_a_part_that_dies_beside_the_body_is_found_by_the_loss_of_its_faint_spread():
    frames = lying(0, column=8) + 3 * (abs(ROWS - 28) < 15)
    found = readings(frames[:20], held(np.s_[:, :, 24:], 0, frames[20:]))
    assert found[-1].faults == (f"Columns 24 to 31 are dead{BLIND}",)


@pytest.mark.parametrize("sound_s", [0, 20])
@pytest.mark.parametrize("where", [np.s_[:], np.s_[:, :32], np.s_[:, :32, :16]])
def test_a_saturated_mat_is_unreadable(where, sound_s):
    found = readings(lying()[:sound_s], held(where, 4095)[:26])
    assert all(reading.unreadable for reading in found[sound_s:])
    assert "stuck" in found[-1].faults[0]


def test_a_mat_that_is_saturated_but_for_its_noise_is_unreadable():
    assert all(reading.unreadable for reading in readings(empty(4093, 3).clip(max=4095)))


@pytest.mark.parametrize("loop", [17, 24, 31])
def test_a_visitor_beside_a_replayed_patient_does_not_make_the_patient_stuck(loop):
    frames = lying(0)[np.arange(SECONDS) % loop]
    frames[4 + loop :, 36:50, 25:] = 500 + 10 * NOISE[4 + loop :, 36:50, 25:]
    assert not any(reading.unreadable for reading in readings(frames))


def test_a_mat_that_loses_its_baseline_has_died():
    found = readings(lying()[:20], empty(0, 0))
    assert all(reading.unreadable for reading in found[20:])
    assert found[-1].faults == ("The mat reads nothing, not even its usual unloaded level.",)


@pytest.mark.parametrize("baseline", [0, 45])
@pytest.mark.parametrize("factor", [20, 1000, 1 / 20, 1 / 170])
def test_a_change_of_scale_is_a_fault_until_it_changes_back(factor, baseline):
    frames = lying(baseline)
    found = readings(frames[:20], frames[20:50] * factor, frames[50:])
    assert all(reading.unreadable for reading in found[20:50])
    assert "another scale" in found[48].faults[0]
    assert (found[-1].faults, found[-1].unreadable) == ((), False)


def test_a_new_scale_is_adopted_when_the_patient_has_moved_on_it():
    waiting = [lying(0) / 20] * 9
    found = readings(lying(0), *waiting, lying(0, column=24)[:10] / 20)
    assert found[-12].unreadable
    assert (found[-1].faults, found[-1].unreadable) == ((), False)
    assert found[-1].scale_id != found[0].scale_id


@pytest.mark.parametrize("frames", [lying(), empty(45, 2)], ids=["a patient", "noise"])
@pytest.mark.parametrize("loop", [1, 2, 10, 16])
def test_a_frozen_picture_or_a_short_loop_is_soon_noticed(frames, loop):
    found = readings(frames[np.arange(50) % loop])
    assert [reading.frozen for reading in found].index(True) == (15 if loop == 1 else loop + 29)


def test_a_part_that_died_unloaded_is_found_when_the_patient_moves_onto_it():
    frames = np.concatenate([lying(0, column=2)[:20], lying(0, column=20)])
    found = readings(held(np.s_[:, :, 21:], 0, frames))
    assert [reading.unreadable for reading in found[18:22]] == [False, False, True, True]
    assert found[-1].faults == (f"Columns 21 to 31 are dead{BLIND}",)


def test_a_dead_column_stays_dead_while_nobody_lies_on_it():
    frames = held(np.s_[:, :, 8], 45, np.concatenate([lying(column=8), lying(column=24)]))
    assert all("Column 8 is dead" in reading.faults[0] for reading in readings(frames)[25:])


def test_accepted_lines_are_no_fault_but_are_still_not_trusted():
    last = readings(held(np.s_[:, 30], 0), dead_rows=[30])[-1]
    assert last.faults == ()
    assert last.untrusted[30].all()
    assert readings(held(np.s_[:, 24:31:6], 0), dead_rows=[30])[-1].faults == (
        "Row 24 is dead; an admin can accept that with dead_rows = [24, 30].",
    )


def test_broken_cells_cross_the_bus_once_while_they_stay_the_same():
    last = readings(held(np.s_[:, 30], 0))[-1]
    frame, packer, unpacker = Frame(last, last.values, last.values), Packer(), Unpacker(Frame)
    first, again = unpacker.unpack(encode([packer.pack(frame), packer.pack(frame)]))
    assert first.reading.untrusted[30].all()
    assert again.reading.untrusted is first.reading.untrusted


def test_nothing_is_written_of_a_mat_until_something_is_learnt(tmp_path):
    readings(lying()[:3], folder=tmp_path)
    assert list(tmp_path.iterdir()) == []
    readings(lying(), folder=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["a.json"]


def test_lines_that_hide_the_posture_cannot_be_accepted():
    last = readings(held(np.s_[:, :24], 0), dead_rows=list(range(24)))[-1]
    assert last.faults == (f"Rows 0 to 23 are dead{BLIND}",)


@pytest.mark.parametrize(
    ("faulty", "later"),
    [
        (held(np.s_[:, :, 16:], 0, lying(0)), empty(0, 0)),
        (lying(0) / 20, lying(0) / 20),
        (lying(0), lying(0) / 20),
        (lying(), empty(0, 0)),
        (lying(), empty(240, 0)),
    ],
    ids=["dead half", "scale", "scale meanwhile", "death meanwhile", "saturation meanwhile"],
)
def test_a_fault_holds_across_a_restart_unless_the_mat_is_another(faulty, later, tmp_path):
    readings(np.rint(lying(45 * (faulty.min() > 0)))[:20], faulty[20:], folder=tmp_path)
    found = readings(later, folder=tmp_path)
    assert all(reading.unreadable for reading in found)
    assert found[-1].faults
    assert not readings(later, folder=tmp_path, setup=1)[-1].unreadable


def test_what_is_learnt_is_written_rarely(tmp_path):
    mat, states = MatSettings(size="32x64", seen_from="above"), StateFiles(HealthState, tmp_path)
    window, seen = BedWindow("a", mat, 10, False, MatHealth("a", mat, states)), []
    for second, frame in enumerate(lying()):
        make_frames([each for each in [window.add(frame, second, second)] if each])
        seen.append(states.get("a"))
    states.close()
    assert sum(before != after for before, after in pairwise(seen)) <= 2


def test_real_recordings_have_no_fault(real_data):
    for path in find_recordings(real_data / "pmatdata.zip/experiment-i/S9"):
        with open_recording(path) as recording:
            found = readings(*(chunk.frames for chunk in recording.chunks()))
        assert not any(reading.faults for reading in found)


def test_a_body_whose_weight_does_not_add_up_to_a_load_is_not_learnt_from():
    mat = MatSettings(size="32x64", seen_from="above")
    body = lying()[0]

    def look(weight):
        made = Look(mat.grid, body, body, 45)
        made.weight = weight  # As when a few cells read far below the unloaded level.
        return made

    for weight in 0, -500:
        levels = Levels(LevelsState())
        for step, (before, now) in enumerate(pairwise([weight] * 4 + [9000] * 4)):
            levels.see(look(before), look(now), step * 5)
        assert levels.state.usual.weight == 9000
        assert not levels.is_unreadable


def test_readings_that_have_decayed_to_almost_nothing_are_still_numbers():
    assert not any(reading.faults for reading in readings(lying(0)[:8] * 1e-43))
