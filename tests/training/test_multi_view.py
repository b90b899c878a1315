import pytest
import torch

from smartbed_training.networks.multi_view import MultiViewNetwork
from smartbed_training.networks.presets import SMALL_HOURGLASS


def hourglasses(count):
    torch.manual_seed(0)
    return [SMALL_HOURGLASS.build((64, 32)) for _ in range(count)]


def images(count):
    return [torch.randint(256, (2, 64, 32, 3), dtype=torch.uint8) for _ in range(count)]


def test_an_hourglass_gives_heatmaps_for_each_stack_and_four_skips():
    heatmaps, skips = hourglasses(1)[0].with_skips(torch.zeros(2, 3, 64, 32))
    assert [tuple(each.shape) for each in heatmaps] == [(2, 14, 32, 16)] * 2
    assert [tuple(each.shape[2:]) for each in skips] == [(32, 16), (16, 8), (8, 4), (4, 2)]


@pytest.mark.parametrize("views", [1, 2, 3])
def test_every_view_and_every_skip_reaches_the_joints(views):
    network = MultiViewNetwork(hourglasses(views), "half-hourglass", "heatmaps + skips")
    joints = network(images(views))
    assert joints.shape == (2, 14, 3)
    joints.square().sum().backward()
    assert [name for name, each in network.named_parameters() if each.grad is None] == []


@pytest.mark.parametrize(
    ("encoder", "cues", "sees_more"),
    [
        ("simple encoder", "heatmaps", False),
        ("half-hourglass", "heatmaps", False),
        ("half-hourglass", "heatmaps + image", True),
        ("half-hourglass", "heatmaps + skips", True),
    ],
)
def test_only_the_named_inputs_get_past_blank_heatmaps(encoder, cues, sees_more):
    (hourglass,) = hourglasses(1)
    torch.nn.init.zeros_(hourglass.heatmaps[-1].weight)
    one, other = MultiViewNetwork([hourglass], encoder, cues).eval()(images(1))
    assert torch.allclose(one, other, atol=1e-4) != sees_more


def test_the_simple_encoder_refuses_skips():
    with pytest.raises(ValueError, match="half-hourglass"):
        MultiViewNetwork(hourglasses(1), "simple encoder", "heatmaps + skips")
