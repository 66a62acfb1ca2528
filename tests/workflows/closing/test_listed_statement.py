"""The bridge of an account whose statement is a list that is only partly read."""

from datetime import timedelta

import pytest

from services.workflows.closing.bridge.model import Span
from services.workflows.closing.report import make_report
from tests.state.inquiry.listing_world import run, stripe_world
from tests.workflows.closing.statements import JUNE


@pytest.fixture(autouse=True)
def no_retries(monkeypatch):
    monkeypatch.setattr("services.providers.api.ATTEMPTS", 1)


def lacks_statement(world, span):
    return make_report(world.desk, ["stripe"], span).without_statement == ["stripe"]


def test_a_period_has_its_statement_only_once_the_list_covers_all_of_it(new_world):
    def history(world):
        for _ in range(110):
            world.stripe.create_payment("1.00", "USD")
            world.later(hours=4)
        world.later(days=20)

    world = stripe_world(new_world, url=False, history=history)
    world.stripe.faults.add("500", only="balance_transactions", after=1)
    world.work()
    assert lacks_statement(world, JUNE)
    assert world.open_cases() == []

    world.stripe.faults.clear()
    run(world, hours=1)
    assert not lacks_statement(world, JUNE)
    now = world.clock()
    for start in (now - timedelta(days=100), now - timedelta(days=10)):
        assert lacks_statement(world, Span(start, start + timedelta(days=30)))
