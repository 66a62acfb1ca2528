"""The `[metrics]` section."""

from pydantic import Field

from services.providers.settings import Section


class MetricsSettings(Section):
    # On loopback. Without a port there are no metrics.
    port: int | None = Field(None, ge=1, le=65535)
