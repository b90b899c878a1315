"""Where a stay stands at one time."""

from msgspec import Struct, field

from smartbed_core.pose import Posture
from smartbed_core.sites import ALL_SITES, Site
from smartbed_service.care.records import (
    NEVER,
    SILENT,
    SURFACE_OF,
    Episode,
    Gap,
    Pause,
    PauseReason,
    Plan,
    ShearKind,
    ShearPeriod,
    Surface,
    WardRules,
    Whereabouts,
)
from smartbed_service.care.skin.assessments import Assessments
from smartbed_service.care.skin.site_clocks import Skin
from smartbed_service.care.turning.outcomes import Turns
from smartbed_service.care.turning.weight import Weight

_SHALLOW_TILT_DEG = 8


class OpeningClock(Struct, frozen=True, forbid_unknown_fields=True):
    """A clock's reading in an `Opening`."""

    began: float
    banked_s: float
    on_since: float | None
    off_since: float | None


class Opening(
    Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag=1, tag_field="format"
):
    """Clocks that a stay takes over, where the facts behind them are not its own.

    They are those of version 0.1 at the upgrade, or those of a body that was discharged
    while it still lay in the bed. This is a stored format.
    """

    at: float
    posture: Posture
    since: float | None
    blind_since: float | None
    unsure_since: float | None
    body_seen: bool
    body_since: float | None
    seated_at: float | None
    last_turn_at: float | None
    surface: Surface | None
    charted: bool
    unplaced_s: float = 0.0
    surfaces: dict[Surface, OpeningClock]
    last_left: dict[Surface, float]
    sites: dict[Site, OpeningClock]
    episode: Episode | None = None


