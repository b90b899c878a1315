"""What an ONNX file must take and give to be served, and where the shipped ones are."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS
from smartbed_core.pose import JOINTS, Posture

SHIPPED_FLOAT = Path(__file__).with_name("weights") / "pose.onnx"
SHIPPED_INT8 = SHIPPED_FLOAT.with_name("pose-int8.onnx")

INPUT = "images"
IMAGE_SHAPE = (CANVAS_ROWS, CANVAS_COLUMNS, 3)

POSTURES = tuple(Posture)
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


OUTPUT_SHAPES: dict[str, tuple[int, ...]] = {
    "keypoints": (len(JOINTS), 3),
    "postures": (len(POSTURES),),
    "heights_mm": (len(JOINTS),),
    "roll": (2,),
    "bed_head_deg": (),
    "upside_down": (),
}
