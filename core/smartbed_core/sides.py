"""The left-right swap that a mirror image makes in a name."""


def other_side(name: str) -> str:
    """`left_hip` for `right_hip`, and the reverse. A name with no side stays as it is."""
    return name.replace("left", "right") if "left" in name else name.replace("right", "left")