class StayState(Struct, forbid_unknown_fields=True):
    """What the fold carries from one fact to the next. Stored, it is only a cache."""

    at: float
    """It holds every fact from before this time."""
    rules: WardRules
    plan: Plan = Plan()
    pause: Pause | None = None
    """The latest, whether it has ended or not."""
    episode: Episode | None = None
    weight: Weight = field(default_factory=Weight)
    skin: Skin = field(default_factory=Skin)
    turns: Turns = field(default_factory=Turns)
    shear: dict[ShearKind, ShearPeriod] = {}
    """The periods that have not ended."""
    assessments: Assessments = field(default_factory=Assessments)

    bed: str | None = None
    mat: str | None = None
    came_from: str | None = None
    """The bed before, if it was a transfer that brought them to this mat."""
    entered_at: float = -NEVER
    """When the stay came to this mat."""
    placed_at: float = -NEVER
    """When the record put it in this bed, or this bed's mat under it."""
    lingers: bool = False
    """The patient is still on the mat of the bed that they came from."""
    is_lent: bool = False
    """The body in this free bed is such a patient's, so it has no clocks and no history here."""
    first_here_at: float | None = None
    """When the first body that it saw here got onto it."""
    mat_sites: tuple[int, int] = (0, ALL_SITES)
    mat_is_empty: bool = False
    bed_head_deg: float | None = None
    slid_mm: float = 0.0
    mat_movements: int | None = None

    posture: Posture = Posture.UNKNOWN
    """The last one that a mat confirmed. A gap leaves it as it is."""
    is_side_in_doubt: bool = False
    """That mat may have lain the other way up then, so the other side would be no turn."""
    since: float | None = None
    roll_deg: float | None = None
    gap: Gap | None = None
    blind_since: float | None = None
    last_turn_at: float | None = None

    first_body_at: float | None = None
    body_since: float | None = None
    """When the patient got onto the mat, until they are known to have left it."""
    left_at: float | None = None
    """Since when they have been at the edge or out of the bed, after being in it."""
    vanished_at: float | None = None
    seated_at: float | None = None
    is_up: bool = False
    """The mat saw them get up, and they have been neither back nor under a pause since."""
    charted_at: float = -NEVER
    said_out_at: float = -NEVER
    heels_floated_at: float = -NEVER

    is_awaited: bool = False
    """They came to this mat on paper with a running clock, and it has yet to see them."""
    awaited_body_since: float | None = None
    """When the body that ended that wait got onto the mat. It was only presumed to be theirs."""
    could_arrive: tuple[float, float] | None = None
    """The times between which they can have got onto another mat."""
    stranger_since: float | None = None
    """A body that got onto the mat at this time or before is somebody else."""
    leftover_until: float | None = None
    """The same for the last occupant's body, which is expected to go."""
    may_be_leftover: bool = False
    """The mat was blind between that body and the present one, so they may be the same."""
    plan_of_last: Plan | None = None
    """The plan as it was for that body. Only what staff have changed since is another's."""

    @property
    def interval_s(self) -> float:
        """The time between this patient's turns."""
        return self.plan.turn_every_s or self.rules.interval_s(self.rules.is_night)

    @property
    def day_interval_s(self) -> float:
        """The same by day. A site's limit follows this one, so nightfall ends no alert."""
        return self.plan.turn_every_s or self.rules.turn_every_s

    @property
    def due_at(self) -> float | None:
        """When the running clock reaches the plan's interval, or the chair's limit."""
        if (surface := self.weight.surface) is None:
            return None
        clock, rules = self.weight.clocks.of[surface], self.rules
        due_at = clock.reaches(self.interval_s)
        if rules.changes_at and due_at > rules.changes_at and not self.plan.turn_every_s:
            due_at = max(rules.changes_at, clock.reaches(rules.interval_s(not rules.is_night)))
        if self.seated_at is not None:
            return min(due_at, self.seated_at + self.rules.chair_limit_s)
        return due_at

    @property
    def has_shallow_tilt(self) -> bool:
        """The patient is seen to lean to one side, but too little for a turn."""
        is_supine = not self.gap and self.posture is Posture.SUPINE
        return is_supine and abs(self.roll_deg or 0) >= _SHALLOW_TILT_DEG

    @property
    def risk_due_at(self) -> float | None:
        """When the risk should be scored again. A ward that gives no scores is never asked."""
        risk = self.assessments.risk
        return risk.time + self.rules.rescore_every_s if risk else None

    @property
    def in_chair(self) -> bool:
        """Staff have recorded "in chair", and the patient is not yet back."""
        pause = self.pause
        recorded = pause and pause.reason is PauseReason.IN_CHAIR and pause.ended_at is None
        return self.seated_at is not None or bool(recorded)

    @property
    def whereabouts(self) -> Whereabouts | None:
        """None while the patient is in bed, or may be."""
        if self.seated_at is not None:
            return Whereabouts.CHAIR
        if self.gap or self.posture is not Posture.EMPTY:
            return None
        return Whereabouts.UP if self.is_up else Whereabouts.ELSEWHERE

    @property
    def absent_since(self) -> float | None:
        """Since when they have been out of bed or awaited in it, with no word of where they are."""
        if self.in_chair:
            return None
        if self.is_awaited or self.lingers:
            return self.placed_at if self.mat else None
        since = max(self.since or 0, self.said_out_at)
        is_out = self.posture is Posture.EMPTY and self.body_since is None
        return since if is_out and (self.last_turn_at or 0) <= since else None

    @property
    def is_on_mat(self) -> bool:
        """The mat feels the patient, or did when it last could."""
        return self.body_since is not None and not (self.is_awaited or self.vanished_at)

    @property
    def may_be_on_mat(self) -> bool:
        """It feels them or a body that may be theirs, or it broke while their clock ran."""
        if self.gap is Gap.AWAITED:
            return not self.mat_is_empty
        is_broken = self.gap in SILENT or self.gap is Gap.UNREADABLE
        is_doubted = self.is_awaited or self.vanished_at
        return self.is_on_mat or bool(is_broken and self.weight.surface and not is_doubted)

    @property
    def known_posture(self) -> Posture:
        """The last that a mat confirmed, unless staff have charted a turn since it lost sight."""
        if not self.weight.charted:
            return self.posture
        # The back bears several postures, and a turn that is taken over keeps only its surface.
        postures = filter(None, (self.turns.charted_to, *SURFACE_OF))
        return next((p for p in postures if SURFACE_OF[p] is self.weight.surface), Posture.UNKNOWN)

    @property
    def is_restricted(self) -> bool:
        """The patient is in a posture that the plan forbids, for all that is known."""
        return self.known_posture in self.plan.forbidden and not self.seated_at

    def follow(self, rules: WardRules, at: float) -> None:
        """The ward has these rules from now on."""
        old_s, by_the_hour, self.rules = self.interval_s, at == self.rules.changes_at, rules
        self.weight.clocks.change_limit(
            old_s, self.interval_s, at, rules.relief_after_s, by_the_hour
        )

    def could_be(self, body_since: float) -> bool:
        """Whether a body that got onto another mat at that time can be this patient."""
        if self.first_body_at is None:
            return True
        return bool(
            self.could_arrive and self.could_arrive[0] <= body_since <= self.could_arrive[1]
        )
