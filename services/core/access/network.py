"""Which connections the dashboard takes."""

from ipaddress import ip_address

from services.core.config.dashboard import DashboardSettings, ProxySettings
from services.domain.actors import Forbidden
from services.domain.errors import InputError
from services.providers.settings import is_loopback


def check_listening_address(settings: DashboardSettings, address: str) -> None:
    if not settings.has_sign_in and not is_loopback(address):
        raise InputError(
            "Without sign-in the dashboard listens on loopback only, not on {address}. "
            "Set up [dashboard.oidc] or [dashboard.proxy] first.",
            address=address,
        )


def check_connection(settings: DashboardSettings, *, host: str, local: str, remote: str) -> None:
    """Refuses a connection. `host` is the Host header; `local` and `remote` are the two ends."""
    if not settings.has_sign_in and not (is_loopback(local) and is_loopback(remote)):
        raise Forbidden("Without sign-in the dashboard answers only on its own machine.")
    # A web site could point its own name at this address to read the dashboard (DNS rebinding).
    if not is_loopback(host) and not (settings.has_sign_in and host == settings.public_host):
        raise Forbidden("The dashboard does not answer to this host name.")
    # For a proxy on this machine, uvicorn reports the browser's address as the remote one.
    if settings.proxy and not _is_proxy(settings.proxy, local if is_loopback(local) else remote):
        raise Forbidden("The dashboard answers only through its sign-in proxy.")


def _is_proxy(proxy: ProxySettings, address: str) -> bool:
    try:
        return any(ip_address(address) in network for network in proxy.addresses)
    except ValueError:
        return False
