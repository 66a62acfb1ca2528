"""The configuration of a Waffo account."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from services.providers.settings import AccountSettings, Family, Secret, Text

API_URLS = {
    "production": "https://api.waffo.com/api/v1",
    "sandbox": "https://api-sandbox.waffo.com/api/v1",
}


class WaffoSettings(AccountSettings):
    environment: Literal["production", "sandbox"]
    notified: list[Family] = Field(["payment", "refund", "subscription"])
    merchant_id: Text
    api_key: Secret
    private_key_file: Path
    provider_key_files: list[Path] = Field(min_length=1)

    def start_paths_at(self, folder: Path) -> None:
        self.private_key_file = folder / self.private_key_file
        self.provider_key_files = [folder / path for path in self.provider_key_files]
