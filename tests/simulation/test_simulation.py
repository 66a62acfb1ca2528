"""A few seeds, and the proof that the simulation can fail."""

import os
import subprocess
import sys
from itertools import count

import pytest

from services.domain.status import resolve
from services.intake import recording
from services.intake.inbox import Inbox
from services.objects import judgement
from services.providers.base import Verdict
from tests.faults.site import sqlite_only
from tests.simulation.run import simulate
from tests.world import ROOT

pytestmark = sqlite_only


@pytest.mark.parametrize("seed", range(1, 5))
def test_after_the_faults_everything_is_right(seed):
    assert simulate(seed).violations == []


def test_a_seed_gives_the_same_run_in_another_process():
    command = [sys.executable, "-m", "tests.simulation", "--seeds", "1", "--jobs", "1"]
    variables = os.environ | {"PYTHONHASHSEED": "random"}
    other = subprocess.run(
        command, cwd=ROOT, env=variables, capture_output=True, text=True, timeout=300
    )
    assert f"seed 0 {simulate(0).digest} ok" in other.stdout


def is_caught_as(violation):
    reports = map(simulate, range(20))
    return any(found.startswith(violation) for report in reports for found in report.violations)


def test_it_fails_without_deduplication(monkeypatch):
    values, numbers = recording._event_values, count()

    def always_new(*arguments):
        return values(*arguments) | {"identity": str(next(numbers))}

    monkeypatch.setattr(recording, "_event_values", always_new)
    assert is_caught_as("stored twice")


def test_it_fails_without_the_transition_guard(monkeypatch):
    def last_word_wins(statements):
        return resolve([max(reversed(statements), key=lambda statement: statement.heard_at)])

    monkeypatch.setattr(judgement, "resolve", last_word_wins)
    assert is_caught_as("step back")


def test_it_fails_if_the_answer_comes_before_the_commit(monkeypatch):
    commit = Inbox.commit

    def commit_later(inbox, entries, counts):
        earlier, inbox.unwritten = getattr(inbox, "unwritten", []), entries
        commit(inbox, earlier, counts)
        return [Verdict.STORED] * len(entries)

    monkeypatch.setattr(Inbox, "commit", commit_later)
    assert is_caught_as("lost")
