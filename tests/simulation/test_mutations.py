"""Proves that the simulation can fail: it must catch each deliberate bug."""

import pytest

from tests.faults.site import sqlite_only
from tests.simulation.mutations import MUTATIONS
from tests.simulation.run import simulate

pytestmark = sqlite_only


@pytest.mark.parametrize("name", MUTATIONS)
def test_it_catches_a_paydesk_in_which(name, monkeypatch):
    apply, caught_as, plan, first_seed = MUTATIONS[name]
    apply(monkeypatch.setattr)
    seeds = range(first_seed, first_seed + 30)
    reports = (simulate(seed, plan, until=caught_as) for seed in seeds)
    assert any(found.startswith(caught_as) for report in reports for found in report.violations)
