"""6MM's fields that hold no personal data, and the ids that it can be asked by."""

from services.domain.objects import Kind, Lookup
from services.providers.support import Support, safe_values


class SixMMSupport(Support):
    safe_fields = safe_values(
        """
        environment event targetStatus orderType orderId orderNo agentId agentCode currency amount
        direction transferMode transferAll rejectCode createdAt completedAt
        ts code status resultCode
        notificationId eventType severity occurredAt episode stateVersion configVersion riskRatio
        minLargePositionValue liquidationHighRiskThreshold
        """
    ) | {"object": safe_values("type symbol side")}

    def guesses(self, reference: str) -> list[Lookup]:
        return [Lookup(Kind.TRANSFER, reference)]
