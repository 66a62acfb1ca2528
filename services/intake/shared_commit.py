"""Concurrent requests share one commit: while one batch is written, the next one gathers."""

import asyncio
from collections import deque
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from typing import Any

from services.intake.inbox import Entry, Inbox
from services.providers.base import Verdict

MAX_BATCH = 500
MAX_WAITING = 5000
# Under the 5 s that 6MM waits, even if the database hangs.
ANSWER_WITHIN_SECONDS = 4.5


@dataclass
class _Group:
    """The requests of one turn of the event loop."""

    entries: list[Entry]
    answers: list[asyncio.Future[Verdict]]
    counts: list[dict[str, Any]]
    deadline: asyncio.TimerHandle


class SharedCommit:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="commit")
        self._gathering: _Group | None = None
        # The writer takes these by itself: the loop may be busy when a commit ends.
        self._handed_over: deque[_Group] = deque()
        self._waiting = 0

    async def commit(self, entry: Entry) -> Verdict:
        """Returns a success only once the entry is durable."""
        if self._waiting >= MAX_WAITING:
            return Verdict.UNAVAILABLE
        loop = asyncio.get_running_loop()
        group = self._gathering or self._begin_group(loop)
        answer: asyncio.Future[Verdict] = loop.create_future()
        group.entries.append(entry)
        group.answers.append(answer)
        self._waiting += 1
        if len(group.entries) >= MAX_BATCH:
            self._hand_over()
        return await answer

    async def drain(self) -> None:
        self._hand_over()
        await asyncio.to_thread(self._writer.shutdown)

    def _begin_group(self, loop: asyncio.AbstractEventLoop) -> _Group:
        deadline = loop.call_later(
            ANSWER_WITHIN_SECONDS, lambda: self._answer(group, repeat(Verdict.UNAVAILABLE))
        )
        group: _Group = _Group([], [], [], deadline)
        self._gathering = group
        loop.call_soon(self._hand_over)
        return group

    def _hand_over(self) -> None:
        if group := self._gathering:
            self._gathering, group.counts = None, self._inbox.gate.take_counts()
            self._handed_over.append(group)
            self._writer.submit(self._write, asyncio.get_running_loop())

    def _write(self, loop: asyncio.AbstractEventLoop) -> None:
        entries: list[Entry] = []
        counts, parts = [], []
        while self._handed_over and len(entries) < MAX_BATCH:
            group, start = self._handed_over.popleft(), len(entries)
            entries += group.entries
            counts += group.counts
            parts.append((group, slice(start, len(entries))))
        if entries:
            verdicts = self._inbox.commit(entries, counts)
            for group, part in parts:
                loop.call_soon_threadsafe(self._answer, group, verdicts[part])

    def _answer(self, group: _Group, verdicts: Iterable[Verdict]) -> None:
        group.deadline.cancel()
        for answer, verdict in zip(group.answers, verdicts, strict=False):
            if not answer.done():
                answer.set_result(verdict)
        self._waiting -= len(group.answers)
        # One that is given up before the writer takes it is not written.
        group.entries, group.answers = [], []
