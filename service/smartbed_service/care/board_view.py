"""A bed's rules as the board shows them."""

from smartbed_core.pose import Posture
from smartbed_service.care.alerts.book import Moment
from smartbed_service.care.cues import cues_of
from smartbed_service.care.monitor import BedMonitor
from smartbed_service.care.records import (
    IN_BED,
    BedState,
    BedStatus,
    Gap,
    MatState,
    Surface,
    TurnState,
)
from smartbed_service.care.sensing.health import faults_of
from smartbed_service.care.skin.shear import is_head_in_doubt
from smartbed_service.care.turning.advice import turn_to, wounds_under

SLOWEST_FOR_EXIT_S = 1.2

_READS_AS = {Gap.UNREADABLE: Posture.UNKNOWN, Gap.VANISHED: Posture.EMPTY}


def bed_state(monitor: BedMonitor, ward: str, now: float, monitored: bool = True) -> BedState:
    """The bed's state at `now`, which the monitor has folded to."""
    limits, own, sensor = monitor.limits, monitor.folded.state, monitor.sensor
    state, turns = monitor.shown.state, monitor.shown.turns
    plan = monitor.plan
    mat = sensor.state if sensor else MatState("")
    gap = Gap.AWAITED if own.lingers else state.gap
    if gap is None and mat.live and mat.unreadable:
        gap = Gap.UNREADABLE  # The mat says so itself, long before a gap can be confirmed.
    posture, since = state.posture, state.since
    if gap in _READS_AS and state.gap and state.episode:
        posture, since = _READS_AS[gap], state.episode.start
    roll_deg = None if state.gap or mat.unreadable else state.roll_deg
    relief_s, skin, pause = state.rules.relief_after_s, state.skin, monitor.pause
    surfaces = state.weight.clocks.loads(now, relief_s, set(Surface) if state.gap else set())
    surfaces.pop(Surface.UNKNOWN, None)
    wounds = state.assessments.open_wounds
    is_leftover = bool(own.leftover_until and state.body_since and not monitor.stay.patient)
    # A plan that went with its patient may forbid any side.
    has_plan = monitor.clocks_kept or monitor.shows_guest or not is_leftover
    advised = turn_to(state.weight, surfaces, plan, wounds) if has_plan else None
    is_seen_in_bed = not state.gap and posture in IN_BED
    alerts = sorted(monitor.book.open.values(), key=lambda a: (-a.priority.rank, a.kind.technical))
    has_own_plan = monitor.stay.patient or plan == monitor.stay.plan
    newcomer = monitor.newcomer
    status = BedStatus.LIVE if mat.live else BedStatus.NO_SIGNAL
    return BedState(
        id=monitor.stay.bed,
        ward=ward,
        as_of=now,
        revision=monitor.record.revision,
        status=status if sensor else BedStatus.NO_MAT,
        monitored=monitored,
        mat_id=monitor.record.mat,
        stay=monitor.stay,
        last_discharge=monitor.record.last_discharge,
        not_moved=monitor.not_moved,
        in_doubt_since=monitor.in_doubt_since,
        plan_in_force=None if has_own_plan else plan,
        still_in=own.came_from if own.lingers else None,
        newcomer=None if newcomer == monitor.stay else newcomer,
        occupied=state.body_since is not None and not (state.is_awaited or own.lingers),
        leftover=is_leftover,
        clocks_kept=monitor.clocks_kept,
        may_be_in_bed=state.may_be_on_mat,
        body_since=sensor.body_since if sensor else None,
        posture=posture,
        posture_since=since,
        observed=mat.live and gap is None,
        gap=gap,
        unobserved_since=own.placed_at if own.lingers else state.blind_since,
        roll_deg=roll_deg,
        shallow_tilt=state.has_shallow_tilt,
        surface=state.weight.surface,
        turn_every_s=state.interval_s,
        turn_due_at=state.due_at,
        turn_state=_turn_state(state.due_at, now, limits.due_soon_s),
        must_turn_now=state.is_restricted or (is_seen_in_bed and posture in plan.forbidden),
        turn_to=advised,
        turn_to_wounds=wounds_under(advised, wounds),
        last_turn_at=state.last_turn_at,
        last_turn=turns[-1] if turns else None,
        least_turn_deg=state.rules.least_turn_deg,
        cues=cues_of(state, Moment(now)),
        bed_head_deg=state.bed_head_deg if is_seen_in_bed else None,
        slid_mm=state.slid_mm if is_seen_in_bed else None,
        head_in_doubt=is_seen_in_bed and is_head_in_doubt(state.bed_head_deg, state.plan),
        wounds=wounds,
        skin_checked_at=state.assessments.skin_checked_at,
        skin_findings=tuple(state.assessments.skin_findings.values()),
        risk=state.assessments.risk,
        risk_due_at=state.risk_due_at,
        surfaces=surfaces,
        sites=skin.clocks.loads(now, relief_s, skin.unseen_sites),
        site_limit_s=limits.site_intervals * state.day_interval_s,
        pause=pause if pause and pause.lasts(now) else None,
        in_chair=state.in_chair,
        alerts=tuple(alerts),
        faults=faults_of(mat),
        rate_hz=mat.rate_hz,
        too_slow_for_exit=(mat.interval_s or 0) > SLOWEST_FOR_EXIT_S,
    )


def _turn_state(due_at: float | None, now: float, due_soon_s: float) -> TurnState:
    if due_at is None:
        return TurnState.NO_CLOCK
    if now >= due_at:
        return TurnState.OVERDUE
    return TurnState.DUE_SOON if now >= due_at - due_soon_s else TurnState.OK
