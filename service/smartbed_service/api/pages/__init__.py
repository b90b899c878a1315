"""The routes that give HTML. The templates are in `smartbed_web`."""
