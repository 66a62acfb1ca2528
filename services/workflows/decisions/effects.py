"""Carrying out a choice, in the transaction of its decision."""

from dataclasses import replace
from datetime import timedelta

from sqlalchemy import Connection

from services.core.desk import Desk
from services.domain.actors import Actor, Role
from services.domain.text import storable
from services.state.cases.model import Case
from services.state.cases.records import Change, save
from services.state.cases.releases import forget_releases, record_release, revoke_releases
from services.store.rows import insert
from services.store.tables.facts import links
from services.workflows.actions.requests import request_action, withdraw_actions
from services.workflows.decisions.choices import Choice
from services.workflows.decisions.model import Action

AWAITED_FOR = timedelta(days=3)


def take_effect(
    desk: Desk, connection: Connection, actor: Actor, case: Case, choice: Choice, order_id: str
) -> None:
    now, name = desk.clock(), storable(actor.name)
    withdraw_actions(desk, connection, case, now)
    if choice.automatic:
        request_action(connection, case, choice.automatic, now)
    if actor.may(Role.FINANCE):
        revoke_releases(connection, [case.id])
    record_release(connection, case, choice.releases, released=True)
    record_release(connection, case, choice.withholds, released=False)
    if choice.action is Action.LINK and case.about:
        forget_releases(connection, case.account, {case.about})
        link = {"kind": case.object_kind, "object_id": case.object_id, "order_id": order_id}
        insert(connection, links, [{"account": case.account, **link, "by": name, "at": now}])
    decided = case.moved(choice.state, now)
    if choice.awaits:
        decided = replace(
            decided,
            assignee=case.assignee or name,
            awaiting_until=now + AWAITED_FOR,
            awaits=choice.awaits,
            next_step=choice.next_step,
        )
    save(desk, connection, [Change(decided)], now)
