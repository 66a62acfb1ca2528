"""Waffo's fields that hold no personal data, and the ids that it can be asked by."""

from services.domain.objects import Kind, Lookup
from services.providers.support import Shape, Support, safe_values
from services.providers.wire import Fields

_FAILURE = safe_values("orderFailedCode")
_OBJECT: Shape = safe_values(
    """
    acquiringOrderId paymentRequestId merchantOrderId orderStatus orderAmount orderCurrency
    finalDealAmount userCurrency originalAmount orderRequestedAt orderUpdatedAt orderCompletedAt
    orderExpiredAt refundExpiryAt
    acquiringRefundOrderId refundRequestId merchantRefundOrderId origPaymentRequestId refundStatus
    refundAmount remainingRefundAmount refundSource refundRequestedAt refundUpdatedAt
    refundCompletedAt merchantId
    subscriptionId subscriptionRequest merchantSubscriptionId subscriptionStatus amount currency
    requestedAt updatedAt scheduledCancelAt originSubscriptionRequest
    subscriptionChangeStatus remainingAmount
    tokenRequestId tokenType tokenStatus
    chargebackId originalOrderId originalPaymentRequestId lifeCycle relevantChargebackId
    chargebackStatus chargebackPhase feeAmount feeCurrency reasonCode chargebackDateTime
    expiryDateTime
    payoutOrderId payoutRequestId mid status subStatus payoutAmount payoutCurrency payeeAmount
    payeeCurrency feeStatus failureCode payoutRequestedAt payoutUpdatedAt
    """
) | {
    "orderFailedReason": _FAILURE,
    "refundFailedReason": _FAILURE,
    "failedReason": _FAILURE,
    "merchantInfo": safe_values("merchantId subMerchantId"),
    "paymentInfo": safe_values("productName payMethodType payMethodName"),
    "subscriptionInfo": safe_values(
        "subscriptionId subscriptionRequest merchantRequest period subscriptionEvent"
    ),
    "productInfo": safe_values(
        "periodType periodInterval numberOfPeriod currentPeriod startDateTime endDateTime "
        "nextPaymentDateTime"
    ),
    "paymentDetails": safe_values(
        "period acquiringOrderId orderAmount orderCurrency orderUpdatedAt orderStatus"
    )
    | {
        "topupDetails": safe_values(
            "acquiringOrderId topupRequest topupAmount orderCurrency orderStatus"
        ),
        "repaymentDetails": safe_values(
            "acquiringOrderId requestId repaymentAmount orderCurrency orderStatus"
        ),
    },
}


class WaffoSupport(Support):
    safe_fields = {**_OBJECT, **safe_values("eventType code"), "result": _OBJECT, "data": _OBJECT}  # noqa: RUF012

    has_tokens = True

    def guesses(self, reference: str) -> list[Lookup]:
        # A chargeback is asked about with its payment's id too, and all are listed anyway.
        kinds = (Kind.PAYMENT, Kind.REFUND, Kind.SUBSCRIPTION, Kind.PAYOUT)
        lookups = [Lookup(kind, reference, by) for kind in kinds for by in (False, True)]
        return [*lookups, Lookup(Kind.TOKEN, reference)]

    def token_ids(self, body: bytes) -> list[str]:
        envelope = Fields.parse(body)
        places = (envelope, envelope.child("result"), *envelope.children("data"))
        return [token_id for place in places if (token_id := place.text("tokenId"))]
