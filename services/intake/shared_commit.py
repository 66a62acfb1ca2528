"""Concurrent requests share one commit: while one batch is written, the next one gathers."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from services.intake.inbox import Entry, Inbox
from services.providers.base import Verdict

MAX_BATCH = 500
MAX_WAITING = 5000
# Under the 5 s that 6MM waits, even if the database hangs.
ANSWER_WITHIN_SECONDS = 4.5

Waiter = tuple[Entry, asyncio.Future[Verdict], float]


class SharedCommit:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="commit")
        self._waiting: list[Waiter] = []
        self._flushing: asyncio.Task[None] | None = None

    async def commit(self, entry: Entry) -> Verdict:
        """Returns a success only once the entry is durable."""
        if len(self._waiting) >= MAX_WAITING:
            return Verdict.UNAVAILABLE
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Verdict] = loop.create_future()
        self._waiting.append((entry, future, loop.time() + ANSWER_WITHIN_SECONDS))
        if self._flushing is None or self._flushing.done():
            self._flushing = loop.create_task(self._flush())
        return await future

    async def drain(self) -> None:
        if self._flushing:
            await self._flushing
        self._writer.shutdown()

    async def _flush(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            batch, self._waiting = self._waiting[:MAX_BATCH], self._waiting[MAX_BATCH:]
            entries, counts = [entry for entry, _, _ in batch], self._inbox.gate.take_counts()
            writing = loop.run_in_executor(self._writer, self._inbox.commit, entries, counts)
            while not (await asyncio.wait([writing], timeout=0.1))[0]:
                _give_up_on_late(batch, loop.time())
                self._waiting = _give_up_on_late(self._waiting, loop.time())
            for (_, future, _), verdict in zip(batch, writing.result(), strict=True):
                if not future.done():
                    future.set_result(verdict)


def _give_up_on_late(waiters: list[Waiter], now: float) -> list[Waiter]:
    """Those that are still waiting."""
    for _, future, deadline in waiters:
        if deadline <= now and not future.done():
            future.set_result(Verdict.UNAVAILABLE)
    return [waiter for waiter in waiters if not waiter[1].done()]
