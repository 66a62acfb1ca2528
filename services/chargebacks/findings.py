"""A chargeback needs a person for as long as evidence is due."""

from dataclasses import replace

from services.domain.findings import CaseKind
from services.domain.objects import EVIDENCE_DUE, Kind, Ref
from services.domain.text import msg
from services.objects.derive import Refreshed
from services.objects.findings import finding_about
from services.rounds import Round


def review_chargebacks(round_: Round, refreshed: dict[Ref, Refreshed]) -> None:
    for state in (item.state for item in refreshed.values()):
        if state and state.kind == Kind.CHARGEBACK and state.phase in EVIDENCE_DUE:
            summary = msg("Evidence is due: {status}", status=state.status or "-")
            finding = finding_about(
                state, CaseKind.CHARGEBACK_DUE, summary, f"{state.status} {state.due_at}"
            )
            round_.findings.append(replace(finding, due_at=state.due_at))
