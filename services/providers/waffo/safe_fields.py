"""The fields of Waffo's bodies that hold no personal data."""

from services.providers.wire import SafeFields, safe_values

_FAILURE = safe_values("orderFailedCode")
_OBJECT: SafeFields = safe_values(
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


SAFE_FIELDS = {**_OBJECT, **safe_values("eventType code"), "result": _OBJECT, "data": _OBJECT}
