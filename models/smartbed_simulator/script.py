"""A patient's script, and the timeline of stances that acts it out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from smartbed_core.mat import Grid
from smartbed_core.pose import LYING, POSTURES, Movement, Posture
from smartbed_simulator.anatomy import LEGS, Body
from smartbed_simulator.batch import Rng
from smartbed_simulator.habits import Range
from smartbed_simulator.motion import face, move_limbs
from smartbed_simulator.postures import random_stances, stand_up
from smartbed_simulator.stance import SUPINE_BELOW_DEG, Stance
from smartbed_simulator.variants import POSTURES_OF, Variant

_SIDES = (Posture.LEFT, Posture.RIGHT)
_GETTING_UP = (Posture.SUPINE, Posture.SITTING, Posture.EDGE, Posture.EMPTY)
_MOVE_S = (3.0, 7.0)
_LIMB_MOVE_S = (1.5, 4.0)
_HALF_TURN_HOLD_S = (2.0, 20.0)
_LIFT_S = (1.5, 3.5)
_LIFT_HOLD_S = (0.5, 10.0)
_RISING_SHARE = 0.45
_SLIP_MM = 50.0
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
    variant: Variant | None = None
    """A particular way of taking up the posture."""
    propped: bool = False
    """The patient turns into a lying posture by rising on a buttock and a hand."""
    lifts_per_hour: float = 0.0
    """While lying: bridging, or propping up on a hand, and lying back within half a minute."""
    slide_mm: float = 0.0
    """While lying: how far the patient slips towards the foot end during the step."""
    visitor: bool = False
    """While lying: someone sits on the edge of the bed for the middle half of the step."""

    def __post_init__(self) -> None:
        if not self.duration_s > 0:
            raise ValueError(f"a step needs a positive duration, not {self.duration_s}")
        if self.tilt_deg is not None and not SUPINE_BELOW_DEG <= self.tilt_deg <= 90:
            raise ValueError(f"a tilt is 15 to 90 degrees, not {self.tilt_deg}")
        if self.posture == Posture.UNKNOWN:
            raise ValueError("a patient cannot be scripted to lie in the posture `unknown`")
        if self.variant is not None and self.posture not in POSTURES_OF[self.variant]:
            raise ValueError(f"`{self.variant}` is not a variant of `{self.posture}`")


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

    def _draw(self, posture: Posture, step: Step, variant: Variant | None = None) -> Stance:
        """A stance where this patient lies, with the step's options if it is the step's posture."""
        posture = Posture(posture)
        own = posture == step.posture
        variant = variant or (step.variant if own else None)
        tilt_deg = step.tilt_deg if own and posture in _SIDES else None
        stance = random_stances(
            posture, self._body, self._grid, self._rng, tilt_deg is not None, variant
        )
        if tilt_deg is not None:
            stance.roll_deg = np.sign(stance.roll_deg) * tilt_deg
            stance.wedge[:] = self._rng.uniform(0.25, 0.5)
        if posture not in (Posture.EDGE, Posture.EMPTY):
            stance.x_mm = stance.x_mm.clip(-150, 150)
            stance.yaw_deg = stance.yaw_deg.clip(-6, 6)
        stance.y_mm = self._home.y_mm + self._rng.normal(0, 20)
        stance.pillow = self._home.pillow
        stance.leg_pillow *= variant is Variant.PILLOWS
        stance.bed_head_deg[:] = step.bed_head_deg * own
        if own and step.heels_floated and posture is Posture.SUPINE:
            stance.leg_pillow[:], stance.lift_mm[:, LEGS] = 1, 0
            stance.heading_deg[:, LEGS] = stance.heading_deg[:, LEGS].clip(-8, 8)
        return stance

    def _change(self, step: Step) -> None:
        if self._posture == step.posture and self._posture in _GETTING_UP[1:]:
            return
        if step.propped and self._posture in LYING and step.posture in LYING:
            self._turn_propped(step)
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
            movement = _movement(self._posture, posture)
            if self._posture in _SIDES and posture is Posture.EDGE:
                # Until the legs swing out, this is the same as propping up to turn.
                risen = start.blend(end, np.array([_RISING_SHARE]))
                self._add(risen, move_s * _RISING_SHARE, Movement.TURNING)
                move_s *= 1 - _RISING_SHARE
            self._add(end, move_s, movement)

    def _lifted(self, start: Stance, step: Step, may_bridge: bool) -> Stance:
        """The stance in which someone who lies like this takes their weight on their limbs."""
        posture = POSTURES[int(start.posture[0])]
        if posture is Posture.PRONE:
            lifted = self._draw(posture, step, Variant.ALL_FOURS)
        elif posture is Posture.SUPINE and may_bridge and self._rng.random() < 0.6:
            lifted = self._draw(posture, step, Variant.BRIDGING)
        else:
            lifted = self._draw(Posture.SITTING, step, Variant.PROPPED)
            lifted.mirror((posture in _SIDES) & (lifted.roll_deg * start.trunk_roll_deg < 0))
        lifted.x_mm = start.x_mm + self._rng.normal(0, 25)
        lifted.y_mm, lifted.slid_mm = start.y_mm, start.slid_mm
        lifted.bed_head_deg = start.bed_head_deg
        return lifted

    def _turn_propped(self, step: Step) -> None:
        start, end = self.stances[-1], self._draw(step.posture, step)
        ends = {self._posture: start, step.posture: end}
        # Between the back and a side, the patient rises only once, on that side.
        if len(ends) == 2 and Posture.PRONE not in ends:
            ends.pop(Posture.SUPINE, None)
        stances = [*(self._lifted(each, step, may_bridge=False) for each in ends.values()), end]
        for stance in stances:
            face(stance, self.stances[-1])
            move_s = step.move_s or self._rng.uniform(*_LIFT_S)
            self._add(stance, min(move_s, step.duration_s / len(stances)), Movement.TURNING)

    def _stay(self, step: Step, due_s: float) -> None:
        slips = math.ceil(step.slide_mm / _SLIP_MM) * (step.posture in LYING)
        for slip_s in np.linspace(self.times_s[-1], due_s, slips + 2)[1:-1].tolist():
            self._rest(step, slip_s)
            slid = self.stances[-1].take([0])
            slid.slid_mm += step.slide_mm / slips
            self._add(slid, min(_LIFT_S[1], (due_s - slip_s) / 2), Movement.TURNING)
        self._rest(step, due_s)

    def _rest(self, step: Step, due_s: float) -> None:
        half_turns = step.half_turns_per_hour * (step.posture in (Posture.SUPINE, *_SIDES))
        shifts = half_turns + step.lifts_per_hour * (step.posture in LYING)
        per_hour = (step.fidgets_per_hour + shifts) * (step.posture != Posture.EMPTY)
        longest_s = _LONGEST_FIDGET_S if half_turns else _LIMB_MOVE_S[1]
        if shifts > half_turns:
            longest_s = max(longest_s, 2 * _LIFT_S[1] + _LIFT_HOLD_S[1])
        while per_hour:
            wait_s = 1 + self._rng.exponential(3600 / per_hour)
            if self.times_s[-1] + wait_s + longest_s >= due_s:
                break
            self._add(self.stances[-1], wait_s, Movement.STILL)
            pick = self._rng.random() * per_hour
            if pick < half_turns:
                self._half_turn(step)
            elif pick < shifts:
                self._lift(step)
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
        self._there_and_back(
            start.blend(end, self._rng.uniform(0.5, 1, 1)), _MOVE_S, _HALF_TURN_HOLD_S
        )

    def _lift(self, step: Step) -> None:
        lifted = self._lifted(self.stances[-1], step, may_bridge=True)
        face(lifted, self.stances[-1])
        self._there_and_back(lifted, _LIFT_S, _LIFT_HOLD_S)

    def _there_and_back(self, end: Stance, move_s: Range, hold_s: Range) -> None:
        start = self.stances[-1]
        self._add(end, self._rng.uniform(*move_s), Movement.TURNING)
        self._add(end, self._rng.uniform(*hold_s), Movement.STILL)
        self._add(start, self._rng.uniform(*move_s), Movement.TURNING)
