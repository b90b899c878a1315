"""When each kind of alert is needed, and what it says. Each is asked again on every tick."""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace

from smartbed_core.dead_lines import without_offer
from smartbed_core.errors import as_sentence
from smartbed_core.pose import Posture
from smartbed_core.sites import Site
from smartbed_service.care.alerts.book import AlertBook, Moment, Need
from smartbed_service.care.folding.evidence import long_s
from smartbed_service.care.folding.stay_state import StayState
from smartbed_service.care.limits import Limits, in_words
from smartbed_service.care.records import (
    IN_BED,
    NEVER,
    AlertKind,
    Gap,
    PauseReason,
    Priority,
    Surface,
)
from smartbed_service.care.sensing.health import faults_of
from smartbed_service.care.sensing.sensor import MatSensor
from smartbed_service.care.skin.site_clocks import AT_RISK, HEELS, Skin
from smartbed_service.care.transit import Transit

_SIDE = {
    Surface.BACK: "back",
    Surface.LEFT: "left side",
    Surface.RIGHT: "right side",
    Surface.FRONT: "front",
}
_LYING = {
    Posture.SUPINE: "Lying on the back",
    Posture.LEFT: "Lying on the left side",
    Posture.RIGHT: "Lying on the right side",
    Posture.PRONE: "Lying face down",
    Posture.SITTING: "Sitting up",
    Posture.EDGE: "Sitting on the edge",
}


@dataclass(frozen=True, slots=True)
class Situation:
    """All that a condition may look at."""

    state: StayState
    sensor: MatSensor | None
    book: AlertBook
    limits: Limits
    moment: Moment
    is_admitted: bool
    fall_risk: bool
    """The patient is one, or the body that the last patient may have left in the bed."""
    transit: Transit | None
    last_tick: float


def prolonged_posture(bed: Situation) -> Need | None:
    """The running clock has reached the interval."""
    state, limits, reached = bed.state, bed.limits, bed.moment.reached
    surface, due_at = state.weight.surface, state.due_at
    if surface is None or due_at is None or not reached(due_at):
        return None
    clock = state.weight.clocks.of[surface]
    interval_s = min(clock.passed_s or NEVER, state.interval_s)
    return Need(
        Priority.MEDIUM if reached(due_at + limits.medium_after_s) else Priority.LOW,
        _overdue_in_words(state, surface, in_words(interval_s)) + _where_else(state),
        reopens_from=clock.began if clock.banked_s >= interval_s else due_at,
        escalated=reached(due_at + limits.escalate_after_s),
        # No mat has seen them leave for the chair, so any surface that it finds is the same cause.
        surface=Surface.UNKNOWN if state.seated_at and state.gap else surface,
    )


def _overdue_in_words(state: StayState, surface: Surface, interval: str) -> str:
    if state.seated_at is not None:
        return "In the chair, and due for a change of position."
    if surface is Surface.UNKNOWN:
        return f"No turn seen for longer than {interval}."
    if state.gap is None:
        return f"On the {_SIDE[surface]} for longer than {interval}."
    how = "charted" if state.weight.charted else "seen"
    return f"Last {how} on the {_SIDE[surface]}, with no turn known for longer than {interval}."


def _where_else(state: StayState) -> str:
    if state.lingers:
        return f" They are still in bed {state.came_from}."
    is_unseen = state.gap is Gap.AWAITED and state.came_from
    return f" They may still be in bed {state.came_from}." if is_unseen else ""


