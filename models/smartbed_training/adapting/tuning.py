"""PolishNetU and the estimator tuned together, with postures in place of joints as the labels."""

from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import nn

from smartbed_training.adapting.people import LABELS, Position
from smartbed_training.examples import Examples, from_clips, from_simulator
from smartbed_training.loop import Schedule, best_device, fit
from smartbed_training.losses import LAST_PIXEL_WEIGHT, LossWeights
from smartbed_training.model_labels import with_model_labels
from smartbed_training.networks.pose_network import PoseNetwork
from smartbed_training.pose_task import PoseTask, Source
from smartbed_training.train import SIMULATED_REACH

_LEARNING_RATE = 2e-4
# The user's frames in each batch: how many, how far they are moved, and whether they stay as this
# mat read them. Some hardly move, so that the mat's own weak cells stay where they are.
_OWN_PER_BATCH = ((8, 0.25, True), (10, 1.0, True), (10, 1.0, False))
# Simulated frames in each batch: how many, and whether a worn mat has read them.
_SIMULATED_PER_BATCH = ((28, False), (12, True))
_STEPS_ON_FRESH_FRAMES = 300
_WEIGHTS = LossWeights(pixel=LAST_PIXEL_WEIGHT)


def tuned(network: PoseNetwork, positions: Sequence[Position], steps: int) -> PoseNetwork:
    """A copy that has learnt these positions.

    Simulated bodies in every batch keep it from forgetting the postures that were not recorded.
    """
    device = best_device()
    by_posture = [
        _with_own_joints(network, from_clips(frames), device)
        for posture in LABELS
        if (frames := [frame for each in positions for frame in each if frame.posture is posture])
    ]
    sources = [
        Source(examples, round(per_batch / len(by_posture)), reach, as_recorded)
        for per_batch, reach, as_recorded in _OWN_PER_BATCH
        for examples in by_posture
    ]
    for per_batch, worn in _SIMULATED_PER_BATCH:
        simulated = from_simulator(min(steps, _STEPS_ON_FRESH_FRAMES) * per_batch, 0, worn)
        sources.append(Source(simulated, per_batch, SIMULATED_REACH, as_sensed=worn))

    task = PoseTask(deepcopy(network), sources, _WEIGHTS, device)
    # Statistics from batches this small would disturb what the networks have learnt.
    norms = [name for name, part in network.named_modules() if isinstance(part, nn.BatchNorm2d)]
    fit(task, Schedule(steps, _LEARNING_RATE), frozen=norms, title="Adapting")
    return task.network


def _with_own_joints(network: PoseNetwork, examples: Examples, device: torch.device) -> Examples:
    """With only a posture to learn, the networks would be free to move the joints anywhere."""
    # Only frames with a roll are given joints, but a user's label says nothing of the roll.
    with_roll = examples._replace(roll_deg=torch.zeros_like(examples.roll_deg))
    return with_model_labels(with_roll, network, device)._replace(roll_deg=examples.roll_deg)
