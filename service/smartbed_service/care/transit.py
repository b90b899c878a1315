"""What a bed knows of the patient who was transferred from it, and may not have gone."""

from dataclasses import dataclass

from msgspec import Struct

from smartbed_core.pose import Posture
from smartbed_service.care.folding.fold import Folded
from smartbed_service.care.folding.stay_facts import StayFacts
from smartbed_service.care.folding.stay_state import StayState
from smartbed_service.care.records import NEVER, Gap, Stay
from smartbed_service.care.sensing.sensor import MatSensor


class Kept(Struct, frozen=True):
    """When a patient was discharged, and when their turn was due."""

    at: float
    due_at: float | None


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
    """It is given for a patient who was discharged, and is to be watched on."""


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
            return (body_since or NEVER) <= self.last.kept.at
        return bool(own.leftover_until and own.gap is Gap.AWAITED and not own.mat_is_empty)

    @property
    def is_left_behind(self) -> bool:
        """That body is the patient's, for all that is known."""
        return self.has_body and self.last.is_unseen

    @property
    def may_be_here(self) -> bool:
        """So may a later one be, unless it can be that of the bed's own patient."""
        return self.is_left_behind or bool(self.leaver and (self.is_free or self.own.lingers))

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
