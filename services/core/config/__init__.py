"""The configuration: `paydesk.toml` and the environment."""

from services.core.config.loading import config_path, is_configured, load_settings
from services.core.config.settings import Settings

__all__ = ["Settings", "config_path", "is_configured", "load_settings"]
