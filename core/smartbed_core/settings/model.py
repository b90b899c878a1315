"""The `[model]` table."""

from typing import Literal

from pydantic import Field

from smartbed_core.settings.base import LocalPath, Section


class ModelSettings(Section):
    """Which ONNX file runs, and on what."""

    path: LocalPath | None = None
    """An ONNX file of your own, in place of the shipped model."""
    provider: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` takes CUDA where it works, and otherwise the CPU. With `cuda`, a missing GPU is an
    error.
    """
    int8: bool = True
    """On the CPU, run the shipped model's int8 file. Otherwise its float file runs."""
    threads: int = Field(default=1, ge=1)
    """Threads for each inference worker. More workers do better than more threads."""
    skip_unchanged: bool = True
    """Repeat a bed's last filtered frame and pose while it is still."""
    unknown_below: float = Field(default=0.6, ge=0, le=1)
    """A lying posture that is less probable than this is `unknown`. The others need 0.5."""