def site_not_relieved(bed: Situation) -> Need | None:
    """A site has stayed loaded through a turn, for all that is known."""
    state, reached, window_s = bed.state, bed.moment.reached, bed.limits.confirm_after_s
    limit_s = bed.limits.site_intervals * state.day_interval_s
    alert = bed.book.open.get(AlertKind.SITE_NOT_RELIEVED)
    named = alert.sites if alert else ()
    # Coming back to bed starts a surface's clock afresh, as a turn does.
    lying = state.weight.surface and state.weight.clocks.of[state.weight.surface]
    turned_at = max(state.last_turn_at or -NEVER, lying.began if lying else -NEVER)
    candidates: Container[Site] = AT_RISK
    if not reached(turned_at + 2 * window_s):
        candidates = named  # The mat has yet to confirm which sites the turn freed.
    elif state.whereabouts:
        candidates = named  # Out of bed, the chair's limit or `patient_away` calls staff.
    elif state.weight.charted:
        candidates = (*named, *HEELS)  # A turn frees the pelvis, but not always the heels.
    sites = tuple(
        site
        for site in AT_RISK
        if site in candidates
        and (clock := state.skin.clocks.of.get(site))
        # Otherwise the turn itself put it under load.
        and (site in named or clock.began < turned_at - window_s)
        and reached(clock.reaches(limit_s))
    )
    if not sites:
        return None
    detail = _unrelieved_in_words(state.skin, sites, limit_s) + _where_else(state)
    return Need(Priority.LOW, detail, sites=sites)


def _unrelieved_in_words(skin: Skin, sites: tuple[Site, ...], limit_s: float) -> str:
    def sentence(some: list[Site], claim: str) -> str:
        names = ", ".join(site.replace("_", " ") for site in some).capitalize()
        return f"{names}: {claim} for over {in_words(limit_s)}, although the patient has turned."

    felt = [site for site in sites if not skin.is_in_doubt(site)]
    sentences = [sentence(felt, "under load")] if felt else []
    if doubted := [site for site in sites if site not in felt]:
        is_unseen = skin.unseen_sites.issuperset(doubted)
        why = "cannot see there now" if is_unseen else "could not tell for part of that time"
        sentences += sentence(doubted, "perhaps under load"), f"The mat {why}."
    return " ".join(sentences)


def restricted_posture(bed: Situation) -> Need | None:
    """The plan forbids the posture that was confirmed, or charted where no mat sees."""
    state = bed.state
    if not state.is_restricted:
        return None if bed.is_admitted else _forbidden_to_leaver(bed)
    lying, since = _LYING[state.known_posture], state.since
    if state.weight.charted:
        lying, since = f"Charted as {lying.lower()}", state.last_turn_at
    return Need(
        Priority.MEDIUM,
        f"{lying}, which the plan forbids.{_where_else(state)}",
        happened_at=since or -NEVER,
    )


def _forbidden_to_leaver(bed: Situation) -> Need | None:
    """The alert belongs where a transferred patient is on record, unless it cannot get there."""
    transit, seen = bed.transit, bed.sensor and bed.sensor.confirmed
    if not (transit and seen and seen.posture in transit.forbidden) or transit.last.is_told:
        return None
    if transit.guest and not bed.moment.reached(seen.confirmed_at + bed.limits.stale_after_s):
        return None
    detail = f"{_LYING[seen.posture]}, which is forbidden to a patient who may not have left."
    return Need(Priority.MEDIUM, detail, happened_at=seen.start)


def bed_exit(bed: Situation) -> Need | None:
    """A patient at risk of falling has left the bed, and nobody has answered for it."""
    state, sensor = bed.state, bed.sensor
    left_at = None if state.lingers else state.left_at  # The bed that they are in has that alarm.
    if sensor and (exit_at := sensor.exit_at) and exit_at > max(state.entered_at, state.placed_at):
        is_back = sensor.exits.is_in_bed and exit_at <= bed.last_tick
        left_at = None if is_back else exit_at
    if left_at is None or bed.book.last_resolved(AlertKind.BED_EXIT) >= left_at:
        return None
    if _exit_closed_unseen(bed) and not (sensor and sensor.exits.saw_body_leave):
        return None
    detail = "A patient at risk of falling is at the edge or out of bed."
    if bed.transit and bed.transit.owns_exit(left_at, bed.limits.confirm_after_s):
        guest = bed.transit.last.stay
        detail += f" They were here, but are on record in bed {guest.bed}."
        need = Need(Priority.HIGH, detail, happened_at=left_at, stay_id=guest.id)
        return need if guest.plan.fall_risk else None
    whose = ""
    if state.lingers:
        whose = f" It is not this bed's patient, who is still in bed {state.came_from}."
    elif bed.transit and bed.transit.last.kept:
        is_not = "may not be" if bed.transit.in_doubt_since else "is not"
        whose = f" It {is_not} this bed's patient, but one who was discharged."
    need = Need(Priority.HIGH, detail + whose, happened_at=left_at, is_anothers=bool(whose))
    return need if bed.fall_risk else None


