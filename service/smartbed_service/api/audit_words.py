"""What changed on a stay or a ward, in words for the audit log.

The log must hold nothing that could name a patient. So a value is given only for a field that is
listed here, and of any other field the log says only that it changed.
"""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct, structs

from smartbed_service.care.records import ChartedEvent, OwnRules, Plan, Stay
from smartbed_web.formats import duration, interval
from smartbed_web.words import WORDS


def _listed(kind: str) -> Callable[[Iterable[str]], str]:
    return lambda names: ", ".join(WORDS[kind][name].lower() for name in names) or "none"


def _angle(degrees: float | None) -> str:
    return "no limit" if degrees is None else f"{degrees:g} degrees"


_SAFE_IN_PLAN: dict[str, tuple[str, Callable[[Any], str]]] = {
    "turn_every_s": ("turn interval", lambda s: duration(s) if s else "the ward's"),
    "forbidden": ("forbidden postures", _listed("posture")),
    "wounds": ("wounds", _listed("site")),
    "fall_risk": ("fall risk", lambda on: "yes" if on else "no"),
    "walks_alone": ("walks alone", lambda on: "yes" if on else "no"),
    "risk_score": ("risk score", lambda score: "none" if score is None else str(score)),
    "head_least_deg": ("bed head at least", _angle),
    "head_most_deg": ("bed head at most", _angle),
}


def entry_in_words(entry: ChartedEvent) -> str:
    """What was charted, without the note or the name of a scale, which staff typed."""
    if wound := entry.wound:
        said = WORDS["site"][wound.site], WORDS["stage"][wound.stage]
        origin = {True: ", present on admission", False: ", new", None: ""}
        return f"wound: {', '.join(said).lower()}{origin[wound.present_on_admission]}"
    if entry.risk:
        return f"risk score: {entry.risk.score}"
    if entry.findings:
        found = (f"{WORDS['site'][s]}, {WORDS['finding'][f]}" for s, f in entry.findings.items())
        return f"skin checked: {'; '.join(found).lower()}"
    return entry.kind or "struck out"


def plan_in_words(plan: Plan) -> str:
    """What a first plan has that the usual one has not."""
    parts = []
    for field in _changed_fields(Plan(), plan):
        label, say = _SAFE_IN_PLAN.get(field, (_label(field), lambda _: "given"))
        parts.append(f"{label}: {say(getattr(plan, field))}")
    return "; ".join(parts) or "the ward's usual plan"


def changes_in_words(old: Stay, new: Stay) -> list[str]:
    """How the patient and the plan differ."""
    if old.patient and new.patient:
        changes = [f"{_label(each)} changed" for each in _changed_fields(old.patient, new.patient)]
    else:
        changes = [] if old.patient == new.patient else ["patient changed"]
    for field in _changed_fields(old.plan, new.plan):
        if field in _SAFE_IN_PLAN:
            label, say = _SAFE_IN_PLAN[field]
            before, after = (say(getattr(stay.plan, field)) for stay in (old, new))
            changes.append(f"{label} from {before} to {after}")
        else:
            changes.append(f"{_label(field)} changed")
    return changes


def rules_in_words(rules: OwnRules) -> str:
    """What a ward has in place of the settings file's rules."""
    named = {
        "turns": rules.turn_every_s,
        "relief": rules.relief_after_s,
        "chair": rules.chair_limit_s,
        "risk scores": rules.rescore_every_s,
    }
    parts = [f"{name} {interval(seconds)}" for name, seconds in named.items() if seconds]
    if rules.least_turn_deg is not None:
        parts.append(f"a turn of at least {rules.least_turn_deg:g} degrees")
    if night := rules.night:
        hours = f"{night.begins:%H:%M} to {night.ends:%H:%M} {night.time_zone}"
        parts.append(f"turns {interval(night.turn_every_s)} from {hours}")
    return "; ".join(parts) or "the settings file's rules"


def _changed_fields(old: Struct, new: Struct) -> list[str]:
    return [field for field, value in structs.asdict(new).items() if value != getattr(old, field)]


def _label(field: str) -> str:
    return field.replace("_", " ")
