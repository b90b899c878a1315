"""Making a ward's truth from a seed: patients' days, what staff enter of them, and faults."""

from math import inf
from random import Random

from tests.ward.spans import Steps
from tests.ward.truth import DAY, HOUR, MIN, Body, Entry, Orders, Person, Truth

BEDS = ["sim-a", "sim-b", "sim-c", "sim-d"]
_PATIENTS = 3
_QUIET_END_S = 6 * HOUR
"""No scene begins this near the end, so that every entry has been put right by then."""
_EDGE_S = 8


def make_world(seed, days=2):
    return _World(seed, days * DAY).truth


class _World:
    """Each scene takes a patient who lies in bed and a time, and gives the time when it is over."""

    def __init__(self, seed, end):
        self.random = Random(seed)
        self.truth = Truth(seed, end, BEDS)
        self.truth.mat_on = {bed: Steps(bed) for bed in BEDS}
        self.truth.faults = {mat: Steps(None) for mat in BEDS}
        self.free_from = dict.fromkeys(BEDS, 0)
        self.next_scene, self.settled = {}, {}
        for bed in BEDS[:_PATIENTS]:
            self.admission(bed, self.minutes(2, 30))
        scenes = {
            self.turn: 50,
            self.short_turn: 4,
            self.walk: 7,
            self.fall: 1,
            self.chair: 5,
            self.off_ward: 3,
            self.procedure: 2,
            self.dragging_heels: 1.5,
            self.new_plan: 3,
            self.false_turn: 1,
            self.transfer: 4,
            self.transfer_with_mat: 1.5,
            self.swap: 2.5,
            self.discharge: 3,
            self.false_move: 1.5,
        }
        while (at := min(self.next_scene.values())) < end - _QUIET_END_S:
            who = min(self.next_scene, key=self.next_scene.get)
            (scene,) = self.random.choices(list(scenes), list(scenes.values()))
            over = scene(who, at)
            if who in self.next_scene:
                self.rest(who, over or at)
        for who, at in self.next_scene.items():
            while at < end - 30 * MIN:
                self.roll_over(who, at)
                at += self.minutes(60, 130)
        self.faults()
        self.restarts()
        self.truth.entries.sort(key=lambda entry: entry.at)
        self.truth.right_entries.sort(key=lambda entry: entry.at)
        self.truth.story.sort(key=lambda line: line[0])

    # Chance, bodies and entries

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
            who.misrecorded.append((left, at))
            if way == "dated":
                return self.enter_late(at, time, what, who, **details)
            self.enter(at, what, who, in_twin=False, time=at - self.minutes(0, 5), **details)
            self.truth.right_entries.append(Entry(time, what, who, {"time": time, **details}))
            self.enter(
                at := at + self.minutes(5, 40), "correct_move", who, in_twin=False, time=time
            )
            who.misrecorded.append((left, at))
            return at
        late_s = self.minutes(10, 50) if way == "undated" else self.minutes(0.2, 3)
        at = begun if way == "early" else arrived + late_s
        self.enter(at, what, who, **details)
        who.moving.append((min(at, left), max(at, arrived), beds, "swap" in details))
        if way != "early" or (what, by) == ("discharge", "nurse"):
            who.misrecorded.append((min(at, left), max(at, arrived)))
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

    # Scenes in one bed

    def turn(self, who, at):
        posture, way = self.roll_over(who, at), self.random.random()
        if way < 0.1:
            self.enter(at + self.minutes(0, 1), "chart", who, kind="turned", posture=posture)
        elif way < 0.17:
            late = at + self.minutes(5, 40)
            return self.enter_late(late, at, "chart", who, kind="turned", posture=posture)
        return at

    def short_turn(self, who, at):
        before = who.body.at(at)
        self.roll_over(who, at)
        self.set_body(who, back := at + self.minutes(0.2, 12), before)
        return back

    def false_turn(self, who, at):
        self.enter(at, "chart", who, in_twin=False, kind="turned", posture="left")
        self.enter(struck := at + self.minutes(5, 60), "strike_entry", who, in_twin=False)
        who.misrecorded.append((at, struck))
        return struck

    def walk(self, who, at, lifted=False):
        self.lie(who, back := at + self.minutes(2, 45), self.leave(who, at, "up", lifted))
        return back

    def fall(self, who, at):
        return self.walk(who, at, lifted=True)

    def chair(self, who, at):
        left = at + 3 * MIN
        back = left + self.minutes(20, 150)
        self.lie(who, back, self.leave(who, left, "chair", lifted=self.chance(0.2)))
        if self.chance(0.25):
            return back
        recorded = left + self.minutes(-3, 5)
        over = self.pause(who, recorded, "in_chair", back)
        if who.paused.at(max(recorded, left)):
            who.seated_on_record.append((max(recorded, left), back))
        return over

    def off_ward(self, who, at):
        left = at + 3 * MIN
        back = left + self.minutes(20, 150)
        self.lie(who, back, self.leave(who, left, "up", lifted=self.chance(0.5)))
        return self.pause(who, left + self.minutes(-3, 5), "off_ward", back)

    def procedure(self, who, at):
        back = self.walk(who, at + self.minutes(3, 30)) if self.chance(0.6) else at + 5 * MIN
        return self.pause(who, at, "procedure", back)

    def dragging_heels(self, who, at):
        """The heels stay down through every turn, and then slide off the mat's end."""
        interval_s = who.orders.at(at).turn_every_s
        if (over := at + round(2.4 * interval_s)) > self.truth.end - HOUR:
            return None
        slid = self.random.randint(at + round(1.5 * interval_s), over)
        self.set_body(who, at - 1, who.body.at(at)._replace(heels="down"))
        for time in sorted([*range(at, over, round(0.7 * interval_s)), slid]):
            if time == slid:
                self.set_body(who, time, who.body.at(time)._replace(heels="beyond"))
            else:
                self.roll_over(who, time)
        self.set_body(who, over, who.body.at(over)._replace(heels="free"))
        self.enter(over + 5, "chart", who, kind="heels_floated")
        return over + 5

    def new_plan(self, who, at):
        who.orders.set(at, orders := self.orders())
        if self.chance(0.25):
            return self.enter_late(at + self.minutes(5, 60), at, "change_plan", who, orders=orders)
        return self.enter(at, "change_plan", who, orders=orders)

    # Scenes between beds

    def free_bed(self, at):
        beds = [bed for bed in BEDS if self.free_from[bed] < at - 10 * MIN]
        return self.random.choice(beds) if beds else None

    def admission(self, bed, at):
        who, orders = Person(len(self.truth.people) + 1), self.orders()
        self.truth.people.append(who)
        self.free_from[bed] = inf
        self.lie(who, arrived := at + self.minutes(3, 40), bed)
        by = self.random.choice(["nurse", "hl7"])
        details = {"bed": bed, "orders": orders} if by == "nurse" else {"bed": bed}
        entered = self.enter_move("admit", who, at, arrived - 20, arrived, [bed], by, **details)
        if by == "hl7":
            self.enter(entered := entered + self.minutes(1, 30), "change_plan", who, orders=orders)
        who.orders.set(entered, orders)
        self.rest(who, max(entered, arrived))
        if self.chance(0.12):
            self.fault(self.truth.mat_on[bed].at(at), at + MIN, self.minutes(100, 300), "dead")

    def discharge(self, who, at):
        left = at + self.minutes(3, 60)
        bed = self.leave(who, left, "absent", lifted=self.chance(0.3))
        by = self.random.choice(["nurse", "hl7"])
        entered = self.enter_move("discharge", who, at, left, left + 20, [bed], by)
        del self.next_scene[who]
        self.admission(bed, max(entered, left) + self.minutes(1, 60))

    def transfer(self, who, at):
        if (new := self.free_bed(at)) is None:
            return None
        left = at + self.minutes(3, 40)
        old = self.leave(who, left, "up", lifted=self.chance(0.4))
        self.lie(who, arrived := left + self.minutes(0.5, 8), new)
        by = self.random.choice(["nurse", "nurse", "hl7"])
        entered = self.enter_move("transfer", who, at, left, arrived, [old, new], by, bed=new)
        self.free_from[new], self.free_from[old] = inf, max(entered, arrived)
        return self.free_from[old]

    def transfer_with_mat(self, who, at):
        """The old bed gets the new one's mat afterwards."""
        if (new := self.free_bed(at)) is None:
            return None
        body, mat_on = who.body.at(at), self.truth.mat_on
        old, spare = body.bed, mat_on[new].at(at)
        self.set_body(who, at, body._replace(bed=new))
        mat_on[new].set(at, mat_on[old].at(at))
        mat_on[old].set(at, None)
        late = at + self.minutes(0, 30)
        self.enter_late(late, at, "transfer", who, bed=new, with_mat=True)
        mat_on[old].set(placed := late + self.minutes(5, 60), spare)
        self.enter(placed, "place_mat", None, bed=old, mat=spare)
        self.free_from[new], self.free_from[old] = inf, placed
        return late

    def swap(self, who, at):
        others = [p for p in self.next_scene if p is not who and self.settled[p] < at - 10 * MIN]
        if not others:
            return None
        other, left = self.random.choice(others), at + self.minutes(3, 20)
        beds = [self.leave(p, left, "up", lifted=self.chance(0.4)) for p in (who, other)]
        arrived = left + self.minutes(0.5, 6)
        self.lie(who, arrived, beds[1])
        self.lie(other, arrived, beds[0])
        marks = len(who.misrecorded), len(who.moving)
        entered = self.enter_move("transfer", who, at, left, arrived, beds, bed=beds[1], swap=True)
        other.misrecorded += who.misrecorded[marks[0] :]
        other.moving += who.moving[marks[1] :]
        self.truth.story.append((entered, (other,), f"entered: a swap with {who.number}"))
        self.rest(other, max(entered, arrived))
        return max(entered, arrived)

    def false_move(self, who, at):
        """The wrong patient is discharged or transferred, and that is taken back."""
        undone, by = at + self.minutes(2, 90), self.random.choice(["nurse", "hl7"])
        bed, new = who.body.at(at).bed, self.free_bed(at)
        if new and self.chance(0.5):
            self.enter(at, "transfer", who, in_twin=False, bed=new, by=by)
            self.enter(undone, "undo_transfer", who, in_twin=False, bed=bed, by=by)
            self.free_from[new] = undone
        else:
            self.enter(at, "discharge", who, in_twin=False, by=by)
            self.enter(undone, "undo_discharge", who, in_twin=False, bed=bed, by=by)
        if self.chance(0.5):
            self.roll_over(who, self.random.randint(at, undone))
        who.misrecorded.append((at, undone))
        return undone

    # Equipment

    def fault(self, mat, at, lasting_s, kind):
        steps, end = self.truth.faults[mat], at + lasting_s
        if not steps.when(bool).meets(at - 1, end) or steps.at(at - 1) == "saturated" != steps.at(
            at
        ):
            steps.set(at, kind)
            steps.set(end, None)
            for time, words in ((at, kind), (end, "sound")):
                bed = next((b for b in BEDS if self.truth.mat_on[b].at(time) == mat), None)
                self.truth.story.append((time, (bed,), f"the mat on {bed}: {words}"))
            self.enter(at + self.minutes(3, 40), "answer_alerts", None)

    def awkwardly(self, at, lasting_s, bed):
        """Half of all faults begin or end just as something else happens in a bed."""
        later = (
            time for time, about, _ in self.truth.story if bed in about and time > at + lasting_s
        )
        if self.chance(0.5) or (time := min(later, default=None)) is None:
            return at
        return time + self.minutes(-2, 2) - self.random.choice([0, lasting_s])

    def faults(self):
        for mat in BEDS:
            at = 0
            while (at := at + self.minutes(10, 3000)) < self.truth.end:
                kind = self.random.choice(["dead", "frozen", "saturated", "zeros"])
                lasting_s = self.random.choice([self.minutes(0.3, 10), self.minutes(10, 240)])
                at = self.awkwardly(at, lasting_s, mat)
                self.fault(mat, at, lasting_s, kind)
                at += lasting_s
                if kind == "saturated" and self.chance(0.3):
                    # At worst, ingest starts again and takes the saturated picture for no load.
                    self.fault(mat, at, more_s := self.minutes(10, 60), "zeros")
                    self.outage(at - 5, 5)
                    at += more_s

    def restarts(self):
        at = 0
        while (at := at + self.minutes(30, 2400)) < self.truth.end - 2 * HOUR:
            if self.chance(0.8):
                lasting_s = self.random.choice([self.minutes(0.1, 1), self.minutes(1, 60)])
                self.outage(self.awkwardly(at, lasting_s, self.random.choice(BEDS)), lasting_s)
                continue
            for crash in range(7):
                self.outage(at + 35 * crash, 10)
            self.fault(self.random.choice(BEDS), at + 5, self.minutes(5, 30), "dead")

    def outage(self, at, lasting_s):
        is_apart = all(at + lasting_s < start or end < at for start, end in self.truth.outages)
        if is_apart and 0 < at < self.truth.end - lasting_s:
            self.truth.outages.append((at, at + lasting_s))
            self.truth.story.append((at, BEDS, f"the service stops for {lasting_s} s"))
