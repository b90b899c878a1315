"""Settings: TOML, overridden by `SMARTBED_*` variables."""

from smartbed_core.settings.loading import SettingsFile, find_settings, load_settings
from smartbed_core.settings.root import Settings

__all__ = ["Settings", "SettingsFile", "find_settings", "load_settings"]
