"""The state of one run: its world, and the records from which the judge works."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from tests.simulation.history import History
from tests.simulation.reach import Beliefs, Reach


@dataclass
class Stretch:
    start: datetime
    # None while it lasts.
    end: datetime | None = None


@dataclass
class Restore:
    lost: Stretch
    # The bodies that were acknowledged in that time.
    forgotten: set
    # How many requests the shop's handler had received by then.
    requests: int


@dataclass
class Scene:
    world: object
    random: object
    faults: Counter
    reach: Reach = field(default_factory=Reach)
    outages: list = field(default_factory=list)
    restores: list = field(default_factory=list)
    # The time in which the providers had new keys, and paydesk did not.
    old_key: Stretch | None = None
    # The worker has just finished a turn in which no commit went wrong.
    is_worked_off: bool = False
    # The period that finance closes.
    period: object = None
    # The exceptions that must stay open, and those that may open for a while: kind and order.
    planted: list = field(default_factory=list)
    passing: set = field(default_factory=set)
    # The ids in the wrong files that were ever imported.
    misled: set = field(default_factory=set)

    def __post_init__(self):
        self.history = History(self.world)

    @property
    def beliefs(self):
        return Beliefs(self.history, self.reach)

    @property
    def shop_accounts(self):
        return ["shop", "cards"] if self.history.has_stripe else ["shop"]

    def note_receiver_up(self):
        self.world.receiver_is_up = True
        if self.outages and self.outages[-1].end is None:
            self.outages[-1].end = self.world.clock()

    def note_restore(self, reach, since):
        lost = Stretch(since, self.world.clock())
        forgotten = self.reach.acknowledged - reach.acknowledged
        self.restores.append(Restore(lost, forgotten, len(self.world.handler.received)))
        self.reach = reach
        self.faults["restore"] += 1
        self.note_receiver_up()
