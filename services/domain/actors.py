"""Who is acting, and what they may do."""

from dataclasses import dataclass
from enum import StrEnum

from services.domain.errors import InputError, PaydeskError


class Role(StrEnum):
    """Each role may do all that the ones before it may."""

    VIEWER = "viewer"
    SUPPORT = "support"
    FINANCE = "finance"
    ADMIN = "admin"


class Proof(StrEnum):
    """How paydesk knows who the actor is."""

    SIGNED_IN = "signed_in"
    SELF_DECLARED = "self_declared"
    OS_USER = "os_user"
    SYSTEM = "system"


class Forbidden(PaydeskError):
    pass


@dataclass(frozen=True)
class Actor:
    name: str
    role: Role
    proof: Proof

    def may(self, role: Role) -> bool:
        roles = list(Role)
        return roles.index(self.role) >= roles.index(role)

    def require(self, role: Role) -> None:
        """Every service that acts for a person calls this first."""
        if not self.may(role):
            raise Forbidden(
                "This needs the {needed} role; you have {role}.", needed=role, role=self.role
            )

    def require_named(self, role: Role) -> None:
        """For an act that is recorded with the name of who did it."""
        self.require(role)
        if not self.name.strip():
            raise InputError("Enter your name first: it is recorded with this.")


SYSTEM = Actor("paydesk", Role.ADMIN, Proof.SYSTEM)
