"""The complete Waffo stand-in. It adds card tokens and payouts to payments and subscriptions."""

from decimal import Decimal
from typing import Unpack

from services.demo.sandbox.provider import Sending
from services.demo.sandbox.waffo import documents
from services.demo.sandbox.waffo.objects import Payout, Token
from services.demo.sandbox.waffo.subscriptions import Subscriptions


class WaffoSandbox(Subscriptions):
    """Any status may follow any other, so that contradictions can be staged."""

    def create_token(
        self,
        *,
        status: str = "UNVERIFIED",
        user: str | None = None,
        card_expiry: str = "01/2035",
        **sending: Unpack[Sending],
    ) -> Token:
        with self.lock:
            now = self.clock()
            token = Token(
                id=f"tok_{self._new_request_id()}",
                request_id=self._new_request_id(),
                status=status,
                created_at=now,
                updated_at=now,
                user=user or self._new_user(),
                card_expiry=card_expiry,
            )
            self.books.tokens[token.id] = token
            return self.advance_token(token, status, **sending)

    def advance_token(self, token: Token, status: str, **sending: Unpack[Sending]) -> Token:
        with self.lock:
            token.status, token.updated_at = status, self.clock()
            result = documents.token(token)
            self._notify("TOKENIZATION_NOTIFICATION", token.request_id, result, sending)
            return token

    def create_payout(
        self,
        amount: str | Decimal = "500.00",
        currency: str = "USD",
        *,
        status: str = "SUCCESS",
        request_id: str | None = None,
    ) -> Payout:
        """Payouts are only inquired about: their notification is not documented."""
        with self.lock:
            now = self.clock()
            payout = Payout(
                id=self._new_id("P"),
                request_id=request_id or self._new_request_id(),
                status=status,
                created_at=now,
                updated_at=now,
                amount=str(amount),
                currency=currency,
            )
            self.books.payouts[payout.id] = payout
            return payout

    def advance_payout(self, payout: Payout, status: str, sub_status: str | None = None) -> Payout:
        with self.lock:
            payout.status, payout.sub_status, payout.updated_at = status, sub_status, self.clock()
            return payout
