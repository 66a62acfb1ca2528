"""Reading a dispute's draft at its provider, and comparing it with the copy that paydesk keeps."""

from dataclasses import dataclass

from pydantic import BaseModel

from services.core.desk import Desk
from services.domain.clock import local_time
from services.domain.disputes import is_answerable, submissions_of
from services.domain.errors import CouldNotCheck, InputError
from services.domain.objects import Kind, Lookup, Phase
from services.providers.api import Outage
from services.providers.base import Provider, Unsupported
from services.providers.evidence import Draft, EvidenceApi, RemoteFile
from services.state.chargebacks.board import find_chargebacks
from services.state.chargebacks.model import Chargeback, demand_of
from services.workflows.checks.direct import inquire_now
from services.workflows.evidence.dossier import DossierEntry

ACTION = "submit_evidence"


class StagedCopy(BaseModel, frozen=True):
    """What the provider read back after staging. It is stored as that entry's text."""

    fields: dict[str, str]
    own_fields: tuple[str, str]
    # The names and sizes of the files in each field that has some.
    files: dict[str, list[RemoteFile]]
    # How many submissions the provider had counted by then.
    submissions: int

    @classmethod
    def of(cls, staging: DossierEntry) -> "StagedCopy | None":
        """None once it is erased, and for a role that may not read it."""
        return cls.model_validate_json(staging.text) if staging.text else None

    @property
    def own(self) -> dict[str, str]:
        return {name: self.fields[name] for name in self.own_fields}

    def shown(self) -> dict[str, str]:
        """Each field as a person reads it, with paydesk's own first."""
        files = {
            name: ", ".join(f"{file.name} ({file.size:,} B)" for file in some)
            for name, some in self.files.items()
        }
        return self.own | self.fields | files

    def differences(self, fields: dict[str, str]) -> list[str]:
        names = self.fields.keys() | fields.keys()
        return sorted(name for name in names if self.fields.get(name) != fields.get(name))


@dataclass(frozen=True)
class CurrentDispute:
    """A dispute as its provider has just described it."""

    desk: Desk
    provider: Provider
    case: Chargeback
    draft: Draft

    def require_open(self) -> None:
        """Raises InputError, with the cause, unless the dispute takes evidence from paydesk now."""
        dispute = self.draft.dispute
        require_enabled(self.provider)
        if not is_answerable(dispute):
            raise InputError("The bank allows no answer to this dispute.")
        if self.provider.phase(dispute.kind, dispute.status) is not Phase.NEEDS_EVIDENCE:
            raise InputError(
                "The dispute takes no evidence now: its status is {status}.", status=dispute.status
            )
        if dispute.due_at and dispute.due_at <= self.desk.clock():
            due = local_time(dispute.due_at, self.desk.settings.timezone)
            raise InputError("The deadline passed at {due}.", due=due)
        if self.draft.obstacle:
            raise InputError("{why}", why=self.draft.obstacle)

    def require_demand(self, demand: str) -> None:
        if demand_of(self.case.state) != demand:
            raise InputError("The provider has changed this chargeback meanwhile. Look again.")

    def require_as_staged(self, staging: DossierEntry, copy: StagedCopy) -> None:
        self.require_open()
        self.require_demand(staging.demand)
        if submissions_of(self.draft.dispute) != copy.submissions:
            raise InputError("Evidence has been submitted at the provider meanwhile.")
        if changed := copy.differences(self.draft.fields):
            raise InputError(
                "The evidence was changed at the provider after it was staged: {fields}. "
                "Stage it again.",
                fields=", ".join(changed),
            )


def is_enabled(desk: Desk, account: str) -> bool:
    return account in desk.accounts and ACTION in desk.accounts[account].settings.actions


def require_enabled(provider: Provider) -> None:
    if ACTION not in provider.settings.actions:
        raise InputError("The account's actions do not list {name}.", name=ACTION)


def evidence_api(provider: Provider) -> EvidenceApi:
    if provider.evidence is None:
        raise Unsupported("{provider} does not support this.", provider=provider.title)
    return provider.evidence


def read_current(desk: Desk, case: Chargeback) -> CurrentDispute:
    """Asks the provider. Raises Outage if asking again may work, and otherwise CouldNotCheck."""
    provider = desk.account(case.account)
    evidence = evidence_api(provider)
    asked = inquire_now(desk, case.account, Lookup(Kind.CHARGEBACK, case.id))
    if asked.answer is None:
        raise (Outage if asked.outage else CouldNotCheck)("{why}", why=asked.failure)
    if asked.found is None:
        raise CouldNotCheck("the provider has no chargeback {id}", id=case.id)
    draft = evidence.read_draft(asked.answer.body)
    return CurrentDispute(desk, provider, load_chargeback(desk, case.account, case.id), draft)


def load_chargeback(desk: Desk, account: str, id_: str) -> Chargeback:
    for case in find_chargebacks(desk, id_):
        if case.account == account:
            return case
    raise InputError("There is no chargeback {id}.", id=id_)
