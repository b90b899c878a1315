"""The `[model]` table."""

from typing import Literal

from pydantic import Field

from smartbed_core.settings.base import LocalPath, Section


class ModelSettings(Section):
    """Which ONNX file runs, and on what."""

    path: LocalPath | None = None
    provider: Literal["auto", "cpu", "cuda"] = "auto"
    threads: int = Field(default=1, ge=1)
    skip_unchanged: bool = True
