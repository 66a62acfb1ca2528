"""6MM's transfers and warnings, and their JSON in notifications and query answers."""

from dataclasses import dataclass
from datetime import datetime

from services.demo.sandbox.wire import Json, utc_text

FAIL_REASONS = {"FAILED": "insufficient balance", "DEAD": "order dead"}


@dataclass(eq=False, kw_only=True)
class AgentOrder:
    order_no: str
    status: str
    direction: str
    amount: str
    currency: str
    user: str
    platform_user: str
    environment: str

    def fields(self) -> Json:
        return {
            "orderNo": self.order_no,
            "direction": self.direction,
            "currency": self.currency,
            "amount": self.amount,
            "agentUserId": self.user,
            "platformUserId": self.platform_user,
        }


@dataclass(eq=False, kw_only=True)
class WalletTransfer(AgentOrder):
    def as_queried(self) -> Json:
        result = "OK" if self.status == "SUCCESS" else ""
        return self.fields() | {"status": self.status, "transferAll": False, "resultCode": result}


@dataclass(eq=False, kw_only=True)
class Transfer(AgentOrder):
    """A transfer or, with `reverses`, the reversal of one."""

    id: int
    created_at: datetime
    completed_at: datetime | None = None
    reverses: "Transfer | None" = None

    @property
    def order_type(self) -> str:
        return f"TRANSFER_{self.direction}"

    @property
    def event(self) -> str:
        if self.status == "DEAD":
            return "transfer.dead"
        return "reverse.completed" if self.reverses else "transfer.completed"

    def fields(self) -> Json:
        return super().fields() | {
            "environment": self.environment,
            "transferMode": "FIXED_AMOUNT",
            "failReason": FAIL_REASONS.get(self.status, ""),
            "completedAt": utc_text(self.completed_at) if self.completed_at else "",
        }

    def as_queried(self) -> Json:
        return self.fields() | {"status": self.status, "createdAt": utc_text(self.created_at)}

    def as_notified(self) -> Json:
        return self.fields() | {
            "event": self.event,
            "orderType": "transfer",
            "orderId": self.id,
            "targetStatus": self.status,
            "rejectCode": 0,
            "rejectMessage": "",
        }


@dataclass(frozen=True, kw_only=True)
class LiquidationWarning:
    id: str
    event_type: str
    severity: str
    occurred_at: datetime
    episode: int
    risk_ratio: str
    user: str
    platform_user: str
    environment: str

    def as_notified(self) -> Json:
        return {
            "event": "liquidation.warning",
            "notificationId": self.id,
            "eventType": self.event_type,
            "severity": self.severity,
            "occurredAt": int(self.occurred_at.timestamp() * 1000),
            "object": {"type": "CROSS", "symbol": "", "side": "", "positionId": ""},
            "episode": str(self.episode),
            "stateVersion": "1",
            "configVersion": "1",
            "riskRatio": self.risk_ratio,
            "minLargePositionValue": "0.20000000",
            "liquidationHighRiskThreshold": "0.40000000",
            "environment": self.environment,
            "agentUserId": self.user,
            "platformUserId": self.platform_user,
        }
