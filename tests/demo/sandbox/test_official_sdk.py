"""Waffo's own SDK as an independent reader of what the sandbox says."""

import httpx
from waffo.types.generated import models

from services.core.serving import serve_in_thread
from services.demo.sandbox.asgi import as_asgi


def test_the_sdk_queries_orders_and_refunds(waffo, sdk):
    payment = waffo.create_payment(
        "20.00", "USD", order_id="1001", payer_amount="3000", payer_currency="JPY"
    )
    refund = waffo.create_refund(payment, "5.00")

    order = sdk.order().inquiry({"paymentRequestId": payment.request_id}).data
    assert isinstance(order, models.AcqOrderInquiry)
    assert (order.acquiring_order_id, order.merchant_order_id) == (payment.id, "1001")
    assert (order.order_status, order.order_amount) == ("PAY_SUCCESS", "20.00")

    found = sdk.refund().inquiry({"acquiringRefundOrderId": refund.id}).data
    assert found.refund_status == "ORDER_PARTIALLY_REFUNDED"
    assert (found.remaining_refund_amount, found.final_deal_amount) == ("15.00", "750")
    assert waffo.create_refund(payment).status == "ORDER_FULLY_REFUNDED"

    assert sdk.order().inquiry({"acquiringOrderId": "A0"}).code == "A0009"
    assert sdk.order().inquiry({"merchantOrderId": "1001"}).code == "A0003"


def test_the_sdk_queries_changes_and_cancels_subscriptions(waffo, sdk):
    old = waffo.create_subscription("10.00")
    waffo.renew(old, "ORDER_CLOSE")
    ask = {"subscriptionId": old.id}

    assert sdk.subscription().inquiry(ask).data.payment_details is None
    found = sdk.subscription().inquiry(ask | {"paymentDetails": 1}).data
    assert [it.order_status for it in found.payment_details] == ["PAY_SUCCESS", "ORDER_CLOSE"]
    assert found.product_info.next_payment_date_time == "2026-05-02T09:00:00.000Z"

    change = waffo.change_plan(old, "25.00")
    both = {"originSubscriptionRequest": old.request_id, "subscriptionRequest": change.request_id}
    assert sdk.subscription().change_inquiry(both).data.subscription_change_status == "SUCCESS"
    assert (old.status, change.new.status) == ("MERCHANT_CANCELLED", "ACTIVE")

    assert sdk.subscription().cancel({"subscriptionId": change.id}).is_success()
    assert change.new.status == "MERCHANT_CANCELLED"


def test_the_sdk_notices_a_bad_signature_on_an_answer(waffo, sdk):
    ask = {"acquiringOrderId": waffo.create_payment().id}
    waffo.faults.add("bad_signature", times=1)
    assert [sdk.order().inquiry(ask).code for _ in range(2)] == ["S0004", "0"]


def test_the_sdk_accepts_notifications_and_the_courier_accepts_its_answers(waffo, sdk):
    def shop(request):
        signature = request.headers["X-SIGNATURE"]
        result = sdk.webhook().handle_webhook(request.content.decode(), signature)
        headers = {"Content-Type": "application/json", "X-SIGNATURE": result.response_signature}
        return httpx.Response(200, content=result.response_body, headers=headers)

    with serve_in_thread(as_asgi(shop)) as waffo.notify_url:
        payment = waffo.create_payment(description="架空の商品")
        waffo.create_refund(payment)
        subscription = waffo.create_subscription()
        waffo.renew(subscription)
        waffo.change_plan(subscription, "20.00")
        sent = waffo.courier.deliver_due()
        assert len({record.event for record in sent}) == 5
        assert all(record.delivered for record in sent)

        waffo.rotate_key()
        waffo.create_payment()
        [refused] = waffo.courier.deliver_due()
    assert (refused.delivered, refused.attempts[0].answer) == (False, '{"message":"failed"}')
