"""Following `dashboard.users` while the dashboard runs."""

import logging
from functools import lru_cache
from pathlib import Path

from sqlalchemy import Connection, select

from services.core.access import audit
from services.core.access.people import configured_people
from services.core.config import config_path, load_settings
from services.core.desk import Desk
from services.domain.actors import SYSTEM, Role
from services.domain.errors import InputError
from services.domain.text import Message, msg
from services.store.rows import AnyRow
from services.store.tables.people import granted_roles

_log = logging.getLogger(__name__)


def reread_users(desk: Desk) -> Message | None:
    """Returns why the file cannot be used. The last good list then stays in force."""
    path = config_path()
    try:
        users = _users_in(path, path.read_bytes())
    except OSError:
        # The configuration may be in the environment alone.
        return None
    if isinstance(users, Message):
        return users
    desk.settings.dashboard.users = users
    return None


@lru_cache(maxsize=1)
def _users_in(path: Path, _content: bytes) -> dict[str, Role] | Message:
    try:
        dashboard = load_settings().dashboard
    except InputError as error:
        problem = error.message
    else:
        if dashboard.has_sign_in:
            return dashboard.users
        problem = msg("It sets up no sign-in.")
    _log.warning("The people in %s were not read again: %s", path, problem)
    return problem


def drop_overruled_roles(desk: Desk) -> None:
    """Otherwise a role from the People page would return if the configuration changed back."""
    with desk.db.read() as connection:
        if not _overruled(desk, connection):
            return
    with desk.db.write() as connection:
        audit.lock_trail(desk, connection)
        for grant, role in _overruled(desk, connection):
            connection.execute(granted_roles.delete().filter_by(person=grant.person))
            change = {"was": grant.role or "-", "now": role or "-", "source": "dashboard.users"}
            audit.record(desk, connection, SYSTEM, "role", grant.name, **change)


def _overruled(desk: Desk, connection: Connection) -> list[tuple[AnyRow, Role | None]]:
    roles = {key: person.role for key, person in configured_people(desk).items()}
    grants = connection.execute(select(granted_roles))
    return [(g, roles.get(g.person)) for g in grants if g.configured_role != roles.get(g.person)]
