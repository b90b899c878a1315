"""What an ONNX file must take and give to be served, and where the shipped ones are."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS
from smartbed_core.pose import JOINTS, POSTURES
from smartbed_core.sites import SITES

SHIPPED_FLOAT = Path(__file__).with_name("weights") / "pose.onnx"
SHIPPED_INT8 = SHIPPED_FLOAT.with_name("pose-int8.onnx")

INPUT = "images"
IMAGE_SHAPE = (CANVAS_ROWS, CANVAS_COLUMNS, 3)

POSTURE_INDEX = {posture: index for index, posture in enumerate(POSTURES)}
MIRRORED_POSTURES = tuple(POSTURE_INDEX[posture.mirrored] for posture in POSTURES)


class Estimates(NamedTuple):
    """A model's outputs, by their names in the file. Each has one row for each image."""

    keypoints: NDArray[np.float32]
    """x and y on the canvas, and a score, in JOINTS order."""
    postures: NDArray[np.float32]
    """Probabilities in POSTURES order."""
    heights_mm: NDArray[np.float32]
    roll: NDArray[np.float32]
    """The sine and cosine of the trunk's roll, at any common scale."""
    bed_head_deg: NDArray[np.float32]
    upside_down: NDArray[np.float32]
    sites: NDArray[np.float32]
    """For each site: x and y on the canvas, the log-odds that it is loaded if the mat shows no
    load there, and how much they rise with the root of the load that it does show."""
    body_map: NDArray[np.uint8]
    """The restored picture and each cell's region, as `smartbed_core.regions` describes them."""


class Output(NamedTuple):
    """One image's part of an output."""

    shape: tuple[int, ...]
    dtype: type[np.generic] = np.float32


OUTPUTS = {
    "keypoints": Output((len(JOINTS), 3)),
    "postures": Output((len(POSTURES),)),
    "heights_mm": Output((len(JOINTS),)),
    "roll": Output((2,)),
    "bed_head_deg": Output(()),
    "upside_down": Output(()),
    "sites": Output((len(SITES), 4)),
    "body_map": Output((2, CANVAS_ROWS, CANVAS_COLUMNS), np.uint8),
}
MAP_OUTPUTS = ("sites", "body_map")
"""A file may leave these out. The shipped model then gives them."""
