"""What each step of a projection pass is given, and what it returns.

A pass is one transaction, under its account's lock, that derives the state of some keys. A key
names an object, an order or a matter of the whole account. Accounts that share orders are locked
and derived together. `projection/steps.py` runs the steps.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import Connection

from services.core.desk import Desk, listening_since
from services.domain.findings import Finding
from services.domain.objects import Lookup, Ref
from services.domain.text import Message
from services.providers.base import Provider
from services.state.coverage.sources import Coverage, load_coverage
from services.store.account_groups import AccountGroup, group_of
from services.store.dirty import lock_account
from services.store.targets import InForce, targets_in_force


@dataclass(frozen=True)
class Pass:
    """The inputs that all steps share. No step changes the cached ones, so each is read once."""

    desk: Desk
    connection: Connection
    provider: Provider
    now: datetime

    @property
    def account(self) -> str:
        return self.provider.name

    @cached_property
    def group(self) -> AccountGroup:
        return group_of(self.connection, self.account)

    @cached_property
    def others(self) -> Mapping[str, "Pass"]:
        """The same pass for each other configured account that shares this one's orders."""
        if self.group.is_shared:
            # The group may have grown while this transaction waited for its lock.
            lock_account(self.connection, self.account)
        return {
            name: replace(self, provider=self.desk.accounts[name])
            for name in self.group.accounts
            if name != self.account and name in self.desk.accounts
        }

    def for_each_account(self) -> list["Pass"]:
        """This one and the others, in the same order whichever of them is asked."""
        passes = {self.account: self, **self.others}
        return [passes[name] for name in self.group.accounts if name in passes]

    @cached_property
    def coverage(self) -> Coverage:
        return load_coverage(self.connection, self.account)

    @cached_property
    def listening_since(self) -> datetime | None:
        return listening_since(self.connection, self.provider)

    @cached_property
    def targets(self) -> Mapping[str, InForce]:
        """The targets for which the outbox queues messages."""
        return targets_in_force(self.connection, self.account)


@dataclass(slots=True)
class Question:
    """An inquiry to make at the provider."""

    lookup: Lookup
    due_at: datetime
    # The key to derive again once the provider has answered.
    key: Ref
    # No verified fact names the object, so the inquiry has low priority.
    claimed: bool = False


class Timer(NamedTuple):
    """A key to derive again later. A timer whose time has already come is ignored."""

    key: Ref
    # None means as soon as the account has no dirty keys left.
    due_at: datetime | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class StepResult:
    """A step writes its own tables, and returns all that concerns cases, inquiries and timers."""

    findings: Sequence[Finding] = ()
    # The keys for which `findings` is complete. Their other cases are closed.
    checked: Collection[Ref] = ()
    # The keys whose cases stay open all the same, because too little is known just now.
    in_doubt: Collection[Ref] = ()
    # For each key, the note to record on a case that is closed.
    evidence: Mapping[Ref, Message] = field(default_factory=dict)
    questions: Sequence[Question] = ()
    timers: Sequence[Timer] = ()
    # Only the result of a whole pass has these: what it found for each of `Pass.others`.
    of_others: Mapping[str, "StepResult"] = field(default_factory=dict)


NOTHING = StepResult()


def combine(results: Iterable[StepResult]) -> StepResult:
    """Keeps the order, because the later of two findings for one case is the one that counts."""
    parts = [result for result in results if result is not NOTHING]
    if len(parts) <= 1:
        return parts[0] if parts else NOTHING
    return StepResult(
        findings=[finding for part in parts for finding in part.findings],
        checked={key for part in parts for key in part.checked},
        in_doubt={key for part in parts for key in part.in_doubt},
        evidence={key: note for part in parts for key, note in part.evidence.items()},
        questions=[question for part in parts for question in part.questions],
        timers=[timer for part in parts for timer in part.timers],
    )
