"""All the rules for one bed. Facts and times go in; changes to alerts come out."""

from msgspec import Struct
from msgspec.structs import replace

from smartbed_core.messages import Reading
from smartbed_core.pose import Pose
from smartbed_service.care.alerts.book import AlertBook, Moment
from smartbed_service.care.alerts.conditions import CONDITIONS, Lent, Situation
from smartbed_service.care.cues import cues_of
from smartbed_service.care.folding.fold import Folded, fold
from smartbed_service.care.folding.stay_facts import StayFacts
from smartbed_service.care.limits import Limits
from smartbed_service.care.records import (
    NEVER,
    Alert,
    AlertEvent,
    AnyStretch,
    Discharge,
    Gap,
    Pause,
    Plan,
    Stay,
    ending_from,
)
from smartbed_service.care.sensing.sensor import MatSensor


class LastTransfer(Struct, frozen=True):
    """The stay that left a bed by a transfer, as it is now. Its body may still be there."""

    stay: Stay
    is_unseen: bool
    """No other mat has felt the patient since."""
    facts: StayFacts | None = None
    """They are given while the patient is unseen and not discharged."""
    is_far: bool = False
    """They are on record in another ward, so their alerts do not reach this one."""
    is_told: bool = False
    """This ward has the alert of their forbidden posture, where they are on record."""


class BedRecord(Struct, forbid_unknown_fields=True):
    """What the store has of one bed."""

    facts: StayFacts
    mat: str | None
    revision: int = 0
    alerts: list[Alert] = []
    """The open ones, and those that were resolved lately."""
    last_discharge: Discharge | None = None
    last_transfer: LastTransfer | None = None
    unsaved: list[AlertEvent] = []


