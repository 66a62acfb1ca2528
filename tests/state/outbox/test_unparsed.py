"""An event that paydesk cannot read costs the same, however many came before."""

import json

import pytest
from sqlalchemy import event

from services.state import unparsed
from services.state.cases.queries import get_case
from services.state.outbox import relay
from services.state.projection import catch_up
from services.state.projection.rederiving import mark_all_dirty
from services.store.tables.work import dirty
from tests.state.outbox.shops import RELAY, both


@pytest.fixture
def world(new_world):
    return new_world(accounts=both(RELAY))


def post_unknown(world, *numbers):
    for number in numbers:
        world.post(json.dumps({"eventType": "NEW_NOTIFICATION", "result": {"n": number}}).encode())


def relayed(world):
    return len(world.rows("deliveries", direction="onward"))


def test_only_the_new_one_is_considered_for_the_relay(world, monkeypatch):
    post_unknown(world, *range(20))
    world.derive()
    considered, queue = [], relay.queue_messages
    monkeypatch.setattr(relay, "queue_messages", lambda c, m: considered.extend(m) or queue(c, m))
    post_unknown(world, 20)
    world.derive()
    assert (len(considered), relayed(world)) == (1, 21)


def test_many_are_counted_at_intervals_and_not_for_each_new_one(world, monkeypatch):
    monkeypatch.setattr(unparsed, "COUNTED_AT_ONCE", 3)
    post_unknown(world, *range(3))
    world.derive()
    case_id, counts = world.one("exceptions")["id"], []

    @event.listens_for(world.desk.db.engine, "before_cursor_execute")
    def note(_connection, _cursor, statement, *_):
        counts.extend([statement] * ("GROUP BY events.type" in statement))

    for number in range(3, 23):
        post_unknown(world, number)
        world.derive()
        world.later(seconds=30)
    world.derive()
    assert str(get_case(world.desk, case_id).summary).endswith(": 23")
    assert len(counts) == 2


def test_deriving_everything_finds_one_whose_mark_is_gone_and_repeats_none(world):
    post_unknown(world, 1)
    world.derive()
    post_unknown(world, 2)
    with world.desk.db.write() as connection:
        connection.execute(dirty.delete())
    mark_all_dirty(world.desk, "shop")
    catch_up(world.desk)
    assert relayed(world) == 2
