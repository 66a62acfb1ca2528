import pytest

from tests.state.outbox.shops import EVENTS


@pytest.fixture
def world(new_world):
    """Only the Stripe account, which tells the shop of its changes."""
    world = new_world(with_stripe=True)
    world.config["accounts"] = {"cards": world.config["accounts"]["cards"] | EVENTS}
    world.reconfigure()
    return world


@pytest.fixture
def stripe(world):
    return world.stripe
