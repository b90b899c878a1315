"""The six promises of docs/care-rules.md, judged from the truth. It imports none of the rules.

A promise is excused only where no design could keep it. Every excuse is in `excuses.py`.
"""

from collections import Counter
from typing import NamedTuple

from tests.ward.oracle import needed_alerts, pages, reports
from tests.ward.oracle.terms import Breach
from tests.ward.oracle.ward import Ward


class Verdict(NamedTuple):
    breaches: list
    needless: list
    counts: Counter


def judge(truth, seen, rightly_entered=None):
    """`seen` is what the product showed, and `rightly_entered` what it showed on the twin ward."""
    ward = Ward(truth, seen.told)
    breaches = [
        *pages.one_for_a_fault(ward),
        *reports.cards_are_true(ward, seen.boards),
        *reports.parts_add_up(seen),
    ]
    for patient in ward.patients:
        breaches += needed_alerts.missing(patient)
        breaches += pages.one_for_a_cause(patient)
        if report := seen.reports.get(patient.person):
            breaches += reports.is_true(patient, report)
    if rightly_entered:
        breaches += reports.same_as(rightly_entered, seen, truth.end)
    needless = []
    for told in (told for told in seen.told if told.paged):
        cause = pages.cause_of(ward, told)
        ward.counts[f"alerts: {cause}"] += 1
        if cause == "needless":
            needless.append(Breach(6, told.start, (told.person, told.bed), f"needless {told.kind}"))
    return Verdict(sorted(breaches, key=lambda breach: breach.time), needless, ward.counts)
