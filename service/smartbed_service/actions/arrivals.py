"""When a move happened, where staff record it afterwards and give no time."""

from smartbed_core.pose import Posture
from smartbed_service.actions.transaction import Act
from smartbed_service.care.folding.evidence import LATEST_SWAP_S
from smartbed_service.care.folding.stay_state import StayState
from smartbed_service.care.monitor import BedMonitor
from smartbed_service.care.records import NEVER, Move, Patient
from smartbed_service.store import entries, facts


def admitted_at(bed: BedMonitor, patient: Patient, same_body: bool | None, now: float) -> float:
    """A body that is in the bed is this patient, unless it is the last one, still waiting to go."""
    if same_body is False:
        return now
    state = bed.folded.state
    # A load that went is more likely the last patient's leaving than a newcomer's mat failing.
    is_newcomer = same_body or not state.may_be_leftover
    if state.vanished_at and is_newcomer and (at := _lost_arrival(bed)):
        return at
    return _arrival(bed, bool(same_body) or is_back(bed, patient)) or now


def is_back(bed: BedMonitor, patient: Patient) -> bool:
    """Whether this is the patient who was last discharged from the bed."""
    last, number = bed.record.last_discharge, patient.record_number
    return bool(number and last and last.patient.record_number == number)


def ends_a_watch(bed: BedMonitor, patient: Patient) -> bool:
    """Whether this patient takes the bed from one who has not left it, or has left unanswered."""
    is_there = bed.folded.state.leftover_until is not None
    is_unanswered = any(kind.waits_for_person for kind in bed.book.open)
    return bed.clocks_kept and (is_there or is_unanswered) and not is_back(bed, patient)


def transferred_at(old: BedMonitor, new: BedMonitor, same_body: bool | None, now: float) -> float:
    """A body that got into the new bed after the patient left the old one is the patient."""
    state, at = old.folded.state, _arrival(new, bool(same_body))
    if at is None and state.left_at:
        at = _lost_arrival(new)
    if at is None or not (state.could_be(at) if same_body is None else same_body):
        return now
    return max(at, _entered(old))


def never_made(act: Act, here: BedMonitor, there: BedMonitor, at: float) -> Move | None:
    """The transfer or swap that a move to there would reverse, if a body never left its mat."""
    last, left = next(reversed(act.standing_moves(here.stay.id)), None), there.transit
    if not (
        last and left and left.last.stay.id == here.stay.id and _entered(there) == last.time <= at
    ):
        return None
    if last.swapped_with != (there.stay.id if act.standing_moves(there.stay.id) else None):
        return None
    if last.swap:
        return last if any(bed.transit and bed.transit.has_body for bed in (here, there)) else None
    return last if left.is_left_behind and there.sensor and there.sensor.body_since else None


def moved_after_discharge(act: Act, discharge: Move, old_bed: str, new_bed: str) -> float:
    """A body that was still watched stayed the patient's, until either mat felt a new one."""
    at = discharge.time
    if not entries.has_opening(act.db, discharge.opens):
        return at
    mats = filter(None, map(act.mat_of, (old_bed, new_bed)))
    stretches = facts.sensed_since(act.db, dict.fromkeys(mats, at))[0]
    bodies = (each.body_since or at for theirs in stretches.values() for each in theirs)
    watched_until = act.recorded_stay(discharge.opens).end or act.now
    return min([max(watched_until, at), *(since for since in bodies if since > at)])


def swapped_at(act: Act, one: BedMonitor, other: BedMonitor) -> float:
    """Both mats have lately seen a new body, or each the posture that the other had."""
    first, second = _arrival(one, True), _arrival(other, True)
    if first and second and _have_crossed(one.folded.state, first, other.folded.state, second):
        at: float | None = min(first, second)
    else:
        at = _filled_together(act, one, other) or _filled_together(act, other, one)
    at = at or _exchanged_postures(one, other, act.now)
    earliest = max(act.now - LATEST_SWAP_S, _entered(one), _entered(other))
    return at if at and at > earliest else act.now


def _filled_together(act: Act, one: BedMonitor, other: BedMonitor) -> float | None:
    """One mat still has its new body, and the other got one with it but has lost sight since."""
    arrived_at, window, mat = _arrival(one, True), one.folded.state.could_arrive, other.record.mat
    if not (arrived_at and mat and window and window[1] < NEVER):
        return None
    stretches = facts.sensed_since(act.db, {mat: window[0]}, window[1])[0][mat]
    filled = (s.end for s in stretches if s.posture is Posture.EMPTY and not s.gap)
    return next((min(at, arrived_at) for at in filled if window[0] <= at <= window[1]), None)


def _exchanged_postures(one: BedMonitor, other: BedMonitor, now: float) -> float | None:
    """Two patients can change beds too quickly for either mat to be empty."""
    ours, theirs = ([e for e in bed.folded.episodes if not e.gap][-2:] for bed in (one, other))
    if len(ours) < 2 or [e.posture for e in ours] != [e.posture for e in reversed(theirs)]:
        return None
    first, last = sorted([ours[1].start, theirs[1].start])
    is_lately = now - first < one.folded.state.rules.charted_turn_within_s
    return first if is_lately and last - first <= one.limits.confirm_after_s else None


def _have_crossed(one: StayState, first: float, other: StayState, second: float) -> bool:
    """Whether the bodies that got into their beds at these times can each be the other patient.

    The body that ended the wait for one of them can be the other's. If both were awaited, the
    bodies bear out the moves that are on record.
    """
    if one.could_be(second):
        return other.could_be(first) or other.awaited_body_since == second
    return other.could_be(first) and one.awaited_body_since == first


def _arrival(bed: BedMonitor, even_leftover: bool) -> float | None:
    """Since when the body that the mat sees has been in the bed's present stay."""
    body_since = bed.sensor and bed.sensor.body_since
    if not body_since or (bed.folded.state.leftover_until and not even_leftover):
        return None
    return max(body_since, _entered(bed))


def _lost_arrival(bed: BedMonitor) -> float | None:
    """The same of a body that the mat has lost sight of, and that nobody saw leave."""
    state = bed.folded.state
    if not (state.gap and state.body_since) or state.leftover_until:
        return None
    return max(state.body_since, _entered(bed))


def _entered(bed: BedMonitor) -> float:
    return bed.record.facts.occupancies[-1].start
