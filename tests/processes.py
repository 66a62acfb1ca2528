"""paydesk's long-running commands, in real processes."""

import subprocess
import time
from contextlib import contextmanager

import httpx

from tests.world import paydesk_command


def eventually(check, patience=60):
    """The first truthy result. The patience is no speed test: it only ends a hang."""
    deadline = time.monotonic() + patience
    while not (result := check()):
        assert time.monotonic() < deadline, "It never happened"
        time.sleep(0.1)
    return result


def answers(url):
    try:
        # The URL is plain HTTP, and loading the certificates would cost more than the request.
        return httpx.get(url, trust_env=False, timeout=10, verify=False).is_success
    except httpx.TransportError:
        return False


@contextmanager
def started(folder, *arguments, **options):
    """Its output goes to a log in the folder."""
    with (folder / f"{arguments[0]}.log").open("a") as log:
        command = paydesk_command(*arguments)
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(40)
        except subprocess.TimeoutExpired:
            process.kill()
            raise
