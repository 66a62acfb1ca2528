"""From a proven identity to an actor with a role."""

from collections.abc import Mapping

from services.config.dashboard import DashboardSettings, OidcSettings
from services.domain.actors import Actor, Forbidden, Proof


def listed_actor(settings: DashboardSettings, name: str) -> Actor:
    """Under the listed spelling, so that one person cannot pass for two."""
    for listed, role in settings.users.items():
        # Only ASCII letters may differ in case: the Kelvin sign lowers to "k".
        if listed.encode().lower() == name.encode(errors="replace").lower():
            return Actor(listed, role, Proof.SIGNED_IN)
    raise Forbidden("{name} has no role in paydesk. Ask an administrator for one.", name=name)


def claimed_name(oidc: OidcSettings, claims: Mapping[str, object]) -> str:
    """Whom the identity provider vouches for."""
    name = claims.get(oidc.user_claim)
    if not isinstance(name, str) or not name:
        raise Forbidden("Your sign-in provider sent no {claim} for you.", claim=oidc.user_claim)
    if oidc.user_claim == "email" and claims.get("email_verified") not in (True, "true"):
        raise Forbidden("Your sign-in provider has not verified {email}.", email=name)
    return name
