"""The check that every command which trains begins with."""

from importlib.util import find_spec

from smartbed_core.errors import ModelError


def require_training_extra() -> None:
    """Stop with advice if torch and the exporter are not installed."""
    missing = [name for name in ("torch", "onnx", "onnxscript") if not find_spec(name)]
    if missing:
        raise ModelError(f"this needs {', '.join(missing)}: install smartbed's `train` extra")
