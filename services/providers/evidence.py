"""The ability to take a dispute's evidence by API: first as a draft, and then for the bank."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from services.domain.objects import Snapshot
from services.domain.text import Message
from services.providers.api import Api


@dataclass(frozen=True)
class EvidenceLimits:
    """Except for the statement's, each limit is for all of a dispute's evidence together."""

    statement_characters: int
    characters: int
    file_bytes: int
    pages: int


@dataclass(frozen=True)
class Draft:
    """The evidence that the provider holds for a dispute, by its own names for the fields."""

    dispute: Snapshot
    # What the bank gets if the draft is submitted now. A field of files holds their ids.
    fields: dict[str, str]
    # What the bank got at an earlier stage, which can no longer be changed.
    earlier_fields: dict[str, str]
    file_ids: dict[str, list[str]]
    # The two fields that staging writes: the statement's and the document's.
    own_fields: tuple[str, str]
    limits: EvidenceLimits
    # A reason, besides status and deadline, why paydesk cannot answer this dispute.
    obstacle: Message | None = None


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int


class EvidenceApi(ABC):
    """A call raises InputError if the provider refused it, so that nothing has changed.

    After CouldNotCheck the call may have taken effect, and only an inquiry can tell.
    """

    # What submitting may cost. The person who confirms it reads this.
    fee_notice: ClassVar[Message]

    @abstractmethod
    def read_draft(self, body: bytes) -> Draft:
        """Reads the answer to an inquiry about a dispute."""

    @abstractmethod
    def describe_file(self, api: Api, file_id: str) -> RemoteFile: ...

    @abstractmethod
    def stage(self, api: Api, draft: Draft, statement: str, document: bytes) -> Draft:
        """Writes the statement and one PDF to the draft's own fields. The bank gets nothing."""

    @abstractmethod
    def submit(self, api: Api, dispute_id: str, own: Mapping[str, str], key: str) -> Draft:
        """Sends the draft to the bank, with these values in its own fields. It never retries.

        `key` is the same for every try of one submission.
        """
