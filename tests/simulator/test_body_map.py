import numpy as np
import pytest

from smartbed_core.pose import JOINT_INDEX, Posture
from smartbed_core.regions import MIRRORED_REGIONS, Region
from smartbed_core.sites import SITE_INDEX, SITES, Site
from smartbed_simulator.bedding import random_objects
from smartbed_simulator.render import Visibility, render
from tests.simulator.test_render import scene


def straight(posture, roll_deg):
    body, stance, bedding, grid = scene(posture)
    stance.roll_deg[:], stance.twist_deg[:], stance.x_mm[:] = roll_deg, 0, 0
    stance.leg_pillow[:] = stance.bed_head_deg[:] = 0
    if posture is not Posture.LEFT:
        stance.heading_deg[:, 2:] = stance.lift_mm[:, 2:] = 0
        stance.splay_deg[:] = 20
    return body, stance, bedding, grid


def loaded_share(made, site):
    return (made.site_visibility[:, SITE_INDEX[site]] == Visibility.LOADED).mean()


@pytest.mark.parametrize(
    ("posture", "roll_deg", "loaded", "free"),
    [
        (
            Posture.SUPINE,
            0,
            "occiput sacrum left_heel right_heel left_shoulder_blade",
            "left_hip right_shoulder left_knee face chest left_ear right_toes",
        ),
        (
            Posture.LEFT,
            90,
            "left_ear left_shoulder left_hip",
            "occiput sacrum right_hip right_shoulder right_ear left_heel left_shoulder_blade",
        ),
        (
            Posture.PRONE,
            180,
            "chest left_knee right_knee left_iliac_crest",
            "occiput sacrum left_heel right_heel left_hip right_shoulder_blade",
        ),
    ],
)
def test_each_posture_loads_the_sites_that_it_should(posture, roll_deg, loaded, free):
    made = render(*straight(posture, roll_deg))
    assert min(loaded_share(made, Site(name)) for name in loaded.split()) > 0.9
    assert max(loaded_share(made, Site(name)) for name in free.split()) == 0


def test_a_head_on_a_pillow_is_loaded_and_floated_heels_are_free():
    body, stance, bedding, grid = straight(Posture.SUPINE, 0)
    stance.pillow[:] = stance.leg_pillow[:] = 1
    made = render(body, stance, bedding, grid)
    assert loaded_share(made, Site.OCCIPUT) > 0.9
    assert loaded_share(made, Site.LEFT_HEEL) == 0


def test_a_knee_that_lies_on_the_other_does_not_get_its_load():
    body, stance, bedding, grid = straight(Posture.LEFT, 90)
    stance.heading_deg[:, 2:], stance.lift_mm[:, 3] = [45, -15], [115, 90]
    made = render(body, stance, bedding, grid)
    assert loaded_share(made, Site.LEFT_KNEE) > 0.9
    assert loaded_share(made, Site.RIGHT_KNEE) == 0


@pytest.mark.parametrize("posture", [Posture.SUPINE, Posture.LEFT, Posture.PRONE, Posture.SITTING])
def test_the_map_covers_the_load_and_the_outline_covers_every_joint(posture):
    made = render(*scene(posture))
    assert made.pressure_mmhg[made.regions != Region.NONE].sum() > 0.9 * made.pressure_mmhg.sum()
    assert not (made.regions == Region.NOT_PATIENT).any()
    frames, joints = np.nonzero(made.visibility <= Visibility.LIFTED)
    x, y = made.joints[frames, joints, :2].round().astype(int).T
    assert made.outline[frames, y, x].all()
    assert made.pressure_mmhg[made.outline].sum() > 0.8 * made.pressure_mmhg.sum()


def test_a_mirrored_stance_gives_the_mirrored_map():
    body, stance, bedding, grid = scene(Posture.LEFT)
    made = render(body, stance, bedding, grid)
    stance.mirror(np.ones(len(body), bool))
    mirror = np.array(MIRRORED_REGIONS)[render(body, stance, bedding, grid).regions[..., ::-1]]
    assert np.average(mirror == made.regions, weights=made.pressure_mmhg) > 0.95


def test_a_loaded_site_lies_on_its_own_region():
    made = render(*straight(Posture.SUPINE, 0))
    for site in (Site.SACRUM, Site.LEFT_HEEL, Site.RIGHT_SHOULDER_BLADE):
        frames = np.flatnonzero(made.site_visibility[:, SITE_INDEX[site]] == Visibility.LOADED)
        x, y = made.sites[frames, SITE_INDEX[site], :2].round().astype(int).T
        assert (made.regions[frames, y, x] == Region[site.name]).mean() > 0.85
    assert made.sites.shape[1] == len(SITES)
    sacrum, neck = made.sites[:, SITE_INDEX[Site.SACRUM]], made.joints[:, JOINT_INDEX["neck"]]
    assert (sacrum[:, 1] > neck[:, 1]).all()


def test_a_thing_on_an_empty_bed_is_not_the_patient():
    body, stance, bedding, grid = scene(Posture.EMPTY)
    bedding.objects = random_objects(len(body), grid, np.random.default_rng(0), share=1)
    made = render(body, stance, bedding, grid)
    assert set(np.unique(made.regions)) == {Region.NONE, Region.NOT_PATIENT}
    assert not made.outline.any()
    assert (made.site_visibility == Visibility.MISSING).all()
    assert not made.patient_share.any()
