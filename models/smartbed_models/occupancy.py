"""Whether somebody is on the mat, from its load against what its patient usually weighs.

The model's picture is scaled to the full range. In it, a whole person on one buttock looks like a
bag, and the faint imprint that a mat keeps after an exit looks like the patient.
"""

import math
from statistics import median

import msgspec
import numpy as np
from numpy.typing import NDArray

from smartbed_core.messages import Frame, Reading
from smartbed_core.pose import LYING, Posture
from smartbed_core.state_files import StateFiles

# These are shares of the patient's usual load.
_NEVER_EMPTY = 0.45
# Sensors read far less than all of a load that is on few cells. So less may be the patient too:
# for some seconds in the middle of a move, and for some minutes if they sit.
_IN_A_MOVE, _MOVE_S = 0.1, 15.0
_SITTING, _DOUBT_S = 0.3, 300.0
_FAINT = dict.fromkeys(LYING, 0.2) | {Posture.UNKNOWN: 0.12}
_FAINT_UPRIGHT = {True: 0.2, False: 0.05}
"""By whether the bed is vacant. A patient on their way out has most of their weight off it."""
_LIGHTEST_NEWCOMER = 0.1
_NOTHING = 0.01
_GARBAGE = 3.0

_NO_BODY = Posture.EMPTY, Posture.UNKNOWN
_LAPSE_S, _KEPT_IN_A_LAPSE = 3.0, 0.8

_PRESSED = 0.25
"""Of the usual bearing pressure. Noise all over the mat adds up, but stays under this."""
_LEAST_IN_SPOTS, _FEWEST_SPOTS, _SPOT_MM2 = 0.03, 3, 100 * 100
_ARRIVING, _ARRIVING_GROWTH_PER_S = 0.1, 1.2
_LEAST_LYING_BACK = 0.4
"""Of the most load under the same patient while they sat. An imprint is far fainter."""
_GROWN = 3.0
_SURE = 0.8
_FRAMES_TO_LEARN = 7
# It rises slowly, so that garbage or a visitor cannot make the patient seem light.
_RISE_S, _FALL_S = 120.0, 10.0
_WORTH_KEEPING, _KEEP_EVERY_S = 0.2, 60.0


class OccupancyState(msgspec.Struct, frozen=True, tag_field="version", tag=1):
    """What is kept of a mat's patient over a restart, in the mat's own unit."""

    scale_id: int
    load: float
    bearing: float
    """The pressure under the average part of that load."""
    is_vacant: bool = False


