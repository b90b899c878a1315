"""All the rules for one bed. Facts and times go in; changes to alerts come out."""

from msgspec import Struct
from msgspec.structs import replace

from smartbed_core.messages import Reading
from smartbed_core.pose import Pose
from smartbed_service.care.alerts.book import AlertBook, Moment
from smartbed_service.care.alerts.conditions import CONDITIONS, Situation
from smartbed_service.care.cues import cues_of
from smartbed_service.care.folding.fold import Folded, fold
from smartbed_service.care.folding.stay_facts import StayFacts
from smartbed_service.care.limits import Limits
from smartbed_service.care.records import (
    NEVER,
    Alert,
    AlertEvent,
    AlertKind,
    AnyStretch,
    Discharge,
    Pause,
    Plan,
    Stay,
    ending_from,
)
from smartbed_service.care.sensing.sensor import MatSensor
from smartbed_service.care.transit import LastTransfer, Transit, unanswered_exit_at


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
    transit: Transit | None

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
        opening = self.record.facts.opening
        return bool(opening and not opening.episode and not self.stay.patient)

    @property
    def shows_guest(self) -> bool:
        """The bed is free, and stands for the transferred patient who still lies in it."""
        is_free = not (self.stay.patient or self.clocks_kept)
        return bool(is_free and self.transit and self.transit.guest)

    @property
    def shown(self) -> Folded:
        """The clocks that the bed shows."""
        return (self.shows_guest and self.transit and self.transit.guest) or self.folded

    @property
    def pause(self) -> Pause | None:
        """A free bed keeps that of the patient who left it, until another body comes."""
        state, leaver = self.folded.state, self.transit and self.transit.leaver
        is_theirs = not (self.stay.patient or state.first_body_at or state.pause)
        return leaver.state.pause if leaver and is_theirs else state.pause

    @property
    def fall_risk(self) -> bool:
        """The patient is one, or a transferred one who may be the body in the bed."""
        state, transit = self.folded.state, self.transit
        is_own = state.plan.fall_risk and not state.lingers
        return is_own or bool(
            transit and transit.fall_risk and (transit.leaver or not self.clocks_kept)
        )

    @property
    def plan(self) -> Plan:
        """That of the shown clocks. A body that may be a transferred patient has their limits."""
        state, transit = self.shown.state, self.transit
        if self.shows_guest:
            return state.plan.nameless()
        if transit is None or state.lingers or not (transit.has_body or state.body_since):
            return state.plan
        forbidden = tuple(dict.fromkeys((*state.plan.forbidden, *transit.forbidden)))
        return replace(state.plan, forbidden=forbidden, fall_risk=self.fall_risk)

    @property
    def in_doubt_since(self) -> float | None:
        """Since when the patient has had a body that may be a discharged one who came back."""
        return self.transit.in_doubt_since if self.transit else None

    @property
    def not_moved(self) -> Stay | None:
        """The patient who has left only on paper and may be in the bed, or has just got up."""
        if (transit := self.transit) and transit.last.kept:
            is_felt = transit.has_body or transit.in_doubt_since
            return transit.last.stay if is_felt or AlertKind.BED_EXIT in self.book.open else None
        if not (transit and transit.leaver):
            return None
        felt = self.shown.state if transit.is_free else self.sensor
        got_up = any(alert.stay_id == transit.last.stay.id for alert in self.book.open.values())
        is_here = transit.guest or (transit.may_be_here and felt and felt.body_since)
        return transit.last.stay if is_here or got_up else None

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
        facts = latest = self._with_latest(self.record.facts)
        changed_from = now
        if sensor := self.sensor:
            changed_from, sensor.changed_from = min(sensor.changed_from, now), NEVER
        times, recent = self.limits.checkpoint_times(now), self._recent
        if self._settled_at < times.renew_before:
            self.folded, self._recent = fold(facts, now, times.settled), None
            self._settled_at, facts = times.settled, _from_checkpoint(facts, self.folded)
        else:
            usable = recent and recent.checkpoint_at <= changed_from and recent.checkpoint
            since = replace(facts, checkpoint=usable) if usable else facts
            self.folded = self._recent = fold(since, now, times.recent)
        self._follow_kept(latest, now)
        # A new value, since another thread may be writing the old one to the spool.
        self.record.facts = facts
        self.transit = self._transit(now)

    def tick(self, now: float) -> None:
        """Let time pass: notice a lost signal, and raise, change and resolve alerts."""
        if sensor := self.sensor:
            sensor.tick(now)
            self._sensed = sensor.changes
        self.refold(now)
        transit, shown = self.transit, self.shown.state
        moment = Moment(now, self.folded.next_at)
        pauses: dict[str | None, Pause | None] = {self.stay.id: self.pause}
        if transit and transit.leaver:
            moment.reached(transit.leaver.next_at)
            pauses[transit.last.stay.id] = transit.leaver.state.pause
        bed = Situation(
            shown if transit and transit.last.is_far else self.folded.state,
            sensor,
            self.book,
            self.limits,
            moment,
            is_admitted=self.stay.patient is not None,
            fall_risk=self.fall_risk,
            transit=transit,
            last_tick=self._last_tick,
        )
        for kind, condition in CONDITIONS.items():
            self.book.require(kind, condition(bed), pauses, now)
        self.book.tick(pauses, moment)
        # The board must hear when these come or go.
        if (due_at := shown.due_at) is not None:
            moment.reached(due_at - self.limits.due_soon_s)
            moment.reached(due_at)
        cues_of(shown, moment)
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

    def _follow_kept(self, facts: StayFacts, now: float) -> None:
        if (last := self.record.last_transfer) is None or last.kept is None:
            return
        felt, placed_at = (
            facts.stretches.get(self.record.mat or "", ()),
            facts.occupancies[-1].start,
        )
        as_of = unanswered_exit_at(self.book.open.values()) or now
        kept = last.kept.after(felt, placed_at, self.limits.away_after_s, as_of)
        self.record.last_transfer = replace(last, kept=kept) if kept else None

    def _transit(self, now: float) -> Transit | None:
        if (last := self.record.last_transfer) is None:
            return None
        leaver = fold(self._with_latest(last.facts), now) if last.facts else None
        lent_until = self.record.facts.occupancies[-1].lent_until or -NEVER
        is_free = self.stay.patient is None
        return Transit(last, leaver, self.folded.state, self.sensor, is_free, lent_until)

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
