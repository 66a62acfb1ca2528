"""The part of the Waffo stand-in that creates, renews, changes and cancels subscriptions."""

from decimal import Decimal
from typing import Unpack

from services.demo.sandbox.provider import Sending
from services.demo.sandbox.waffo import documents
from services.demo.sandbox.waffo.gateway import Routes
from services.demo.sandbox.waffo.inquiries import find, require
from services.demo.sandbox.waffo.objects import NO_FUNDS, Failure, Payment, PlanChange, Subscription
from services.demo.sandbox.waffo.payments import Payments
from services.demo.sandbox.wire import Json

RUNNING = ("AUTHORIZATION_REQUIRED", "IN_PROGRESS", "ACTIVE")
AFTER_FIRST_PAYMENT = {"PAY_SUCCESS": "ACTIVE", "ORDER_CLOSE": "CLOSE"}


class Subscriptions(Payments):
    def create_subscription(
        self,
        amount: str | Decimal = "10.00",
        currency: str = "USD",
        *,
        first_payment: str | None = "PAY_SUCCESS",
        status: str | None = None,
        order_id: str | None = None,
        request_id: str | None = None,
        user: str | None = None,
        description: str = "Fictional plan",
        period_type: str = "MONTHLY",
        period_interval: int = 1,
        max_attempts: int = 2,
        **sending: Unpack[Sending],
    ) -> Subscription:
        """Without `status`, the first payment decides it. `order_id` is the merchant's own id."""
        with self.lock:
            now = self.clock()
            subscription = Subscription(
                id=self._new_id("SC"),
                request_id=request_id or self._new_request_id(),
                status=status or AFTER_FIRST_PAYMENT.get(first_payment or "", "IN_PROGRESS"),
                created_at=now,
                updated_at=now,
                order_id=order_id or f"subscription-{self._digits(9)}",
                amount=str(amount),
                currency=currency,
                user=user or self._new_user(),
                description=description,
                period_type=period_type,
                period_interval=period_interval,
                max_attempts=max_attempts,
            )
            self.books.subscriptions[subscription.id] = subscription
            if first_payment:
                first = self._charge(subscription, 1, first_payment, NO_FUNDS, sending)
                subscription.periods[1] = [first]
            return self.advance_subscription(subscription, subscription.status, **sending)

    def advance_subscription(
        self, subscription: Subscription, status: str, **sending: Unpack[Sending]
    ) -> Subscription:
        with self.lock:
            subscription.status = status
            self._announce("SUBSCRIPTION_STATUS_NOTIFICATION", subscription, sending)
            return subscription

    def cancel_subscription(
        self, subscription: Subscription, by: str = "MERCHANT", **sending: Unpack[Sending]
    ) -> Subscription:
        return self.advance_subscription(subscription, f"{by}_CANCELLED", **sending)

    def renew(
        self,
        subscription: Subscription,
        status: str = "PAY_SUCCESS",
        *,
        failure: Failure = NO_FUNDS,
        **sending: Unpack[Sending],
    ) -> Payment:
        """The first attempt of the next period."""
        with self.lock:
            period = subscription.current_period + 1
            payment = self._charge(subscription, period, status, failure, sending)
            return self._count_attempt(subscription, period, payment, sending)

    def retry_renewal(
        self,
        subscription: Subscription,
        status: str = "PAY_SUCCESS",
        *,
        failure: Failure = NO_FUNDS,
        same_order: bool = False,
        **sending: Unpack[Sending],
    ) -> Payment:
        """Another attempt of this period. Whether Waffo reuses the order is unknown."""
        with self.lock:
            period, last = subscription.current_period, subscription.last_payment
            if same_order:
                payment = self.advance_payment(last, status, failure=failure, **sending)
            else:
                payment = self._charge(subscription, period, status, failure, sending)
            return self._count_attempt(subscription, period, payment, sending)

    def repay(
        self,
        subscription: Subscription,
        period: int,
        status: str = "PAY_SUCCESS",
        **sending: Unpack[Sending],
    ) -> Payment:
        """An attempt to pay a period that has failed. The period's own order stays closed."""
        with self.lock:
            payment = self._charge(subscription, period, status, NO_FUNDS, sending)
            subscription.repayments.setdefault(period, []).append(payment)
            return payment

    def top_up(
        self,
        subscription: Subscription,
        amount: str | Decimal = "30.00",
        *,
        status: str = "PAY_SUCCESS",
        order_id: str | None = None,
        **sending: Unpack[Sending],
    ) -> Payment:
        """A seat add-on. It is notified like a charge of this period, which is unconfirmed."""
        with self.lock:
            period = subscription.current_period
            payment = self.create_payment(
                amount,
                subscription.currency,
                status=status,
                order_id=order_id,
                user=subscription.user,
                subscription=subscription,
                period=period,
                **sending,
            )
            subscription.top_ups.setdefault(period, []).append(payment)
            return payment

    def add_payment_method(self, subscription: Subscription, **sending: Unpack[Sending]) -> Payment:
        """A zero-amount authorisation, which belongs to no period's attempts."""
        return self.create_payment(
            Decimal(0).quantize(Decimal(subscription.amount)),
            subscription.currency,
            user=subscription.user,
            subscription=subscription,
            period=subscription.current_period,
            **sending,
        )

    def change_plan(
        self,
        old: Subscription,
        amount: str | Decimal,
        *,
        status: str = "SUCCESS",
        remaining_amount: str | Decimal = "0",
        **sending: Unpack[Sending],
    ) -> PlanChange:
        with self.lock:
            new = self.create_subscription(
                amount,
                old.currency,
                first_payment=None,
                user=old.user,
                period_type=old.period_type,
                period_interval=old.period_interval,
                max_attempts=old.max_attempts,
                notify=False,
            )
            self.books.changes[new.id] = change = PlanChange(
                id=new.id,
                request_id=new.request_id,
                status=status,
                created_at=new.created_at,
                updated_at=new.created_at,
                old=old,
                new=new,
                remaining_amount=str(remaining_amount),
            )
            return self.advance_plan_change(change, status, **sending)

    def advance_plan_change(
        self, change: PlanChange, status: str, **sending: Unpack[Sending]
    ) -> PlanChange:
        with self.lock:
            change.status, change.updated_at = status, self.clock()
            result = documents.plan_change(change, self.merchant_id)
            self._notify("SUBSCRIPTION_CHANGE_NOTIFICATION", change.id, result, sending)
            if status == "SUCCESS":
                self.cancel_subscription(change.old, **sending)
                self.advance_subscription(change.new, "ACTIVE", **sending)
            elif status == "CLOSED":
                self.advance_subscription(change.new, "CLOSE", notify=False)
            return change

    def _charge(
        self, it: Subscription, period: int, status: str, failure: Failure, sending: Sending
    ) -> Payment:
        return self.create_payment(
            it.amount,
            it.currency,
            status=status,
            order_id=it.order_id if period == 1 else None,
            user=it.user,
            description=it.description,
            failure=failure,
            subscription=it,
            period=period,
            **sending,
        )

    def _count_attempt(
        self, it: Subscription, period: int, payment: Payment, sending: Sending
    ) -> Payment:
        attempts = it.periods.setdefault(period, [])
        attempts.append(payment)
        exhausted = payment.status == "ORDER_CLOSE" and len(attempts) >= it.max_attempts
        if exhausted or payment.status == "PAY_SUCCESS":
            self._announce("SUBSCRIPTION_PERIOD_CHANGED_NOTIFICATION", it, sending)
        return payment

    def _announce(self, event: str, it: Subscription, sending: Sending) -> None:
        it.updated_at = self.clock()
        self._notify(event, it.id, documents.subscription(it, self.merchant_id), sending)

    def _routes(self) -> Routes:
        return super()._routes() | {"/subscription/cancel": self._cancel_on_request}

    def _cancel_on_request(self, params: Json) -> Json:
        self.inquiries.check_merchant(params)
        require(params, "subscriptionId", "requestedAt")
        it = find(self.books.subscriptions, params, "subscriptionId", "subscriptionRequest")
        if it.status in RUNNING:
            self.cancel_subscription(it)
        return {
            "subscriptionId": it.id,
            "subscriptionRequest": it.request_id,
            "merchantSubscriptionId": it.order_id,
            "orderStatus": it.status,
        }
