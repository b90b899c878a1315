"""Faults of a mat that show in its frames.

No test here depends on the mat's unit. A fault is named once several looks in a row have shown it,
and stands until the faulty part is seen to work, so that it does not come and go with the patient.
"""

import zlib
from collections import deque

import numpy as np
from numpy.typing import NDArray

from smartbed_ingest.filter import Frames

FROZEN = "The picture is frozen."
LOOK_EVERY_S = 8.0
LOOKS_TO_CONFIRM = 4
FROZEN_AFTER_S = 60.0
FEWEST_STUCK_CELLS = 3
"""The median hides a stray cell or two, so they are not worth anyone's walk to the bed."""

# Levels are shares of the span from an unloaded cell to the top of the load.
_LOADED = 0.2
_SILENT = 0.06
_DRIFTED, _SETTLED = 0.3, 0.15
_LEAST_BODY_SHARE = 0.04
_BODY_OVER_NOISE = 5
_WIDEST_DEAD_BAND = 8  # One multiplexer's lines.
_FEWEST_CROSSINGS = 5
_SPIKING_SHARE = 0.03
_MOST_NAMED = 6


class MatHealth:
    """Watches one mat. Rows and columns are counted from 0 in the oriented frame."""

    def __init__(self, bed: str, shape: tuple[int, int]) -> None:
        self._faults: tuple[str, ...] = ()
        # Beds that start together must not all be looked at in the same second ever after.
        self._look_at_s = zlib.crc32(bed.encode()) / 2**32 * LOOK_EVERY_S
        self._last_raw: Frames | None = None
        self._changed_s = 0.0
        self._shows_body = False
        self._looked_at: Frames | None = None
        self._dead_rows, self._dead_columns = _Evidence(shape[0]), _Evidence(shape[1])
        self._stuck = _Evidence(shape)
        self._spiking, self._drifted = _Evidence(()), _Evidence(())
        self._first_floors: list[float] = []
        self._spans: deque[float] = deque([0.0] * 3, maxlen=3)
        self._body_span = 0.0

    def check(self, raw: Frames, filtered: Frames, clock_s: float) -> tuple[str, ...]:
        """What is wrong with the mat, given a frame before and after the median."""
        if self._last_raw is None:
            self._look_at_s += clock_s
        if self._last_raw is None or not _are_equal(raw, self._last_raw):
            self._changed_s = clock_s
        self._last_raw = raw
        if clock_s >= self._look_at_s:
            self._look_at_s = clock_s + LOOK_EVERY_S
            self._faults = self._look(np.ascontiguousarray(raw), filtered)
        if self._shows_body and clock_s - self._changed_s >= FROZEN_AFTER_S:
            return (FROZEN, *self._faults)
        return self._faults

    def _look(self, raw: Frames, filtered: Frames) -> tuple[str, ...]:
        ordered = np.sort(filtered, axis=None)
        floor, top = (float(ordered[int(share * raw.size)]) for share in (0.15, 0.99))
        span = top - floor
        excess = raw - filtered
        self._shows_body = _is_body(filtered, excess, floor, span)
        if self._shows_body:
            self._spans.append(span)
            self._body_span = max(self._body_span, sorted(self._spans)[1])
            load = (raw - floor) / span
            self._dead_rows.add(*_dead_lines(load))
            self._dead_columns.add(*_dead_lines(load.T))
        # Until a body has given the scale, noise cannot be told from a fault.
        if span := self._body_span:
            spiking = int(np.count_nonzero(excess > span)) / raw.size
            self._spiking.add(spiking > _SPIKING_SHARE, spiking < _SPIKING_SHARE / 2)
            self._look_for_stuck_cells(raw, floor, span)
        self._look_for_drift(floor, span)
        return self._describe()

    def _look_for_stuck_cells(self, raw: Frames, floor: float, span: float) -> None:
        before, self._looked_at = self._looked_at, raw
        if before is None:
            return
        has_moved = raw != before
        is_held = ~has_moved & (raw > floor + 2 * _LOADED * span)
        # A sound cell can rest at its limit under a hip. A stuck one stands among unloaded cells.
        if np.count_nonzero(is_held) >= FEWEST_STUCK_CELLS and has_moved.any():
            others = _neighbours(np.where(is_held, -np.inf, raw - floor)).max(axis=0)
            is_held &= (others > -np.inf) & (others < (raw - floor) * _LOADED / 2)
        else:
            is_held[:] = False
        self._stuck.add(is_held, has_moved)

    def _look_for_drift(self, floor: float, span: float) -> None:
        if len(self._first_floors) < 3:
            self._first_floors.append(floor)
        elif span:
            drift = abs(floor - sorted(self._first_floors)[1]) / span
            self._drifted.add(drift > _DRIFTED, drift < _SETTLED)

    def _describe(self) -> tuple[str, ...]:
        faults = [
            _dead(name, np.flatnonzero(evidence.found).tolist())
            for name, evidence in (("Row", self._dead_rows), ("Column", self._dead_columns))
            if evidence.found.any()
        ]
        if (stuck := np.count_nonzero(self._stuck.found)) >= FEWEST_STUCK_CELLS:
            faults.append(f"{stuck} cells are stuck.")
        if self._spiking.found:
            faults.append("Many cells are spiking.")
        if self._drifted.found:
            faults.append("The unloaded level has drifted.")
        return tuple(faults)


