import pytest

from tests.state.outbox.shops import EVENTS, RELAY
from tests.state.projection.rereading.parsers import Upgrades


@pytest.fixture
def world(new_world):
    return new_world(accounts={"shop": EVENTS | RELAY})


@pytest.fixture
def upgrade(world):
    with pytest.MonkeyPatch.context() as monkeypatch:
        yield Upgrades(world, monkeypatch)
