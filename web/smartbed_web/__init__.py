"""What staff see: the templates, and the styles and scripts that they load."""

from smartbed_web.templating import STATIC_DIR, environment

__all__ = ["STATIC_DIR", "environment"]
