import random
import traceback
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import httpx
import pytest
import stamina
from pydantic import ValidationError

from services.demo.sandbox import WooSandbox
from services.domain.clock import ManualClock
from services.domain.errors import CouldNotCheck, InputError
from services.domain.orders import OrderRecord
from services.providers.woocommerce import WooCommerce
from services.providers.woocommerce.settings import WooCommerceSettings

START = datetime(2026, 3, 2, 9, tzinfo=UTC)


@pytest.fixture(autouse=True)
def retries_without_waiting():
    with stamina.set_testing(True, attempts=3):
        yield


@pytest.fixture
def woo():
    return WooSandbox(ManualClock(START))


def settings(**changes):
    keys = {"consumer_key": "ck_sandbox", "consumer_secret": "cs_sandbox"}
    fields = {"platform": "woocommerce", "account": "shop", "url": "http://127.0.0.1"}
    return WooCommerceSettings(**fields | keys | changes)


def connect(handle, **changes):
    client = httpx.Client(transport=httpx.MockTransport(handle), follow_redirects=True)
    return WooCommerce(settings(**changes), client)


def synced(shop, since=None):
    return [order[0].order_id for order in shop.changed_orders(since)]


def test_an_order_is_read_and_paid_over_http(woo):
    order = woo.create_order("49.00", status="on-hold", payment_request_id="req-1")
    with woo.serve() as url, httpx.Client(trust_env=False) as client:
        shop = WooCommerce(settings(url=url), client)
        shop.set_paid("1001", "A1", "Paid, as checked")
        woo.clock.advance(timedelta(days=1))
        woo.refund_order(order, "9.50", refund_request_id="refund-1")
        (records,) = shop.changed_orders(None)
        assert records == [
            OrderRecord(
                "1001",
                "processing",
                Decimal("49"),
                "USD",
                START,
                payment_request_id="req-1",
                transaction_id="A1",
                paid_at=START,
                payment_method="waffo",
                refunded=Decimal("9.5"),
                refunded_at=START + timedelta(days=1),
                refund_request_id="refund-1",
                platform_id="1001",
            )
        ]


@pytest.mark.parametrize("hours", [9, -8])
def test_a_sync_finds_recent_changes_and_the_trash_in_any_site_zone(hours):
    woo = WooSandbox(ManualClock(START), site_offset=timedelta(hours=hours))
    _, edited, trashed = (woo.create_order() for _ in range(3))
    woo.clock.advance(timedelta(hours=1))
    woo.update_order(edited, "completed")
    woo.update_order(trashed, "trash")
    records = connect(woo.handle).changed_orders(woo.clock().astimezone(woo.zone))
    assert [(it.order_id, it.status) for (it,) in records] == [
        ("1002", "completed"),
        ("1003", "trash"),
    ]


@pytest.mark.parametrize("seed", range(12))
def test_no_order_is_skipped_while_others_come_and_go_during_the_scan(woo, seed):
    chance = random.Random(seed)
    orders = [woo.create_order() for _ in range(700)]
    woo.clock.advance(timedelta(hours=1))
    changed = [woo.update_order(order) for order in chance.sample(orders, 450)]
    edits = iter(chance.choices([1, 2, 60, 250], k=4))

    def edit_some(_):
        for order in chance.sample(list(woo.orders.values()), next(edits, 0)):
            fate = chance.choice(["trash", "trash", "deleted", "completed"])
            if fate == "deleted":
                woo.delete_order(order)
            elif order.status != "trash":
                woo.update_order(order, fate)

    woo.after_page = edit_some
    found = set(synced(connect(woo.handle), woo.clock()))
    assert {str(it.id) for it in changed if it.id in woo.orders and it.status != "trash"} <= found


@pytest.mark.parametrize("count", [0, 1, 99, 100, 101, 199, 200])
def test_a_quiet_shop_gives_each_order_once(woo, count):
    expected = [str(woo.create_order().id) for _ in range(count)]
    assert synced(connect(woo.handle)) == expected
    assert len(woo.requests) <= count // 99 + 3


def test_a_cache_that_repeats_the_first_page_is_not_taken_for_the_whole_shop(woo):
    for _ in range(150):
        woo.create_order()

    def cached(request):
        request.url = request.url.copy_remove_param("offset")
        return woo.handle(request)

    with pytest.raises(CouldNotCheck, match="does not page"):
        synced(connect(cached))


def test_dollars_keep_their_cents_in_a_shop_that_counts_in_yen():
    woo = WooSandbox(ManualClock(START), decimals=0)
    woo.create_order("10.50", "USD")
    assert connect(woo.handle).read_order("1001")[0].amount == Decimal("10.50")


