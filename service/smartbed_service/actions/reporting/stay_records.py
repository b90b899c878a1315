"""Reading the records of some stays for a report. Times are the record's."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from msgspec.structs import replace
from sqlalchemy import Connection

from smartbed_core.pose import Posture
from smartbed_core.settings import Settings
from smartbed_service.actions import board
from smartbed_service.care import board_view
from smartbed_service.care.errors import NotFoundError
from smartbed_service.care.limits import limits_of
from smartbed_service.care.records import (
    NEVER,
    Alert,
    BedState,
    ChartedEvent,
    Episode,
    Handover,
    Occupancy,
    PlanVersion,
    RiskScore,
    Stay,
    Wound,
)
from smartbed_service.care.reporting import reports
from smartbed_service.store import alerts, facts, history, moves, outcomes, poses


class StayRecords:
    """Some stays, and their records in a few queries however many the stays are."""

    def __init__(
        self, db: Connection, settings: Settings, ids: Collection[str], now: float
    ) -> None:
        self._db, self._settings, self._now = db, settings, now
        self._blocks = settings.beds_by_id
        self.by_id = history.recorded_stays(db, ids)
        if self.by_id.keys() != set(ids):
            raise NotFoundError("there is no such stay")
        beds = [s.bed for s in self.by_id.values() if s.end is None and s.bed in self._blocks]
        self._monitors = board.monitors(db, limits_of(settings.care), beds, now)
        self.folded = {monitor.stay.id: monitor.folded for monitor, _ in self._monitors.values()}

    @cached_property
    def _states(self) -> dict[str, BedState]:
        """The bed now, of each stay that lasts."""
        return {
            monitor.stay.id: board_view.bed_state(
                monitor, self._blocks[bed].ward, self._now, is_watched
            )
            for bed, (monitor, is_watched) in self._monitors.items()
        }

    @cached_property
    def occupancies(self) -> dict[str, list[Occupancy]]:
        """The beds that each stay has been in, oldest first."""
        return facts.occupancies(self._db, self.by_id)

    @cached_property
    def assessments(self) -> dict[str, tuple[list[Wound], list[RiskScore]]]:
        """Each stay's wounds and risk scores, oldest first."""
        return outcomes.assessments_by_stay(self._db, self.by_id.values())

    @cached_property
    def turn_intervals(self) -> dict[str, dict[float, float]]:
        """Each stay's interval by day, from each time on."""
        places = {id_: self.occupancies[id_] for id_ in self.by_id}
        rules = facts.rules(self._db, places, limits_of(self._settings.care))
        return {
            id_: reports.turn_intervals(stay, self._plans[id_], rules[id_])
            for id_, stay in self.by_id.items()
        }

    @cached_property
    def _plans(self) -> dict[str, list[PlanVersion]]:
        return facts.plans(self._db, self.by_id)

    def records(
        self,
        spans: Mapping[str, tuple[float, float]],
        *,
        with_answers: bool = True,
        with_restlessness: bool = False,
    ) -> dict[str, reports.Records]:
        """All that each stay has between its own times."""
        db, ids = self._db, self.by_id
        span = min(each[0] for each in spans.values()), max(each[1] for each in spans.values())
        (episodes, charted), open_then = self.episodes_and_charted(*span), self._alerts(*span)
        at_an_end = [id_ for id_, own in spans.items() if {*own} & {ids[id_].start, ids[id_].end}]
        strays = history.charted_outside_stays(db, at_an_end)
        pauses = history.pauses_by_stay(db, ids, *span)
        swaps = moves.side_swaps_under(db, ids)
        moved = moves.of_stays(db, ids)
        turns = outcomes.turns_by_stay(db, ids, *span, self.folded)
        shear = outcomes.shear_by_stay(db, ids, *span, self.folded)
        every = (alert for theirs in open_then.values() for alert in theirs if with_answers)
        answered = {alert.id for alert in every if alert.acknowledged_by or alert.resolved_by}
        answers = alerts.answers_to(db, answered)

        def of(id_: str, since: float, until: float) -> reports.Records:
            theirs = {alert.id: alert for alert in open_then[id_] if _was_open(alert, since, until)}
            steps, stay = reports.RESTLESSNESS_STEPS, ids[id_]
            outside = [
                event
                for event in strays[id_]
                if event.time < since == stay.start or event.time > until == stay.end
            ]
            return reports.Records(
                episodes[id_],
                list(theirs.values()),
                [event for event in charted[id_] if since <= event.time <= until] + outside,
                [pause for pause in pauses[id_] if pause.stands],
                history.with_origins(moved[id_]) if stay.patient else (),
                self._plans[id_],
                [event for event in answers if event.alert.id in theirs],
                [pause for pause in pauses[id_] if not pause.stands],
                poses.restlessness(db, id_, since, until, steps) if with_restlessness else (),
                turns[id_],
                shear[id_],
                self.had_body(stay, episodes[id_], since),
                swaps[id_],
            )

        return {id_: of(id_, *own) for id_, own in spans.items()}

    def handover(
        self, stay_id: str, span: tuple[float, float], records: reports.Records
    ) -> Handover:
        """The report of one stay's `records`."""
        stay, state = self.by_id[stay_id], self._states.get(stay_id)
        if state:
            every_s = stay.plan.turn_every_s or state.turn_every_s
            return reports.handover(stay, *span, every_s, records, state)
        *_, last_s = self.turn_intervals[stay_id].values()
        sheet = reports.handover(stay, *span, last_s, records, None)
        wounds, scores = self.assessments[stay_id]
        unhealed = tuple(wound for wound in wounds if wound.healed_at is None)
        return replace(sheet, wounds=unhealed, risk=scores[-1] if scores else None)

    def had_body(self, stay: Stay, episodes: Iterable[Episode], at: float) -> bool:
        """Whether a body was in an anonymous stay's bed at that time, or when last known."""
        if stay.patient:
            return False
        then = (each for each in episodes if each.start <= at < (each.end or NEVER))
        known = next((each for each in then if each.gap in reports.OF_A_BODY), None)
        known = known or history.last_episode(self._db, stay.id, at, reports.OF_A_BODY)
        return known is not None and known.posture is not Posture.EMPTY

    def episodes(self, start: float, end: float) -> defaultdict[str, list[Episode]]:
        """The cache holds all but the latest, which time and a silent worker also change."""
        found = history.episodes_by_stay(self._db, self.by_id, start, end)
        for stay_id, folded in self.folded.items():
            since = folded.episodes[0].start if folded.episodes else NEVER
            found[stay_id] = [e for e in found[stay_id] if e.start < since] + folded.episodes
        return found

    def episodes_and_charted(
        self, start: float, end: float
    ) -> tuple[defaultdict[str, list[Episode]], defaultdict[str, list[ChartedEvent]]]:
        """The episodes reach far enough beyond these times to tell if a charted turn was seen."""
        within_s = self._settings.care.charted_turn_within.total_seconds()
        episodes = self.episodes(start - within_s, end + within_s)
        charted = history.charted_by_stay(self._db, self.by_id, start, end)
        for stay_id, events in charted.items():
            charted[stay_id] = reports.with_sensed(events, episodes, within_s, self._now)
        return episodes, charted

    def _alerts(self, start: float, end: float) -> defaultdict[str, list[Alert]]:
        """Each stay's own, and the technical ones of its beds while it was in them."""
        places: defaultdict[str, list[Occupancy]] = defaultdict(list)
        for occupancy in (each for theirs in self.occupancies.values() for each in theirs):
            places[occupancy.bed].append(occupancy)
        found: defaultdict[str, list[Alert]] = defaultdict(list)
        for alert in alerts.open_between(self._db, self.by_id, list(places), start, end):
            exposed = (
                o.stay_id for o in places[alert.bed] if _was_open(alert, o.start, o.end or end)
            )
            for stay_id in {alert.stay_id} if alert.stay_id else set(exposed):
                found[stay_id].append(alert)
        return found


def _was_open(alert: Alert, start: float, end: float) -> bool:
    """At any moment between these times."""
    return alert.raised_at <= end and (alert.resolved_at or NEVER) > start
