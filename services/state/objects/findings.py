"""Cases about one object's own facts."""

from collections.abc import Iterator

from services.domain.findings import CaseKind, Finding
from services.domain.objects import Phase, Ref
from services.domain.text import Message, msg
from services.state.objects.derive import Refreshed
from services.state.objects.facts import Facts
from services.state.objects.state import ObjectState
from services.state.objects.statement_findings import StatementReview
from services.state.passes import Round


def review_objects(round_: Round, refreshed: dict[Ref, Refreshed]) -> None:
    round_.reviewed.update(refreshed)
    statements = StatementReview(round_)
    for item in refreshed.values():
        if item.state:
            round_.findings.extend(_findings(item.state, item.facts))
            round_.findings += [finding_about(item.state, *d) for d in statements.differences(item)]


def finding_about(
    state: ObjectState, kind: CaseKind, summary: Message, fingerprint: str | None = None
) -> Finding:
    return Finding(
        state.ref,
        kind,
        summary,
        fingerprint=fingerprint,
        order_id=state.order_id,
        about=state.ref,
        at_stake=state.money if state.confirmed else None,
    )


def _findings(state: ObjectState, facts: Facts) -> Iterator[Finding]:
    if state.contested:
        summary = msg("It was reported both as paid and as failed, and no inquiry has settled it")
        yield finding_about(state, CaseKind.ILLEGAL_TRANSITION, summary)
    elif state.overturned:
        summary = msg(
            "It was notified as {notified}, but an inquiry says {status}",
            notified=state.notified_status,
            status=state.status,
        )
        yield finding_about(state, CaseKind.ILLEGAL_TRANSITION, summary)
    # An inquiry settles the state, but the shop may have acted on the other body.
    if conflicts := sum(event.conflict for event in facts.events):
        summary = msg("Bodies that contradict the first one of the same event: {n}", n=conflicts)
        yield finding_about(state, CaseKind.BODY_CONFLICT, summary)
    elif state.money_conflict:
        summary = msg("The provider has reported different amounts or currencies for it")
        yield finding_about(state, CaseKind.BODY_CONFLICT, summary)
    if state.phase == Phase.UNDETERMINED:
        summary = msg(
            "The provider gave up without an outcome: the money may or may not have moved"
        )
        yield finding_about(state, CaseKind.TRANSFER_DEAD, summary)
