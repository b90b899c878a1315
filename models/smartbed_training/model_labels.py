"""Joints and maps that a trained network gives to real frames. They are never scored."""

import torch
from torch import Tensor

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS
from smartbed_core.pose import JOINT_INDEX
from smartbed_core.regions import OUTLINE_LEVEL
from smartbed_ingest.colour import colour_table
from smartbed_training.examples import Examples
from smartbed_training.networks.flip_test import FlipTested
from smartbed_training.networks.pose_network import PoseNetwork
from smartbed_training.sensors import Window, filtered_levels

_BATCH = 256
_SHORTEST_TRUNK_CELLS = 15


@torch.no_grad()
def with_model_labels(examples: Examples, teacher: PoseNetwork, device: torch.device) -> Examples:
    """The teacher sees each frame as it was recorded; its pupil will see it through worse mats.

    A frame keeps no joints if the teacher gets its posture wrong, or folds a lying trunk up.
    """
    served = FlipTested(teacher).to(device).eval()
    colours = torch.tensor(colour_table(), device=device)
    answers = []
    for pressure in torch.split(examples.pressure.to(device).float(), _BATCH):
        edges = (0, CANVAS_COLUMNS - 1, 0, CANVAS_ROWS - 1)
        whole = Window(*(torch.full((len(pressure), 1, 1), edge, device=device) for edge in edges))
        answers.append(served(colours[filtered_levels(pressure, whole)[0]]))

    def gathered(name: str) -> Tensor:
        return torch.cat([getattr(answer, name).cpu() for answer in answers])

    keypoints, postures, heights_mm = map(gathered, ("keypoints", "postures", "heights_mm"))
    neck, hip = (keypoints[:, JOINT_INDEX[name], :2] for name in ("neck", "left_hip"))
    lying = examples.roll_deg.isfinite() & ((neck - hip).norm(dim=1) > _SHORTEST_TRUNK_CELLS)
    body_as_labelled = lying & (postures.argmax(1) == examples.posture)
    if teacher.maps_body:
        levels, regions = gathered("body_map").unbind(1)
        pressed, outline = (
            levels > OUTLINE_LEVEL,
            (levels >= OUTLINE_LEVEL) * levels.new_tensor(255),
        )
        places = gathered("sites")[..., :2].masked_fill(~body_as_labelled[:, None, None], torch.nan)
        examples = examples._replace(
            sites=torch.cat([places, examples.sites[..., 2:]], 2),
            mapped=torch.where(body_as_labelled, 1, torch.nan),
            body_map=torch.stack([levels * pressed, outline, regions * pressed], 1),
        )
    return examples._replace(
        joints=keypoints[..., :2].masked_fill(~body_as_labelled[:, None, None], torch.nan),
        heights_mm=heights_mm.masked_fill(~body_as_labelled[:, None], torch.nan),
    )