class _Evidence:
    """For each part of a mat, how many looks in a row have shown a fault."""

    def __init__(self, shape: int | tuple[int, ...]) -> None:
        self._looks = np.zeros(shape, np.uint8)
        self.found = np.zeros(shape, bool)

    def add(self, is_shown: NDArray[np.bool] | bool, works: NDArray[np.bool] | bool) -> None:
        self._looks = np.minimum(self._looks + 1, LOOKS_TO_CONFIRM) * is_shown
        self.found = (self.found > works) | (self._looks == LOOKS_TO_CONFIRM)


def _are_equal(one: Frames, other: Frames) -> bool:
    middle = len(one) // 2  # This row alone nearly always settles it.
    return one[middle].tobytes() == other[middle].tobytes() and np.array_equal(one, other)


def _is_body(filtered: Frames, excess: Frames, floor: float, span: float) -> bool:
    """Whether there is a broad, smooth load. Stretched noise is rough at any scale."""
    if span <= 0:
        return False
    loaded = int(np.count_nonzero(filtered > floor + _LOADED * span)) / filtered.size
    steps = filtered[2:] - filtered[:-2], filtered[:, 2:] - filtered[:, :-2], excess.clip(max=span)
    roughness = max(float(np.abs(step).sum()) for step in steps) / filtered.size
    return loaded >= _LEAST_BODY_SHARE and span > _BODY_OVER_NOISE * roughness


def _dead_lines(load: Frames) -> tuple[NDArray[np.bool], NDArray[np.bool]]:
    """The rows that are silent right through a load on both sides of them, and those that work."""
    peaks = load.max(axis=1)
    is_silent = peaks <= _SILENT
    is_dead = np.zeros(len(load), bool)
    live = np.flatnonzero(~is_silent)
    steps = live[1:] - live[:-1]
    for at in np.flatnonzero((steps > 1) & (steps <= _WIDEST_DEAD_BAND + 1)):
        above, below = live[at], live[at + 1]
        # A wider gap may be the one between an arm and the body, so it needs sharper edges.
        least = _LOADED if below - above == 2 else 2 * _LOADED
        crossings = np.count_nonzero(np.minimum(load[above], load[below]) > least)
        is_dead[above + 1 : below] = crossings >= _FEWEST_CROSSINGS
    return is_dead, peaks > _LOADED


def _neighbours(values: Frames) -> Frames:
    rows, columns = values.shape
    padded = np.full((rows + 2, columns + 2), -np.inf, np.float32)
    padded[1:-1, 1:-1] = values
    return np.array([padded[r : r + rows, c : c + columns] for r in range(3) for c in range(3)])


def _dead(name: str, lines: list[int]) -> str:
    if len(lines) == 1:
        return f"{name} {lines[0]} is dead."
    if len(lines) > _MOST_NAMED:
        return f"{len(lines)} {name.lower()}s are dead."
    return f"{name}s {', '.join(map(str, lines[:-1]))} and {lines[-1]} are dead."
