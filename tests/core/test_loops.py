"""An idle worker's cost does not grow with its accounts. It is counted, not timed."""

from dataclasses import replace
from threading import Event

from sqlalchemy import event

from services.core.loops import Loop, running
from services.demo.sandbox import ShopEndpoint
from tests.processes import eventually
from tests.state.outbox.shops import EVENTS, told


def add_accounts(world, number):
    shop = world.config["accounts"]["shop"]
    world.reconfigure(accounts={f"more{n}": shop | {"merchant_id": f"M{n}"} for n in range(number)})
    world.work()


def statements_of_an_idle_poll(world):
    """What the dispatcher and the loops that it does not wake ask of the store, once each."""
    desk, loops, statements = world.desk, world.worker.loops, []

    def note(_connection, _cursor, sql, *_):
        statements.append(sql)

    event.listen(desk.db.engine, "before_cursor_execute", note)
    assert not any(loop.turn(Event()) for loop in loops if not loop.triggers)
    with desk.db.read() as connection:
        for trigger in {trigger for loop in loops for trigger in loop.triggers}:
            trigger(connection, desk.clock())
    event.remove(desk.db.engine, "before_cursor_execute", note)
    return len(statements)


def test_polling_takes_as_many_statements_for_many_accounts_as_for_few(new_world):
    with ShopEndpoint().serve() as chat:
        alerts = {"urls": [chat.replace("http://", "json://")]}
        world = new_world(accounts={"shop": EVENTS}, alerts=alerts)
        world.work()
        few = statements_of_an_idle_poll(world)
        add_accounts(world, 8)
        assert statements_of_an_idle_poll(world) == few > 0


def test_only_the_loops_with_work_are_woken(new_world):
    world, woken = new_world(accounts={"shop": EVENTS}), set()
    add_accounts(world, 2)

    def watched(loop):
        return replace(loop, turn=lambda stop: woken.add(loop.name) or loop.turn(stop))

    loops = [watched(loop) if loop.triggers else loop for loop in world.worker.loops]
    with running(world.desk, loops):
        payment = world.waffo.create_payment()
        world.courier.deliver_due()
        eventually(lambda: ("payment.succeeded", payment.id) in told(world))
    assert woken == {"shop events"}


def test_a_loop_that_fails_is_woken_again(world, monkeypatch, caplog):
    monkeypatch.setattr("services.core.loops.AFTER_FAILURE_SECONDS", 0)
    turns = []

    def fail_once(_stop):
        turns.append(None)
        return 1 / (len(turns) - 1) == 0

    with running(world.desk, [Loop("flaky", fail_once, "shop", [lambda *_: {"shop"}])]):
        eventually(lambda: len(turns) > 1)
    assert "flaky: division by zero" in caplog.text
