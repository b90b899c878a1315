"""A bed's rules as the board shows them."""

from smartbed_core.pose import Posture
from smartbed_service.care.mat import SLOWEST_FOR_EXIT_S
from smartbed_service.care.monitor import BedMonitor
from smartbed_service.care.records import BedState, BedStatus, Gap, Surface, TurnState

SHALLOW_TILT_DEG = 8
"""A supine patient who leans this much has been tilted, but not by enough for a turn."""


def bed_state(monitor: BedMonitor, ward: str, now: float, monitored: bool = True) -> BedState:
    """The bed's state at `now`."""
    limits, memory, mat = monitor.limits, monitor.memory, monitor.bed.mat
    stay, turns, episode, pause = (
        monitor.orders.stay,
        memory.turns,
        memory.episode,
        monitor.book.pause,
    )
    observed = mat.live and turns.blind_since is None
    posture, since = turns.posture, turns.since
    if episode and episode.gap is Gap.UNREADABLE:
        posture, since = Posture.UNKNOWN, episode.start
    roll_deg = memory.roll_deg if observed else None
    due_at = turns.due_at(stay.plan, limits)
    surfaces = turns.weight.clocks.loads(now, limits.relief_after_s)
    surfaces.pop(Surface.UNKNOWN, None)
    alerts = sorted(monitor.book.open.values(), key=lambda a: (-a.priority.rank, a.kind.technical))
    return BedState(
        id=stay.bed,
        ward=ward,
        as_of=now,
        status=BedStatus.LIVE if mat.live else BedStatus.NO_SIGNAL,
        monitored=monitored,
        stay=stay,
        occupied=turns.arrived_at is not None,
        posture=posture,
        posture_since=since,
        observed=observed,
        unobserved_since=turns.blind_since,
        roll_deg=roll_deg,
        shallow_tilt=posture is Posture.SUPINE and abs(roll_deg or 0) >= SHALLOW_TILT_DEG,
        surface=turns.weight.surface,
        turn_every_s=limits.interval_s(stay.plan),
        turn_due_at=due_at,
        turn_state=_turn_state(due_at, now, limits.due_soon_s),
        turn_to=turns.turn_to(stay.plan, now, limits),
        last_turn_at=turns.last_turn_at,
        surfaces=surfaces,
        sites=memory.sites.loads(now, limits.relief_after_s),
        pause=pause if pause and (pause.silences(now) or monitor.in_chair) else None,
        in_chair=monitor.in_chair,
        alerts=tuple(alerts),
        faults=mat.faults,
        rate_hz=round(1 / mat.interval_s, 2) if mat.interval_s else None,
        too_slow_for_exit=(mat.interval_s or 0) > SLOWEST_FOR_EXIT_S,
    )


def _turn_state(due_at: float | None, now: float, due_soon_s: float) -> TurnState:
    if due_at is None:
        return TurnState.NO_CLOCK
    if now >= due_at:
        return TurnState.OVERDUE
    return TurnState.DUE_SOON if now >= due_at - due_soon_s else TurnState.OK