def test_several_attempts_are_not_paired_with_the_transaction_by_guess(woo):
    order = woo.create_order(payment_request_id="req-1", transaction_id="A1")
    woo.update_order(order, payment_request_id="req-2")
    records = connect(woo.handle).read_order("1001")
    references = [(it.payment_request_id, it.transaction_id) for it in records]
    assert references == [("req-1", None), ("req-2", None), (None, "A1")]


def test_references_can_be_kept_in_other_fields(woo):
    woo.create_order(number="1002", meta=[("_ref", "R-7"), ("_tries", ["a", "b"])])
    woo.create_order(number="1001")
    by_number = connect(woo.handle, order_id_field="number", transaction_id_field="meta:_paid_by")
    by_number.set_paid("1001", "A1", "note")
    assert [order.status for order in woo.orders.values()] == ["processing", "pending"]
    assert by_number.read_order("1002")[0].transaction_id == "A1"

    by_meta = connect(
        woo.handle, order_id_field="meta:_ref", payment_request_id_field="meta:_tries"
    )
    assert [it.payment_request_id for it in by_meta.read_order("R-7")] == ["a", "b"]
    assert set(synced(by_meta)) == {"R-7", "woocommerce#1002"}
    assert by_meta.read_order("1002") == []


def test_a_request_id_kept_as_the_transaction_id_is_not_overwritten(woo):
    woo.create_order(transaction_id="req-1")
    shop = connect(woo.handle, payment_request_id_field="transaction_id")
    shop.set_paid("1001", "A1", "note")
    [it] = shop.read_order("1001")
    assert (it.status, it.payment_request_id, it.transaction_id) == ("processing", "req-1", None)


@pytest.mark.parametrize("order_id", ["7", "01001", "1001/notes", "", "１００１"])
def test_an_unknown_order_has_no_records(woo, order_id):
    woo.create_order()
    assert connect(woo.handle).read_order(order_id) == []


def test_an_unreadable_order_is_named_and_does_not_hide_the_others(woo):
    woo.create_order(currency="")
    woo.create_order()
    (unread,), (read,) = connect(woo.handle).changed_orders(None)
    assert (unread.order_id, read.order_id, read.problem) == ("1001", "1002", None)
    assert str(unread.problem) == "currency is missing"


def test_a_shop_that_garbles_every_order_fails_as_a_whole_and_soon(woo):
    woo.garbled_orders = {woo.create_order().id for _ in range(300)}
    with pytest.raises(CouldNotCheck, match="not JSON"):
        synced(connect(woo.handle))
    assert len(woo.requests) < 50


@pytest.mark.parametrize("fault", ["html", "500", "429", "down"])
def test_a_failed_refund_list_is_the_orders_problem_only_while_the_shop_answers(woo, fault):
    woo.refund_order(woo.create_order(status="completed"), "10")
    woo.faults.add(fault, only="refunds")
    [[record]] = connect(woo.handle).changed_orders(None)
    assert (record.refunded, "refunds cannot be read" in str(record.problem)) == (10, True)
    woo.after_page = lambda page: page and woo.faults.add(fault)
    with pytest.raises(CouldNotCheck):
        next(connect(woo.handle).changed_orders(None))


@pytest.mark.parametrize("version", [10, 11])
def test_orders_are_found_in_every_status_on_each_version(woo, version):
    woo.version = version
    statuses = ["checkout-draft", "trash", "completed"] * 2
    ids = [str(woo.create_order(status=status).id) for status in statuses]
    shop = connect(woo.handle)
    assert set(synced(shop)) == set(ids)
    assert {order[0].order_id for order in shop.orders_placed(START, START)} == set(ids)
    read = {key: [it.status for it in order] for key, order in shop.read_orders([*ids, "7"])}
    assert read == {"7": []} | {key: [status] for key, status in zip(ids, statuses, strict=True)}


def test_a_shop_that_does_not_know_drafts_is_read(woo):
    woo.has_drafts = False
    woo.create_order()
    assert synced(connect(woo.handle)) == ["1001"]


@pytest.mark.parametrize("status", ["pending", "failed", "on-hold", "cancelled"])
def test_an_order_is_paid_once_with_one_private_note_however_often_asked(woo, status):
    order = woo.create_order(status=status)
    for _ in range(2):
        connect(woo.handle).set_paid("1001", "A1", "<b>Q&A</b>")
    assert (order.status, order.transaction_id, len(woo.order_writes)) == ("processing", "A1", 1)
    assert order.completions == 1
    notes = [(note.text, note.for_customer) for note in order.notes]
    assert notes == [("&lt;b&gt;Q&amp;A&lt;/b&gt;", False)]


