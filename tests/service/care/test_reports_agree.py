"""Reports of one time agree with each other, and with themselves when they are read later."""

from smartbed_core.pose import Movement
from smartbed_core.sites import Site
from smartbed_service.actions import admissions, charting, corrections, plans, registry
from smartbed_service.actions.reporting import exports, reports
from smartbed_service.actions.reporting.review import review
from smartbed_service.care.records import ChartKind, OwnRules, Plan
from smartbed_service.store import history
from smartbed_service.store.clock import clock_of
from tests.service.care.scenes import HOUR, MIN, START


def reviewed(scene, stay, until_s):
    return scene.read(review, scene.settings, stay.id, START, START + until_s, in_detail=False)


def test_a_site_is_held_to_the_interval_of_its_own_time(scene):
    stay = scene.admit()
    scene.lie("supine", 6 * MIN)
    scene.do(registry.change_rules, "Ward", OwnRules(turn_every_s=2 * MIN))
    scene.lie("supine", MIN)
    scene.do(plans.change_plan, stay.id, Plan(turn_every_s=HOUR))
    scene.lie("supine", MIN)
    assert reviewed(scene, stay, 8 * MIN).unrelieved == {Site.SACRUM: 0}

    scene.do(plans.change_plan, stay.id, Plan(turn_every_s=MIN))
    assert reviewed(scene, stay, 6 * MIN).unrelieved == {}


def test_an_ended_stay_keeps_its_wards_interval(scene):
    scene.do(registry.change_rules, "Ward", OwnRules(turn_every_s=3 * HOUR))
    stay = scene.admit()
    scene.wait(MIN)
    scene.do(admissions.discharge, stay.id)
    scene.wait(MIN)
    scene.do(registry.change_rules, "Ward", OwnRules(turn_every_s=HOUR))
    assert scene.read(reports.handover, scene.settings, stay.id).turn_every_s == 3 * HOUR


def test_a_turn_charted_as_one_shift_becomes_the_next_counts_once(scene):
    stay = scene.admit()
    scene.wait(2 * MIN)
    scene.do(charting.chart, stay.id, ChartKind.TURNED, time=START + MIN)
    for start, count in ((START, 0), (START + MIN, 1)):
        shift = {"start": start, "end": start + MIN}
        handover = scene.read(reports.handover, scene.settings, stay.id, **shift)
        report = scene.read(reports.ward_report, scene.settings, **shift)
        assert handover.totals.charted_turns == report.totals.charted_turns == count


def test_an_entry_that_was_struck_out_is_in_no_lane_of_a_review(scene):
    stay = scene.admit()
    scene.wait(MIN)
    wrong = scene.do(charting.chart, stay.id, ChartKind.TURNED)
    scene.wait(MIN)
    assert any(reviewed(scene, stay, 2 * MIN).lanes["charted"])
    scene.do(charting.correct, wrong.id, None)
    assert not any(reviewed(scene, stay, 2 * MIN).lanes["charted"])


def test_no_site_is_loaded_between_a_discharge_and_a_return(scene):
    stay = scene.admit()
    scene.lie("supine", 2 * MIN)
    scene.do(admissions.discharge, stay.id)
    other = scene.admit(name="Simulated patient 2")
    scene.lie("left", 2 * MIN)
    scene.do(admissions.discharge, other.id)
    scene.do(corrections.reopen, stay.id)
    scene.lie("supine", 2 * MIN)

    def sites(**options):
        return scene.read(exports.sites_of_stay, scene.settings, stay.id, end=end, **options)

    end = START + scene.t
    whole = sites().items
    loaded = [p for p in whole if (p.site, p.state) == (Site.SACRUM, "loaded")]
    totals = reviewed(scene, stay, scene.t).sites[Site.SACRUM]
    assert [[p.start, p.end] for p in loaded] == totals.loaded.tolist()

    pages = [sites(limit=20)]
    while pages[-1].next:
        pages.append(sites(limit=20, cursor=pages[-1].next))
    assert [period for page in pages for period in page.items] == whole


def test_the_movements_of_an_episode_that_lasts_are_spread_over_all_of_it(scene):
    stay = scene.admit()
    scene.lie("supine", 2 * MIN, bed_head_deg=0)
    for _ in range(2):
        scene.lie("supine", 10, bed_head_deg=0, movement=Movement.LIMB)
        scene.lie("supine", 16 * MIN - 10, bed_head_deg=0)

    def movements(db, start_s, end_s):
        clock_of(db).hold(START + scene.t)
        found = review(db, scene.settings, stay.id, START + start_s, START + end_s, in_detail=False)
        return found.days[0].unaided.movements

    spans = (0, 34 * MIN), (0, 17 * MIN), (17 * MIN, 34 * MIN)
    assert [scene.read(movements, *span) for span in spans] == [2, 1, 1]


def test_an_entry_that_a_corrected_move_leaves_outside_the_stay_is_still_listed(scene):
    stay = scene.admit()
    for note in ("early", "within", "late"):
        scene.lie("supine", 5 * MIN, 20)
        scene.do(charting.chart, stay.id, ChartKind.TURNED, note=note)
        scene.lie("supine", 5 * MIN, 20)
    scene.do(admissions.discharge, stay.id)
    moves = scene.read(history.stay_moves, stay.id)
    for move, minutes in zip(moves, (10, 20), strict=True):
        scene.do(corrections.correct_move, move.id, time=START + minutes * MIN)
    handover = scene.read(reports.handover, scene.settings, stay.id)
    assert [entry.note for entry in handover.charted] == ["early", "within", "late"]
    assert handover.totals.charted_turns == 1
    assert moves[0].id in [move.id for move in handover.moves]
