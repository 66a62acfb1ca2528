"""A statement is a person's claim: it announces nothing, and it silences nothing."""

from datetime import timedelta

import pytest

from services.workflows.imports.kinds.statement.records import StatementImport
from tests.state.outbox.shops import EVENTS, both, told
from tests.workflows.imports.files import STATEMENT, bring
from tests.world import START


@pytest.mark.parametrize(("listening_after_hours", "is_told"), [(-1, True), (1, False)])
def test_a_payment_that_a_statement_showed_first_is_announced_once_it_is_confirmed(
    new_world, listening_after_hours, is_told
):
    since = {"listening_since": START + timedelta(hours=listening_after_hours)}
    world = new_world(accounts=both(EVENTS | since))
    payment = world.waffo.create_payment(order_id="1001", lose=True)
    world.later(hours=2)
    bring(world, STATEMENT + f"{payment.id},payment,100,USD,{START.isoformat()}\n", StatementImport)
    world.work()
    assert told(world) == []

    world.later(hours=2)
    world.work()
    assert told(world) == [("payment.succeeded", payment.id)] * is_told
