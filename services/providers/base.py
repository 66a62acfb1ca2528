"""What paydesk needs from a payment provider. One instance serves one account."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import ClassVar, TypeVar

from services.domain.errors import InputError
from services.domain.objects import Lookup, Phase, Snapshot
from services.domain.retry_schedule import RetrySchedule
from services.domain.text import Message
from services.domain.transitions import Transitions
from services.providers.api import Api
from services.providers.settings import AccountSettings

Part = TypeVar("Part")
Headers = Mapping[str, str]
"""HTTP headers, by lower-case name."""


class ReceiptVerdict(StrEnum):
    STORED = "stored"
    DUPLICATE = "duplicate"
    # Same identity, other body.
    VARIANT = "variant"
    REFUSED = "refused"
    UNAVAILABLE = "unavailable"


class RefusalReason(StrEnum):
    UNSIGNED = "unsigned"
    BAD_SIGNATURE = "bad_signature"
    STALE_TIME = "stale_time"
    WRONG_MERCHANT = "wrong_merchant"
    WRONG_ENVIRONMENT = "wrong_environment"


WRONG_ACCOUNT = (RefusalReason.WRONG_MERCHANT, RefusalReason.WRONG_ENVIRONMENT)


class Refused(Exception):
    def __init__(self, reason: RefusalReason) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class Notification:
    """A body, read. Reading never fails: what cannot be understood has a `problem`."""

    type: str
    identity: str
    # Equal for two bodies that say the same.
    digest: str
    snapshot: Snapshot | None = None
    merchant: str | None = None
    environment: str | None = None
    problem: Message | None = None


@dataclass(frozen=True)
class Answer:
    """An inquiry's believable answer. No snapshots means "not found"."""

    body: bytes
    # The object asked about comes first; the rest are others that the answer describes.
    snapshots: list[Snapshot]
    # Payments of which it says too little for a state: each is asked about by its own id.
    mentions: list[Snapshot] = field(default_factory=list)


class Provider(ABC):
    title: ClassVar[str]
    # Raise it with any change that reads a body differently: stored bodies are then read again.
    parser_version: ClassVar[int]
    settings_type: ClassVar[type[AccountSettings]]
    # Its implementation of each other interface of this package, built with the provider.
    parts: ClassVar[tuple[type, ...]]
    # The headers that `verify` reads; they are kept with the body.
    signature_headers: ClassVar[tuple[str, ...]]
    # The kind that pays for an order.
    payment_kind: ClassVar[str]
    # Kinds that `inquire` can ask about, and those that `list_objects` enumerates.
    askable: ClassVar[frozenset[str]]
    listable: ClassVar[frozenset[str]]
    # The kind behind each event type of the provider's delivery log; empty if it has no log.
    logged_events: ClassVar[Mapping[str, str]] = {}
    # Whether one URL receives for all of a merchant's accounts.
    shares_url: ClassVar[bool] = False
    # Whether any other body under a known identity is refused.
    refuses_variants: ClassVar[bool] = False
    # Whether the merchant's order id is also the id of the object that pays it.
    order_id_is_object_id: ClassVar[bool] = False

    def __init__(self, name: str, settings: AccountSettings) -> None:
        self.name = name
        self.settings = settings

    @classmethod
    def part_type(cls, interface: type[Part]) -> type[Part]:
        """For use before there is an account."""
        for part in cls.parts:
            if issubclass(part, interface):
                return part
        raise InputError("{provider} does not support this.", provider=cls.title)

    def part(self, interface: type[Part]) -> Part:
        """What one feature needs to know of this provider, such as its `Relay`."""
        build: Callable[..., Part] = self.part_type(interface)
        return build(self)

    @property
    @abstractmethod
    def merchant(self) -> str: ...

    @abstractmethod
    def verify(self, headers: Headers, body: bytes, now: datetime) -> str:
        """The fingerprint of the key that signed `body`, or raise Refused."""

    @abstractmethod
    def read(self, body: bytes) -> Notification: ...

    @abstractmethod
    def reply(self, verdict: ReceiptVerdict) -> Reply:
        """Always the same for one verdict."""

    @abstractmethod
    def phase(self, kind: str, status: str | None) -> Phase: ...

    @abstractmethod
    def transitions(self, snapshot: Snapshot) -> Transitions:
        """Which phases may follow this object's outcome."""

    @abstractmethod
    def status_for(self, kind: str, phase: Phase) -> str | None:
        """The provider's plainest word for a phase, for sources that use everyday words."""

    @abstractmethod
    def retry_schedule(self, event_type: str) -> RetrySchedule: ...

    @abstractmethod
    def expected_event(self, snapshot: Snapshot) -> str | None:
        """The event type that announces this state, if the account is notified of it."""

    @abstractmethod
    def inquire(self, api: Api, lookup: Lookup, known: Snapshot | None) -> Answer:
        """Ask about one object, or raise CouldNotCheck. `known` is its present state."""

    @abstractmethod
    def read_answer(self, lookup: Lookup, body: bytes) -> Answer:
        """Read the body of an answer that `inquire` gave, perhaps years ago."""

    @abstractmethod
    def list_objects(self, api: Api, start: datetime, end: datetime) -> Iterator[Answer]:
        """Every listable object of that time, a page an answer, or raise CouldNotCheck."""
