"""Removes threads, real time and randomness from the services, so that a seed repeats exactly."""

import random
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager
from itertools import count
from types import SimpleNamespace
from unittest.mock import patch

import stamina


class InlineExecutor(Executor):
    def __init__(self, *_, **__):
        pass

    def submit(self, work, /, *arguments):
        future = Future()
        try:
            future.set_result(work(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future


@contextmanager
def deterministic(seed, clock):
    def seconds():
        return clock().timestamp()

    def no_sleep(_):
        pass

    replacements = {
        "services.state.inquiry.inquirer.ThreadPoolExecutor": InlineExecutor,
        "services.state.inquiry.inquirer.wait": lambda futures, *_: (list(futures), []),
        "services.state.inquiry.inquirer.monotonic": seconds,
        "services.state.inquiry.paging.ThreadPoolExecutor": InlineExecutor,
        "services.state.inquiry.paging.wait": lambda futures, **_: SimpleNamespace(done=[*futures]),
        "services.state.inquiry.pacer.time": SimpleNamespace(
            time_ns=lambda: int(seconds()) * 10**9, sleep=no_sleep
        ),
        "services.store.database.sleep": no_sleep,
        "services.store.rows.time_ns": count(1).__next__,
        "services.store.rows.getrandbits": lambda _: 0,
    }
    with ExitStack() as stack:
        for target, replacement in replacements.items():
            stack.enter_context(patch(target, replacement))
        stack.enter_context(stamina.set_testing(True, attempts=3))
        stack.callback(random.setstate, random.getstate())
        random.seed(seed)
        yield
