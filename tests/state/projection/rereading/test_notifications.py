"""A stored notification counts as the newest parser reads it."""

import json

import pytest

from services.admin.maintenance.erasing import erase_older_than, erase_order
from services.admin.maintenance.verifying import compare_with_rebuild
from services.domain.actors import Actor, Proof, Role
from services.domain.objects import Ref
from services.providers.waffo.notifications import EVENT_KINDS
from services.providers.waffo.provider import Waffo
from services.state.projection import backlog_size, derive_next
from services.state.projection.rereading import notifications
from services.store.tables.facts import bodies as stored_bodies
from services.workflows.support.bodies import masked_body
from services.workflows.support.timeline.building import timeline_of
from tests import bodies
from tests.state.outbox.shops import onward, told
from tests.state.projection.rereading.parsers import Upgrades, readings

ADMIN = Actor("admin@example.com", Role.ADMIN, Proof.SIGNED_IN)
NEW = "PAYMENT_SETTLED"


def unknown(**fields):
    return bodies.payment(**fields) | {"eventType": NEW}


def relayed(world):
    return sum(row["event_type"].isupper() for row in onward(world))


def announced(world):
    return [row["event_type"] for row in onward(world) if not row["event_type"].isupper()]


def arrivals(world, payment_id="A1"):
    entries = timeline_of(world.desk, "shop", Ref("payment", payment_id))
    return [entry for entry in entries if " arrived: " in str(entry.text)]


def test_an_unknown_event_is_applied_once_it_is_learnt(world, upgrade):
    world.post(unknown())
    world.derive()
    assert (world.open_cases(), world.rows("payments")) == (["unknown_event"], [])
    world.later(days=3)

    upgrade.learn(NEW)
    world.derive()
    assert world.one("payments")["status"] == "PAY_SUCCESS"
    assert world.open_cases() == []
    delivery = world.one("deliveries", event_type=NEW, object_id="A1")
    assert delivery["state"] == "delivered"
    (arrival,) = arrivals(world)
    assert "PAY_SUCCESS" in masked_body(world.desk, arrival.body)

    world.post(unknown())
    world.derive()
    event = world.one("events")
    assert (event["object_id"], event["receipts"], event["bodies"]) == ("A1", 2, 1)
    assert "A duplicate" in str(arrivals(world)[1].detail)
    assert readings(world) == (2, 0)
    assert (relayed(world), announced(world)) == (1, ["payment.succeeded"])
    assert compare_with_rebuild(world.desk) == []


@pytest.mark.parametrize("spacing", [None, 2])
@pytest.mark.parametrize("derived_before", [False, True])
def test_a_copy_that_comes_before_the_worker_is_no_second_event(
    world, upgrade, spacing, derived_before
):
    world.post(json.dumps(unknown()).encode())
    if derived_before:
        world.derive()
    upgrade.learn(NEW)
    world.post(json.dumps(unknown(), indent=spacing).encode())
    world.derive()
    event = world.one("events")
    assert (event["receipts"], event["bodies"]) == (2, 2 if spacing else 1)
    assert world.open_cases() == []
    assert (relayed(world), announced(world)) == (1, ["payment.succeeded"])
    assert compare_with_rebuild(world.desk) == []


def test_what_an_inquiry_had_told_the_shop_is_not_told_again(world, upgrade):
    payment = world.waffo.create_payment(request_id="r1", order_id="1001", notify=False)
    world.post(unknown(id_=payment.id))
    world.import_orders(world.order("1001", payment_request_id="r1"))
    world.reconcile()
    assert told(world) == [("payment.succeeded", payment.id)]
    assert world.one("deliveries", object_id=payment.id, direction="inbound")["state"] == "retrying"
    upgrade.learn(NEW)
    world.work()
    assert told(world) == [("payment.succeeded", payment.id)]
    incoming = world.one("deliveries", object_id=payment.id, direction="inbound")
    assert incoming["state"] == "delivered"


def test_two_unknown_bodies_may_turn_out_to_contradict_each_other(world, upgrade):
    world.post(unknown())
    world.post(unknown(orderAmount="1.00"))
    world.derive()
    upgrade.learn(NEW)
    world.derive()
    assert world.one("payments")["amount"] == "100.00"
    assert (world.open_cases(), announced(world)) == (["body_conflict"], [])


