"""Work that an earlier format left pending is done after the upgrade, once and in order."""

import json
from contextlib import closing
from datetime import timedelta

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, select

from services.domain.objects import Lookup, Ref
from services.state.inquiry import queue
from services.store.database import Database
from services.store.facts.bodies import Body, body_values
from services.store.periodic import periodic_status
from services.store.setup import MIGRATIONS, prepare_store, take_into_use
from services.store.tables.work import jobs, runs
from services.store.types import EPOCH
from services.workflows.actions.requests import ACTIONS, request_of
from tests.state.outbox.shops import EVENTS
from tests.world import START

SECOND, MINUTE = timedelta(seconds=1), timedelta(minutes=1)
NO_ORDER = {"for_kind": "order", "for_key": "a:b"}


def message(id_, chain, **fields):
    times = {"queued_at": START, "gives_up_at": START + 600 * MINUTE, "due_at": START}
    names = {"id": id_, "body_id": id_, "chain": chain, "target": "events", "state": "retrying"}
    return names | times | fields


def inquiry(value, **fields):
    return {"kind": "payment", "value": value, "due_at": START, **NO_ORDER} | fields


def run(step, **fields):
    period = {"period_from": START - 2 * MINUTE, "period_to": START - MINUTE}
    return {"id": step, "check_id": step, "step": step, "requested_at": START, **period} | fields


def action(version, state, **fields):
    return {"case_id": "C1", "version": version, "name": "update_order", "state": state} | fields


PENDING = {
    "onward": [
        message("delivered", "one", state="delivered", due_at=None),
        message("in flight", "one", attempts=1, tries=1, leased_until=START + MINUTE),
        message("behind it", "one"),
        message("due", "two"),
        message("later", "three", due_at=START + 5 * MINUTE),
    ],
    "inquiries": [
        inquiry("due", run_id="asking"),
        inquiry("in flight", leased_until=START + 20 * SECOND),
        inquiry("req:1", by_request=True, due_at=START + 5 * MINUTE),
        inquiry("claimed", claimed=True, for_kind="payment", for_key="claimed"),
    ],
    "runs": [run("syncing", leased_until=START + MINUTE), run("asking"), run("done")],
    "duties": [{"name": "listing", "due_at": START + 30 * MINUTE, "succeeded_at": START - MINUTE}],
}
ACTION_ROWS = {
    "actions": [
        action(1, "done"),
        action(2, "pending", called=True, attempts=3, leased_until=START + 10 * MINUTE),
    ]
}


def fill(connection, name, rows):
    """A required column that a row does not name gets 0, false or an empty text."""
    tables = MetaData()
    tables.reflect(connection, only=[name])
    table = tables.tables[name]
    blank = {
        column.name: column.type.python_type()
        for column in table.c
        if not column.nullable and column is not table.autoincrement_column
    }
    for row in rows:
        row = blank | ({"account": "shop"} if "account" in blank else {}) | row
        stored = {name: as_stored(value) for name, value in row.items()}
        connection.execute(table.insert().values(stored))


def as_stored(value):
    return (value - EPOCH) // timedelta.resolution if isinstance(value, type(START)) else value


@pytest.fixture(params=["0001", "0002"])
def upgraded(request, new_world, new_store_url):
    """Makes a world whose store held these rows before its upgrade."""

    def make(rows):
        world, url = new_world(accounts={"shop": EVENTS}), new_store_url()
        keyring = world.desk.keyring
        bodies = [
            body_values(keyring, row["id"], Body({}, b"{}"), START)
            for row in rows.get("onward", ())
        ]
        with world.desk.db.read() as connection:
            accounts = connection.exec_driver_sql("SELECT * FROM accounts").mappings().all()
        shared = {"store_keys": [{"id": keyring.id}], "accounts": map(dict, accounts)}
        with closing(Database(url)) as old:
            take_into_use(old)
            with old.write() as connection:
                config = Config(attributes={"connection": connection, "keyring": keyring})
                config.set_main_option("script_location", str(MIGRATIONS))
                command.upgrade(config, request.param)
                for name, some in (shared | {"bodies": bodies} | rows).items():
                    fill(connection, name, some)
            prepare_store(old, world.desk.settings.store.key_file)
        world.reconfigure(store={"url": url})
        return world

    return make


def sent(world):
    return [request.headers["webhook-id"] for request in world.handler.received]


def asked(world):
    inquiries = (r for r in world.waffo.requests if r.url.path.endswith("/order/inquiry"))
    named = (json.loads(request.content) for request in inquiries)
    return sorted(body.get("acquiringOrderId") or body["paymentRequestId"] for body in named)


def steps(world):
    with world.desk.db.read() as connection:
        return dict(connection.execute(select(*runs.c["id", "step"])).all())


def test_pending_work_is_done_once_and_none_before_its_time_or_its_lease(upgraded):
    world = upgraded(PENDING)
    world.work()
    assert (sent(world), asked(world)) == (["due"], ["claimed", "due"])
    assert steps(world) == {"syncing": "syncing", "asking": "done", "done": "done"}
    with world.desk.db.read() as connection:
        listing = periodic_status(connection, "shop", "listing")
    assert (listing.due_at, listing.succeeded_at) == (START + 30 * MINUTE, START - MINUTE)

    for minutes in (1, 4, 10):
        world.later(minutes=minutes)
        world.work()
    assert sent(world) == ["due", "in flight", "behind it", "later"]
    assert asked(world) == ["claimed", "due", "in flight", "req:1"]
    assert set(steps(world).values()) == {"done"}


def test_an_inquiry_keeps_what_it_asks_and_for_whom(upgraded):
    world = upgraded({"inquiries": PENDING["inquiries"]})
    with world.desk.db.read() as connection:
        found = queue.INQUIRIES.due(connection, "shop", START + 5 * MINUTE, limit=9)
    questions = [queue.question_of(job) for job in found]
    assert [(q.lookup, q.key, q.claimed) for q in questions[2:]] == [
        (Lookup("payment", "req:1", True), Ref("order", "a:b"), False),
        (Lookup("payment", "claimed"), Ref("payment", "claimed"), True),
    ]
    with world.desk.db.write() as connection:
        queue.enqueue(connection, "shop", questions)
        assert len(connection.execute(select(jobs)).all()) == 4


def test_an_action_keeps_its_lease_its_attempts_and_that_its_call_went_out(upgraded):
    world = upgraded(ACTION_ROWS)
    with world.desk.db.read() as connection:
        assert ACTIONS.due(connection, "shop", START + 9 * MINUTE) == []
        (job,) = ACTIONS.due(connection, "shop", START + 10 * MINUTE, limit=9)
        request = request_of(connection, job)
    assert (job.key, job.attempts, request.version, request.called) == ("C1:2", 3, 2, True)
