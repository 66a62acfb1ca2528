"""One message through Apprise, which has no deadline: so in a process that can be ended.

This file is also that process's script, and imports nothing of paydesk so as to start fast.
"""

import json
import logging
import subprocess
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from apprise import Apprise


def notify(url: str, title: str, body: str, seconds: float) -> bool:
    """Returns whether the service accepted the message in time."""
    # The URL holds a token, so it goes by standard input: other users can read arguments.
    message = json.dumps([url, title, body]).encode()
    command = [sys.executable, "-P", __file__]
    try:
        subprocess.run(command, input=message, capture_output=True, timeout=seconds, check=True)
    except (subprocess.SubprocessError, OSError):
        return False
    return True


def apprise_for(url: str) -> "Apprise | None":
    """Returns None if Apprise cannot use the URL."""
    # Apprise is imported late because loading its plugins takes a second.
    from apprise import Apprise, AppriseAsset, OverflowMode

    # Apprise's log lines can quote a URL or an answer, and so leak a token.
    logging.getLogger("apprise").setLevel(logging.CRITICAL)
    apprise = Apprise(asset=AppriseAsset(app_id="paydesk", app_desc="paydesk", async_mode=False))
    if not apprise.add(url):
        return None
    for service in apprise:
        # By default a message over the service's limit is sent whole, and refused.
        if service.overflow_mode == OverflowMode.UPSTREAM:
            service.overflow_mode = OverflowMode.SPLIT
    return apprise


def _send(url: str, title: str, body: str) -> bool:
    apprise = apprise_for(url)
    return bool(apprise and apprise.notify(body, title, "warning", body_format="text"))


if __name__ == "__main__":
    sys.exit(0 if _send(*json.load(sys.stdin)) else 1)
