"""Plan changes, which end one subscription and start another."""

from collections.abc import Collection, Iterator, Sequence

from sqlalchemy import Connection, select

from services.domain.objects import Kind, Lookup, Phase, Ref
from services.state.objects.state import ObjectState, objects_by
from services.state.objects.step import Refreshed
from services.state.passes import Pass, Question
from services.store.rows import delete, insert, of_account, where_in
from services.store.tables.subscriptions import plan_changes


def refresh_plan_changes(
    pass_: Pass, changes: dict[Ref, Refreshed]
) -> tuple[set[str], list[Question]]:
    """Returns the ids of the subscriptions that the changes concern, and the inquiries to make."""
    account = pass_.account
    delete(pass_.connection, plan_changes, [_key(account, ref.id) for ref in changes])
    states = [item.state for item in changes.values() if item.state]
    rows = [
        _key(account, state.object_id) | {"old_request_id": old, "new_request_id": new}
        for state in states
        for old, new in [_request_ids(state)]
        if old and new and state.confirmed and state.phase == Phase.SUCCEEDED
    ]
    insert(pass_.connection, plan_changes, rows)
    named = {request_id for state in states for request_id in _request_ids(state) if request_id}
    known = _by_request_id(pass_.connection, account, named)
    questions = [
        question
        for state in states
        for request_id in filter(None, _request_ids(state))
        for question in _ask_after(state, request_id, known.get(request_id))
    ]
    return {subscription.object_id for subscription in known.values()}, questions


def _ask_after(
    change: ObjectState, request_id: str, known: ObjectState | None
) -> Iterator[Question]:
    notified_at = change.notified_at or change.first_seen_at
    if known is None:
        lookup = Lookup(Kind.SUBSCRIPTION, request_id, by_request=True)
        # The answer must not derive the change again, because that pass would repeat the question.
        yield Question(lookup, notified_at, Ref(Kind.SUBSCRIPTION, request_id))
    elif known.asked_at is None or known.asked_at < notified_at:
        yield Question(Lookup(*known.ref), notified_at, known.ref)


def replaced_among(connection: Connection, account: str, states: Sequence[ObjectState]) -> set[str]:
    by_request = {state.request_id: state.object_id for state in states if state.request_id}
    query = select(plan_changes.c.old_request_id).where(of_account(plan_changes, account))
    rows = where_in(connection, query, plan_changes.c.old_request_id, by_request)
    return {by_request[row.old_request_id] for row in rows}


def neighbours(
    connection: Connection, account: str, state: ObjectState
) -> tuple[str | None, str | None]:
    """The ids of the subscription that it replaced, and of the one that replaced it."""

    def across(mine: str, other: str) -> str | None:
        query = select(plan_changes.c[other]).where(
            of_account(plan_changes, account), plan_changes.c[mine] == state.request_id
        )
        found = _by_request_id(connection, account, connection.scalars(query).all())
        return min((each.object_id for each in found.values()), default=None)

    return across("new_request_id", "old_request_id"), across("old_request_id", "new_request_id")


def _key(account: str, object_id: str) -> dict[str, str]:
    return {"account": account, "object_id": object_id}


def _request_ids(change: ObjectState) -> tuple[str | None, str | None]:
    return change.details.get("origin_request_id"), change.request_id


def _by_request_id(
    connection: Connection, account: str, request_ids: Collection[str]
) -> dict[str | None, ObjectState]:
    found = objects_by(connection, account, "request_id", request_ids)
    return {state.request_id: state for state in found if state.kind == Kind.SUBSCRIPTION}
