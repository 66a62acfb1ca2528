"""Inquiries that bypass the queue, because a person or an action is waiting for the answer."""

from collections.abc import Iterable

from services.core.desk import Desk
from services.domain.objects import Lookup, Ref
from services.domain.provenance import InquiryOutcome
from services.state.inquiry.asking import Asked, ask, record_answers
from services.state.objects.state import load_objects
from services.state.projection import deriving


def inquire_now(
    desk: Desk,
    account: str,
    lookup: Lookup,
    *,
    also_derive: Iterable[Ref] = (),
    only_if_found: bool = False,
) -> Asked:
    """The state shows the answer when this returns.

    For an id that is only a guess, `only_if_found` keeps a miss from being stored.
    """
    ref = Ref(lookup.kind, lookup.value)
    with desk.db.read() as connection:
        known = None if lookup.by_request else load_objects(connection, account, {ref}).get(ref)
    asked = ask(desk, desk.account(account), lookup, known)
    if asked.outcome is InquiryOutcome.FOUND or not only_if_found:
        said = asked.answer.snapshots if asked.answer else []
        named = [Ref(s.kind, s.object_id) for s in said if s.object_id]
        asked_about = [] if lookup.by_request else [ref]
        with deriving(desk, account, *named, *asked_about, *also_derive) as connection:
            record_answers(desk, connection, account, [asked])
    return asked
