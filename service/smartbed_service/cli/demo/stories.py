"""The demo's patients: what each has been doing, and will do while you watch."""

from dataclasses import dataclass, field, replace
from functools import partial

from smartbed_core.pose import Posture
from smartbed_core.sites import Site
from smartbed_service.care.records import Finding, Plan, Stage, WoundEntry
from smartbed_simulator.script import Step
from smartbed_simulator.ward import ROUND, rounds

MINUTE_S = 60
HOUR_S = 60 * MINUTE_S
DAY_S = 24 * HOUR_S
HISTORY_S = 3 * HOUR_S
"""So much of the past is simulated frame by frame. Before it, each posture is a still picture."""
EARLIER_S = 5 * DAY_S
SHIFT_S = 12 * HOUR_S
NURSE = "Simulated nurse"
_TURN_EVERY_S = 2 * HOUR_S
_FUTURE_S = 48 * HOUR_S

_FLOATED, _LEFT, _PROPPED, _RIGHT = ROUND
_FLAT = Step(1, Posture.SUPINE, fidgets_per_hour=4)
_LEFT_TILT = Step(1, Posture.LEFT, tilt_deg=35)
_RIGHT_TILT = Step(1, Posture.RIGHT, tilt_deg=35)
_HEEL_DOWN = replace(_LEFT_TILT, tilt_deg=40), replace(_FLAT, fidgets_per_hour=0)


@dataclass(frozen=True)
class Story:
    """One bed. Its times are seconds from the moment at which the demo opens."""

    bed: str
    seed: int
    now: tuple[Step, ...]
    """What happens around the opening."""
    began_s: float
    """When the first of those steps began."""
    routine: tuple[Step, ...] = ROUND
    """The turns before and after them."""
    plan: Plan | None = field(default_factory=Plan)
    """None for a bed with nobody admitted."""
    size: str = "32x64"
    unplugged_s: float | None = None
    wounds: tuple[tuple[float, WoundEntry], ...] = ()
    """What is charted of them, and when."""
    findings: dict[Site, Finding] | None = None
    """Those of the last day's skin checks."""
    turns_unaided: bool = False
    latest: float = 1.1
    """The longest that a posture was held in the earlier days, as a share of the interval."""

    @property
    def ward(self) -> str:
        """There are two, for the report to compare."""
        return "Simulated ward A" if int(self.bed) <= 5 else "Simulated ward B"

    @property
    def turn_every_s(self) -> float:
        """The plan's interval, or else the ward's."""
        return (self.plan and self.plan.turn_every_s) or _TURN_EVERY_S

    def earlier_script(self, duration_s: float) -> list[Step]:
        """The routine for so long, up to where `script` starts."""
        routine = self._after(self.script()[0])
        return rounds(duration_s, self.turn_every_s, self.seed, routine, self.latest)[::-1]

    def script(self) -> list[Step]:
        """From the start of the history to long after the opening."""
        every_s = self.turn_every_s
        # The routine leads away from the present in both directions.
        before = rounds(HISTORY_S + self.began_s, every_s, self.seed, self._after(self.now[0]))
        after = rounds(_FUTURE_S, every_s, self.seed, self._after(self.now[-1]))
        return [*reversed(before), *self.now, *after]

    def _after(self, step: Step) -> tuple[Step, ...]:
        """The routine, starting with a posture other than this step's."""
        first = self.routine[0].posture == step.posture
        return self.routine[first:] + self.routine[:first]


def _for(duration_s: float, step: Step, fidgets_per_hour: float = 4) -> Step:
    return replace(step, duration_s=duration_s, fidgets_per_hour=fidgets_per_hour)


_braden = partial(Plan, risk_scale="Braden")

