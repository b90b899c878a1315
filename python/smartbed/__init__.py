"""Poses, turns and alerts from a pressure mat's frames.

>>> result = smartbed.analyze("night.npy", seen_from="above")
>>> result.postures, result.keypoints, result.table("turns")

`Stream` does the same for one frame at a time. docs/python.md is the manual.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from smartbed.analyzing import analyze
    from smartbed.results import Analysis
    from smartbed.simulating import simulate
    from smartbed.streaming import FramePose, Stream
    from smartbed_core.errors import RecordingError, SettingsError, SmartbedError
    from smartbed_core.pose import JOINTS

__all__ = [
    "JOINTS",
    "Analysis",
    "FramePose",
    "RecordingError",
    "SettingsError",
    "SmartbedError",
    "Stream",
    "analyze",
    "simulate",
]

# Each is imported on its first use, since numpy and ONNX Runtime take a while to load.
_MODULES = {
    "JOINTS": "smartbed_core.pose",
    "Analysis": "smartbed.results",
    "FramePose": "smartbed.streaming",
    "RecordingError": "smartbed_core.errors",
    "SettingsError": "smartbed_core.errors",
    "SmartbedError": "smartbed_core.errors",
    "Stream": "smartbed.streaming",
    "analyze": "smartbed.analyzing",
    "simulate": "smartbed.simulating",
}

if not TYPE_CHECKING:  # A type checker would let any misspelt name through.

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'smartbed' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return __all__
