"""The part of the Stripe stand-in that keeps the balance and pays it out."""

from decimal import Decimal
from functools import cached_property
from typing import Unpack

from services.demo.sandbox.provider import Sending
from services.demo.sandbox.stripe.amounts import Amount, decimals, times, to_minor
from services.demo.sandbox.stripe.events import DAY, Events
from services.demo.sandbox.stripe.objects import POSITION, BalanceTransaction, Payout, Resource


class Balance(Events):
    """The account has a balance in every currency, except those in `exchange_rates`."""

    default_currency = "usd"
    fee_rate = Decimal("0.03")
    days_pending = 2

    @cached_property
    def exchange_rates(self) -> dict[str, Decimal]:
        """What one unit of a currency, such as `jpy`, is worth in the default currency."""
        return {}

    @cached_property
    def _not_paid_out(self) -> list[BalanceTransaction]:
        return []

    def create_balance_transaction(
        self,
        amount: Amount,
        currency: str = "USD",
        *,
        type: str = "stripe_fee",
        reporting_category: str = "fee",
        description: str | None = None,
    ) -> BalanceTransaction:
        """A movement that belongs to no payment, such as a fee. Negative takes money away."""
        with self.lock:
            minor = to_minor(amount, currency)
            transaction = self._book(None, type, reporting_category, minor, currency.lower())
            transaction.description = description
            return transaction

    def available(self, currency: str = "USD") -> list[BalanceTransaction]:
        """The transactions that the next automatic payout would hold."""
        now, code = self.now, currency.lower()
        return [it for it in self._not_paid_out if it.currency == code and it.available_on <= now]

    def create_payout(
        self,
        amount: Amount | None = None,
        currency: str = "USD",
        *,
        status: str = "paid",
        reconciled: bool = True,
        **sending: Unpack[Sending],
    ) -> Payout:
        """Without an amount the payout is automatic, and takes all that is available."""
        with self.lock:
            paid_out = self.available(currency) if amount is None else []
            minor = sum(it.net for it in paid_out) if amount is None else to_minor(amount, currency)
            if minor <= 0:
                raise ValueError(f"No {currency} is available to pay out")
            payout = Payout(
                id=self._new_id("po"),
                created=self.now,
                amount=minor,
                currency=currency.lower(),
                arrival_date=self._midnight(days_ahead=0 if status == "paid" else 1),
                trace_id=self._digits(15),
                reconciliation_status="in_progress" if amount is None else "not_applicable",
            )
            self.books.payouts.add(payout)
            payout.transaction = self._book(payout, "payout", "payout", -minor, payout.currency)
            if payout.automatic:
                # Stripe lists the payout's own transaction among those that it paid out.
                payout.paid_out = sorted([*paid_out, payout.transaction], key=POSITION)
                taken = set(payout.paid_out)
                self._not_paid_out[:] = [it for it in self._not_paid_out if it not in taken]
            self.emit("payout.created", payout, **sending)
            if payout.automatic and reconciled:
                self.reconcile_payout(payout, **sending)
            return payout if status == "pending" else self.advance_payout(payout, status, **sending)

    def reconcile_payout(self, payout: Payout, **sending: Unpack[Sending]) -> Payout:
        """From now on the API lists the payout's transactions."""
        with self.lock:
            payout.reconciliation_status = "completed"
            self.emit("payout.reconciliation_completed", payout, **sending)
            return payout

    def advance_payout(
        self,
        payout: Payout,
        status: str = "paid",
        *,
        failure_code: str = "account_closed",
        **sending: Unpack[Sending],
    ) -> Payout:
        """A payout that fails or is canceled returns to the balance, even after `paid`."""
        with self.lock:
            previous, payout.status = {"status": payout.status}, status
            if status in ("failed", "canceled") and not payout.failure_transaction:
                type = "payout_failure" if status == "failed" else "payout_cancel"
                payout.failure_code = failure_code if status == "failed" else None
                payout.failure_transaction = self._book(
                    payout, type, "payout_reversal", payout.amount, payout.currency
                )
            self.emit("payout.updated", payout, previous, **sending)
            if status in ("paid", "failed", "canceled"):
                self.emit(f"payout.{status}", payout, **sending)
            return payout

    def _book(
        self, source: Resource | None, type: str, category: str, amount: int, currency: str
    ) -> BalanceTransaction:
        """Move the balance by `amount`, converted at today's rate and available at once."""
        rate = self.exchange_rates.get(currency)
        if rate:
            # Stripe's rate is between the smallest units of the two currencies.
            rate = rate.scaleb(decimals(self.default_currency) - decimals(currency))
        transaction = BalanceTransaction(
            id=self._new_id("txn"),
            created=self.now,
            type=type,
            reporting_category=category,
            amount=times(amount, rate) if rate else amount,
            fee=0,
            currency=self.default_currency if rate else currency,
            exchange_rate=rate,
            available_on=self.now,
            source=source,
            description=None,
        )
        self._not_paid_out.append(transaction)
        return self.books.balance_transactions.add(transaction)

    def _midnight(self, *, days_ahead: int) -> int:
        return (self.now // DAY + days_ahead) * DAY
