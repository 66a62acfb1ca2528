"""Who has which role. For each person, the later of the People page and the configuration wins."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from services.core.desk import Desk
from services.domain.actors import Actor, Forbidden, Proof, Role
from services.domain.text import storable
from services.store.keyring import Keyring
from services.store.tables.people import granted_roles


@dataclass(frozen=True)
class Person:
    # In one spelling, so that one person cannot pass for two.
    name: str
    # None for someone who was removed.
    role: Role | None
    # Both are None where the role is the configuration's.
    changed_by: str | None = None
    changed_at: datetime | None = None
    # The stored role was changed outside paydesk, and does not count.
    altered: bool = False


def person_key(name: str) -> str:
    """Only ASCII letters may differ in case: the Kelvin sign lowers to "k"."""
    return storable(name).encode().lower().decode()


def list_people(desk: Desk) -> list[Person]:
    """By name, with those who were removed."""
    with desk.db.read() as connection:
        return [person for _, person in sorted(load_people(desk, connection).items())]


def names_with_role(desk: Desk, least: Role = Role.VIEWER) -> list[str]:
    """Empty without sign-in."""
    roles = list(Role)[list(Role).index(least) :]
    return [person.name for person in list_people(desk) if person.role in roles]


def actor_named(desk: Desk, name: str) -> Actor:
    """With the role that the person has at this moment."""
    with desk.db.read() as connection:
        person = load_people(desk, connection, only=name).get(person_key(name))
    if person is None or person.role is None:
        raise Forbidden("{name} has no role in paydesk. Ask an administrator for one.", name=name)
    return Actor(person.name, person.role, Proof.SIGNED_IN)


def load_people(desk: Desk, connection: Connection, only: str | None = None) -> dict[str, Person]:
    people = configured_people(desk)
    query = select(granted_roles)
    if only is not None:
        query = query.filter_by(person=person_key(only))
    for row in connection.execute(query):
        configured = people.get(row.person)
        if row.seal != grant_seal(desk.keyring, row._asdict()):
            people[row.person] = Person(row.name, None, altered=True)
        elif row.configured_role == (configured and configured.role):
            people[row.person] = Person(row.name, row.role and Role(row.role), row.by, row.at)
    return people


def configured_people(desk: Desk) -> dict[str, Person]:
    users = desk.settings.dashboard.users
    return {person_key(name): Person(name, role) for name, role in users.items()}


def grant_seal(keyring: Keyring, grant: Mapping[str, Any]) -> str:
    """Write access to the database must not be enough to become an admin."""
    covered = [grant[name] for name in ("person", "name", "role", "configured_role", "by")]
    return keyring.audit_seal(json.dumps(["role", *covered]).encode())
