"""Writing a ward's truth down: chance, what bodies do, and what staff enter of it."""

from random import Random

from tests.ward.spans import Steps
from tests.ward.truth import HOUR, MIN, Body, Entry, Orders, Truth

BEDS = ["sim-a", "sim-b", "sim-c", "sim-d"]
_EDGE_S = 8


class Script:
    """A truth that is being made."""

    def __init__(self, seed, end):
        self.random = Random(seed)
        self.truth = Truth(seed, end, BEDS)
        self.truth.mat_on = {bed: Steps(bed) for bed in BEDS}
        self.truth.mat_on_record = {bed: Steps(bed) for bed in BEDS}
        self.truth.faults = {mat: Steps(None) for mat in BEDS}
        self.free_from = dict.fromkeys(BEDS, 0)
        self.next_scene, self.settled = {}, {}

    def minutes(self, least, most):
        return self.random.randint(round(least * MIN), round(most * MIN))

    def chance(self, share):
        return self.random.random() < share

    def rest(self, who, at):
        interval_s = who.orders.at(at).turn_every_s
        self.settled[who] = at
        self.next_scene[who] = at + round(interval_s * self.random.uniform(0.15, 1.25))

    def set_body(self, who, at, body):
        who.body.set(at, body)
        words = " ".join(filter(None, (*body[:3], body.heels != "free" and f"heels {body.heels}")))
        self.truth.story.append((at, (who, body.bed), f"patient {who.number}: {words}"))

    def lie(self, who, at, bed, posture=None):
        posture = posture or self.random.choice(["supine", "supine", "left", "right", "sitting"])
        self.set_body(who, at, Body("bed", bed, posture))

    def roll_over(self, who, at):
        body, orders = who.body.at(at), who.orders.at(at)
        now = "supine" if body.posture == "sitting" else body.posture
        others = [p for p in ("supine", "left", "right") if p != now]
        allowed = [p for p in others if p not in orders.forbidden or self.chance(0.1)]
        posture = self.random.choice(allowed or others)
        self.set_body(who, at, body._replace(posture=posture))
        return posture

    def leave(self, who, at, place, lifted=False):
        """By the edge of the bed, unless they are lifted or fall straight out of it."""
        bed = who.body.at(at).bed
        if not lifted:
            self.set_body(who, at - _EDGE_S, Body("bed", bed, "edge"))
        self.set_body(who, at, Body(place, None if place == "absent" else bed))
        self.enter(at + self.minutes(2, 40), "answer_alerts", None)
        return bed

    def enter(self, at, what, who, *, in_twin=True, **details):
        entry = Entry(at, what, who, details)
        self.truth.entries.append(entry)
        if in_twin:
            self.truth.right_entries.append(entry)
        if who or details:
            words = f"entered: {what} {who.number if who else ''} {details}"
            self.truth.story.append((at, (who, details.get("bed")), words))

    def enter_late(self, at, time, what, who, **details):
        """The twin ward enters it at its time."""
        self.enter(at, what, who, in_twin=False, time=time, **details)
        self.truth.right_entries.append(Entry(time, what, who, {"time": time, **details}))
        who.misrecorded.append((time, at))
        return at

    def enter_move(self, what, who, begun, left, arrived, beds, by="nurse", **details):
        """Enter a move that was planned at `begun`, in one of the ways in which staff do."""
        details["by"], time = by, (left + arrived) // 2
        way = self.random.choice(["early", "prompt", "prompt", "undated", "dated", "misdated"])
        if way in ("dated", "misdated"):
            at = arrived + self.minutes(10, 50)
            who.misplaced.append((left, at))
            if way == "dated":
                return self.enter_late(at, time, what, who, **details)
            self.enter(at, what, who, in_twin=False, time=at - self.minutes(0, 5), **details)
            self.truth.right_entries.append(Entry(time, what, who, {"time": time, **details}))
            self.enter(
                at := at + self.minutes(5, 40), "correct_move", who, in_twin=False, time=time
            )
            who.misplaced.append((left, at))
            return at
        late_s = self.minutes(10, 50) if way == "undated" else self.minutes(0.2, 3)
        at = begun if way == "early" else arrived + late_s
        self.enter(at, what, who, **details)
        who.moving.append((min(at, left), max(at, arrived), beds, "swap" in details))
        if way != "early":
            who.misplaced.append((left, at))
        elif (what, by) == ("discharge", "nurse"):
            who.withheld.append((at, arrived))
        return at

    def pause(self, who, at, reason, back):
        """Pause for a time that ends before or after the patient is `back`, and perhaps resume."""
        until = at + self.minutes(20, 120)
        details = {"reason": reason, "duration_s": until - at}
        entered = at
        if self.chance(0.2):
            entered = self.enter_late(
                min(at + self.minutes(2, 15), back), at, "pause", who, **details
            )
        else:
            self.enter(at, "pause", who, **details)
        resumed = self.random.randint(entered + 1, max(back, entered) + 5 * MIN)
        if self.chance(0.4) and resumed < until:
            self.enter(until := resumed, "resume", who)
        elif reason == "off_ward":
            who.overstays.append((until, back))
        who.paused.set(at, True)
        who.paused.set(until, False)
        return max(until, back)

    def orders(self):
        pick = self.random.choice
        fall_risk = self.chance(0.4)
        return Orders(
            pick([2, 2, 2, 3, 4]) * HOUR,
            fall_risk,
            not fall_risk and self.chance(0.3),
            pick([(), (), (), ("left",), ("right",)]),
            pick([(), (), ("sacrum",), ("left_hip",)]),
        )