def _exit_closed_unseen(bed: Situation) -> bool:
    """The mat failed too soon after an exit to confirm it, and staff have answered for that one."""
    if (blind_since := bed.state.blind_since) is None:
        return False
    raised_from = blind_since - 2 * bed.limits.confirm_after_s
    return bed.book.last_resolved(AlertKind.BED_EXIT, raised_from) >= blind_since


def load_vanished(bed: Situation) -> Need | None:
    """The load went from under a patient who was not seen to get up: a fall, or a dead mat."""
    state = bed.state
    if state.vanished_at is None or state.charted_at >= state.vanished_at:
        return None
    if state.is_awaited:
        # A transfer explains it for a moment, and a fall risk has `bed_exit` in the old bed.
        if state.plan.fall_risk or not bed.moment.reached(state.vanished_at + long_s(state.rules)):
            return None
        detail = f"The load went from bed {state.came_from}, and they have not come here. Look."
        return Need(Priority.MEDIUM, detail, happened_at=state.vanished_at)
    # `bed_exit` has asked already. If it is closed with nothing charted, ask again in a while.
    closed_at = bed.book.last_resolved(AlertKind.BED_EXIT)
    has_asked = closed_at >= state.vanished_at or _exit_closed_unseen(bed)
    waits = has_asked and not bed.moment.reached(closed_at + bed.limits.away_after_s)
    if waits or AlertKind.BED_EXIT in bed.book.open:
        return None
    detail = "The mat feels nobody, but saw nobody get up. Look, and chart what you find."
    return Need(Priority.MEDIUM, detail, happened_at=state.vanished_at)


def patient_away(bed: Situation) -> Need | None:
    """The mat has not had the patient for long, and nobody has said where they are."""
    state, pause = bed.state, bed.state.pause
    is_taken = bed.is_admitted or (bed.transit and bed.transit.last.kept)
    if is_taken and (need := _need_of_leaver(bed)):
        return replace(need, is_anothers=True)
    since = state.absent_since
    if since is None or not bed.is_admitted or AlertKind.BED_EXIT in bed.book.open:
        return None
    if (
        pause
        and pause.reason is PauseReason.OFF_WARD
        and not pause.ended_at
        and pause.until > since
    ):
        if not bed.moment.reached(pause.until):
            return None
        return Need(Priority.LOW, "The pause has run out, and the patient is not back in bed.")
    since = max(since, (pause and pause.ended_at) or 0, bed.book.last_resolved(AlertKind.BED_EXIT))
    after_s = bed.limits.away_after_s
    if _has_another_body(bed):
        return Need(Priority.LOW, f"Somebody else seems to lie in this bed.{_where_else(state)}")
    if state.lingers:
        detail = f"Still in bed {state.came_from}, {{}} after the transfer. Move them, or undo it."
    elif state.is_awaited:
        has_asked = state.gap is not Gap.AWAITED or AlertKind.LOAD_VANISHED in bed.book.open
        if has_asked and AlertKind.PATIENT_AWAY not in bed.book.open:
            return None  # A mat that cannot see has an alert of its own.
        detail = "Not seen to come to this bed in the {} since the transfer. Look where they are."
    elif not state.first_body_at:
        # An admission often comes early. But a mat that reads zeros looks just as empty.
        after_s = state.day_interval_s
        detail = "Not seen in this bed in the {} since admission. If they are in it, chart a turn."
    elif state.plan.walks_alone:
        return None
    else:
        detail = "Out of bed for over {}. If they are in a chair, record that."
    if not bed.moment.reached(since + after_s):
        return None
    return Need(Priority.LOW, detail.format(in_words(after_s)))


