"""Opening, updating and closing cases to match a round's findings."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import select

from services.domain.actors import SYSTEM
from services.domain.findings import Finding
from services.domain.objects import Ref
from services.domain.text import Message, msg
from services.review.model import Case, CaseState, case_id
from services.rounds import Round
from services.store.rows import as_values, columns_for, insert, of_account, upsert, where_in
from services.store.tables.review import case_history, cases

Step = tuple[Case, str | None, Message | None]


def sync_cases(round_: Round) -> list[Case]:
    """The cases that this round opened or reopened."""
    findings = {case_id(round_.account, finding): finding for finding in round_.findings}
    stored = _stored_cases(round_)
    steps = [_found(round_, id_, finding, stored.get(id_)) for id_, finding in findings.items()]
    steps += [_not_found(round_, case) for id_, case in stored.items() if id_ not in findings]
    changed = [step for step in steps if step and step[0] != stored.get(step[0].id)]
    upsert(round_.connection, cases, [as_values(case) for case, _, _ in changed])
    history = [
        history_values(case, what, note, SYSTEM.name, round_.now)
        for case, what, note in changed
        if what and note
    ]
    insert(round_.connection, case_history, history)
    return [case for case, what, _ in changed if what in {"opened", "reopened"}]


def history_values(case: Case, what: str, note: Message, by: str, at: datetime) -> dict[str, Any]:
    entry = {"what": what, "note": note, "by": by, "at": at}
    return {"case_id": case.id, "version": case.version, **entry}


def _stored_cases(round_: Round) -> dict[str, Case]:
    query = select(*columns_for(cases, Case)).where(of_account(cases, round_.account))
    keys = {subject.id for subject in round_.reviewed}
    rows = where_in(round_.connection, query.with_for_update(), cases.c.subject_key, keys)
    return {row.id: Case(*row) for row in rows if _subject(Case(*row)) in round_.reviewed}


def _subject(case: Case) -> Ref:
    return Ref(case.subject_kind, case.subject_key)


def _found(round_: Round, id_: str, finding: Finding, old: Case | None) -> Step | None:
    if finding.waiting:
        return None
    found = _new_case(round_, id_, finding)
    if old is None:
        return found, "opened", finding.summary
    case = replace(
        found,
        state=old.state,
        version=old.version,
        opened_at=old.opened_at,
        updated_at=old.updated_at,
        assignee=old.assignee,
        snoozed_until=old.snoozed_until,
        awaiting_until=old.awaiting_until,
    )
    is_news = case.fingerprint != old.fingerprint or not old.present
    if is_news and old.state == CaseState.RESOLVED:
        return _moved(round_, case, CaseState.OPEN), "reopened", finding.summary
    if is_news:
        state = CaseState.OPEN if old.state == CaseState.AWAITING else old.state
        return _moved(round_, case, state), "changed", finding.summary
    if old.awaiting_until and old.awaiting_until <= round_.now:
        note = msg("The decision's result did not show in time")
        return _moved(round_, case, CaseState.OPEN), "reopened", note
    if old.awaiting_until:
        round_.wake(finding.subject, old.awaiting_until)
    return case, None, None


def _not_found(round_: Round, case: Case) -> Step | None:
    if not case.present or _subject(case) in round_.in_doubt:
        return None
    case = replace(case, present=False)
    if case.state == CaseState.RESOLVED:
        return case, None, None
    evidence = round_.evidence.get(_subject(case)) or msg("The cause no longer shows in the facts")
    return _moved(round_, case, CaseState.RESOLVED), "cleared", evidence


def _moved(round_: Round, case: Case, state: str) -> Case:
    return replace(
        case,
        state=state,
        version=case.version + 1,
        updated_at=round_.now,
        snoozed_until=None,
        awaiting_until=None,
    )


def _new_case(round_: Round, id_: str, finding: Finding) -> Case:
    about, at_stake = finding.about, finding.at_stake
    return Case(
        id=id_,
        account=round_.account,
        kind=finding.kind,
        subject_kind=finding.subject.kind,
        subject_key=finding.subject.id,
        order_id=finding.order_id,
        object_kind=about.kind if about else None,
        object_id=about.id if about else None,
        summary=finding.summary,
        amount=at_stake.amount if at_stake else None,
        currency=at_stake.currency if at_stake else None,
        due_at=finding.due_at,
        fingerprint=finding.fingerprint or str(finding.summary),
        present=True,
        state=CaseState.OPEN,
        version=1,
        opened_at=round_.now,
        updated_at=round_.now,
    )
