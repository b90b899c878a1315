"""Running another version of smartbed beside this one."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[1]


def environment_of(checkout: Path) -> dict[str, str]:
    """The environment in which a new Python process imports that checkout's packages."""
    packages = {str(package.parent) for package in checkout.glob("*/smartbed*/")}
    return os.environ | {"PYTHONPATH": os.pathsep.join(packages)}
