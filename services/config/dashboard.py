"""The `[dashboard]` section."""

from pydantic import Field

from services.providers.settings import Section


class DashboardSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(8501, ge=1, le=65535)
