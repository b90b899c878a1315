"""The turn clock: which surface bears the weight, and for how long each has."""

import copy
from collections.abc import Sequence

from msgspec import Struct, field

from smartbed_core.pose import Posture
from smartbed_core.sites import Site
from smartbed_service.care.clocks import Clocks, shift_times
from smartbed_service.care.limits import Limits
from smartbed_service.care.records import SURFACE_OF, ChartedEvent, Plan, Surface

_LIES_ON = {
    Posture.LEFT: {Site.LEFT_SHOULDER, Site.LEFT_HIP, Site.LEFT_KNEE, Site.LEFT_ANKLE},
    Posture.RIGHT: {Site.RIGHT_SHOULDER, Site.RIGHT_HIP, Site.RIGHT_KNEE, Site.RIGHT_ANKLE},
    Posture.SUPINE: {
        Site.OCCIPUT,
        Site.LEFT_SHOULDER_BLADE,
        Site.RIGHT_SHOULDER_BLADE,
        Site.SACRUM,
    },
}


class Weight(Struct):
    """Where the weight is, and every surface's clock."""

    surface: Surface | None = None
    clocks: Clocks[Surface] = field(default_factory=Clocks)
    unsure_since: float | None = None
    """The patient may have moved unseen since then, so the next posture is charged from then."""
    last_left: dict[Surface, float] = {}

    def move(self, surface: Surface | None, at: float, charged_from: float) -> None:
        """Put the weight on another surface, or take it off the bed."""
        if surface is self.surface:
            return
        if self.surface is Surface.UNKNOWN:
            del self.clocks.of[Surface.UNKNOWN]  # `unsure_since` carries its time on.
        elif self.surface:
            self.clocks.unload(self.surface, at)
            self.last_left[self.surface] = at
        if surface:
            self.clocks.load(surface, charged_from)
        self.surface = surface

    def doubt(self, at: float) -> None:
        """Note that the patient may have moved unseen from then on."""
        self.unsure_since = at if self.unsure_since is None else min(at, self.unsure_since)

    def shift(self, step_s: float) -> None:
        """Follow a stepped system clock."""
        shift_times(self, step_s, "unsure_since")
        self.clocks.shift(step_s)
        self.last_left = {surface: at + step_s for surface, at in self.last_left.items()}


