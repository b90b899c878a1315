from itertools import islice

import numpy as np
import pytest

from smartbed_core.mat import GRID_32X64
from smartbed_core.pose import JOINT_INDEX, LYING, MOVEMENTS, POSTURES, Movement, Posture
from smartbed_core.regions import Region
from smartbed_core.sites import SITE_INDEX, Site
from smartbed_simulator.anatomy import random_bodies
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.postures import random_stances
from smartbed_simulator.render import Visibility, render
from smartbed_simulator.script import Step
from smartbed_simulator.variants import POSTURES_OF, Variant
from tests.simulator.test_bed import runs
from tests.simulator.test_render import WHOLE_BED, scene


def varied(posture, variant, grid=WHOLE_BED):
    body, _, bedding, grid = scene(posture, grid=grid)
    stance = random_stances(posture, body, grid, np.random.default_rng(1), variant=variant)
    return render(body, stance, bedding, grid)


def share_on(made, *regions):
    return made.pressure_mmhg[np.isin(made.regions, regions)].sum() / made.pressure_mmhg.sum()


@pytest.mark.parametrize(
    ("variant", "posture"), [(v, p) for v, postures in POSTURES_OF.items() for p in postures]
)
def test_every_variant_keeps_its_posture_and_its_weight(variant, posture):
    made = varied(posture, variant)
    assert (made.posture == POSTURES.index(posture)).all()
    # A pillow adds its own weight, and a bed head takes some by friction.
    assert np.median(made.patient_share) == pytest.approx(1, abs=0.1)
    assert made.patient_share.max() < 1.1


def test_sitting_deep_loads_the_thighs_and_never_the_hanging_shins():
    thighs = (Region.LEFT_THIGH, Region.RIGHT_THIGH)
    deep, perched = (varied(Posture.EDGE, each, GRID_32X64) for each in (Variant.DEEP, None))
    assert share_on(deep, *thighs) > 2 * share_on(perched, *thighs)
    assert share_on(deep, *range(Region.LEFT_LOWER_LEG, len(Region))) == 0


def test_bridging_frees_the_sacrum_and_stands_on_the_feet():
    made = varied(Posture.SUPINE, Variant.BRIDGING)
    assert (made.site_visibility[:, SITE_INDEX[Site.SACRUM]] == Visibility.LIFTED).mean() > 0.9
    assert share_on(made, *range(Region.LEFT_ANKLE, len(Region))) > 0.25


@pytest.mark.parametrize("end", sorted(LYING - {Posture.SUPINE}))
def test_a_propped_turn_keeps_the_weight_on_the_bed_and_is_only_turning(end):
    script = [
        Step(2, Posture.SUPINE),
        Step(12, end, propped=True),
        Step(12, Posture.SUPINE, propped=True),
    ]
    clip = SimulatedBed(script, seed=3).at(np.arange(0, 26, 0.25))
    postures = runs(clip.posture, POSTURES)
    assert {Posture.SITTING, end} <= set(postures)
    assert postures[-1] is Posture.SUPINE
    assert set(runs(clip.movement, MOVEMENTS)) == {Movement.STILL, Movement.TURNING}
    assert clip.patient_share.min() > 0.6


@pytest.mark.parametrize("posture", sorted(LYING))
def test_a_lift_ends_where_it_began(posture):
    clip = SimulatedBed([Step(120, posture, lifts_per_hour=300)], seed=4).at(np.arange(120))
    assert np.ptp(clip.joints[:, [JOINT_INDEX["neck"], JOINT_INDEX["left_hip"]], 2], 0).max() > 60
    assert clip.joints[-1] == pytest.approx(clip.joints[0])


def test_a_patient_slides_down_by_as_much_as_was_asked():
    bed = SimulatedBed([Step(600, Posture.SUPINE, bed_head_deg=40, slide_mm=200)], seed=5)
    first, last = bed.at([0, 599]).joints[..., 1] * GRID_32X64.row_pitch_mm
    assert last - first == pytest.approx(200, abs=1)
    assert bed.duration_s == pytest.approx(600)


def test_a_visitor_adds_load_and_changes_none_of_the_patients_labels():
    bed = SimulatedBed([Step(40, Posture.LEFT, visitor=True)], seed=6)
    clip = bed.at([5, 20, 35])
    before, during, after = clip.pressure_mmhg.sum((1, 2))
    assert during > 1.2 * before
    assert after == before
    assert (clip.regions == Region.NOT_PATIENT).any((1, 2)).tolist() == [False, True, False]
    for truth in (clip.posture, clip.joints, clip.sites, clip.patient_share):
        assert (truth == truth[0]).all()
    streamed = np.array(list(islice(bed.frames(), 40))).sum((1, 2))
    assert streamed[[5, 20, 35]] == pytest.approx(clip.frames.sum((1, 2)), rel=0.03)


def test_an_alternating_mattress_moves_the_load_between_rows_and_keeps_its_total():
    bed = SimulatedBed([Step(600, Posture.SUPINE)], seed=7, alternating_s=600)
    first, second = bed.at([150, 450]).pressure_mmhg.sum(2)
    assert np.minimum(first, second).sum() < 0.6 * first.sum()
    assert second.sum() == pytest.approx(first.sum(), rel=0.1)


def test_adults_start_at_130_cm():
    height_mm = random_bodies(2000, np.random.default_rng(0)).height_mm
    assert 1300 <= height_mm.min() < 1320


def test_a_variant_of_another_posture_is_refused():
    with pytest.raises(ValueError, match="`deep` is not a variant of `supine`"):
        Step(5, Posture.SUPINE, variant=Variant.DEEP)
