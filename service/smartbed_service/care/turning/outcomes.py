"""Whether each turn worked, and who made it."""

from copy import copy
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from smartbed_core.pose import Posture
from smartbed_core.sites import SiteState
from smartbed_service.care.records import (
    NEVER,
    SURFACE_OF,
    ChartedEvent,
    Surface,
    TurnedBy,
    TurnOutcome,
    Verdict,
    WardRules,
)

_Key = TypeVar("_Key")

SIDES = (Posture.LEFT, Posture.RIGHT)

_ROLL_ERROR_DEG = 5
"""A tilt is too shallow only if it reads lower than the least angle by more than this."""


class Turn(Struct, forbid_unknown_fields=True):
    """A turn, with how its time has gone so far."""

    outcome: TurnOutcome
    since: float
    """Since when `hindrance` has been as it is."""
    counted_to: float
    hindrance: Verdict | None = None
    """What keeps the turn from giving relief now."""
    sacrum: SiteState | None = None
    hindered_s: dict[Verdict, float] = {}
    sacrum_s: dict[SiteState, float] = {}

    def feel(
        self, sacrum: SiteState | None, roll_deg: float | None, at: float, rules: WardRules
    ) -> None:
        """From now the patient lies like this. With no `sacrum`, they are not observed."""
        self._count(at, rules.relief_after_s)
        posture, hindrance = self.outcome.posture, None
        if sacrum is None:
            hindrance = Verdict.UNSEEN
        elif SURFACE_OF[posture] is not Surface.BACK:
            least_deg = rules.least_turn_deg - _ROLL_ERROR_DEG
            if sacrum is SiteState.LOADED:
                hindrance = Verdict.SACRUM_LOADED
            elif posture in SIDES and roll_deg is not None and abs(roll_deg) < least_deg:
                hindrance = Verdict.TOO_SHALLOW
            elif sacrum is SiteState.UNSEEN:
                hindrance = Verdict.UNSEEN
        if hindrance is not self.hindrance:
            self.hindrance, self.since = hindrance, at
        if SURFACE_OF[posture] is not Surface.BACK:
            self.sacrum = sacrum or SiteState.UNSEEN
        is_open = self.outcome.verdict is not Verdict.WORKED
        if sacrum and is_open and roll_deg != self.outcome.roll_deg:
            self.outcome = replace(self.outcome, roll_deg=roll_deg)

    def end(self, at: float, was_seen: bool, relief_s: float) -> None:
        """The turn held until then. Unless that `was_seen`, it may have held for longer."""
        self._count(at, relief_s)
        verdict = self.outcome.verdict
        if verdict is not Verdict.WORKED:
            verdict = _longest(self.hindered_s) or Verdict.TOO_SHORT
            if at - self.outcome.start < relief_s:
                verdict = Verdict.TOO_SHORT if was_seen else Verdict.UNSEEN
        self.outcome = replace(self._with(verdict), end=at)

    def at(self, now: float, relief_s: float) -> TurnOutcome:
        """The outcome as it stands."""
        if self.outcome.end is not None:
            return self.outcome
        turn = copy(self)
        turn._count(now, relief_s)
        if turn.outcome.verdict is Verdict.WORKED:
            return turn.outcome
        if self.hindrance is None or now - self.outcome.start < relief_s:
            return turn._with(Verdict.PENDING)
        return turn._with(_longest(turn.hindered_s) or self.hindrance)

    def _with(self, verdict: Verdict) -> TurnOutcome:
        if verdict is Verdict.WORKED:
            sacrum = self.sacrum and SiteState.FREE
        else:
            sacrum = _longest(self.sacrum_s) or self.sacrum
        return replace(self.outcome, verdict=verdict, sacrum=sacrum)

    def _count(self, to: float, relief_s: float) -> None:
        passed_s, self.counted_to = to - self.counted_to, max(to, self.counted_to)
        if passed_s <= 0 or self.outcome.verdict is Verdict.WORKED:
            return
        if self.hindrance:
            self.hindered_s = _added(self.hindered_s, self.hindrance, passed_s)
        elif to - self.since >= relief_s:
            self.outcome = self._with(Verdict.WORKED)
        if self.sacrum:
            self.sacrum_s = _added(self.sacrum_s, self.sacrum, passed_s)


class Turns(Struct, forbid_unknown_fields=True):
    """The latest turn, and the earlier ones that staff may yet chart, oldest first."""

    recent: list[Turn] = []
    charted_at: float = -NEVER
    """When a turn was charted that the mat has yet to sense."""
    charted_to: Posture | None = None

    @property
    def holding(self) -> Turn | None:
        """The turn that has not ended."""
        return self.recent[-1] if self.recent and self.recent[-1].outcome.end is None else None

    def begin(self, outcome: TurnOutcome, within_s: float) -> list[TurnOutcome]:
        """Take a sensed turn. It gives the earlier ones that can no longer change."""
        at = outcome.start
        if at - self.charted_at <= within_s and self.charted_to in (None, outcome.posture):
            outcome, self.charted_at = replace(outcome, by=TurnedBy.STAFF), -NEVER
        settled = [turn.outcome for turn in self.recent if at - turn.outcome.start > within_s]
        self.recent = [*self.recent[len(settled) :], Turn(outcome, at, at)]
        return settled

    def chart(self, entry: ChartedEvent, within_s: float) -> None:
        """A charted turn accounts for one sensed turn: the last before it, or else the next."""
        for turn in reversed(self.recent):
            outcome = turn.outcome
            if entry.time - outcome.start <= within_s and entry.posture in (None, outcome.posture):
                if outcome.by is TurnedBy.PATIENT:
                    turn.outcome = replace(outcome, by=TurnedBy.STAFF)
                    return
                break
        self.charted_at, self.charted_to = entry.time, entry.posture


def _longest(seconds: dict[_Key, float]) -> _Key | None:
    return max(seconds, key=seconds.__getitem__, default=None)


def _added(seconds: dict[_Key, float], key: _Key, more_s: float) -> dict[_Key, float]:
    return seconds | {key: seconds.get(key, 0) + more_s}
