"""A recording's outcome, told to a person."""

from datetime import UTC, datetime, timedelta

from smartbed.outcome import Outcome
from smartbed_service.care.records import Handover


def summary_lines(outcome: Outcome, title: str, confirm_s: float) -> list[str]:
    """A heading, then the postures, episodes, turns, alerts and faults."""
    if (handover := outcome.handover) is None:
        return [outcome.error or f"{title}: no frames"]
    frames = outcome.postures.total()
    shares = (f"{name} {count / frames:.0%}" for name, count in outcome.postures.most_common())
    lines = [
        f"{title}: {frames} frame{'s' * (frames != 1)}, {span(handover.end - handover.start)}",
        f"Postures by frame: {', '.join(shares)}",
    ]
    if any(episode.gap is None for episode in handover.timeline):
        lines += [*_episodes(outcome, handover), f"Turns: {len(outcome.turns)}"]
    else:
        lines.append(f"No posture was held for the {confirm_s:g} s that confirm one.")
    for alert in handover.alerts:
        when = _when(alert.raised_at, outcome, handover)
        lines.append(f"Alert at {when}: {alert.kind}. {alert.detail}")
    return lines + [f"Mat fault: {fault}" for fault in outcome.faults]


def span(seconds: float) -> str:
    """Hours, minutes and seconds."""
    return str(timedelta(seconds=round(seconds)))


def _episodes(outcome: Outcome, handover: Handover) -> list[str]:
    rows = [("From", "For", "Confirmed posture")]
    for episode in handover.timeline:
        posture = f"not observed ({episode.gap})" if episode.gap else episode.posture
        length_s = (episode.end or handover.end) - episode.start
        rows.append((_when(episode.start, outcome, handover), span(length_s), posture))
    first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
    return [f"{start:{first}}  {length:{second}}  {posture}" for start, length, posture in rows]


def _when(moment: float, outcome: Outcome, handover: Handover) -> str:
    if outcome.offset_s:
        return span(moment - handover.start)
    return f"{datetime.fromtimestamp(moment, UTC).astimezone(outcome.zone):%F %T}"