class Turns(Struct):
    """One stay's postures and surface clocks."""

    blind_since: float | None
    posture: Posture = Posture.UNKNOWN
    """The last one that the mat confirmed. A gap leaves it as it is."""
    since: float | None = None
    weight: Weight = field(default_factory=Weight)
    arrived_at: float | None = None
    """When the body that is in the bed got in."""
    body_seen: bool = False
    seated_at: float | None = None
    last_turn_at: float | None = None
    stand_ins: tuple[str, ...] = ()
    """The charted turns that stand in for sensed ones in this gap."""
    before_stand_ins: Weight | None = None

    def confirm(self, posture: Posture, began: float, in_chair: bool, limits: Limits) -> None:
        """The mat has confirmed a posture, or the same one again after a gap."""
        weight = self.weight
        charged_from = began if weight.unsure_since is None else min(began, weight.unsure_since)
        borne_out = self.stand_ins and SURFACE_OF.get(posture) is weight.surface
        weight.clocks.settle(began if borne_out else charged_from, limits.relief_after_s)
        if posture is Posture.EMPTY:
            self.arrived_at = None
            self.seated_at = (self.seated_at or began) if in_chair else None
            weight.move(Surface.BACK if in_chair else None, began, charged_from)
        else:
            self.note_body(began)
            self.seated_at = None
            weight.move(SURFACE_OF[posture], began, charged_from)
        if self.blind_since is not None:
            weight.clocks.regain_sight(began)
        if posture is not self.posture:
            self.posture, self.since = posture, began
        weight.unsure_since = self.blind_since = self.before_stand_ins = None
        self.stand_ins = ()

    def note_body(self, at: float) -> None:
        """A body has been in the bed since then, for long enough to be no accident."""
        self.body_seen = True
        self.arrived_at = at if self.arrived_at is None else min(at, self.arrived_at)

    def expect_body(self, at: float) -> None:
        """Someone is in the bed, or should be, in a posture that is not yet known."""
        weight = self.weight
        weight.doubt(at)
        if weight.surface is None:
            weight.move(Surface.UNKNOWN, at, weight.unsure_since or at)

    def doubt(self, at: float) -> None:
        """The patient may have moved unseen from then on. A charted turn has the last word."""
        if not self.stand_ins:
            self.weight.doubt(max(at, self.since or at))

    def reassure(self) -> bool:
        """The confirmed posture is seen again. It says whether that ended the doubt."""
        if self.blind_since is not None or self.weight.surface is Surface.UNKNOWN:
            return False
        self.weight.unsure_since = None
        return True

    def lose_sight(self, at: float, limits: Limits) -> None:
        """The mat cannot see."""
        if self.blind_since is None:
            self.blind_since = at
            self.weight.clocks.lose_sight(self.weight.unsure_since or at, limits.relief_after_s)

    def seat(self, at: float, limits: Limits) -> None:
        """Staff say that the patient is in a chair. A mat that sees them in bed knows better."""
        if self.seated_at is None and (self.posture is Posture.EMPTY or self.blind_since):
            self.seated_at = at
            self.weight.clocks.settle(at, limits.relief_after_s)
            self.weight.move(Surface.BACK, at, at)
            if self.blind_since:
                self.weight.clocks.lose_sight(at, limits.relief_after_s)

    def unseat(self, at: float) -> None:
        """The patient has left the chair. Unless the bed is seen empty, the clock runs on."""
        if self.seated_at is not None and self.blind_since is None and self.arrived_at is None:
            self.weight.move(None, at, at)
        self.seated_at = None

    def stand_in(self, charted: Sequence[ChartedEvent], limits: Limits) -> bool:
        """While the mat cannot see, follow the charted turns. It says whether that changed any."""
        if self.blind_since is None:
            return False
        turns = [turn for turn in charted if turn.time >= self.blind_since]
        ids = tuple(turn.id for turn in turns)
        if ids == self.stand_ins:
            return False
        if ids[: len(self.stand_ins)] != self.stand_ins and self.before_stand_ins:
            # One was corrected or charted late, so go through them all again.
            self.weight, self.stand_ins = self.before_stand_ins, ()
        if not self.stand_ins:
            self.before_stand_ins = copy.deepcopy(self.weight)
        for turn in turns[len(self.stand_ins) :]:
            self._follow_charted(turn, limits)
        self.stand_ins = ids
        return True

    def due_at(self, plan: Plan, limits: Limits) -> float | None:
        """When the running clock reaches the plan's interval, or the chair's limit."""
        if (surface := self.weight.surface) is None:
            return None
        due_at = self.weight.clocks.of[surface].reaches(limits.interval_s(plan))
        if self.seated_at is not None:
            return min(due_at, self.seated_at + limits.chair_limit_s)
        return due_at

    def turn_to(self, plan: Plan, now: float, limits: Limits) -> Posture | None:
        """The allowed posture that spares wounds, and whose surface is the most rested."""
        weight = self.weight
        if weight.surface is None:
            return None
        loads = weight.clocks.loads(now, limits.relief_after_s)

        def cost(posture: Posture) -> tuple[bool, float, float]:
            surface = SURFACE_OF[posture]
            return (
                not _LIES_ON[posture].isdisjoint(plan.wounds),
                loads[surface].loaded_s if surface in loads else 0,
                weight.last_left.get(surface, 0),
            )

        allowed = (posture for posture in _LIES_ON if posture not in plan.forbidden)
        others = (posture for posture in allowed if SURFACE_OF[posture] is not weight.surface)
        return min(others, key=cost, default=None)

    def shift(self, step_s: float) -> None:
        """Follow a stepped system clock."""
        shift_times(self, step_s, "blind_since", "since", "arrived_at", "seated_at", "last_turn_at")
        for weight in (self.weight, self.before_stand_ins):
            if weight:
                weight.shift(step_s)

    def _follow_charted(self, turn: ChartedEvent, limits: Limits) -> None:
        weight = self.weight
        surface = SURFACE_OF.get(turn.posture or Posture.UNKNOWN, Surface.UNKNOWN)
        if surface is weight.surface and surface is not Surface.UNKNOWN:
            return
        weight.clocks.settle(turn.time, limits.relief_after_s)
        weight.move(None, turn.time, turn.time)
        weight.move(surface, turn.time, turn.time)
        for clock in weight.clocks.of.values():
            if clock.on_since is None and clock.off_since is None:
                clock.off_since = turn.time
        weight.unsure_since = turn.time
        self.seated_at = None
