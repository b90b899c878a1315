"""Whether the ward simulation notices when a rule of evidence is taken out.

    python -m benchmarks.ward_undone

Each rule is patched out in turn, and seeds are run until one breaks a promise that it keeps with
the rule in place. It exits with 1 if a rule can go unnoticed.
"""

import argparse
import inspect
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from smartbed_ingest.health.repeats import Repeats
from smartbed_service.care.alerts import conditions
from smartbed_service.care.folding import evidence
from smartbed_service.care.folding.sensed import SensedFold
from smartbed_service.care.folding.staff import StaffFold
from smartbed_service.care.sensing.sensor import MatSensor
from smartbed_service.care.skin.site_clocks import Skin, sites_without_mat
from smartbed_service.care.turning import advice
from tests.ward.simulation import simulate


class Undoing(NamedTuple):
    """A fault, and the change to one function's source that brings it back."""

    fault: str
    function: Callable[..., Any]
    rule: str
    without: str


UNDOINGS = (
    Undoing(
        "an exit during a pause is forgotten",
        conditions.bed_exit,
        "left_at is None or",
        "left_at is None or (state.pause and state.pause.start < left_at < state.pause.until) or",
    ),
    Undoing(
        "an off-ward pause runs out in silence",
        conditions.patient_away,
        "not bed.moment.reached(pause.until)",
        "True",
    ),
    Undoing("a mat at zeros is an empty bed", evidence.gap_in, "Gap.VANISHED", "None"),
    Undoing(
        "a saturated mat is an empty bed after a restart",
        evidence.gap_in,
        "Gap.VANISHED",
        "None if state.gap is Gap.UNREADABLE else Gap.VANISHED",
    ),
    Undoing(
        "heels off the mat are free",
        Skin.feel,
        "changed = (loaded",
        "unseen = 0; changed = (loaded",
    ),
    Undoing("a frozen picture is live", MatSensor.see, "reading.frozen", "False"),
    Undoing("a loop of two frames is live", Repeats.see, "if self._has_looped:", "if False:"),
    Undoing("a blind mat is a low alert for a fall risk", conditions._blind, "bed.fall_risk", "0"),
    Undoing(
        "no clock starts on a dead mat", SensedFold._lose_sight, "weight.expect_body(at)", "pass"
    ),
    Undoing(
        "resuming ends the time in a chair",
        StaffFold._end_pause,
        "replace(end.pause, ended_at=at)",
        "replace(end.pause, ended_at=at); self._leave_bed(at)",
    ),
    Undoing(
        "each restart begins the wait for a signal again",
        MatSensor.listen,
        "self.state.awaited_since is None",
        "True",
    ),
    Undoing("advice has no word of the wound", advice.wounds_under, "in wounds", "in ()"),
    Undoing(
        "time on a trolley is relief",
        sites_without_mat,
        "whereabouts is Whereabouts.UP",
        "whereabouts",
    ),
)


@contextmanager
def undone(undoing: Undoing) -> Iterator[None]:
    """The function's code is replaced, so that every importer of it gets the fault."""
    function = undoing.function
    source = textwrap.dedent(inspect.getsource(function))
    if undoing.rule not in source:
        raise SystemExit(f"{function.__qualname__} no longer has `{undoing.rule}`")
    made: dict[str, Any] = {}
    exec(source.replace(undoing.rule, undoing.without), function.__globals__, made)
    code, function.__code__ = function.__code__, made[function.__name__].__code__
    try:
        yield
    finally:
        function.__code__ = code


@cache
def _is_clean(seed: int) -> bool:
    return not simulate(seed, twin=False)[1]


def first_failure(undoing: Undoing, seeds: range) -> str | None:
    """The story of the first seed that fails only for want of the rule."""
    for seed in seeds:
        with undone(undoing):
            broken = simulate(seed, twin=False)[1]
        if broken and _is_clean(seed):
            return str(broken[0])
    return None


def main() -> int:
    """Undo each rule."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100, help="how many to try for each rule")
    parser.add_argument("--only", default="", help="words of one fault")
    parser.add_argument("--verbose", action="store_true", help="print each whole story")
    options, unnoticed = parser.parse_args(), 0
    for undoing in (each for each in UNDOINGS if options.only in each.fault):
        story = first_failure(undoing, range(options.seeds))
        unnoticed += story is None
        shown = story if options.verbose else story and story.partition("\n")[0]
        print(f"{undoing.fault}: {shown or 'NOT NOTICED'}", flush=True)
    return int(unnoticed > 0)


if __name__ == "__main__":
    sys.exit(main())