@pytest.mark.parametrize("method", ["PUT", "POST"])
def test_a_write_whose_answer_was_lost_is_not_made_again(woo, method):
    woo.create_order()
    woo.faults.add("lost_answer", times=1, method=method)
    shop = connect(woo.handle)
    with pytest.raises(CouldNotCheck):
        shop.set_paid("1001", "A1", "note")
    shop.set_paid("1001", "A1", "note")
    assert (len(woo.order_writes), len(woo.note_writes)) == (1, 1)


@pytest.mark.parametrize(
    ("status", "cause"),
    [("trash", "is trash"), ("refunded", "is refunded"), ("completed", "already paid by A0")],
)
def test_an_order_that_a_person_must_look_at_is_left_alone(woo, status, cause):
    woo.create_order(status=status, transaction_id="A0")
    with pytest.raises(InputError, match=cause):
        connect(woo.handle).set_paid("1001", "A1", "note")
    assert woo.order_writes == woo.note_writes == []


def test_a_refused_key_is_explained(woo):
    woo.create_order()
    with pytest.raises(CouldNotCheck, match="check consumer_secret"):
        synced(connect(woo.handle, consumer_secret="cs_wrong"))
    woo.read_only = True
    with pytest.raises(CouldNotCheck, match="Read/Write"):
        connect(woo.handle).set_paid("1001", "A1", "note")


def test_keys_that_do_not_arrive_are_not_simply_called_wrong(woo):
    woo.sees_tls = False
    with pytest.raises(CouldNotCheck, match=r"consumer_key is wrong.*proxy.*query_string_auth"):
        synced(connect(woo.handle))
    with pytest.raises(CouldNotCheck, match="firewall or password"):
        synced(connect(lambda _: httpx.Response(401, html="<h1>Authorization Required</h1>")))
    assert not any("sandbox" in str(request.url) for request in woo.requests)


def test_a_host_that_drops_the_header_is_used_without_keys_in_any_log_or_error(woo, caplog):
    caplog.set_level("DEBUG")
    woo.strips_authorization = True
    orders = [woo.create_order() for _ in range(101)]
    errors = []
    with woo.serve() as url, httpx.Client(trust_env=False) as client:
        shop = WooCommerce(settings(url=url, query_string_auth=True), client)
        assert len(synced(shop)) == 101
        shop.set_paid("1001", "A1", "note")
        for fault in ("html", "503", "429"):
            woo.faults.add(fault)
            with pytest.raises(CouldNotCheck) as failure:
                synced(shop)
            errors += traceback.format_exception(failure.value)
            woo.faults.clear()
    ours = [it.getMessage() for it in caplog.records if not it.name.startswith("uvicorn")]
    said = "\n".join(ours + errors)
    assert orders[0].status == "processing"
    assert "consumer_secret=..." in said
    assert "ck_sandbox" not in said
    assert "cs_sandbox" not in said


@pytest.mark.parametrize("fault", ["html", "500", "429", "down"])
def test_a_failing_shop_is_never_taken_for_an_empty_one(woo, fault):
    woo.faults.add(fault)
    with pytest.raises(CouldNotCheck):
        synced(connect(woo.handle))
    with pytest.raises(CouldNotCheck):
        connect(woo.handle).read_order("1001")


def test_a_wrong_address_is_not_taken_for_a_missing_order(woo):
    with pytest.raises(CouldNotCheck, match="no WooCommerce API"):
        connect(woo.handle, url="http://127.0.0.1/blog").read_order("1001")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"status_code": 301, "headers": {"Location": "/elsewhere"}}, "redirects"),
        ({"status_code": 200, "content": b" " * (9 * 2**20)}, "over 8 MiB"),
        ({"status_code": 200, "json": []}, "X-WP-Total"),
        ({"status_code": 200, "json": {}}, "not a list"),
    ],
    ids=["redirect", "huge", "no total", "no list"],
)
def test_an_unusable_answer_ends_the_call(answer, cause):
    asked = []
    shop = connect(lambda request: asked.append(request) or httpx.Response(**answer))
    with pytest.raises(CouldNotCheck, match=cause):
        synced(shop)
    assert len(asked) == 1


def test_bad_settings_are_refused():
    with pytest.raises(ValidationError, match="must be https"):
        settings(url="http://shop.example")
    with pytest.raises(ValidationError, match="must be id or number or meta:KEY"):
        settings(order_id_field="_order_ref")
