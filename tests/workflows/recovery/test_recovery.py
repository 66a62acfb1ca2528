"""Verifying again, recovering by inquiry, and the resend plan."""

from datetime import timedelta

import pytest

from services.core.access.audit import AuditFilter, count_entries
from services.domain.actors import Actor, Forbidden, Proof, Role
from services.domain.delivery_log import LogRecord
from services.state.deliveries.filters import DeliveryFilter
from services.state.deliveries.queries import list_deliveries
from services.store.tables.facts import receipts
from services.workflows.recovery.by_inquiry import (
    Recovery,
    load_recovery,
    recover_filter,
    recover_one,
    recover_rows,
)
from services.workflows.recovery.refused import RefusalTotals, refusal_totals
from services.workflows.recovery.resend import resend_plan, resending_accounts
from services.workflows.recovery.reverify import reverify
from tests.state.deliveries.scenes import (
    URL,
    ask,
    import_log,
    log_row,
    lost_payment,
    rows_in,
    stay_up,
    trust_key,
)
from tests.world import FINANCE, START, run_paydesk

VIEWER = Actor("viewer", Role.VIEWER, Proof.SIGNED_IN)


def planned(records):
    return [row.delivery.object_id for row in records.fetch()]


def test_reverify_accepts_the_genuine_once_and_leaves_forgeries_refused(world):
    new_key = world.waffo.rotate_key()
    payment = world.waffo.create_payment()
    stay_up(world, minutes=2)
    forged = world.courier.about(payment.id)[0].body.replace(b"100.00", b"999.00")
    world.inbox.receive("shop", {"X-Signature": "AAAA"}, forged)
    assert reverify(world.desk, FINANCE).accepted == 0
    trust_key(world, new_key)
    first, second = reverify(world.desk, FINANCE), reverify(world.desk, FINANCE)
    assert (first.accepted, first.new, first.still_refused) == (1, 1, {"bad_signature": 1})
    assert second.accepted == 0
    world.derive()
    assert world.one("payments")["amount"] == "100.00"
    assert rows_in(world, receipts, origin="reverified", received_at=START, answered=None) == 1
    assert count_entries(world.desk, AuditFilter(action="reverify")) == 1
    # The provider never saw a success.
    assert world.one("deliveries", state="retrying")["recovered"]


def test_reverify_judges_the_time_window_by_the_time_of_receipt(new_world):
    world = new_world(accounts={"funds": {"secrets": ["outdated"]}})
    world.sixmm.create_transfer()
    late = world.sixmm.create_transfer(lose=True)
    signed = world.sixmm.signed(world.courier.about(late.order_no)[0].body)
    stay_up(world, minutes=6)
    world.inbox.receive("funds", *signed)
    stay_up(world, days=2)
    world.reconfigure(accounts={"funds": {"secrets": [world.sixmm.secret]}})
    result = reverify(world.desk, FINANCE)
    assert (result.new, result.still_refused) == (1, {"stale_time": 1})
    world.derive()
    assert world.one("transfers")["id"] != late.order_no


def test_reverify_gives_a_request_to_the_account_of_its_environment(world):
    world.sixmm.create_transfer(environment="SIMULATED")
    world.derive()
    simulated = world.config["accounts"]["funds"] | {"environment": "simulated"}
    world.reconfigure(accounts={"practice": simulated})
    reverify(world.desk, FINANCE)
    world.derive()
    assert world.one("transfers")["account"] == world.one("deliveries")["account"] == "practice"
    assert "wrong_account" not in world.open_cases()


def test_the_command_stores_what_was_refused_and_clears_its_case(world):
    new_key = world.waffo.rotate_key()
    world.waffo.create_payment()
    world.derive()
    assert world.open_cases() == ["invalid_signature"]
    trust_key(world, new_key)
    world.write_config()
    done = run_paydesk(world.folder, "reverify")
    assert (done.returncode, done.stderr) == (0, "")
    assert "Accepted requests: 1." in done.stdout
    assert world.one("payments")["status"] == "PAY_SUCCESS"
    assert "invalid_signature" not in world.open_cases()


def test_dropped_requests_are_counted(world):
    world.inbox.receive("shop", {}, b"{}")
    world.inbox.receive("shop", {}, b"x" * 100_000)
    assert refusal_totals(world.desk) == RefusalTotals(refused=2, dropped=1, kept=1, accepted=0)


