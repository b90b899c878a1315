"""Settings: TOML, overridden by `SMARTBED_*` variables."""

from smartbed_core.settings.loading import SettingsFile, load_settings
from smartbed_core.settings.root import Settings

__all__ = ["Settings", "SettingsFile", "load_settings"]