STORIES = (
    # Overdue by 20 minutes.
    Story(
        "1",
        seed=1,
        now=(_for(3 * HOUR_S, _FLAT),),
        began_s=-140 * MINUTE_S,
        plan=_braden(risk_score=11, wounds=(Site.SACRUM,)),
        wounds=((-EARLIER_S, WoundEntry(Site.SACRUM, Stage.STAGE_2, present_on_admission=True)),),
        latest=1.3,
    ),
    # Falls due while you watch, and is turned a few minutes later.
    Story(
        "2",
        seed=2,
        now=(_for(124 * MINUTE_S, _LEFT),),
        began_s=40 - 2 * HOUR_S,
        plan=_braden(risk_score=13),
    ),
    # Due soon.
    Story(
        "3",
        seed=3,
        now=(_for(119 * MINUTE_S, _RIGHT_TILT),),
        began_s=-109 * MINUTE_S,
        plan=_braden(risk_score=14),
        size="27x64",
    ),
    # Tilted on time, but a heel never leaves the mattress.
    Story(
        "4",
        seed=106,
        now=(_for(100 * MINUTE_S, _FLAT, fidgets_per_hour=0),),
        began_s=-35 * MINUTE_S,
        routine=_HEEL_DOWN,
        plan=_braden(risk_score=12),
    ),
    # A fall risk who gets up, and later comes back.
    Story(
        "5",
        seed=5,
        now=(
            _for(50 * MINUTE_S + 20, _PROPPED, fidgets_per_hour=30),
            Step(12, Posture.SITTING),
            Step(40, Posture.EDGE),
            Step(3 * MINUTE_S, Posture.EMPTY),
            _for(HOUR_S, _FLAT),
        ),
        began_s=-50 * MINUTE_S,
        plan=_braden(risk_score=17, fall_risk=True),
    ),
    # The mat is unplugged.
    Story(
        "6",
        seed=6,
        now=(_for(100 * MINUTE_S, _LEFT),),
        began_s=-45 * MINUTE_S,
        plan=_braden(risk_score=15),
        unplugged_s=-12 * MINUTE_S,
    ),
    # Restless, and turns unaided while you watch.
    Story(
        "7",
        seed=7,
        now=(
            _for(70 * MINUTE_S + 10, _FLAT, fidgets_per_hour=40),
            _for(20 * MINUTE_S, _RIGHT, fidgets_per_hour=120),
        ),
        began_s=-70 * MINUTE_S,
        plan=_braden(risk_score=18),
        turns_unaided=True,
    ),
    # On a four-hour plan, and never on the right.
    Story(
        "8",
        seed=8,
        now=(_for(220 * MINUTE_S, _FLOATED),),
        began_s=-80 * MINUTE_S,
        routine=(_LEFT, _FLOATED),
        plan=_braden(risk_score=16, turn_every_s=4 * HOUR_S, forbidden=(Posture.RIGHT,)),
        size="27x64",
    ),
    # Just turned, but not far enough to free the sacrum. The bed's head is often above the plan.
    Story(
        "9",
        seed=9,
        now=(_for(110 * MINUTE_S, replace(_LEFT_TILT, tilt_deg=22)),),
        began_s=-8 * MINUTE_S,
        routine=(_FLOATED, replace(_LEFT_TILT, tilt_deg=22), _PROPPED, _RIGHT),
        plan=_braden(risk_score=14, head_most_deg=15),
    ),
    # Free, for trying an admission or a transfer.
    Story(
        "10",
        seed=10,
        now=(Step(HOUR_S, Posture.EMPTY),),
        began_s=0,
        routine=(Step(1, Posture.EMPTY),),
        plan=None,
    ),
)

DISCHARGED_S = -26 * HOUR_S
# Left bed 10 yesterday with a new injury. She was turned on time, but a heel was never lifted.
DISCHARGED = Story(
    "10",
    seed=97,
    now=(_FLAT,),
    began_s=0,
    routine=_HEEL_DOWN,
    plan=_braden(risk_score=12),
    wounds=((-33 * HOUR_S, WoundEntry(Site.LEFT_HEEL, Stage.DEEP_TISSUE, False)),),
    findings={Site.LEFT_HEEL: Finding.DISCOLOURED, Site.SACRUM: Finding.NORMAL},
    latest=0.97,
)
