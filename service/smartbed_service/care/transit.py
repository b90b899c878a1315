"""What a bed knows of the patient who has left it on paper, and may not have gone."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from smartbed_core.pose import Posture
from smartbed_service.care.folding.fold import Folded
from smartbed_service.care.folding.stay_facts import StayFacts
from smartbed_service.care.folding.stay_state import StayState
from smartbed_service.care.records import IN_BED, NEVER, Alert, AlertKind, Gap, Stay, Stretch
from smartbed_service.care.sensing.sensor import MatSensor


class Kept(Struct, frozen=True):
    """When a patient was discharged, and when their turn was due."""

    at: float
    due_at: float | None
    came_at: float | None = None
    """When the first body got in that may be theirs, or that of the bed's next patient."""

    def after(
        self, felt: Iterable[Stretch], placed_at: float, away_s: float, as_of: float
    ) -> "Kept | None":
        """None if they have gone: the bed stood empty for `away_s` before such a body came."""
        for stretch in () if self.came_at else felt:
            is_long = min(stretch.end, as_of) - stretch.start >= away_s
            if stretch.is_empty and is_long and stretch.start >= self.at:
                return None
            is_new = placed_at <= (stretch.body_since or -NEVER)
            if is_new and not stretch.gap and stretch.posture in IN_BED:
                return replace(self, came_at=stretch.start)
        return self


def unanswered_exit_at(alerts: Iterable[Alert]) -> float | None:
    """While an exit is open nobody knows where they went, so an empty bed proves nothing."""
    exits = (each for each in alerts if each.kind is AlertKind.BED_EXIT and not each.resolved_at)
    return next((each.raised_at for each in exits), None)


class LastTransfer(Struct, frozen=True):
    """The stay that last left a bed on paper, as it is now. Its body may still be there."""

    stay: Stay
    is_unseen: bool
    """No other mat has felt the patient since."""
    facts: StayFacts | None = None
    """They are given while the patient is unseen and not discharged."""
    is_far: bool = False
    """They are on record in another ward, so their alerts do not reach this one."""
    is_told: bool = False
    """This ward has the alert of their forbidden posture, where they are on record."""
    kept: Kept | None = None
    """It is given for a patient who was discharged, is to be watched on, and may not have gone."""


@dataclass(frozen=True, slots=True)
class Transit:
    """That transfer, beside the bed's own state and mat."""

    last: LastTransfer
    leaver: Folded | None
    """The patient's clocks, if the transfer has their facts."""
    own: StayState
    sensor: MatSensor | None
    is_free: bool
    """Nobody is admitted to the bed."""
    lent_until: float

    @property
    def guest(self) -> Folded | None:
        """The patient, while their clocks follow this bed's mat."""
        if self.leaver is None or self.is_free:
            return self.leaver if self.own.is_lent else None
        theirs, mat = self.leaver.state, self.sensor and self.sensor.state.id
        return self.leaver if theirs.lingers and theirs.mat == mat else None

    @property
    def has_body(self) -> bool:
        """The mat still has the body that it had then, and nobody has claimed it for this stay."""
        own, body_since = self.own, self.sensor and self.sensor.body_since
        if own.is_lent or self.guest:
            return True
        if own.lingers:
            return (body_since or NEVER) < own.placed_at
        if self.last.kept:
            return (body_since or NEVER) <= max(self.last.kept.at, own.stranger_since or 0)
        return bool(own.leftover_until and own.gap is Gap.AWAITED and not own.mat_is_empty)

    @property
    def is_left_behind(self) -> bool:
        """That body is the patient's, for all that is known."""
        return self.has_body and self.last.is_unseen

    @property
    def may_be_here(self) -> bool:
        """So may a later one be, unless it can be that of the bed's own patient."""
        is_unseen = self.leaver and (self.is_free or self.own.lingers)
        return bool(self.is_left_behind or is_unseen or self.last.kept)

    @property
    def in_doubt_since(self) -> float | None:
        """The bed's own patient has had a body since then that may be the discharged one's."""
        kept, came_at = self.last.kept, self.own.first_here_at
        if not (kept and came_at) or self.own.lingers or self.has_body:
            return None
        return kept.came_at or came_at

    @property
    def fall_risk(self) -> bool:
        """Whether a body that gets up may be that of a patient who can fall."""
        is_theirs = self.may_be_here or self.has_body or self.own.leftover_until
        return bool(is_theirs) and self.last.stay.plan.fall_risk

    @property
    def forbidden(self) -> tuple[Posture, ...]:
        """What the body in the bed must not lie in, on their account."""
        return self.last.stay.plan.forbidden if self.may_be_here else ()

    def owns_exit(self, at: float, slack_s: float) -> bool:
        """Whether an exit of that time belongs in their record."""
        return bool(self.leaver) and (self.own.lingers or at <= self.lent_until + slack_s)
