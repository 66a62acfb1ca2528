"""What runs behind the dashboard: the configured desk with a worker, or else the demo."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from services.config import load_settings
from services.desk import Desk, open_desk
from services.worker import Worker, running

# `paydesk dashboard` sets this variable.
WITHOUT_WORKER = "PAYDESK_WITHOUT_WORKER"


@dataclass(frozen=True)
class Runtime:
    desk: Desk
    demo: None = None


@contextmanager
def dashboard_runtime() -> Iterator[Runtime]:
    with closing(open_desk(load_settings())) as desk, ExitStack() as stack:
        if WITHOUT_WORKER not in os.environ:
            stack.enter_context(running(Worker(desk).lanes))
        yield Runtime(desk)
