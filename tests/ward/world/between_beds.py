"""Scenes in which patients come, change beds and go. Each gives the time when it is over."""

from math import inf

from tests.ward.truth import MIN, Person
from tests.ward.world.equipment import fault
from tests.ward.world.script import BEDS


def free_bed(script, at):
    beds = [bed for bed in BEDS if script.free_from[bed] < at - 10 * MIN]
    return script.random.choice(beds) if beds else None


def admission(script, bed, at):
    who, orders = Person(len(script.truth.people) + 1), script.orders()
    script.truth.people.append(who)
    script.free_from[bed] = inf
    script.lie(who, arrived := at + script.minutes(3, 40), bed)
    by = script.random.choice(["nurse", "hl7"])
    details = {"bed": bed, "orders": orders} if by == "nurse" else {"bed": bed}
    entered = script.enter_move("admit", who, at, arrived - 20, arrived, [bed], by, **details)
    if by == "hl7":
        script.enter(entered := entered + script.minutes(1, 30), "change_plan", who, orders=orders)
    who.orders.set(entered, orders)
    script.rest(who, max(entered, arrived))
    if script.chance(0.12):
        fault(script, script.truth.mat_on[bed].at(at), at + MIN, script.minutes(100, 300), "dead")


def discharge(script, who, at):
    left = at + script.minutes(3, 60)
    bed = script.leave(who, left, "absent", lifted=script.chance(0.3))
    by = script.random.choice(["nurse", "hl7"])
    entered = script.enter_move("discharge", who, at, left, left + 20, [bed], by)
    del script.next_scene[who]
    admission(script, bed, max(entered, left) + script.minutes(1, 60))


def transfer(script, who, at):
    if (new := free_bed(script, at)) is None:
        return None
    left = at + script.minutes(3, 40)
    old = script.leave(who, left, "up", lifted=script.chance(0.4))
    script.lie(who, arrived := left + script.minutes(0.5, 8), new)
    by = script.random.choice(["nurse", "nurse", "hl7"])
    entered = script.enter_move("transfer", who, at, left, arrived, [old, new], by, bed=new)
    script.free_from[new], script.free_from[old] = inf, max(entered, arrived)
    return script.free_from[old]


def transfer_with_mat(script, who, at):
    """The old bed gets the new one's mat afterwards."""
    if (new := free_bed(script, at)) is None:
        return None
    body, mat_on = who.body.at(at), script.truth.mat_on
    old, spare = body.bed, mat_on[new].at(at)
    script.set_body(who, at, body._replace(bed=new))
    mat_on[new].set(at, mat_on[old].at(at))
    mat_on[old].set(at, None)
    late = at + script.minutes(0, 30)
    script.enter_late(late, at, "transfer", who, bed=new, with_mat=True)
    mat_on[old].set(placed := late + script.minutes(5, 60), spare)
    on_record = script.truth.mat_on_record
    on_record[new].set(late, mat_on[new].at(at))
    on_record[old].set(late, None)
    on_record[old].set(placed, spare)
    script.enter(placed, "place_mat", None, bed=old, mat=spare)
    script.free_from[new], script.free_from[old] = inf, placed
    return late


def swap(script, who, at):
    others = [p for p in script.next_scene if p is not who and script.settled[p] < at - 10 * MIN]
    if not others:
        return None
    other, left = script.random.choice(others), at + script.minutes(3, 20)
    beds = [script.leave(p, left, "up", lifted=script.chance(0.4)) for p in (who, other)]
    arrived = left + script.minutes(0.5, 6)
    script.lie(who, arrived, beds[1])
    script.lie(other, arrived, beds[0])
    marks = len(who.misplaced), len(who.moving)
    entered = script.enter_move("transfer", who, at, left, arrived, beds, bed=beds[1], swap=True)
    other.misplaced += who.misplaced[marks[0] :]
    other.moving += who.moving[marks[1] :]
    script.truth.story.append((entered, (other,), f"entered: a swap with {who.number}"))
    script.rest(other, max(entered, arrived))
    return max(entered, arrived)


def false_move(script, who, at):
    """The wrong patient is discharged or transferred, and that is taken back."""
    undone, by = at + script.minutes(2, 90), script.random.choice(["nurse", "hl7"])
    bed, new = who.body.at(at).bed, free_bed(script, at)
    if new and script.chance(0.5):
        script.enter(at, "transfer", who, in_twin=False, bed=new, by=by)
        script.enter(undone, "undo_transfer", who, in_twin=False, bed=bed, by=by)
        script.free_from[new] = undone
    else:
        script.enter(at, "discharge", who, in_twin=False, by=by)
        script.enter(undone, "undo_discharge", who, in_twin=False, bed=bed, by=by)
        if by == "nurse":
            who.withheld.append((at, undone))
    if script.chance(0.5):
        script.roll_over(who, script.random.randint(at, undone))
    who.false_moves.append((at, undone))
    return undone
