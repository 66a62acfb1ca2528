"""6MM sends every event to one URL, and documents neither a log nor a resend."""

from services.domain.objects import Snapshot
from services.domain.text import Message, msg
from services.providers.notifying import Notifying
from services.providers.sixmm.client import WALLET_DIRECTIONS


class SixMMNotifying(Notifying):
    key_fix = msg("Add 6MM's current API secret to secrets and restart.")
    right_answer = msg("any HTTP status from 200 to 299")

    def family(self, snapshot: Snapshot) -> str | None:
        return None if snapshot.direction in WALLET_DIRECTIONS else "transfer"

    def where_url_is_set(self, family: str | None) -> Message:
        return msg("6MM sends every event to the agent's one webhook URL.")
