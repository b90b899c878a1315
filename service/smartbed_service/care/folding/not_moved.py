"""Watching a patient in the bed that they have left only on paper, by their own clocks."""

from math import nextafter

import msgspec
from msgspec.structs import replace

from smartbed_service.care.folding.fold import fold
from smartbed_service.care.folding.stay_facts import StayFacts
from smartbed_service.care.folding.stay_state import StayState
from smartbed_service.care.records import NEVER, Gap


def as_if_not_moved(own: StayFacts, theirs: StayFacts, present: StayState) -> StayFacts:
    """A nameless stay's facts, carried on from those of the patient whose transfer began it.

    It takes what staff entered for the patient until the body left the mat. Nothing that comes of
    this is stored, since the record has the patient in another bed.
    """
    at = own.stay.start
    state = fold(theirs, nextafter(at, 0)).state
    if not state.is_on_mat or state.mat not in own.stretches:
        return own
    known = (s for s in own.stretches[state.mat] if s.end > at and s.gap is not Gap.UNCONFIRMED)
    gone_at = next((s.start for s in known if (s.body_since or NEVER) > at), NEVER)
    plans = [replace(v, plan=v.plan.nameless()) for v in theirs.plans if at <= v.start < gone_at]
    running = state.pause.id if state.pause and state.pause.lasts(at) else None
    pauses = [p for p in theirs.pauses if at <= p.start < gone_at or p.id == running]
    state.at = state.entered_at = state.leftover_until = at
    state.plan, state.assessments = state.plan.nameless(), present.assessments
    state.plan_of_last = plans[-1].plan if plans else state.plan
    state.left_at, state.is_borrowed = None, True
    return replace(
        own,
        checkpoint=msgspec.msgpack.encode(state),
        opening=None,
        plans=[*plans, *(version for version in own.plans if version.start > at)],
        pauses=[*pauses, *own.pauses],
        charted=[
            *(e for e in theirs.charted if at <= e.time < gone_at and e.bears_on_clocks),
            *own.charted,
        ],
    )
