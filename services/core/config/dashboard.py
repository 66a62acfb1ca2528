"""The `[dashboard]` section: where it listens, and who may use it."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import Field, IPvAnyNetwork, SecretStr, field_validator, model_validator

from services.domain.actors import Role
from services.providers.settings import ApiUrl, Secret, Section, Text, is_loopback

Language = Literal["en", "ja"]
# Streamlit's sign-in cookie expires after 30 days.
LONGEST_SIGN_IN_HOURS = 720


class OidcSettings(Section):
    issuer: ApiUrl
    client_id: Text
    client_secret: Secret
    cookie_secret: Annotated[SecretStr, Field(min_length=32)]
    # People are listed by verified e-mail address, or by the issuer's own id for them.
    user_claim: Literal["email", "sub", "oid"] = "email"
    # Someone whom the issuer has disabled is locked out after this long at the latest.
    sign_in_hours: int = Field(12, ge=1, le=LONGEST_SIGN_IN_HOURS)


class ProxySettings(Section):
    user_header: Text
    addresses: list[IPvAnyNetwork] = Field(min_length=1)

    @field_validator("addresses")
    @classmethod
    def _not_everyone(cls, networks: list[IPvAnyNetwork]) -> list[IPvAnyNetwork]:
        if any(network.prefixlen == 0 for network in networks):
            raise ValueError("must name the proxy: anyone trusted here can act as any user")
        return networks


class DashboardSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(8501, ge=1, le=65535)
    # The address that people open.
    url: ApiUrl | None = None
    # Without this, the dashboard uses the browser's language.
    language: Language | None = None
    oidc: OidcSettings | None = None
    proxy: ProxySettings | None = None
    users: dict[Text, Role] = {}

    @property
    def has_sign_in(self) -> bool:
        return bool(self.oidc or self.proxy)

    @property
    def public_host(self) -> str | None:
        return urlsplit(self.url).hostname if self.url else None

    @model_validator(mode="after")
    def _sign_in_is_complete(self) -> "DashboardSettings":
        if self.oidc and self.proxy:
            raise ValueError("choose one of [dashboard.oidc] and [dashboard.proxy]")
        if self.has_sign_in and not self.url:
            raise ValueError("sign-in needs url, the address that people open")
        if self.has_sign_in and not self.users:
            raise ValueError("sign-in needs [dashboard.users]: someone not listed gets nothing")
        if self.users and not self.has_sign_in:
            raise ValueError("users need [dashboard.oidc] or [dashboard.proxy] to sign in with")
        if len({name.lower() for name in self.users}) < len(self.users):
            raise ValueError("users lists someone twice, in different letter case")
        if not self.has_sign_in and not is_loopback(self.host):
            raise ValueError("a host beyond loopback needs [dashboard.oidc] or [dashboard.proxy]")
        return self
