"""Notification bodies written by hand, for cases that the sandbox would never produce."""

MERCHANT = "M1000001"


def payment(status="PAY_SUCCESS", id_="A1", merchant=MERCHANT, **fields):
    result = {
        "acquiringOrderId": id_,
        "merchantOrderId": "1001",
        "orderStatus": status,
        "orderAmount": "100.00",
        "orderCurrency": "USD",
        "merchantInfo": {"merchantId": merchant},
    }
    return {"eventType": "PAYMENT_NOTIFICATION", "result": result | fields}


def refund(status="ORDER_FULLY_REFUNDED", id_="R1", **fields):
    result = {
        "acquiringRefundOrderId": id_,
        "acquiringOrderId": "A1",
        "refundStatus": status,
        "refundAmount": "100.00",
    }
    return {"eventType": "REFUND_NOTIFICATION", "result": result | fields}


def subscription(status="ACTIVE", event="SUBSCRIPTION_STATUS_NOTIFICATION", **fields):
    result = {
        "subscriptionId": "S1",
        "subscriptionStatus": status,
        "merchantInfo": {"merchantId": MERCHANT},
    }
    return {"eventType": event, "result": result | fields}


def chargeback(status="ACTION_REQUIRED", **fields):
    result = {
        "chargebackId": "C1",
        "originalOrderId": "A1",
        "merchantId": MERCHANT,
        "chargebackStatus": status,
        "amount": "100.00",
        "currency": "USD",
    }
    return {"eventType": "CHARGEBACK_NOTIFICATION", "result": result | fields}


def transfer(status="SUCCESS", **fields):
    return {
        "environment": "PRODUCTION",
        "event": "transfer.dead" if status == "DEAD" else "transfer.completed",
        "orderType": "transfer",
        "orderId": 1,
        "orderNo": "T1",
        "targetStatus": status,
        "agentCode": "SANDBOX",
        "currency": "USDT",
        "amount": "10.00",
        "direction": "IN",
        "agentUserId": "user-1",
        "ts": 1,
    } | fields
