"""Entering things as nurses and the HL7 feed do, through the real actions."""

from datetime import UTC, datetime

from smartbed_core.pose import Posture
from smartbed_core.sites import Site
from smartbed_service.actions import (
    admissions,
    alert_answers,
    charting,
    corrections,
    identifying,
    mats,
    pausing,
    plans,
)
from smartbed_service.actions.moving import check_identified
from smartbed_service.care.errors import ConflictError
from smartbed_service.care.records import ChartKind, Patient, PauseReason, Plan
from smartbed_service.store import alerts, history
from smartbed_service.workers.hl7.events import AUTHOR
from smartbed_service.workers.hl7.message import read_adt
from smartbed_service.workers.hl7.settling import apply_message
from tests.service.care.scenes import START

_EVENTS = {
    "admit": "A01",
    "transfer": "A02",
    "discharge": "A03",
    "undo_transfer": "A12",
    "undo_discharge": "A13",
}


class Staff:
    """Each public method but `enter` is what an entry can be."""

    def __init__(self):
        self.stay_ids = {}
        self._last_entry = {}

    def enter(self, past, entry):
        details = dict(entry.details)
        time = details.pop("time", None)
        # A message that is dated now counts as undated, and the twin ward's entries are dated.
        is_message = details.pop("by", None) == "hl7" and time != entry.at
        if time is not None:
            details["time"] = START + time
        with past.staff_transaction(START + entry.at, AUTHOR if is_message else "Nurse") as act:
            if entry.what in _EVENTS:
                self._say_who_it_is(act)
            if is_message:
                self._send(act, _EVENTS[entry.what], entry.who, **details)
            else:
                getattr(self, entry.what)(act, entry.who, **details)
            if entry.what == "admit":
                number = _patient(entry.who).record_number
                (stay,) = history.stays(act.db, record_number=number).items
                self.stay_ids[entry.who] = stay.id

    def admit(self, act, who, bed, orders=None, time=None):
        admissions.admit(act, bed, _patient(who), _plan(orders) if orders else None, time=time)

    def transfer(self, act, who, bed, **options):
        admissions.transfer(act, self.stay_ids[who], bed, **options)

    def discharge(self, act, who, time=None):
        admissions.discharge(act, self.stay_ids[who], time=time)

    def undo_transfer(self, act, who, bed):
        corrections.cancel_transfer(act, self.stay_ids[who])

    def undo_discharge(self, act, who, bed):
        corrections.reopen(act, self.stay_ids[who], bed)

    def correct_move(self, act, who, time):
        standing = [m for m in history.stay_moves(act.db, self.stay_ids[who]) if m.stands]
        corrections.correct_move(act, max(standing, key=lambda move: move.time).id, time=time)

    def place_mat(self, act, _, bed, mat):
        mats.place_mat(act, bed, mat)

    def change_plan(self, act, who, orders, time=None):
        plans.change_plan(act, self.stay_ids[who], _plan(orders), time)

    def chart(self, act, who, kind, posture=None, time=None):
        details = {"posture": posture and Posture(posture), "note": who.name, "time": time}
        self._last_entry[who] = charting.chart(act, self.stay_ids[who], ChartKind(kind), **details)

    def strike_entry(self, act, who):
        charting.correct(act, self._last_entry[who].id, None)

    def pause(self, act, who, reason, **options):
        entered = pausing.pause(act, self.stay_ids[who], PauseReason(reason), **options)
        self._last_entry[who] = entered

    def strike_pause(self, act, who):
        pausing.correct_pause(act, self._last_entry[who].id, struck=True)

    def resume(self, act, who):
        """The page offers it only while there is a pause, which a return to bed can end."""
        running = act.monitor(act.stay(self.stay_ids[who]).bed).folded.state.pause
        if running and running.lasts(act.now):
            pausing.resume(act, self.stay_ids[who])

    def answer_alerts(self, act, _):
        """Nobody answers in the instant of an alert, and the oracle could not see such a one."""
        for alert in (a for a in alerts.open_alerts(act.db) if a.raised_at < act.now):
            (alert_answers.resolve if alert.kind.waits_for_person else alert_answers.acknowledge)(
                act, alert.id
            )

    def _say_who_it_is(self, act):
        """Only when a move would be refused. Here no discharged patient ever comes back unasked."""
        for bed in act.settings.beds_by_id:
            try:
                check_identified(act, act.monitor(bed))
            except ConflictError:
                identifying.confirm_body(act, bed)

    def _send(self, act, event, who, bed="", time=None):
        sent, happened = (
            f"{datetime.fromtimestamp(t, UTC):%Y%m%d%H%M%S%z}" for t in (act.now, time or act.now)
        )
        segments = (
            f"MSH|^~\\&|PAS|GENERAL|SMARTBED||{sent}||ADT^{event}|{event}-{sent}-{who.number}|P|2.5",
            f"EVN|{event}|{sent}||||{happened}",
            f"PID|1||{_patient(who).record_number}^^^GENERAL^MR||{who.name}",
            f"PV1|1|I|^^{bed}{'|' * 16}V{who.number}",
        )
        adt = read_adt("\r".join(segments).encode(), act.settings.integrations.hl7)
        if remark := apply_message(act, adt):
            raise AssertionError(f"{event} changed nothing: {remark}")


def _patient(who):
    return Patient(who.name, f"R{who.number}", "GENERAL", f"V{who.number}")


def _plan(orders):
    return Plan(
        orders.turn_every_s,
        tuple(map(Posture, orders.forbidden)),
        tuple(map(Site, orders.wounds)),
        orders.fall_risk,
        walks_alone=orders.walks_alone,
    )
