"""One seed of the ward simulation, from its world to the story of what went wrong."""

from collections import Counter

from tests.ward.oracle import judge
from tests.ward.play import play
from tests.ward.truth import HOUR
from tests.ward.world import make_world

_STORY_LINES = 16


def simulate(seed, days=2, twin=True, story_lines=_STORY_LINES):
    """What was counted, a story for each broken promise, and one for each needless alert.

    The twin ward, which enters everything rightly, is for promise 3. It doubles the time.
    """
    truth = make_world(seed, days)
    seen = play(truth, truth.entries)
    verdict = judge(truth, seen, play(truth, truth.right_entries) if twin else None)
    counts = Counter(verdict.counts, **{"patient-days": truth.patient_days})
    counts["patient-days with a twin"] = truth.patient_days * twin
    counts["entries"], counts["restarts"] = len(truth.entries), len(truth.outages)
    stories = [
        [_story(truth, seen.told, breach, story_lines) for breach in found]
        for found in (verdict.breaches, verdict.needless)
    ]
    return counts, *stories


def _story(truth, told, breach, most_lines):
    about = set(breach.about) - {None}
    for person in about & set(truth.people):
        about.update(person.body.at(breach.time - ago_s).bed for ago_s in (0, HOUR))
    about.discard(None)
    about |= {p for p in truth.people if p.body.at(breach.time - HOUR).bed in about}
    lines = [(at, words) for at, subjects, words in truth.story if about & set(subjects)]
    for each in (each for each in told if about & {each.person, each.bed}):
        whose = f"patient {each.person.number}" if each.person else "nobody"
        alert = f"    {each.kind} for {whose} in {each.bed}"
        if not any(t.end == each.start and t[2:6:2] == each[2:6:2] for t in told):
            lines.append((each.start, f"{alert} {'is raised' if each.paged else 'reopens'}"))
        if not any(t.start == each.end and t[2:6:2] == each[2:6:2] for t in told):
            lines.append((each.end, f"{alert} is resolved"))
    lines.sort(key=lambda line: line[0])
    before = [line for line in lines if line[0] <= breach.time][-most_lines:]
    after = [line for line in lines if breach.time < line[0] <= breach.time + HOUR][
        : most_lines // 4
    ]
    told_so = (breach.time, f"PROMISE {breach.promise}: {breach.words}")
    story = (f"  {_clock(at)}  {words}" for at, words in (*before, told_so, *after))
    return "\n".join([f"seed {truth.seed}, promise {breach.promise}: {breach.words}", *story])


def _clock(at):
    return f"{int(at // HOUR):02}:{int(at // 60 % 60):02}:{int(at % 60):02}"
