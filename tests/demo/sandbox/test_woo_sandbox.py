"""The sandbox's shop has the real one's traps, so a careless client fails against it."""

from datetime import timedelta

import httpx
import pytest

from services.demo.sandbox import ShopEndpoint, WooSandbox


@pytest.fixture
def woo(clock):
    return WooSandbox(clock)


@pytest.fixture
def api(woo):
    return httpx.Client(
        base_url="http://127.0.0.1/wp-json/wc/v3",
        auth=(woo.consumer_key, woo.consumer_secret),
        transport=httpx.MockTransport(woo.handle),
    )


def listed(api, **params):
    return [order["id"] for order in api.get("/orders", params=params).json()]


def test_a_zone_suffix_shifts_a_gmt_bound_by_the_sites_offset(woo, api):
    woo.create_order()
    assert listed(api, dates_are_gmt=True, modified_after="2026-03-02T08:59:59") == [1001]
    assert listed(api, dates_are_gmt=True, modified_after="2026-03-02T09:00:00") == []
    assert listed(api, dates_are_gmt=True, modified_after="2026-03-02T00:00:00Z") == []
    assert listed(api, dates_are_gmt=True, modified_after="2026-03-01T23:59:59Z") == [1001]
    assert listed(api, modified_after="2026-03-02T17:59:59") == [1001]


def test_any_leaves_out_the_trash_even_when_both_are_asked_for(woo, api):
    woo.create_order()
    woo.create_order(status="trash")
    assert (listed(api, status="any,trash"), listed(api, status="trash")) == ([1001], [1002])


def test_an_edit_between_pages_makes_plain_paging_skip_an_order(woo, api, clock):
    for _ in range(4):
        woo.create_order()
        clock.advance(timedelta(minutes=1))
    woo.after_page = lambda page: woo.update_order(page[0])
    paging = {"orderby": "modified", "order": "asc", "per_page": 2}
    assert listed(api, **paging) + listed(api, **paging, page=2) == [1001, 1002, 1004, 1001]
    assert api.get("/orders", params=paging).headers["X-WP-TotalPages"] == "2"


@pytest.mark.parametrize(
    ("before", "after"),
    [("pending", "processing"), ("on-hold", "on-hold"), ("cancelled", "cancelled")],
)
def test_set_paid_answers_200_even_where_it_does_nothing(woo, api, before, after):
    woo.create_order(status=before)
    answer = api.put("/orders/1001", json={"set_paid": True})
    assert (answer.status_code, answer.json()["status"]) == (200, after)


def test_refunds_are_negative_in_the_order_and_positive_in_their_list(woo, api):
    woo.refund_order(woo.create_order("50.00", status="completed"), "10")
    order = api.get("/orders/1001").json()
    assert (order["total"], order["refunds"][0]["total"]) == ("50.00", "-10.00")
    assert api.get("/orders/1001/refunds").json()[0]["amount"] == "10.00"


def test_errors_have_the_documented_statuses(api):
    assert api.get("/orders", auth=("ck_sandbox", "wrong")).status_code == 401
    assert api.get("/orders", params={"per_page": 101}).status_code == 400
    assert (api.get("/orders/5").status_code, api.put("/orders/5").status_code) == (404, 400)


def test_the_endpoint_records_what_it_is_sent_and_answers_as_set(waffo):
    endpoint = ShopEndpoint(503)
    with endpoint.serve() as waffo.notify_url:
        waffo.create_payment()
        [record] = waffo.courier.deliver_due()
        endpoint.answer = waffo.acknowledgement()
        waffo.courier.resend(record)
    assert [(it.status, it.accepted) for it in record.attempts] == [(503, False), (200, True)]
    assert [request.content for request in endpoint.received] == [record.body] * 2


def test_some_changes_leave_the_modification_time_alone(woo, api, clock):
    order = woo.create_order(status="completed")
    refund = woo.refund_order(order, "10")
    clock.advance(timedelta(hours=1))
    woo.delete_refund(order, refund)
    woo.edit_unnoticed(order, total="80.00", transaction_id="A1")
    assert listed(api, dates_are_gmt=True, modified_after="2026-03-02T09:30:00") == []
    [now] = api.get("/orders", params={"include": "1001,7"}).json()
    assert (now["refunds"], now["total"], now["transaction_id"]) == ([], "80.00", "A1")


@pytest.mark.parametrize(
    ("change", "completions"),
    [({"status": "processing"}, 0), ({"status": "pending", "set_paid": True}, 1)],
)
def test_a_bare_status_skips_the_step_on_which_plugins_fulfil(woo, api, change, completions):
    order = woo.create_order(status="cancelled")
    api.put("/orders/1001", json=change)
    assert (order.status, order.completions) == ("processing", completions)


@pytest.mark.parametrize(("version", "in_any"), [(10, [1001]), (11, [])])
def test_whether_any_has_drafts_depends_on_the_version(woo, api, clock, version, in_any):
    woo.version = version
    woo.create_order(status="checkout-draft")
    assert (listed(api), listed(api, status="checkout-draft")) == (in_any, [1001])
    clock.advance(timedelta(hours=25))
    woo.delete_idle_drafts()
    assert api.get("/orders/1001").status_code == 404


def test_keys_that_do_not_arrive_are_answered_like_an_unknown_key(woo, api):
    in_query = {"consumer_key": woo.consumer_key, "consumer_secret": woo.consumer_secret}
    unknown = api.get("/orders", auth=("ck_other", "cs_other")).json()
    woo.strips_authorization = True
    assert (api.get("/orders").json(), listed(api, **in_query)) == (unknown, [])
    woo.sees_tls = False
    assert api.get("/orders", params=in_query).json() == unknown
