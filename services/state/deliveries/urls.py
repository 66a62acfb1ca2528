"""Whether a logged notify URL is the account's present one."""

from urllib.parse import urlsplit

from sqlalchemy import ColumnElement, Connection, func, select

from services.providers.base import Provider
from services.state.deliveries.filters import UNDELIVERED
from services.store.tables.state import deliveries


def is_old_url(provider: Provider, url: str | None) -> bool:
    """Always False if `notify_url` is not set.

    Query and credentials are ignored, as the log has none.
    """
    present = provider.settings.notify_url
    return bool(url and present and _address(url) != _address(present))


def at_old_url(connection: Connection, provider: Provider) -> ColumnElement[bool]:
    urls = connection.scalars(select(deliveries.c.notify_url).where(UNDELIVERED).distinct())
    old = [url for url in urls if is_old_url(provider, url)]
    return func.coalesce(deliveries.c.notify_url, "").in_(old)


def public_address(url: str) -> str:
    """The URL's host and path, without the parts that may hold secrets."""
    return "".join(_address(url))


def _address(url: str) -> tuple[str, str]:
    parts = urlsplit(url if "//" in url else f"//{url}")
    host = parts.netloc.rpartition("@")[2].lower().removesuffix(":443")
    return host, parts.path.rstrip("/")