def test_a_learnt_event_for_another_merchant_changes_nothing(world, upgrade, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr("services.providers.waffo.notifications.merchant_of", lambda data: None)
        world.post(unknown(merchant="M-other"))
    upgrade.learn(NEW)
    world.derive()
    assert world.rows("payments") == []
    assert "another merchant" in world.one("exceptions", kind="unknown_event")["summary"]


def test_new_identities_relay_nothing_again_and_keep_a_refusal_with_its_retry(world, upgrade):
    headers, body = world.waffo.signed(bodies.payment())
    world.inbox.receive("shop", {}, body)
    world.post(body)
    world.post(bodies.subscription())
    world.post(bodies.subscription(amount="5.00", currency="USD"))
    world.derive()
    before = len(world.rows("deliveries")), relayed(world)
    for change in (lambda: upgrade.identify(lambda *said: f"{said[1].object_id}"), upgrade.revert):
        change()
        world.derive()
        world.inbox.receive("shop", headers, body)
        world.derive()
        assert (len(world.rows("deliveries")), relayed(world)) == before
        assert world.one("events", object_id="A1")["bodies"] == 1
    assert readings(world) == (9, 0)
    assert compare_with_rebuild(world.desk) == []


def test_bodies_that_were_taken_for_one_event_become_two(world, upgrade):
    upgrade.identify(lambda *said: "the same")
    world.post(bodies.payment(id_="A1"))
    world.post(bodies.payment(id_="A2", merchantOrderId="1002"))
    world.derive()
    assert ([row["id"] for row in world.rows("payments")], relayed(world)) == (["A1"], 1)
    upgrade.revert()
    world.derive()
    assert (len(world.rows("payments")), relayed(world)) == (2, 2)


def test_a_new_body_may_take_an_identity_that_another_has_left(world, upgrade):
    upgrade.identify(lambda *said: "first")
    world.post(bodies.payment(id_="A1"))
    upgrade.identify(lambda *said: "first" if said[1].object_id == "A2" else "second")
    world.derive()
    for _ in range(2):
        world.post(bodies.payment(id_="A2", merchantOrderId="1002"))
    world.derive()
    assert world.one("events", object_id="A2")["receipts"] == 2
    assert (len(world.rows("payments")), world.open_cases()) == (2, [])


def test_erasing_an_order_covers_an_event_that_has_just_been_learnt(world, upgrade):
    world.post(unknown())
    world.derive()
    upgrade.learn(NEW)
    erased = erase_order(world.desk, ADMIN, "shop", "1001")
    # The notification and the event about it, both still to be sent on.
    assert erased.bodies + erased.spared == 2


def test_an_erased_body_keeps_its_last_reading(new_world, monkeypatch):
    world = new_world()
    world.post(bodies.payment())
    world.post(unknown(id_="A2"))
    world.later(days=2)
    erase_older_than(world.desk, ADMIN, 1)
    upgrade = Upgrades(world, monkeypatch)
    upgrade.learn(NEW)
    upgrade.read("payment", amount=lambda said: said.amount * 2)
    world.derive()
    assert world.one("payments")["amount"] == "100.00"
    assert (world.open_cases(), readings(world)) == (["unknown_event"], (2, 0))


def test_a_damaged_body_or_a_failing_parser_holds_up_no_other(world, upgrade, caplog):
    for number in range(3):
        world.post(bodies.payment(id_=f"A{number}", merchantOrderId=str(number)))
    with world.desk.db.write() as connection:
        first = min(connection.execute(stored_bodies.select())).id
        connection.execute(stored_bodies.update().filter_by(id=first).values(sealed=b"x" * 40))
    upgrade.read("payment", amount=lambda said: said.amount * {"A2": 2}[said.object_id])
    world.derive()
    amounts = {row["id"]: row["amount"] for row in world.rows("payments")}
    assert amounts == {"A0": "100.00", "A1": "100.00", "A2": "200.00"}
    assert caplog.text.count("could not be read again") == 2


def test_reading_goes_on_where_it_stopped_and_no_state_is_derived_meanwhile(
    world, upgrade, monkeypatch
):
    monkeypatch.setattr(notifications, "CHUNK_ROWS", 2)
    for number in range(5):
        world.post(unknown(id_=f"A{number}", merchantOrderId=str(number)))
    world.post(bodies.payment(id_="A9"))
    upgrade.learn(NEW)
    for stored in (8, 10, 11):
        derive_next(world.desk, world.desk.account("shop"))
        assert (readings(world), world.rows("payments")) == ((stored, 0), [])
        world.reconfigure()
    world.derive()
    assert (readings(world), len(world.rows("payments"))) == ((11, 0), 6)
    with world.desk.db.read() as connection:
        assert backlog_size(connection) == 0


def test_what_an_older_receiver_stored_later_is_read_when_the_worker_starts(
    world, upgrade, monkeypatch
):
    upgrade.learn(NEW)
    world.work()
    with monkeypatch.context() as older:
        older.setattr(Waffo, "parser_version", Waffo.parser_version - 1)
        older.delitem(EVENT_KINDS, NEW)
        world.post(unknown())
        world.derive()
    assert world.open_cases() == ["unknown_event"]
    world.reconfigure()
    world.work()
    assert "unknown_event" not in world.open_cases()
