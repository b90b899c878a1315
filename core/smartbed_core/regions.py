"""The regions of the body that can press on a mat's cell: their names, order and mirror images."""

from enum import IntEnum


class Region(IntEnum):
    """What presses on a cell. Sides are the patient's, and each right follows its left."""

    NONE = 0
    NOT_PATIENT = 1
    """A visitor or a thing."""
    SUPPORT = 2
    """A wedge or bolster that the trunk leans on. Other pillows count as the part on them."""
    HEAD = 3
    """The back of the head and neck."""
    FACE = 4
    """The face and the ears."""
    CHEST = 5
    TRUNK = 6
    """The middle of the back, the flanks and the belly."""
    SACRUM = 7
    """With the buttocks."""
    LEFT_SHOULDER_BLADE = 8
    RIGHT_SHOULDER_BLADE = 9
    LEFT_SHOULDER = 10
    RIGHT_SHOULDER = 11
    LEFT_ARM = 12
    RIGHT_ARM = 13
    LEFT_ELBOW = 14
    RIGHT_ELBOW = 15
    LEFT_HIP = 16
    RIGHT_HIP = 17
    LEFT_ILIAC_CREST = 18
    RIGHT_ILIAC_CREST = 19
    LEFT_THIGH = 20
    RIGHT_THIGH = 21
    LEFT_KNEE = 22
    RIGHT_KNEE = 23
    LEFT_LOWER_LEG = 24
    RIGHT_LOWER_LEG = 25
    LEFT_ANKLE = 26
    RIGHT_ANKLE = 27
    LEFT_HEEL = 28
    RIGHT_HEEL = 29
    LEFT_TOES = 30
    RIGHT_TOES = 31


MIRRORED_REGIONS = tuple(
    region ^ 1 if region >= Region.LEFT_SHOULDER_BLADE else int(region) for region in Region
)

OUTLINE_LEVEL = 32
"""A body map has two planes: the restored picture in levels from 0 to 255, and each cell's Region.
A part of the body that does not press is drawn at this level, and a region counts only above it."""

PART_COLOURS = {
    "head": "#f2c230",
    "face": "#fff0a8",
    "shoulder": "#f08a24",
    "shoulder_blade": "#c45bd6",
    "chest": "#ff9ec4",
    "trunk": "#5f7fd0",
    "arm": "#3f9a5c",
    "elbow": "#b6f05a",
    "sacrum": "#f0403c",
    "hip": "#35d6e8",
    "iliac_crest": "#a8683a",
    "thigh": "#7256b8",
    "knee": "#ffc9a0",
    "lower_leg": "#23868c",
    "ankle": "#a9c4ff",
    "heel": "#ff3fa8",
    "toes": "#7dffc4",
    "support": "#6b6b6b",
    "not_patient": "#ffffff",
}
"""How pictures show each region, from head to foot. Left and right look alike."""
REGION_COLOURS = tuple(
    PART_COLOURS.get(region.name.lower().removeprefix("left_").removeprefix("right_"), "#000000")
    for region in Region
)