def _need_of_leaver(bed: Situation) -> Need | None:
    """What another patient who lies in this one's bed needs, and nothing else tells this ward."""
    if (transit := bed.transit) is None:
        return None
    kept, reached = transit.last.kept, bed.moment.reached
    alert = bed.book.open.get(AlertKind.PATIENT_AWAY)
    if kept and alert and bed.sensor and not bed.sensor.confirmed:
        return Need(alert.priority, alert.detail)  # A mat that cannot see ends nothing.
    if kept and (since := transit.in_doubt_since):
        return _who_came(bed, since, kept.due_at or NEVER)
    another = "Another patient seems to lie here."
    if need := _forbidden_to_leaver(bed):
        return replace(need, detail=f"{another} {need.detail}")
    if not transit.is_left_behind:
        return None
    if ended_at := transit.last.stay.end:
        detail = f"{another} They were discharged, and no clock follows them."
        if kept and reached(kept.due_at or NEVER):
            return Need(Priority.MEDIUM, f"{detail} By their last one, a turn is due.")
        # The next patient often has the bed on paper a little early.
        waits = kept and not (bed.state.lingers or reached(ended_at + bed.limits.away_after_s))
        return None if waits else Need(Priority.LOW, detail)
    due_at = transit.leaver.state.due_at if transit.leaver and transit.last.is_far else None
    if due_at is None or not bed.moment.reached(due_at):
        return None
    return Need(
        Priority.LOW, f"{another} They are due for a turn. See bed {transit.last.stay.bed}."
    )


def _who_came(bed: Situation, since: float, due_at: float) -> Need | None:
    """It can be answered only while somebody is in the bed, and is the same question each time."""
    question = "A discharged patient may have come back to this bed. Say who is in it."
    if not bed.state.is_restricted and (need := _forbidden_to_leaver(bed)):
        return replace(need, detail=f"{question} {need.detail}")
    ask_at = min(since + bed.limits.away_after_s, due_at)
    is_asked = bed.state.body_since and bed.moment.reached(ask_at)
    return Need(Priority.LOW, question, reopens_from=since) if is_asked else None


def _has_another_body(bed: Situation) -> bool:
    """Somebody got into the bed while the mat of the patient's old one still felt them."""
    state, sensor = bed.state, bed.sensor
    if not (sensor and (state.lingers or (state.stranger_since or 0) > state.placed_at)):
        return False
    if (seen := sensor.confirmed) is None:
        return AlertKind.PATIENT_AWAY in bed.book.open
    came_at = seen.body_since or -NEVER
    is_new = seen.posture in IN_BED and came_at > state.placed_at
    return is_new and bed.moment.reached(came_at + 2 * bed.limits.confirm_after_s)


def no_signal(bed: Situation) -> Need | None:
    """No live frame has come for `stale_after`."""
    if bed.sensor is None or (mat := bed.sensor.state).live:
        return None
    # Frames may have been coming while no worker was there, so give them time to arrive.
    waits = mat.awaited_since and not mat.frozen and AlertKind.NO_SIGNAL not in bed.book.open
    if waits and not bed.moment.reached((mat.awaited_since or 0) + bed.limits.stale_after_s):
        return None
    return _blind(bed, "The mat's picture is frozen." if mat.frozen else "No signal from the mat.")


def mat_fault(bed: Situation) -> Need | None:
    """The mat sends, but something is wrong with it."""
    state = bed.state
    if bed.sensor is None:
        return None
    # Staff have been to a patient whom the mat does not feel, and have not said that they are out.
    is_contradicted = state.vanished_at and state.charted_at >= state.vanished_at
    if is_contradicted and (state.mat_is_empty or AlertKind.MAT_FAULT in bed.book.open):
        return _blind(bed, "The mat feels nobody. Check it, or chart the patient as out of bed.")
    if not (faults := faults_of(bed.sensor.state)):
        return None
    detail = " ".join(as_sentence(without_offer(fault)) for fault in faults)
    return _blind(bed, detail) if bed.sensor.state.unreadable else Need(Priority.LOW, detail)


def _blind(bed: Situation, detail: str) -> Need:
    if bed.fall_risk:
        return Need(Priority.MEDIUM, f"{detail} A bed exit would not be seen.")
    return Need(Priority.LOW, detail)


CONDITIONS: dict[AlertKind, Callable[[Situation], Need | None]] = {
    kind: globals()[kind] for kind in AlertKind
}
