"""Runs the worker and the dashboard as child processes, which end when their parent does."""

import logging
import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from threading import Event, Thread

RESTART_AFTER_SECONDS = 5
STOP_WITHIN_SECONDS = 15

logger = logging.getLogger(__name__)


@contextmanager
def kept_alive(commands: Sequence[str]) -> Iterator[None]:
    """Runs each command as a child, and restarts one that dies. The receiver keeps running."""
    stop = Event()
    keepers = [Thread(target=_keep, args=(command, stop)) for command in commands]
    for keeper in keepers:
        keeper.start()
    try:
        yield
    finally:
        stop.set()
        for keeper in keepers:
            keeper.join()


def _keep(command: str, stop: Event) -> None:
    while not stop.is_set():
        child = multiprocessing.get_context("spawn").Process(target=_run, args=(command,))
        child.start()
        while child.is_alive() and not stop.wait(0.2):
            pass
        child.terminate()
        child.join(STOP_WITHIN_SECONDS)
        child.kill()
        # Ctrl-C ends a child just before `stop` is set, so wait before calling it a crash.
        if not stop.wait(RESTART_AFTER_SECONDS):
            logger.error("`paydesk %s` ended with status %s; restarting", command, child.exitcode)


def _run(command: str) -> None:
    Thread(target=_end_with_parent, daemon=True).start()
    sys.argv[1:] = [command]
    import_module("services.cli").main()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
