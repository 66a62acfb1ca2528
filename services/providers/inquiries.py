"""The abilities of a provider that has an API: being asked by id, and listing its objects."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar

from services.domain.checkup import Check
from services.domain.objects import Lookup, Snapshot
from services.providers.api import Api


@dataclass(frozen=True)
class Answer:
    """An answer that can be believed. One without snapshots means "not found"."""

    body: bytes
    # The object that was asked about comes first, then any others that the answer describes.
    snapshots: list[Snapshot]
    # Payments that the answer names without describing them. Each is then asked about by its id.
    mentions: list[Snapshot] = field(default_factory=list)


class Inquiries(ABC):
    """Asking about one object. A call without a believable answer raises CouldNotCheck."""

    kinds: ClassVar[frozenset[str]]
    # What `doctor` advises for each error code, which a failure carries in its value `code`.
    error_fixes: ClassVar[Mapping[str, str]] = {}
    # Whether saved cards' tokens can be asked about. They never enter the queue of inquiries.
    has_tokens: ClassVar[bool] = False

    @abstractmethod
    def inquire(self, api: Api, lookup: Lookup, known: Snapshot | None) -> Answer:
        """`known` is the object's present state, for an API that needs more than the id."""

    @abstractmethod
    def read_answer(self, lookup: Lookup, body: bytes) -> Answer:
        """Reads the body of an answer that `inquire` gave, perhaps years ago."""

    @abstractmethod
    def probe(self, api: Api, reference: str) -> None:
        """Tests the API and the credentials by asking about `reference`, which names nothing."""

    def access_checks(self, api: Api, account: str) -> Iterator[Check]:
        """What else `doctor` can learn from the API, once the credentials are accepted."""
        return iter(())

    def guesses(self, reference: str) -> list[Lookup]:
        """The ways to ask about an id of unknown kind, the likeliest first."""
        return [Lookup(kind, reference) for kind in sorted(self.kinds)]

    def token_ids(self, body: bytes) -> list[str]:
        """The card tokens in a stored notification or answer."""
        return []


class Listing(ABC):
    kinds: ClassVar[frozenset[str]]

    @abstractmethod
    def list_objects(self, api: Api, start: datetime, end: datetime) -> Iterator[Answer]:
        """Every object of that time, one answer for each page.

        A list that breaks off must raise CouldNotCheck, or its time would count as covered.
        """
