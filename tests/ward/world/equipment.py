"""Mats that break, and a service that stops."""

from tests.ward.truth import HOUR
from tests.ward.world.script import BEDS


def fault(script, mat, at, lasting_s, kind):
    steps, end = script.truth.faults[mat], at + lasting_s
    follows_saturation = kind == "zeros" and steps.at(at - 1) == "saturated"
    if not steps.when(bool).meets(at + 1 if follows_saturation else at - 1, end):
        steps.set(at, kind)
        steps.set(end, None)
        for time, words in ((at, kind), (end, "sound")):
            bed = next((b for b in BEDS if script.truth.mat_on[b].at(time) == mat), None)
            script.truth.story.append((time, (bed,), f"the mat on {bed}: {words}"))
        script.enter(at + script.minutes(3, 40), "answer_alerts", None)


def awkwardly(script, at, lasting_s, bed):
    """Half of all faults begin or end just as something else happens in a bed."""
    later = (
        time for time, about, _ in script.truth.story if bed in about and time > at + lasting_s
    )
    if script.chance(0.5) or (time := min(later, default=None)) is None:
        return at
    return time + script.minutes(-2, 2) - script.random.choice([0, lasting_s])


def faults(script):
    for mat in BEDS:
        at = 0
        while (at := at + script.minutes(10, 3000)) < script.truth.end:
            kind = script.random.choice(["dead", "frozen", "looping", "saturated", "zeros"])
            lasting_s = script.random.choice([script.minutes(0.3, 10), script.minutes(10, 240)])
            at = awkwardly(script, at, lasting_s, mat)
            fault(script, mat, at, lasting_s, kind)
            at += lasting_s
            if kind == "saturated" and script.chance(0.3):
                # At worst, ingest starts again and takes the saturated picture for no load.
                fault(script, mat, at, more_s := script.minutes(10, 60), "zeros")
                outage(script, at - 5, 5)
                at += more_s


def restarts(script):
    at = 0
    while (at := at + script.minutes(30, 2400)) < script.truth.end - 2 * HOUR:
        if script.chance(0.8):
            lasting_s = script.random.choice([script.minutes(0.1, 1), script.minutes(1, 60)])
            outage(script, awkwardly(script, at, lasting_s, script.random.choice(BEDS)), lasting_s)
            continue
        for crash in range(7):
            outage(script, at + 35 * crash, 10)
        fault(script, script.random.choice(BEDS), at + 5, script.minutes(5, 30), "dead")


def outage(script, at, lasting_s):
    is_apart = all(at + lasting_s < start or end < at for start, end in script.truth.outages)
    if is_apart and 0 < at < script.truth.end - lasting_s:
        script.truth.outages.append((at, at + lasting_s))
        script.truth.story.append((at, BEDS, f"the service stops for {lasting_s} s"))
