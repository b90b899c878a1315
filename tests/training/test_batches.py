import numpy as np
import pytest
import torch

from smartbed_core.mat import GRID_27X64, GRID_32X64, Grid
from smartbed_core.pose import JOINT_INDEX, Posture
from smartbed_core.regions import Region
from smartbed_core.sites import SITE_INDEX, Site
from smartbed_ingest.colour import colour_table, to_levels
from smartbed_ingest.filter import median_of_windows
from smartbed_ingest.preparing import prepare_stills
from smartbed_models.contract import POSTURE_INDEX
from smartbed_training.batches import BatchMaker
from smartbed_training.coarse_mats import matrices_of
from smartbed_training.examples import from_simulator
from smartbed_training.losses import PAPER_WEIGHTS, PoseLoss
from smartbed_training.networks.pose_network import PoseNetwork
from smartbed_training.sensors import Window, filtered_levels


@pytest.fixture(scope="module")
def examples():
    return from_simulator(256, 1)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(("grid", "left"), [(GRID_32X64, 0), (GRID_27X64, 2)])
def test_training_sees_the_levels_that_ingest_serves(grid, left):
    canvas = torch.rand(6, 64, 32) ** 3 * 500 + 40
    right = left + grid.columns - 1
    window = Window(*(torch.full((6, 1, 1), edge) for edge in (left, right, 0, 63)))
    frames = canvas[..., left : right + 1].numpy()
    served = to_levels(median_of_windows(frames, frames, frames), grid)
    assert np.abs(filtered_levels(canvas, window)[0].numpy() - served).max() <= 1


def test_joints_move_with_the_picture(examples):
    spot = torch.zeros(256, 64, 32)
    spot[:, 39:42, 11:14] = 1
    marked = examples._replace(pressure=spot, joints=torch.tensor([12.0, 40.0]).expand(256, 14, 2))
    moved = BatchMaker().moved(marked, torch.ones(256, 1, 1))
    weights = moved.pressure / moved.pressure.sum((1, 2), keepdim=True)
    x, y = weights.sum(1) @ torch.arange(32.0), weights.sum(2) @ torch.arange(64.0)
    assert x.std() > 1
    torch.testing.assert_close(torch.stack([x, y], 1), moved.joints[:, 0], atol=0.4, rtol=0)


def test_a_coarse_mat_reaches_training_as_ingest_serves_it():
    grid = Grid(11, 30, 60, 60)
    mat, fine = matrices_of(grid), torch.rand(6, 64, 32) ** 3 * 500 + 40
    cells = mat.sense(fine)
    window = Window(*mat.edges[:, None, None, None].expand(4, 6, 1, 1))
    levels, unloaded = filtered_levels(mat.to_canvas(cells), window)
    served = prepare_stills(cells[:, :30, :11].numpy(), grid)
    assert np.abs(colour_table()[levels].astype(int) - served.images).max() <= 3
    np.testing.assert_allclose(unloaded.flatten(), served.unloaded, rtol=1e-4)


def test_regions_and_sites_stay_under_their_joints_through_every_change(examples):
    maker = BatchMaker()
    labels = maker(maker.moved(examples.draw(600), torch.ones(600, 1, 1))).labels
    knee = labels.joints[:, JOINT_INDEX["left_knee"]]
    site = labels.sites[:, SITE_INDEX[Site.LEFT_KNEE], :2]
    assert (site - knee).norm(dim=1).nanmedian() < 0.1
    frames, rows, columns = torch.where(labels.body_map[:, 2] == Region.LEFT_KNEE)
    assert (torch.stack([columns, rows], 1) - knee[frames]).norm(dim=1).nanquantile(0.9) < 5


def test_sides_stay_the_patients_through_mirroring_and_turning(examples):
    batch = BatchMaker()(examples.draw(1000))
    labels = batch.labels
    hips = labels.joints[:, [JOINT_INDEX["left_hip"], JOINT_INDEX["right_hip"]], 0]
    supine = labels.posture == POSTURE_INDEX[Posture.SUPINE]
    assert torch.equal((hips[:, 0] > hips[:, 1])[supine], batch.upside_down[supine] == 0)
    assert batch.upside_down[supine].any()
    assert (labels.roll_deg[labels.posture == POSTURE_INDEX[Posture.LEFT]] > 0).all()
    assert labels.joints[labels.posture == POSTURE_INDEX[Posture.UNKNOWN]].isnan().all()


def test_the_papers_losses_and_the_fading_of_the_pixel_loss(examples):
    batch = BatchMaker()(examples.draw(8))
    seen, loss = PoseNetwork("mat-0.1")(batch.images), PoseLoss(PAPER_WEIGHTS)
    first, last = (loss(seen, batch, torch.tensor(progress)) for progress in (0.0, 1.0))
    assert set(first) == {"heatmap", "affinity", "pixel"}
    assert (last["pixel"] / first["pixel"]).item() == pytest.approx(0.01)
    assert last["heatmap"] == first["heatmap"] > 0
