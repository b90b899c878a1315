"""A stay's wounds and risk scores, from its plans and what was charted."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from smartbed_core.sites import Site
from smartbed_service.care.errors import InvalidError
from smartbed_service.care.records import (
    NEVER,
    ChartedEvent,
    ChartKind,
    Finding,
    Plan,
    PlanVersion,
    RiskEntry,
    RiskScore,
    SkinFinding,
    Stage,
    Staging,
    Stay,
    Wound,
    WoundEntry,
)

RISK_SCALES = {
    "Braden": (6, 23),
    "Braden Q": (7, 28),
    "Braden QD": (0, 20),
    "Norton": (5, 20),
    "Waterlow": (1, 64),
}
"""The lowest and highest total of each scale that is known. Any other scale's is taken on trust."""
_HIGHER_IS_WORSE = ("Braden QD", "Waterlow")
_NEAR_NAME = 0.82
"""A slip of one letter is the same scale, and "Modified Norton" is another."""


class Assessments(Struct, forbid_unknown_fields=True):
    """What is known so far. The fold carries it, so the board and a review cannot differ."""

    wounds: list[Wound] = []
    """Healed ones too, in the order of finding."""
    risk: RiskScore | None = None
    skin_checked_at: float | None = None
    skin_findings: dict[Site, SkinFinding] = {}

    @property
    def open_wounds(self) -> tuple[Wound, ...]:
        """Those that have not healed."""
        return tuple(wound for wound in self.wounds if wound.healed_at is None)

    def follow_plan(self, old: Plan, version: PlanVersion, is_first: bool) -> None:
        """Take the wounds and the score in which a plan differs from the one before."""
        new, at = version.plan, version.start
        for site in new.wounds:
            if site not in old.wounds and self._open_at(site) is None:
                # Version 0.1 kept only a stay's last plan, and no author.
                on_admission = True if is_first and version.by else None
                self.wounds.append(Wound(site, at, None, on_admission))
        for site in set(old.wounds) - set(new.wounds):
            if (index := self._open_at(site)) is not None and self.wounds[index].stage is None:
                self.wounds[index] = replace(self.wounds[index], healed_at=at)
        if (risk := risk_in(new)) and risk != risk_in(old):
            self._score(RiskScore(risk.scale, risk.score, at, version.by, in_plan=True))

    def chart(self, entry: ChartedEvent) -> None:
        """Take an entry that stands."""
        if entry.risk:
            self._score(RiskScore(entry.risk.scale, entry.risk.score, entry.time, entry.by))
        elif entry.wound:
            self._stage(entry.wound, entry.id, entry.time)
        elif entry.kind is ChartKind.SKIN_CHECKED:
            self.skin_checked_at = entry.time
            for site, finding in (entry.findings or {}).items():
                self.skin_findings.pop(site, None)
                if finding != Finding.NORMAL:
                    self.skin_findings[site] = SkinFinding(site, finding, entry.time)

    def _score(self, new: RiskScore) -> None:
        old, scale = self.risk, _known_scale(new.scale)
        if old and scale and _known_scale(old.scale) == scale and new.score != old.score:
            new = replace(new, has_risen=(new.score > old.score) == (scale in _HIGHER_IS_WORSE))
        self.risk = new

    def _stage(self, entry: WoundEntry, entry_id: str, at: float) -> None:
        if (index := self._open_at(entry.site)) is None:
            if entry.stage is Stage.HEALED:
                return
            index = len(self.wounds)
            self.wounds.append(Wound(entry.site, at))
        wound = self.wounds[index]
        was_there = entry.present_on_admission
        if wound.present_on_admission is None:
            wound = replace(wound, present_on_admission=was_there)
        staging = Staging(entry_id, entry.stage, at, was_there)
        wound = replace(wound, stagings=(*wound.stagings, staging))
        is_healed = entry.stage is Stage.HEALED
        self.wounds[index] = (
            replace(wound, healed_at=at) if is_healed else replace(wound, stage=entry.stage)
        )

    def _open_at(self, site: Site) -> int | None:
        wounds = enumerate(self.wounds)
        return next((i for i, w in wounds if w.site is site and w.healed_at is None), None)


def holding_plans(versions: Iterable[PlanVersion], first: float) -> list[PlanVersion]:
    """Of versions in the order of entering, those that held, with none before that time."""
    holding: list[PlanVersion] = []
    for version in versions:
        start = max(version.start, first)
        holding = [*(held for held in holding if held.start < start), replace(version, start=start)]
    return holding


def wounds_and_scores(
    stay: Stay, plans: Sequence[PlanVersion], charted: Iterable[ChartedEvent]
) -> tuple[list[Wound], list[RiskScore]]:
    """All of a stay's, oldest first. Both inputs are in the order of entering."""
    standing = [e for e in charted if e.corrected_by is None]
    facts: list[PlanVersion | ChartedEvent] = [*holding_plans(plans, stay.start), *standing]
    known, plan = Assessments(), Plan()
    scores: list[RiskScore] = []

    def in_the_folds_order(fact: PlanVersion | ChartedEvent) -> tuple[float, float]:
        if isinstance(fact, PlanVersion):
            return fact.start, -NEVER
        return max(fact.time, stay.start), fact.time

    for fact in sorted(facts, key=in_the_folds_order):
        before = known.risk
        if isinstance(fact, PlanVersion):
            known.follow_plan(plan, fact, fact.start == stay.start)
            plan = fact.plan
        else:
            known.chart(fact)
        if known.risk and known.risk is not before:
            scores.append(known.risk)
    return known.wounds, scores


def risk_in(plan: Plan) -> RiskEntry | None:
    """The score that a plan gives."""
    return None if plan.risk_score is None else RiskEntry(plan.risk_scale, plan.risk_score)


def check_risk(risk: RiskEntry) -> None:
    """Refuse a total that its scale cannot give."""
    if scale := _known_scale(risk.scale):
        lowest, highest = RISK_SCALES[scale]
        if not lowest <= risk.score <= highest:
            raise InvalidError(f"a {scale} total is from {lowest} to {highest}, not {risk.score}")


@lru_cache(maxsize=256)
def _known_scale(typed: str) -> str | None:
    words = typed.casefold().replace("-", " ").split()
    name = " ".join(word for word in words if word not in ("scale", "score"))
    known = {scale.casefold(): scale for scale in RISK_SCALES}
    return next((known[near] for near in get_close_matches(name, known, 1, _NEAR_NAME)), None)
