"""Requests that wait behind a commit which hangs."""

import asyncio
import gc
from threading import Event

import pytest
from sqlalchemy import event

from services.providers.webhooks import ReceiptVerdict
from services.receiver import shared_commit
from services.receiver.admission import Arrival
from services.receiver.inbox import Inbox
from services.receiver.shared_commit import SharedCommit
from tests import bodies


class Stalled:
    """A receiver without HTTP, whose commits hang until `released` is set."""

    def __init__(self, world):
        self.world, self.inbox = world, Inbox(world.desk)
        self.shared = SharedCommit(self.inbox)
        self.hanging, self.released, self.commits = Event(), Event(), 0
        event.listen(world.desk.db.engine, "commit", self._hang)

    def _hang(self, _connection):
        self.commits += 1
        self.hanging.set()
        assert self.released.wait(30)

    async def send(self, payment_id, *, forged=False):
        """In a turn of the loop of its own. Returns the task that gives the verdict."""
        headers, content = self.world.waffo.signed(bodies.payment(id_=payment_id))
        signature = {"x-signature": "AAAA" if forged else headers["X-SIGNATURE"]}
        entry = self.inbox.judge(self.world.desk.account("shop"), signature, content)
        task = asyncio.create_task(self.shared.commit(entry))
        for _ in range(3):
            await asyncio.sleep(0)
        assert await asyncio.to_thread(self.hanging.wait, 30)
        return task

    def stored(self):
        return sorted(row["object_id"] for row in self.world.rows("events"))


@pytest.fixture
def stalled(world):
    stalled = Stalled(world)
    yield stalled
    stalled.released.set()


def test_those_that_waited_share_one_commit_and_each_gets_its_own_verdict(stalled):
    async def story():
        tasks = [await stalled.send(id_, forged=id_ == "F") for id_ in ("A", "B", "F", "A", "C")]
        assert not any(task.done() for task in tasks)
        stalled.released.set()
        return await asyncio.gather(*tasks)

    assert asyncio.run(story()) == ["stored", "stored", "refused", "duplicate", "stored"]
    assert stalled.commits == 2
    assert stalled.stored() == ["A", "B", "C"]


def test_what_was_given_up_is_not_written_and_frees_its_place(stalled, monkeypatch):
    monkeypatch.setattr(shared_commit, "MAX_WAITING", 2)
    monkeypatch.setattr(shared_commit, "ANSWER_WITHIN_SECONDS", 1)
    gc.collect()
    arrivals = sum(isinstance(each, Arrival) for each in gc.get_objects())

    async def story():
        tasks = [await stalled.send(id_) for id_ in ("in hand", "waiting", "one too many")]
        assert await asyncio.gather(*tasks) == [ReceiptVerdict.UNAVAILABLE] * 3
        gc.collect()
        assert sum(isinstance(each, Arrival) for each in gc.get_objects()) - arrivals == 1
        monkeypatch.setattr(shared_commit, "ANSWER_WITHIN_SECONDS", 30)
        later = await stalled.send("later")
        stalled.released.set()
        return await later

    assert asyncio.run(story()) == ReceiptVerdict.STORED
    assert stalled.stored() == ["in hand", "later"]
