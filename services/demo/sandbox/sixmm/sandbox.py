"""The 6MM stand-in for one agent: creates transfers and warnings, in both environments."""

import itertools
import random
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from typing import Unpack

import httpx

from services.demo.sandbox.courier import Courier
from services.demo.sandbox.provider import ProviderStandIn, Sending
from services.demo.sandbox.sixmm.api import AgentApi
from services.demo.sandbox.sixmm.objects import LiquidationWarning, Transfer, WalletTransfer
from services.demo.sandbox.sixmm.signing import sign_webhook
from services.domain.clock import Clock


class SixmmSandbox(ProviderStandIn):
    # 6MM publishes a cap of 8 attempts, for warnings, and no waits: these are the sandbox's own.
    retry_waits = tuple(timedelta(minutes=minutes) for minutes in (1, 2, 5, 15, 60, 180, 360))

    def __init__(
        self,
        clock: Clock,
        agent_code: str = "SANDBOX",
        secret: str = "sandbox-secret",
        seed: int = 0,
        *,
        courier: Courier | None = None,
        notify_url: str | None = None,
        environment: str = "PRODUCTION",
        agent_id: int = 7,
    ) -> None:
        """`environment` is that of the orders and warnings which name none."""
        super().__init__(clock, courier, notify_url, f"6mm {agent_code} {seed}")
        self.agent_code, self.agent_id, self.secret = agent_code, agent_id, secret
        self.environment = environment
        self.transfers: dict[tuple[str, str], Transfer] = {}
        self.wallet_transfers: dict[tuple[str, str], WalletTransfer] = {}
        self.warnings: list[LiquidationWarning] = []
        self._api = AgentApi(clock, self.transfers, self.wallet_transfers)
        self._ids = itertools.count(int(self._digits(8)))
        # Nonces have their own generator, so that the number of attempts does not change the ids.
        self._nonces = random.Random(self._random.random())

    def headers_for(self, body: bytes) -> dict[str, str]:
        timestamp, nonce = str(int(self.clock().timestamp())), self._nonces.randbytes(16).hex()
        return {
            "Content-Type": "application/json",
            "X-Agent-Timestamp": timestamp,
            "X-Agent-Nonce": nonce,
            "X-Agent-Signature": sign_webhook(self.secret, timestamp, nonce, body),
        }

    def accepts(self, answer: httpx.Response) -> bool:
        return answer.is_success

    def create_transfer(
        self,
        amount: str | Decimal = "10.00",
        currency: str = "USDT",
        *,
        direction: str = "IN",
        status: str = "SUCCESS",
        order_no: str | None = None,
        user: str | None = None,
        environment: str | None = None,
        **sending: Unpack[Sending],
    ) -> Transfer:
        with self.lock:
            number, user = next(self._ids), user or self._new_user()
            transfer = Transfer(
                id=number,
                order_no=order_no or f"transfer-{number}",
                status=status,
                direction=direction,
                amount=str(amount),
                currency=currency,
                user=user,
                platform_user=_platform_user(user),
                environment=environment or self.environment,
                created_at=self.clock(),
            )
            self.transfers[transfer.environment, transfer.order_no] = transfer
            return self.advance_transfer(transfer, status, **sending)

    def advance_transfer(
        self, transfer: Transfer, status: str = "SUCCESS", **sending: Unpack[Sending]
    ) -> Transfer:
        """PROCESSING is the one status that is not notified."""
        with self.lock:
            transfer.status = status
            if status != "PROCESSING":
                transfer.completed_at = now = self.clock()
                agent = {"agentId": self.agent_id, "agentCode": self.agent_code}
                body = transfer.as_notified() | agent | {"ts": int(now.timestamp())}
                self._queue(transfer.event, transfer.order_no, body, sending)
            return transfer

    def reverse(
        self,
        original: Transfer,
        *,
        status: str = "SUCCESS",
        order_no: str | None = None,
        **sending: Unpack[Sending],
    ) -> Transfer:
        """Returns the reversal. 6MM does not document how queries show one, so they omit it."""
        with self.lock:
            number = next(self._ids)
            reversal = replace(
                original,
                id=number,
                order_no=order_no or f"reverse-{number}",
                created_at=self.clock(),
                completed_at=None,
                reverses=original,
            )
            self.advance_transfer(reversal, status, **sending)
            if status == "SUCCESS":
                self.advance_transfer(original, "REVERSED", **sending)
            return reversal

    def create_wallet_transfer(
        self,
        amount: str | Decimal = "10",
        *,
        direction: str = "PARTNER_TO_FUNDING",
        status: str = "SUCCESS",
        order_no: str | None = None,
        user: str | None = None,
        environment: str | None = None,
    ) -> WalletTransfer:
        """Creates a wallet transfer. It is never notified: set its `status` to settle it."""
        with self.lock:
            user = user or self._new_user()
            transfer = WalletTransfer(
                order_no=order_no or f"wallet-{next(self._ids)}",
                status=status,
                direction=direction,
                amount=str(amount),
                currency="USDT",
                user=user,
                platform_user=_platform_user(user),
                environment=environment or self.environment,
            )
            self.wallet_transfers[transfer.environment, transfer.order_no] = transfer
            return transfer

    def warn_of_liquidation(
        self,
        *,
        event_type: str = "FIRST",
        severity: str = "NORMAL",
        episode: int = 1,
        risk_ratio: str = "0.25000000",
        user: str | None = None,
        environment: str | None = None,
        **sending: Unpack[Sending],
    ) -> LiquidationWarning:
        with self.lock:
            user = user or self._new_user()
            warning = LiquidationWarning(
                id=str(next(self._ids)),
                event_type=event_type,
                severity="HIGH" if event_type == "UPGRADE" else severity,
                occurred_at=self.clock(),
                episode=episode,
                risk_ratio=risk_ratio,
                user=user,
                platform_user=_platform_user(user),
                environment=environment or self.environment,
            )
            self.warnings.append(warning)
            agent = {"agentId": str(self.agent_id), "agentCode": self.agent_code}
            self._queue("liquidation.warning", warning.id, warning.as_notified() | agent, sending)
            return warning

    def _new_user(self) -> str:
        return f"trader-{self._digits(5)}"

    def _answer(self, request: httpx.Request) -> httpx.Response:
        return self._api.answer(request, self.agent_code, self.secret)


def _platform_user(user: str) -> str:
    return str(random.Random(user).randrange(10**9, 10**10))