def test_a_filter_is_recovered_by_the_worker_and_what_could_not_be_is_told(world):
    found, unchecked = (world.waffo.create_payment(lose=True) for _ in range(2))
    token = LogRecord("TOKENIZATION_NOTIFICATION", "T1", False, START)
    import_log(world, *(log_row(world, id_) for id_ in (found.id, unchecked.id, "A0")), token)
    world.waffo.faults.add("html", only=unchecked.id)
    recovery_id = recover_filter(world.desk, FINANCE, DeliveryFilter(states=("failed",)))
    assert load_recovery(world.desk, recovery_id).remaining == 3
    world.work()
    assert load_recovery(world.desk, recovery_id) == Recovery(3, 0, 1, unchecked=1, not_found=1)
    assert world.one("deliveries", recovered=True)["object_id"] == found.id


def test_a_chargeback_that_only_the_log_names_is_recovered_through_the_providers_list(world):
    case = world.waffo.create_chargeback(world.waffo.create_payment(notify=False), lose=True)
    import_log(world, LogRecord("CHARGEBACK_NOTIFICATION", case.id, False, START))
    (row,) = list_deliveries(world.desk, DeliveryFilter())
    assert recover_one(world.desk, FINANCE, row).outcome == "found"
    assert world.one("deliveries")["recovered"]


def test_a_viewer_can_neither_recover_nor_reverify(world):
    lost_payment(world)
    with pytest.raises(Forbidden):
        recover_rows(world.desk, VIEWER, list_deliveries(world.desk, DeliveryFilter()))
    with pytest.raises(Forbidden):
        reverify(world.desk, VIEWER)


def test_the_plan_has_batches_of_fifty_and_sets_aside_what_a_resend_cannot_help(new_world):
    world = new_world(accounts={"shop": {"notify_url": URL}})
    import_log(
        world,
        *(log_row(world, f"A{number:03}", notify_url=URL) for number in range(120)),
        log_row(world, "dead", notify_url="https://old.test/hook"),
        log_row(world, "gone", triggered_at=START - timedelta(days=91)),
        log_row(world, "retrying", retry_in=1),
    )
    plan = resend_plan(world.desk, "shop")
    assert [len(plan.batch(number + 1)) for number in range(plan.batches)] == [50, 50, 20]
    assert (planned(plan.dead_url), planned(plan.too_old)) == (["dead"], ["gone"])
    assert resend_plan(world.desk, "shop", with_retrying=True).to_resend.total == 121
    assert resending_accounts(world.desk) == ["shop"]


def test_a_recovered_record_stays_in_the_plan_until_the_shop_has_it_or_it_is_resent(world):
    booked, resent = lost_payment(world, order_id="1"), lost_payment(world, order_id="2")
    stay_up(world, hours=25)
    world.import_orders(world.order("1", "pending", transaction_id=booked.id))
    assert set(planned(resend_plan(world.desk, "shop").to_resend)) == {booked.id, resent.id}
    (record,) = world.courier.about(resent.id)
    record.lost = False
    world.courier.resend(record)
    stay_up(world, minutes=1)
    world.import_orders(world.order("1", "paid", transaction_id=booked.id))
    assert planned(resend_plan(world.desk, "shop").to_resend) == []


def to_resend(world):
    stay_up(world, hours=25)
    world.work()
    return planned(resend_plan(world.desk, "shop").to_resend)


def test_the_plan_leaves_out_what_the_shop_has_although_the_two_differ_otherwise(world):
    short = lost_payment(world, order_id="short", amount="90.00")
    lost_payment(world, order_id="declined", status="ORDER_CLOSE")
    twice = [lost_payment(world, order_id="twice") for _ in range(2)]
    world.import_orders(
        world.order("short", transaction_id=short.id),
        world.order("declined", "failed"),
        world.order("twice", transaction_id=twice[0].id),
    )
    assert set(to_resend(world)) == {payment.id for payment in twice}


def test_the_plan_keeps_a_refund_of_which_the_shops_data_says_nothing(world):
    payment = world.waffo.create_payment(order_id="1001")
    refund = ask(world, world.waffo.create_refund(payment, "10.00", lose=True), "refund")
    world.import_orders(world.order("1001", transaction_id=payment.id))
    assert to_resend(world) == [refund.id]
    world.import_orders(world.order("1001", transaction_id=payment.id, refunded="10.00"))
    assert to_resend(world) == []


def test_the_plan_leaves_out_what_the_shop_accepted_from_paydesk(new_world):
    events = {"events_url": "https://handler.test/", "events_secret": "whsec_" + "c2VjcmV0" * 4}
    world = new_world(accounts={"shop": events})
    payment = lost_payment(world, order_id="1001")
    assert to_resend(world) == []
    world.import_orders(world.order("1001", "pending", transaction_id=payment.id))
    assert to_resend(world) == [payment.id]
