"""The ward that `smartbed demo` shows."""
