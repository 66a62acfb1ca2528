"""Upgrading paydesk to a version whose parser for Waffo differs."""

from dataclasses import replace

from sqlalchemy import select

from services.providers.waffo import notifications, snapshots
from services.providers.waffo.provider import Waffo
from services.store.rows import count
from services.store.tables.facts import events, observations


class Upgrades:
    def __init__(self, world, monkeypatch):
        self.world, self.monkeypatch = world, monkeypatch

    def restart(self):
        """With the next parser version. The worker has not run yet."""
        self.monkeypatch.setattr(Waffo, "parser_version", Waffo.parser_version + 1)
        self.world.reconfigure()

    def learn(self, event_type, kind="payment"):
        self.monkeypatch.setitem(notifications.EVENT_KINDS, event_type, kind)
        self.restart()

    def read(self, kind, **changes):
        """Each of these fields of that kind becomes what its function makes of the snapshot."""
        reader = snapshots.READERS[kind]

        def read(data):
            snapshot = reader(data)
            return replace(snapshot, **{name: make(snapshot) for name, make in changes.items()})

        self.monkeypatch.setitem(snapshots.READERS, kind, read)
        self.restart()

    def identify(self, identity):
        self.monkeypatch.setattr(notifications, "_identity", identity)
        self.restart()

    def revert(self):
        """A still later version, which reads as today's does."""
        version = Waffo.parser_version
        self.monkeypatch.undo()
        self.monkeypatch.setattr(Waffo, "parser_version", version)
        self.restart()


def readings(world):
    """The numbers of rows in `events` and in `observations`."""
    with world.desk.db.read() as connection:
        return tuple(count(connection, select(table)) for table in (events, observations))
