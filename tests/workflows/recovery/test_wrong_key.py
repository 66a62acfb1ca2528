"""A rotated key: what is said while requests are refused, and once the key is right."""

import pytest

from pages.frame import health_banner
from services.state.incidents.queries import list_incidents
from services.store.continuity.heartbeat import Heartbeat
from services.store.continuity.uptime import WORKER
from services.workflows.recovery.reverify import reverify
from services.workflows.support.asking import ask_again
from services.workflows.support.checkout import announce_order
from tests.pages.harness import open_page, text_of
from tests.state.deliveries.scenes import (
    diagnosis_of,
    start_receiver,
    stay_up,
    stop_receiver,
    trust_key,
)
from tests.workflows.support.helpers import SUPPORT, answers, traced
from tests.world import FINANCE


def refused_payment(world, order_id="1001"):
    """No inquiry works: the provider signs its answers with the new key too."""
    new_key = world.waffo.rotate_key()
    world.waffo.faults.add("html")
    world.import_orders(world.order(order_id, "pending"))
    return new_key, world.waffo.create_payment(order_id=order_id)


@pytest.mark.parametrize(("hours", "retries"), [(1, "Still retrying"), (21, "Finally failed")])
def test_the_orders_trace_shows_the_refusal_as_a_claim_that_changes_nothing(world, hours, retries):
    refused_payment(world)
    stay_up(world, hours=hours)
    world.work()
    assert answers(world, "1001")[:3] == ["Cannot tell", "No", f"{retries} (estimated)"]
    text = text_of(open_page("trace", world.desk, ref="1001"))
    for words in ("an unverified claim", "Wrong key", "Do not charge again"):
        assert words in text
    assert (world.rows("payments"), world.one("orders")["result"]) == ([], "unchecked")
    for view in ("incidents", "resend"):
        text = text_of(open_page("recovery", world.desk, view=view))
        assert "nothing has confirmed or ruled out: 1" in text
        assert "no all-clear" in text


def test_asking_now_asks_about_the_claimed_payment(world):
    new_key, _ = refused_payment(world)
    world.derive()
    world.waffo.faults.clear()
    trust_key(world, new_key)
    ask_again(world.desk, SUPPORT, "shop", traced(world, "1001").story.subject)
    assert answers(world, "1001")[0].startswith("Yes")


def test_a_claim_keeps_try_again_back_only_until_the_provider_denies_it(world):
    declined = world.waffo.create_payment(order_id="1001", status="ORDER_CLOSE")
    order = '{"order_id": "1001", "status": "failed", "amount": "100.00", "currency": "USD"'
    rest = f', "created_at": "{world.clock().isoformat()}", "transaction_id": "{declined.id}"}}'
    announce_order(world.desk, "shop", (order + rest).encode())
    world.work()
    before = answers(world, "1001")
    assert "try again" in str(traced(world, "1001").reply)

    body = world.courier.about(declined.id)[0].body.replace(b"ORDER_CLOSE", b"PAY_SUCCESS")
    world.inbox.receive("shop", {}, body.replace(declined.id.encode(), b"A404"))
    world.derive()
    assert "try again" not in str(traced(world, "1001").reply)
    ask_again(world.desk, SUPPORT, "shop", traced(world, "1001").story.subject)
    assert answers(world, "1001") == before

    stop_receiver(world)
    world.later(hours=1)
    start_receiver(world)
    assert "try again" not in str(traced(world, "1001").reply)


def test_a_claim_cannot_move_a_known_payment_to_another_order(world):
    payment = world.waffo.create_payment(order_id="1001")
    world.import_orders(world.order("2002", "pending"))
    body = world.courier.about(payment.id)[0].body.replace(b'"1001"', b'"2002"')
    world.inbox.receive("shop", {}, body)
    world.derive()
    assert {entry.source for entry in traced(world, "2002").timeline} == {"order"}


def test_refusals_after_a_downtime_do_not_keep_the_receiver_down(world):
    stop_receiver(world)
    world.waffo.rotate_key()
    for _ in range(4):
        world.waffo.create_payment()
    start_receiver(world)
    stay_up(world, hours=6)
    world.work()
    (incident,) = list_incidents(world.desk)
    assert [sign.kind for sign in incident.gaps] == ["downtime", "refusals"]
    assert str(incident.headline) == "Requests refused"
    text = text_of(open_page("overview", world.desk))
    assert "Requests refused since" in text
    assert "Receiver down" not in text


@pytest.mark.parametrize("verified_again", [False, True])
def test_the_fix_ends_the_banner_at_once_and_the_case_once_all_is_stored(world, verified_again):
    new_key = world.waffo.rotate_key()
    payments = [world.waffo.create_payment() for _ in range(4)]
    stay_up(world, hours=1)
    world.work()
    assert "Requests refused since" in text_of(open_page("overview", world.desk))

    trust_key(world, new_key)
    for page in ("overview", "deliveries"):
        assert "Requests refused since" not in text_of(open_page(page, world.desk))
    assert str(diagnosis_of(world, payments[0].id).next_step).startswith("Press Verify again")
    if verified_again:
        reverify(world.desk, FINANCE)
    stay_up(world, hours=0.1 if verified_again else 4)
    world.work()
    assert "invalid_signature" not in world.open_cases()


def test_the_banner_about_answers_that_no_key_fits_ends_soon_after_the_fix(world):
    def banner():
        stay_up(world, minutes=5)
        world.work()
        with world.desk.db.write() as connection:
            Heartbeat(WORKER).beat(connection, world.clock())
        return text_of(open_page(lambda: health_banner.show(), world.desk))

    new_key = world.waffo.rotate_key()
    world.import_orders(world.order("1001", "pending", payment_request_id="request-1"))
    banner()
    assert "Inquiries for shop are failing" in banner()
    trust_key(world, new_key)
    assert "signature" not in banner()


def test_a_restart_with_the_same_keys_is_no_fix(world):
    world.waffo.rotate_key()
    for _ in range(4):
        world.waffo.create_payment()
    stay_up(world, hours=1)
    world.reconfigure()
    world.work()
    assert "Requests refused since" in text_of(open_page("overview", world.desk))


def test_a_provider_without_a_resend_is_never_sent_to_the_resend_plan(new_world):
    world = new_world(accounts={"funds": {"secrets": ["outdated"]}})
    transfer = world.sixmm.create_transfer()
    world.derive()
    world.reconfigure(accounts={"funds": {"secrets": [world.sixmm.secret]}})
    reverify(world.desk, FINANCE)
    world.derive()
    step = diagnosis_of(world, transfer.order_no, "funds").next_step
    assert str(step) == "paydesk has the status. Check that the shop has it too."
