"""Runs a few seeds, and checks that a seed repeats in another process."""

import os
import subprocess
import sys

import pytest

from tests.faults.site import sqlite_only
from tests.simulation.run import simulate
from tests.world import ROOT

pytestmark = sqlite_only


@pytest.mark.parametrize("seed", range(1, 4))
def test_nothing_false_is_said_and_in_the_end_everything_is_right(seed):
    assert simulate(seed).violations == []


def test_a_seed_gives_the_same_run_in_another_process():
    command = [sys.executable, "-m", "tests.simulation", "--seeds", "1", "--jobs", "1"]
    variables = os.environ | {"PYTHONHASHSEED": "random"}
    other = subprocess.run(
        command, cwd=ROOT, env=variables, capture_output=True, text=True, timeout=300
    )
    assert f"seed 0 {simulate(0).digest} ok" in other.stdout
