"""A patient's script, and the timeline of stances that acts it out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from smartbed_core.mat import Grid
from smartbed_core.pose import Movement, Posture
from smartbed_simulator.anatomy import LEGS, Body
from smartbed_simulator.batch import Rng
from smartbed_simulator.motion import face, move_limbs
from smartbed_simulator.postures import random_stances, stand_up
from smartbed_simulator.stance import POSTURES, SUPINE_BELOW_DEG, Stance

_SIDES = (Posture.LEFT, Posture.RIGHT)
_GETTING_UP = (Posture.SUPINE, Posture.SITTING, Posture.EDGE, Posture.EMPTY)
_MOVE_S = (3.0, 7.0)
_LIMB_MOVE_S = (1.5, 4.0)
_HALF_TURN_HOLD_S = (2.0, 20.0)
_LONGEST_FIDGET_S = 2 * _MOVE_S[1] + _HALF_TURN_HOLD_S[1]


@dataclass(frozen=True)
class Step:
    """A stretch of time in one posture. The move into the posture is part of it."""

    duration_s: float
    posture: Posture
    tilt_deg: float | None = None
    """For `left` and `right`: a tilt on a wedge in place of lying fully on the side."""
    bed_head_deg: float = 0.0
    heels_floated: bool = False
    """For `supine`: a pillow under the calves."""
    fidgets_per_hour: float = 0.0
    """Movements of the limbs."""
    half_turns_per_hour: float = 0.0
    """Rolls towards another posture and back within half a minute."""
    objects: bool = False
    """For `empty`: a bag or leaning hands on the bed."""
    move_s: float | None = None
    """How long each stage of the move takes. Left out, it is 3 to 7 seconds."""

    def __post_init__(self) -> None:
        if not self.duration_s > 0:
            raise ValueError(f"a step needs a positive duration, not {self.duration_s}")
        if self.tilt_deg is not None and not SUPINE_BELOW_DEG <= self.tilt_deg <= 90:
            raise ValueError(f"a tilt is 15 to 90 degrees, not {self.tilt_deg}")
        if self.posture == Posture.UNKNOWN:
            raise ValueError("a patient cannot be scripted to lie in the posture `unknown`")


def _route(start: Posture, end: Posture, rng: Rng) -> list[Posture]:
    """The postures passed through on the way, the last included."""
    if start == end:
        return [end]
    if Posture.PRONE in (start, end):
        if start in _SIDES or end in _SIDES:
            return [end]
        side = _SIDES[rng.integers(2)]
        return _route(start, side, rng) + _route(side, end, rng)
    if start in _SIDES and end in (Posture.EDGE, Posture.EMPTY):
        return list(_GETTING_UP[2 : _GETTING_UP.index(end) + 1])
    if start in _SIDES or end in _SIDES:
        if Posture.SUPINE in (start, end):
            return [end]
        return _route(start, Posture.SUPINE, rng) + _route(Posture.SUPINE, end, rng)
    first, last = _GETTING_UP.index(start), _GETTING_UP.index(end)
    way = 1 if last > first else -1
    return [_GETTING_UP[index + way] for index in range(first, last, way)]


def _movement(start: Posture, end: Posture) -> Movement:
    """Lying down and coming back to bed are `turning`: only getting up has names of its own."""
    if end is Posture.EMPTY or (end is Posture.EDGE and start is not Posture.EMPTY):
        return Movement.LEAVING
    if (start, end) == (Posture.SUPINE, Posture.SITTING):
        return Movement.SITTING_UP
    return Movement.TURNING


class Timeline:
    """Stances at set times. Between two of them the patient makes one movement, or lies still."""

    def __init__(self, script: Sequence[Step], body: Body, grid: Grid, rng: Rng) -> None:
        self._body, self._grid, self._rng = body, grid, rng
        self._home = random_stances(Posture.SUPINE, body, grid, rng)
        # A patient who stays a while lies well on the mat.
        self._home.y_mm = self._home.y_mm.clip(*(body.trunk_mm + body.neck_mm + [[40], [220]]))
        self.times_s = [0.0]
        self.stances = [self._draw(script[0].posture, script[0])]
        self.movements: list[Movement] = []
        """What happens from each time to the next."""
        self.step_starts_s: list[float] = []
        due_s = 0.0
        for index, step in enumerate(script):
            self.step_starts_s.append(self.times_s[-1])
            due_s += step.duration_s
            if index:
                self._change(step)
            self._stay(step, due_s)

    @property
    def _posture(self) -> Posture:
        return POSTURES[int(self.stances[-1].posture[0])]

    def _add(self, stance: Stance, duration_s: float, movement: Movement) -> None:
        self.times_s.append(self.times_s[-1] + duration_s)
        self.stances.append(stance)
        self.movements.append(movement)

    def _draw(self, posture: Posture, step: Step) -> Stance:
        """A stance where this patient lies, with the step's options if it is the step's posture."""
        posture = Posture(posture)
        own = posture == step.posture
        tilt_deg = step.tilt_deg if own and posture in _SIDES else None
        stance = random_stances(posture, self._body, self._grid, self._rng, tilt_deg is not None)
        if tilt_deg is not None:
            stance.roll_deg = np.sign(stance.roll_deg) * tilt_deg
            stance.wedge[:] = self._rng.uniform(0.25, 0.5)
        if posture not in (Posture.EDGE, Posture.EMPTY):
            stance.x_mm = stance.x_mm.clip(-150, 150)
            stance.yaw_deg = stance.yaw_deg.clip(-6, 6)
        stance.y_mm = self._home.y_mm + self._rng.normal(0, 20)
        stance.pillow, stance.leg_pillow = self._home.pillow, np.zeros(1)
        stance.bed_head_deg[:] = step.bed_head_deg * own
        if own and step.heels_floated and posture is Posture.SUPINE:
            stance.leg_pillow[:], stance.lift_mm[:, LEGS] = 1, 0
            stance.heading_deg[:, LEGS] = stance.heading_deg[:, LEGS].clip(-8, 8)
        return stance

    def _change(self, step: Step) -> None:
        if self._posture == step.posture and self._posture in _GETTING_UP[1:]:
            return
        route = _route(self._posture, Posture(step.posture), self._rng)
        for posture in route:
            start = self.stances[-1]
            end = stand_up(start) if posture is Posture.EMPTY else self._draw(posture, step)
            if self._posture is Posture.EMPTY:
                end.mirror(end.yaw_deg * start.yaw_deg < 0)
            face(end, start)
            # A short step still ends on time.
            move_s = min(step.move_s or self._rng.uniform(*_MOVE_S), step.duration_s / len(route))
            self._add(end, move_s, _movement(self._posture, posture))

    def _stay(self, step: Step, due_s: float) -> None:
        lying = step.posture in (Posture.SUPINE, *_SIDES)
        half_turns = step.half_turns_per_hour * lying
        per_hour = (step.fidgets_per_hour + half_turns) * (step.posture != Posture.EMPTY)
        longest_s = _LONGEST_FIDGET_S if half_turns else _LIMB_MOVE_S[1]
        while per_hour:
            wait_s = 1 + self._rng.exponential(3600 / per_hour)
            if self.times_s[-1] + wait_s + longest_s >= due_s:
                break
            self._add(self.stances[-1], wait_s, Movement.STILL)
            if self._rng.random() * per_hour < half_turns:
                self._half_turn(step)
            elif not step.heels_floated:
                self._fidget()
        if due_s > self.times_s[-1]:
            self._add(self.stances[-1], due_s - self.times_s[-1], Movement.STILL)

    def _fidget(self) -> None:
        moved = move_limbs(self._body, self.stances[-1], self._grid, self._rng)
        if moved is not None:
            self._add(moved, self._rng.uniform(*_LIMB_MOVE_S), Movement.LIMB)

    def _half_turn(self, step: Step) -> None:
        start = self.stances[-1]
        towards = Posture.SUPINE if step.posture in _SIDES else _SIDES[self._rng.integers(2)]
        end = self._draw(towards, step)
        end.bed_head_deg = start.bed_head_deg
        face(end, start)
        end = start.blend(end, self._rng.uniform(0.5, 1, 1))
        self._add(end, self._rng.uniform(*_MOVE_S), Movement.TURNING)
        self._add(end, self._rng.uniform(*_HALF_TURN_HOLD_S), Movement.STILL)
        self._add(start, self._rng.uniform(*_MOVE_S), Movement.TURNING)
