"""The configuration of a 6MM account."""

from typing import Literal

from pydantic import Field

from services.providers.settings import AccountSettings, Family, Secret, Text

API_URL = "https://agent-api.6mm.com"


class SixMMSettings(AccountSettings):
    environment: Literal["production", "simulated"]
    notified: list[Family] = Field(["transfer"])
    agent_code: Text
    secrets: list[Secret] = Field(min_length=1)
    # 6MM publishes no retry schedule.
    retry_horizon_hours: float = Field(24, gt=0, le=24 * 90)
