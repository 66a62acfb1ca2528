"""One round of deriving state: a transaction, under its account's lock, over some subjects."""

from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Connection

from services.core.desk import Desk
from services.domain.findings import Finding
from services.domain.objects import Lookup, Ref
from services.domain.text import Message
from services.providers.base import Provider


@dataclass(slots=True)
class Question:
    """An inquiry that the state calls for."""

    lookup: Lookup
    due_at: datetime
    subject: Ref
    claimed: bool = False


@dataclass
class Pass:
    """Features write their state through `connection`, and leave the rest here."""

    desk: Desk
    connection: Connection
    provider: Provider
    now: datetime
    # The subjects whose findings are all in `findings`: their other cases are over.
    reviewed: set[Ref] = field(default_factory=set)
    # Subjects about which too little is known just now to close a case.
    in_doubt: set[Ref] = field(default_factory=set)
    # What is known of a subject now, to record on a case that it closes.
    evidence: dict[Ref, Message] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    timers: dict[Ref, datetime] = field(default_factory=dict)

    @property
    def account(self) -> str:
        return self.provider.name

    def afresh(self) -> "Pass":
        """The same transaction, with nothing left to do."""
        return Pass(self.desk, self.connection, self.provider, self.now)

    def wake(self, subject: Ref, at: datetime) -> None:
        """Derive the subject again at that time, if it lies ahead."""
        if at > self.now:
            self.timers[subject] = min(at, self.timers.get(subject, at))

    def ask(self, lookup: Lookup, at: datetime, subject: Ref, *, claimed: bool = False) -> None:
        if lookup.kind in self.provider.askable:
            self.questions.append(Question(lookup, at, subject, claimed))
