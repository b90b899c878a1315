"""Making a ward's truth from a seed: patients' days, what staff enter of them, and faults."""

from tests.ward.truth import DAY, HOUR, MIN
from tests.ward.world import between_beds, equipment, in_one_bed
from tests.ward.world.script import BEDS, Script

_PATIENTS = 3
_QUIET_END_S = 6 * HOUR
"""No scene begins this near the end, so that every entry has been put right by then."""
_WEIGHTS = {
    in_one_bed.turn: 50,
    in_one_bed.short_turn: 4,
    in_one_bed.walk: 7,
    in_one_bed.fall: 1,
    in_one_bed.chair: 5,
    in_one_bed.off_ward: 3,
    in_one_bed.procedure: 2,
    in_one_bed.dragging_heels: 2,
    in_one_bed.new_plan: 3,
    in_one_bed.false_turn: 1,
    in_one_bed.false_pause: 1,
    between_beds.transfer: 4,
    between_beds.transfer_with_mat: 1.5,
    between_beds.swap: 2.5,
    between_beds.discharge: 3,
    between_beds.false_move: 1.5,
}


def make_world(seed, days=2):
    script = Script(seed, days * DAY)
    truth, next_scene = script.truth, script.next_scene
    for bed in BEDS[:_PATIENTS]:
        between_beds.admission(script, bed, script.minutes(2, 30))
    while (at := min(next_scene.values())) < truth.end - _QUIET_END_S:
        who = min(next_scene, key=next_scene.get)
        (scene,) = script.random.choices(list(_WEIGHTS), list(_WEIGHTS.values()))
        over = scene(script, who, at)
        if who in next_scene:
            script.rest(who, over or at)
    for who, at in next_scene.items():
        while at < truth.end - 30 * MIN:
            script.roll_over(who, at)
            at += script.minutes(60, 130)
    equipment.faults(script)
    equipment.restarts(script)
    truth.entries.sort(key=lambda entry: entry.at)
    truth.right_entries.sort(key=lambda entry: entry.at)
    truth.story.sort(key=lambda line: line[0])
    return truth
