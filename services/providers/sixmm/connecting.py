"""Connecting a 6MM account."""

from typing import ClassVar

from services.domain.objects import Kind, Lookup, Snapshot
from services.domain.text import Message, msg
from services.providers.api import Api
from services.providers.connecting import Connecting, Setting


class SixMMConnecting(Connecting):
    account_name = "funds"
    settings = (
        Setting("environment", "which transfers", "simulated", ("simulated", "production")),
        Setting("agent_code", "your agent code at 6MM"),
        Setting("secrets", "your API secret", secret=True, is_list=True),
    )
    url_places: ClassVar[dict[str, Message]] = {
        "transfer": msg("Every event, of both environments: the agent's webhook URL at 6MM"),
    }
    error_fixes: ClassVar[dict[str, str]] = {
        "6001": "6MM rejects our signature. Check agent_code, and put the current secret first "
        "in secrets.",
        "6002": "This machine's clock is over 5 minutes from 6MM's. Turn on time synchronisation.",
        "6003": "6MM saw this request twice. Look for a proxy that repeats requests.",
        "6006": "Ask 6MM to allow this machine's outgoing IP address.",
        "6009": "6MM denies this agent access. Check agent_code, then ask 6MM.",
        "6010": "6MM has no site for this agent. Ask 6MM to map one.",
        **dict.fromkeys(
            ("102001", "102002", "102003"),
            "6MM rejects a parameter. Check agent_code and environment.",
        ),
    }

    def probe(self, api: Api, reference: str) -> None:
        # With a direction, the wallet query is left out: not every agent need have wallets.
        known = Snapshot(Kind.TRANSFER, reference, direction="IN")
        self.provider.inquire(api, Lookup(Kind.TRANSFER, reference), known)
