"""A chargeback needs a person for as long as evidence is due and not submitted."""

from dataclasses import replace

from services.domain.findings import CaseKind
from services.domain.objects import EVIDENCE_DUE, Kind, Ref
from services.domain.text import msg
from services.state.chargebacks.answers import standing_submission
from services.state.chargebacks.model import demand_of
from services.state.chargebacks.reminders import remind
from services.state.objects.derive import Refreshed
from services.state.objects.findings import finding_about
from services.state.passes import Round


def review_chargebacks(round_: Round, refreshed: dict[Ref, Refreshed]) -> None:
    for ref, item in refreshed.items():
        state = item.state
        if state is None or state.kind != Kind.CHARGEBACK:
            continue
        if state.phase not in EVIDENCE_DUE:
            round_.evidence[ref] = msg("The provider says {status}", status=state.status)
            continue
        remind(round_, state, item.facts)
        if answer := standing_submission(round_.connection, round_.account, state, item.facts):
            round_.evidence[ref] = msg("{name} has submitted the evidence", name=answer.by)
            continue
        summary = msg("Evidence is due: {status}", status=state.status or "-")
        finding = finding_about(state, CaseKind.CHARGEBACK_DUE, summary, demand_of(state))
        round_.findings.append(replace(finding, due_at=state.due_at))
