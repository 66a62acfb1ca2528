"""Asks the shop and the provider for the current state, before anyone acts on money."""

from services.core.desk import Desk
from services.domain.actors import Actor, Role
from services.domain.errors import CouldNotCheck
from services.domain.objects import Lookup, Phase
from services.state.cases.model import Case
from services.workflows.actions.shop_order import reread_order
from services.workflows.checks.direct import inquire_now
from services.workflows.decisions.context import CaseContext, load_context

_UNDECIDED = {Phase.UNKNOWN, Phase.UNDETERMINED, Phase.PENDING}


def inquire_about(desk: Desk, actor: Actor, case: Case) -> None:
    """The case shows the answers when this returns. Raises CouldNotCheck if one is missing."""
    actor.require(Role.SUPPORT)
    desk.account(case.account)
    with desk.db.read() as connection:
        known = load_context(desk, connection, case)
    try:
        if known.comparison and known.comparison.order_id:
            reread_order(desk, case.account, known.comparison.key)
    except CouldNotCheck as error:
        raise CouldNotCheck("Could not check with the shop: {why}.", why=error.message) from None
    for account, lookup in _questions(known):
        provider = desk.accounts.get(account)
        if provider and lookup.kind in provider.askable and not lookup.is_stand_in:
            asked = inquire_now(desk, account, lookup, also_derive=[case.subject])
            if asked.failure:
                raise CouldNotCheck("Could not check with the provider: {why}.", why=asked.failure)


def require_known_outcome(known: CaseContext) -> None:
    for state in filter(None, [known.state, *known.following]):
        if state.object_id in known.open_disputes:
            continue
        if state.contested or state.money_conflict or not state.confirmed:
            raise CouldNotCheck("The provider has not confirmed {id}.", id=state.object_id)
        if state.phase in _UNDECIDED and not state.not_found:
            raise CouldNotCheck(
                "The outcome of {id} is not known yet: {status}.",
                id=state.object_id,
                status=state.status or "-",
            )
    if known.comparison and known.comparison.in_doubt:
        raise CouldNotCheck("Not all is known about this order yet. See its trace.")


def _questions(known: CaseContext) -> list[tuple[str, Lookup]]:
    """Asks about every attempt and refund of the order, as any can change the right decision."""
    case, sides = known.case, known.sides
    states = [*filter(None, [known.state]), *known.following, *sides.payments, *sides.refunds]
    lookups = [(case.account, Lookup(*case.about))] if case.about else []
    for account, part in (sides.by_account or {case.account: sides}).items():
        lookups += [(account, end.lookup) for end in part.loose_ends if not end.other_order]
    return list(dict.fromkeys([*lookups, *((s.account, Lookup(*s.ref)) for s in states)]))