class BedMonitor:
    """One stay in one bed. It reads no clock and does no I/O. Call `tick` at `next_tick`."""

    folded: Folded
    leaver: Folded | None
    """The patient who was transferred from this bed, while no other mat has felt them."""

    def __init__(
        self, record: BedRecord, sensor: MatSensor | None, limits: Limits, now: float
    ) -> None:
        self.record = record
        self.stay = record.facts.stay
        self.sensor = sensor
        self.limits = limits
        self.book = AlertBook(limits, self.stay, record.alerts, record.unsaved)
        self._wake_at = -NEVER
        self._last_tick = now
        self._sensed = -1
        self._settled_at = -NEVER
        self._recent: Folded | None = None
        if sensor:
            sensor.tick(now)
        self.refold(now)

    @property
    def next_tick(self) -> float:
        """When something may happen even if no frame comes."""
        if (sensor := self.sensor) is None:
            return self._wake_at
        return min(self._wake_at, sensor.stale_at) if sensor.changes == self._sensed else -NEVER

    @property
    def clocks_kept(self) -> bool:
        """Whether the bed's nameless stay began with the clocks of the patient who left it."""
        opening, is_nameless = self.record.facts.opening, not self.stay.patient
        return (
            bool(opening and not opening.episode and is_nameless) and not self.folded.state.is_lent
        )

    @property
    def guest(self) -> Folded | None:
        """That patient, while they still lie on this bed's mat."""
        leaver, own = self.leaver, self.folded.state
        is_here = leaver and leaver.state.lingers and leaver.state.mat == self.record.mat
        return leaver if own.is_lent or (is_here and self.stay.patient) else None

    @property
    def of_body(self) -> Folded:
        """The clocks that the bed shows. A free one has those of its guest."""
        return (self.folded.state.is_lent and self.leaver) or self.folded

    @property
    def pause(self) -> Pause | None:
        """A free bed keeps that of the patient who left it, until another body comes."""
        state = self.folded.state
        is_theirs = not (self.stay.patient or state.first_body_at or state.pause)
        return self.leaver.state.pause if self.leaver and is_theirs else state.pause

    @property
    def fall_risk(self) -> bool:
        """The patient is one, or a transferred one who may be the body in the bed."""
        state, last = self.folded.state, self.record.last_transfer
        is_free = self.leaver and not self.stay.patient
        may_be_here = state.leftover_until or is_free or self.has_last_body
        is_own = state.plan.fall_risk and not state.lingers
        return is_own or bool(last and may_be_here and last.stay.plan.fall_risk)

    @property
    def plan(self) -> Plan:
        """That of the body in the bed. One that may be a transferred patient has their limits."""
        state, left = self.of_body.state, self.left_behind
        unseen = self.not_moved or (left.stay if left and not state.lingers else None)
        if self.folded.state.is_lent:
            return state.plan.nameless()
        if unseen is None:
            return state.plan
        forbidden = tuple(dict.fromkeys((*state.plan.forbidden, *unseen.plan.forbidden)))
        return replace(state.plan, forbidden=forbidden, fall_risk=self.fall_risk)

    @property
    def left_behind(self) -> LastTransfer | None:
        """The transfer from this bed that came early, while the mat still has its body."""
        last, is_there = self.record.last_transfer, self.folded.state.is_lent or self.has_last_body
        return last if is_there and last and last.is_unseen else None

    @property
    def has_last_body(self) -> bool:
        """The bed's patient is awaited, and the mat has felt another body since before that."""
        state, body_since = self.folded.state, self.sensor and self.sensor.body_since
        if state.lingers:
            return bool(self.guest) or (body_since or NEVER) < state.placed_at
        return bool(state.leftover_until and state.gap is Gap.AWAITED and not state.mat_is_empty)

    @property
    def not_moved(self) -> Stay | None:
        """The transferred stay that no mat has felt since, while this free bed has a body.

        That body is theirs if it is `left_behind`, and may be if it came later.
        """
        last, state = self.record.last_transfer, self.of_body.state
        has_body = state.body_since is not None and not self.stay.patient
        has_left = not self.stay.patient and any(
            a.stay_id == (last and last.stay.id) for a in self.book.open.values()
        )
        return last.stay if last and self.leaver and (has_body or has_left) else None

    @property
    def newcomer(self) -> Stay:
        """The bed's stay, without what its plan has only from the patient who was last here."""
        stay, last = self.stay, self.folded.state.plan_of_last
        if stay.patient or last is None:
            return stay
        own = Plan().with_changes(last, stay.plan)
        # Staff who saved the plan saw that its fall alarm was on.
        return replace(stay, plan=replace(own, fall_risk=stay.plan.fall_risk and stay.plan != last))

    def refold(self, now: float) -> None:
        """Work out the clocks afresh from a checkpoint, which moves on behind them."""
        facts, changed_from = self._with_latest(self.record.facts), now
        if sensor := self.sensor:
            changed_from, sensor.changed_from = min(sensor.changed_from, now), NEVER
        theirs = self.record.last_transfer and self.record.last_transfer.facts
        self.leaver = fold(self._with_latest(theirs), now) if theirs else None
        times, recent = self.limits.checkpoint_times(now), self._recent
        if self._settled_at < times.renew_before:
            self.folded, self._recent = fold(facts, now, times.settled), None
            self._settled_at, facts = times.settled, _from_checkpoint(facts, self.folded)
        else:
            usable = recent and recent.checkpoint_at <= changed_from and recent.checkpoint
            since = replace(facts, checkpoint=usable) if usable else facts
            self.folded = self._recent = fold(since, now, times.recent)
        # A new value, since another thread may be writing the old one to the spool.
        self.record.facts = facts

    def tick(self, now: float) -> None:
        """Let time pass: notice a lost signal, and raise, change and resolve alerts."""
        if sensor := self.sensor:
            sensor.tick(now)
            self._sensed = sensor.changes
        self.refold(now)
        state, of_body, pause = self.folded.state, self.of_body, self.pause
        moment = Moment(now, min(each.next_at for each in (self.folded, self.leaver) if each))
        last = self.record.last_transfer if self.left_behind or self.not_moved else None
        bed = Situation(
            of_body.state if last and last.is_far else state,
            sensor,
            self.book,
            self.limits,
            moment,
            is_admitted=self.stay.patient is not None,
            fall_risk=self.fall_risk,
            also_forbidden=last.stay.plan.forbidden if last and not last.is_told else (),
            lent=self._lent,
            last_tick=self._last_tick,
        )
        pauses: dict[str | None, Pause | None] = {self.stay.id: pause}
        if (lent := bed.lent) and self.leaver:
            pauses[lent.to.id] = self.leaver.state.pause
        for kind, condition in CONDITIONS.items():
            self.book.require(kind, condition(bed), pauses, now)
        self.book.tick(pauses, moment)
        # The board must hear when these come or go.
        if (due_at := of_body.state.due_at) is not None:
            moment.reached(due_at - self.limits.due_soon_s)
            moment.reached(due_at)
        cues_of(of_body.state, moment)
        self._wake_at, self._last_tick = moment.wake_at, now

    def advance(self, to: float) -> None:
        """Let time pass with no frames, so that each alert comes exactly when it is due."""
        while (at := self.next_tick) < to:
            self.tick(max(at, self._last_tick))

    def replay(self, reading: Reading, pose: Pose, at: float) -> None:
        """Take a frame of the past, with the time that passed before it."""
        assert self.sensor is not None
        if self.next_tick < at:
            self.advance(at)
        self.sensor.see(reading, pose, at)
        if self.next_tick <= at:
            self.tick(at)

    def copied(self) -> BedRecord:
        """The record as it is now, for another thread."""
        return replace(self.record, alerts=self.book.alerts, unsaved=[*self.book.events])

    @property
    def _lent(self) -> Lent | None:
        last, until = self.record.last_transfer, self.record.facts.occupancies[-1].lent_until
        return Lent(last.stay, until) if last and self.leaver and until else None

    def _with_latest(self, facts: StayFacts) -> StayFacts:
        """With what this bed's mat has sensed since they were read."""
        if self.sensor is None:
            return facts
        mat, own = self.sensor.state.id, self.sensor.record
        return replace(
            facts,
            stretches=facts.stretches | {mat: _joined(facts.stretches.get(mat, []), own.stretches)},
            sites=facts.sites | {mat: _joined(facts.sites.get(mat, []), own.sites)},
        )


def _from_checkpoint(facts: StayFacts, folded: Folded) -> StayFacts:
    at = folded.checkpoint_at
    return replace(
        facts,
        checkpoint=folded.checkpoint,
        stretches={mat: ending_from(lane, at) for mat, lane in facts.stretches.items()},
        sites={mat: ending_from(lane, at) for mat, lane in facts.sites.items()},
    )


def _joined(stored: list[AnyStretch], latest: list[AnyStretch]) -> list[AnyStretch]:
    """The sensor's own stretches, after the stored ones that it no longer holds."""
    if not latest:
        return stored
    earlier = [stretch for stretch in stored if stretch.start < latest[0].start]
    if earlier:
        earlier[-1] = replace(earlier[-1], end=latest[0].start)
    return earlier + latest