class Occupancy:
    """Watches one mat."""

    def __init__(self, first: Reading, states: StateFiles[OccupancyState]) -> None:
        self.scale_id = first.scale_id
        self._bed = first.bed
        self._states = states
        kept = states.get(first.bed)
        self._kept = kept if kept and kept.scale_id == first.scale_id else None
        self._usual = self._kept.load if self._kept else 0.0
        self._is_vacant = self._kept is None or self._kept.is_vacant
        self._first_loads: list[float] | None = [] if self._is_vacant else None
        """A new patient's, until there are enough to learn from."""
        self._values: NDArray[np.float32] | None = None
        self._load = self._load_before = 0.0
        self._pressed: float | None = None
        self._last = Posture.SUPINE
        """The last posture that was not in doubt. A restart has seen nobody get up."""
        self._heaviest = 0.0
        """The most load in that posture."""
        self._lowest = 0.0
        """The least load since the patient was last on the mat. An imprint never grows."""
        self._body_load = math.inf
        """The load under the body that was seen `_absent_s` ago."""
        self._absent_s = math.inf
        self._unkept_s = 0.0
        self._faint_posture: Posture | None = None

    def checked(self, posture: Posture, confidence: float, frame: Frame) -> Posture:
        """The model's posture, unless the mat's health or its load speaks against it."""
        reading = frame.reading
        if reading.unreadable:
            return Posture.UNKNOWN
        self._weigh(reading)
        is_sure = confidence > _SURE and posture not in _NO_BODY
        if self._kept:
            verdict = self._doubted(posture, is_sure, reading)
        else:
            is_doubt = posture is Posture.EMPTY and self._may_be_newcomer(confidence)
            verdict = Posture.UNKNOWN if is_doubt else None
        if verdict is Posture.EMPTY and (
            self._is_lapse() or self._is_passing(reading) or self._is_spread_out(frame)
        ):
            verdict = Posture.UNKNOWN
        if verdict is not None:
            self._absent_s += reading.interval_s
            self._lowest = min(self._lowest, self._load)
            if verdict is Posture.EMPTY and self._kept and not self._is_vacant:
                self._is_vacant, self._first_loads = True, []
                self._keep(self._kept)
        else:
            verdict = posture
            self._absent_s, self._lowest, self._faint_posture = 0.0, math.inf, None
            if posture not in (self._last, Posture.UNKNOWN):
                self._last, self._heaviest = posture, 0.0
            self._heaviest = max(self._heaviest, self._load)
            self._body_load = math.inf if posture in _NO_BODY else self._load
            if is_sure and self._load > 0:
                self._learn(posture, reading)
        self._load_before = self._load
        return Posture.UNKNOWN if reading.frozen and verdict is Posture.EMPTY else verdict

    def bears_patient(self, reading: Reading) -> bool:
        """Whether the patient who was there last is there still, by the load alone."""
        self._weigh(reading)
        return not self._is_vacant and self._is_heavy(reading, _NEVER_EMPTY)

    def _weigh(self, reading: Reading) -> None:
        if reading.values is not self._values:
            self._values, self._pressed = reading.values, None
            self._load = float(reading.values.sum()) - reading.unloaded * reading.grid.cells

    def _doubted(self, posture: Posture, is_sure: bool, reading: Reading) -> Posture | None:
        """`empty` or `unknown`, or None if the model plainly sees what is on the mat."""
        share = self._load / self._usual
        if posture is Posture.EMPTY:
            least = self._least_share()
            if self._is_growing(reading):
                least = min(least, _ARRIVING)
            return Posture.UNKNOWN if self._is_heavy(reading, least) else posture
        if share >= _FAINT.get(posture, _FAINT_UPRIGHT[self._is_vacant]):
            return None
        if posture not in LYING and share >= _ARRIVING and self._is_growing(reading):
            return Posture.UNKNOWN
        if posture in LYING and self._has_lain_back():
            self._usual = self._load
            return None
        has_grown = self._load > _GROWN * max(self._lowest, 0) and posture in LYING
        if has_grown and share >= _LIGHTEST_NEWCOMER:
            return None if is_sure else Posture.UNKNOWN
        is_new = has_grown and self._absent_s >= _DOUBT_S
        if not is_new and (self._is_vacant or self._last not in LYING or share < _NOTHING):
            return Posture.UNKNOWN if self._is_no_imprint(posture, reading) else Posture.EMPTY
        # No exit was seen, so this may be the patient on another scale. An imprint does not turn.
        if is_sure and posture in LYING:
            self._faint_posture = self._faint_posture or posture
            if posture is not self._faint_posture:
                self._usual = self._load
                return None
        return Posture.UNKNOWN

    def _is_no_imprint(self, posture: Posture, reading: Reading) -> bool:
        """A wide dead band leaves as little of a body as an imprint is, but that little presses."""
        may_lie = posture in LYING or (posture is Posture.UNKNOWN and self._last != Posture.EDGE)
        return may_lie and self._pressed_share(reading) >= _LEAST_IN_SPOTS

    def _may_be_newcomer(self, confidence: float) -> bool:
        """Whether to doubt the model's `empty` before any usual load is known."""
        is_as_heavy = self._load >= _NEVER_EMPTY * max(self._first_loads or [math.inf])
        return (is_as_heavy and confidence <= _SURE) or self._is_lapse()

    def _is_growing(self, reading: Reading) -> bool:
        """Whether someone may be sitting down."""
        grown = self._load_before * _ARRIVING_GROWTH_PER_S ** min(reading.interval_s, 1)
        return _NOTHING * self._usual < self._load_before and grown < self._load

    def _has_lain_back(self) -> bool:
        """Whether the load of someone who sat in the bed is still there, however faint it is."""
        was_sitting = self._last is Posture.SITTING and self._absent_s < _LAPSE_S
        return was_sitting and self._load > _LEAST_LYING_BACK * self._heaviest

    def _is_lapse(self) -> bool:
        """Whether a body was seen just now, and its load is still there."""
        return self._absent_s < _LAPSE_S and self._load > _KEPT_IN_A_LAPSE * self._body_load

    def _is_passing(self, reading: Reading) -> bool:
        """Whether the patient's weight is there, but moves too fast to get through the filter."""
        share = (self._load + reading.passing_load) / self._usual
        least = min(self._least_share(), _SITTING)
        most = _GARBAGE if self._is_vacant else math.inf
        return reading.passing_load >= _IN_A_MOVE * self._usual and least <= share < most

    def _is_spread_out(self, frame: Frame) -> bool:
        """Whether a patient who was not seen to go still presses on several small spots.

        A wide dead band leaves no more than that of someone who lies evenly, and the filter erases
        most of it. A bag is larger, and an imprint does not press.
        """
        if self._is_vacant or self._last is Posture.EDGE:
            return False
        pressed = self._pressed_loads(frame.sharp, frame.reading)
        if pressed.sum() < _LEAST_IN_SPOTS * self._usual:
            return False
        spots, grid = _spots(pressed > 0), frame.reading.grid
        area_mm2 = np.count_nonzero(pressed) * grid.row_pitch_mm * grid.column_pitch_mm
        return bool(spots >= _FEWEST_SPOTS and area_mm2 <= spots * _SPOT_MM2)

    def _least_share(self) -> float:
        """The least load that may be the patient, though the model sees nobody."""
        if self._is_vacant or self._absent_s >= _DOUBT_S:
            return _NEVER_EMPTY
        return _IN_A_MOVE if self._absent_s < _MOVE_S and self._last != Posture.EDGE else _SITTING

    def _is_heavy(self, reading: Reading, least_share: float) -> bool:
        if self._kept is None or self._load < least_share * self._usual:
            return False
        return self._pressed_share(reading) >= least_share / 4

    def _pressed_share(self, reading: Reading) -> float:
        if self._pressed is None:
            self._pressed = float(self._pressed_loads(reading.values, reading).sum())
        return self._pressed / self._usual

    def _pressed_loads(self, values: NDArray[np.float32], reading: Reading) -> NDArray[np.float32]:
        assert self._kept is not None
        loads = values - np.float32(reading.unloaded)
        return loads * (loads > _PRESSED * self._kept.bearing * self._usual / self._kept.load)

    def _learn(self, posture: Posture, reading: Reading) -> None:
        # Someone who sits may have their feet on the floor, so that is only better than nothing.
        if posture not in LYING and self._kept:
            self._is_vacant = False
        elif self._first_loads is None:
            step_s = min(reading.interval_s, _RISE_S)
            least, most = math.exp(-step_s / _FALL_S), math.exp(step_s / _RISE_S)
            self._usual *= min(max(self._load / self._usual, least), most)
        else:
            self._first_loads.append(self._load)
            if self._kept:
                self._usual = min(self._usual, self._load / _FAINT[posture] / 2)
            if len(self._first_loads) < _FRAMES_TO_LEARN:
                return
            self._usual, self._is_vacant = median(self._first_loads), False
            self._first_loads = None if posture in LYING else []
        self._unkept_s += reading.interval_s
        if self._kept is None or (
            (self._kept.is_vacant or self._unkept_s >= _KEEP_EVERY_S)
            and abs(math.log(self._usual / self._kept.load)) > _WORTH_KEEPING
        ):
            loads = (reading.values - np.float32(reading.unloaded)).clip(0)
            bearing = float(np.vdot(loads, loads) / loads.sum()) * self._usual / self._load
            self._keep(OccupancyState(self.scale_id, self._usual, bearing))
        elif self._kept.is_vacant:
            self._keep(self._kept)

    def _keep(self, state: OccupancyState) -> None:
        self._kept = msgspec.structs.replace(state, is_vacant=self._is_vacant)
        self._unkept_s = 0.0
        self._states.put(self._bed, self._kept)


def _spots(cells: NDArray[np.bool]) -> int:
    """The number of separate patches, less the holes in them, by Euler's formula."""
    along, across = cells[1:] & cells[:-1], cells[:, 1:] & cells[:, :-1]
    return int(cells.sum() - along.sum() - across.sum() + (across[1:] & across[:-1]).sum())
