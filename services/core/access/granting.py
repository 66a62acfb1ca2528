"""Giving, changing and taking away a role."""

from services.core.access import audit
from services.core.access.people import configured_people, grant_seal, load_people, person_key
from services.core.desk import Desk
from services.domain.actors import Actor, Forbidden, Role
from services.domain.errors import InputError
from services.store.rows import upsert
from services.store.tables.people import granted_roles

MAX_NAME_LENGTH = 254


def set_role(desk: Desk, actor: Actor, name: str, role: Role | None, *, seen: Role | None) -> None:
    """None removes the person. `seen` is the role that the admin took them to have.

    Nobody changes their own role, so an admin who can sign in is always left.
    """
    actor.require_named(Role.ADMIN)
    name = _checked_name(desk, name)
    key = person_key(name)
    if key == person_key(actor.name):
        raise InputError("You cannot change your own role. Ask another admin.")
    with desk.db.write() as connection:
        # Two admins who remove each other at once must take turns.
        audit.lock_trail(desk, connection)
        people, configured = load_people(desk, connection), configured_people(desk).get(key)
        admin, person = people.get(person_key(actor.name)), people.get(key)
        if admin is None or admin.role != Role.ADMIN:
            raise Forbidden("You are no longer an admin.")
        if (now := person.role if person else None) != seen:
            raise InputError(
                "The role of {name} is {role} now. Nothing was changed.", name=name, role=now or "-"
            )
        if role == seen:
            return
        name = person.name if person and not person.altered else name
        grant = {
            "person": key,
            "name": name,
            "role": role,
            "configured_role": configured and configured.role,
            "by": actor.name,
            "at": desk.clock(),
        }
        upsert(connection, granted_roles, [grant | {"seal": grant_seal(desk.keyring, grant)}])
        audit.record(desk, connection, actor, "role", name, was=seen or "-", now=role or "-")


def _checked_name(desk: Desk, typed: str) -> str:
    name, oidc = typed.strip(), desk.settings.dashboard.oidc
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise InputError("A name needs 1 to {limit} visible characters.", limit=MAX_NAME_LENGTH)
    is_address = name.count("@") == 1 and not set(name) & set(" <>,;")
    is_listed = person_key(name) in configured_people(desk)
    if oidc and oidc.user_claim == "email" and not (is_address or is_listed):
        raise InputError("People sign in by e-mail address. Enter one address, and nothing else.")
    return name
