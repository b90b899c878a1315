"""Scenes in one bed. Each takes a patient who lies in it and a time, and gives when it is over."""

from tests.ward.truth import HOUR, MIN, Body


def turn(script, who, at):
    posture, way = script.roll_over(who, at), script.random.random()
    if way < 0.1:
        script.enter(at + script.minutes(0, 1), "chart", who, kind="turned", posture=posture)
    elif way < 0.17:
        late = at + script.minutes(5, 40)
        return script.enter_late(late, at, "chart", who, kind="turned", posture=posture)
    return at


def short_turn(script, who, at):
    before = who.body.at(at)
    script.roll_over(who, at)
    script.set_body(who, back := at + script.minutes(0.2, 12), before)
    return back


def false_turn(script, who, at):
    script.enter(at, "chart", who, in_twin=False, kind="turned", posture="left")
    script.enter(struck := at + script.minutes(5, 60), "strike_entry", who, in_twin=False)
    who.false_turns.append((at, struck))
    return struck


def false_pause(script, who, at):
    reason = script.random.choice(["in_chair", "off_ward", "procedure"])
    script.enter(at, "pause", who, in_twin=False, reason=reason, duration_s=2 * HOUR)
    script.enter(struck := at + script.minutes(2, 60), "strike_pause", who, in_twin=False)
    who.paused.set(at, True)
    who.paused.set(struck, False)
    who.misrecorded.append((at, struck))
    return struck


def walk(script, who, at, lifted=False):
    script.lie(who, back := at + script.minutes(2, 45), script.leave(who, at, "up", lifted))
    return back


def fall(script, who, at):
    return walk(script, who, at, lifted=True)


def chair(script, who, at):
    left = at + 3 * MIN
    back = left + script.minutes(20, 150)
    script.lie(who, back, script.leave(who, left, "chair", lifted=script.chance(0.2)))
    if script.chance(0.25):
        return back
    recorded = left + script.minutes(-3, 5)
    over = script.pause(who, recorded, "in_chair", back)
    if who.paused.at(max(recorded, left)):
        who.seated_on_record.append((max(recorded, left), back))
    return over


def off_ward(script, who, at):
    left = at + 3 * MIN
    back = left + script.minutes(20, 150)
    script.lie(who, back, script.leave(who, left, "up", lifted=script.chance(0.5)))
    return script.pause(who, left + script.minutes(-3, 5), "off_ward", back)


def procedure(script, who, at):
    back = walk(script, who, at + script.minutes(3, 30)) if script.chance(0.6) else at + 5 * MIN
    return script.pause(who, at, "procedure", back)


def dragging_heels(script, who, at):
    """The heels stay down through every turn, and then slide off the mat's end."""
    interval_s = who.orders.at(at).turn_every_s
    if (over := at + round(2.4 * interval_s)) > script.truth.end - HOUR:
        return None
    slid = script.random.randint(at + round(1.5 * interval_s), over)
    script.set_body(who, at - 1, who.body.at(at)._replace(heels="down"))
    for time in sorted([*range(at, over, round(0.7 * interval_s)), slid]):
        if time == slid:
            script.set_body(who, time, who.body.at(time)._replace(heels="beyond"))
        else:
            script.roll_over(who, time)
    if script.chance(0.3) and over < script.truth.end - 4 * HOUR:
        over = _on_a_trolley(script, who, over)
    script.set_body(who, over, who.body.at(over)._replace(heels="free"))
    script.enter(over + 5, "chart", who, kind="heels_floated")
    return over + 5


def _on_a_trolley(script, who, at):
    """They are wheeled off the ward on their heels, and come back on them."""
    body, back = who.body.at(at), at + script.minutes(25, 60)
    script.pause(who, at, "off_ward", back)
    script.set_body(who, at + MIN, Body("up", body.bed, heels="beyond"))
    script.set_body(who, back, body._replace(heels="down"))
    return back + 2 * HOUR


def new_plan(script, who, at):
    who.orders.set(at, orders := script.orders())
    if script.chance(0.25):
        who.withheld.append((at, late := at + script.minutes(5, 60)))
        return script.enter_late(late, at, "change_plan", who, orders=orders)
    return script.enter(at, "change_plan", who, orders=orders)
