"""Processes that die just before or just after a commit, and commits that fail."""

import sys
from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

from sqlalchemy import exc

from services.store.database import Database

FATES = ("crash before", "crash after", "failure of")


class Crash(BaseException):
    """No handler in the services catches it, as none would see `kill -9`."""


class Commits:
    def __init__(self, random):
        self._random = random
        # The chance that a commit of the running process goes wrong.
        self._risk = 0
        self._dead = False
        # By fate and the function that was committing.
        self.struck = Counter()
        self.number_struck = 0

    @contextmanager
    def at_risk(self, risk):
        """One process's turn."""
        outer = self._risk
        self._risk = risk
        try:
            yield
        finally:
            self._risk, self._dead = outer, False

    def installed(self):
        write = Database.write

        def risky_write(database, *arguments, **options):
            caller = sys._getframe(1).f_code.co_qualname
            return self._transaction(write(database, *arguments, **options), caller)

        return patch.object(Database, "write", risky_write)

    @contextmanager
    def _transaction(self, transaction, caller):
        if self._dead:
            raise Crash
        fate = None
        if self._risk and self._random.random() < self._risk:
            fate = self._random.choice(FATES)
            self.struck[f"{fate} {caller}"] += 1
            self.number_struck += 1
        with transaction as connection:
            yield connection
            if fate == "failure of":
                raise exc.OperationalError("COMMIT", None, OSError("disk I/O error"))
            if fate == "crash before":
                self._die()
        if fate == "crash after":
            self._die()

    def _die(self):
        self._dead = True
        raise Crash
