"""The status rule under each kind of transitions, in every order of arrival."""

from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest

from services.domain.objects import Phase, Snapshot
from services.domain.status import Report, resolve
from services.domain.transitions import OUTCOMES_ARE_FINAL, Transitions

START = datetime(2026, 6, 1, tzinfo=UTC)
RETRIED = Transitions(after_failure=frozenset({Phase.PENDING, Phase.SUCCEEDED}))
RETURNED = Transitions(after_success=frozenset({Phase.FAILED}))
EITHER = Transitions(RETRIED.after_failure, RETURNED.after_success)


def report(word, transitions):
    """`failed@2` was notified as of second 2. `failed?` is the answer to a later inquiry."""
    phase, _, second = word.removesuffix("?").partition("@")
    changed_at = START + timedelta(seconds=int(second)) if second else None
    asked_at = START + timedelta(hours=1) if word.endswith("?") else None
    snapshot = Snapshot("refund", "1", phase, changed_at=changed_at)
    return Report(snapshot, Phase(phase), transitions, "", asked_at or START, asked_at)


@pytest.mark.parametrize(
    ("transitions", "words", "expected"),
    [
        (OUTCOMES_ARE_FINAL, "failed@1 succeeded@2", "succeeded contested"),
        (OUTCOMES_ARE_FINAL, "succeeded@1 failed?", "failed overturned"),
        (OUTCOMES_ARE_FINAL, "failed@1 pending@2", "failed"),
        (OUTCOMES_ARE_FINAL, "failed@1 pending?", "failed"),
        (RETRIED, "failed@1 succeeded@2", "succeeded"),
        (RETRIED, "failed@1 succeeded@1", "succeeded"),
        (RETRIED, "failed succeeded", "succeeded"),
        (RETRIED, "succeeded@1 failed@2", "succeeded contested"),
        (RETRIED, "failed@1 pending@2", "pending"),
        (RETRIED, "failed@1 pending@1", "failed"),
        (RETRIED, "failed@1 pending@2 failed@3", "failed"),
        (RETRIED, "failed@1 pending?", "pending"),
        (RETRIED, "succeeded@1 pending?", "succeeded"),
        (RETURNED, "pending@1 succeeded@2 failed@3", "failed"),
        (RETURNED, "pending@1 succeeded@1 failed@1", "failed"),
        (RETURNED, "succeeded failed", "failed"),
        (RETURNED, "succeeded@1 failed?", "failed"),
        (RETURNED, "succeeded@1 failed@2 pending?", "failed"),
        (RETURNED, "failed@1 succeeded@2", "succeeded contested"),
        (EITHER, "succeeded@1 failed@2", "failed"),
        (EITHER, "failed@1 succeeded@2", "succeeded"),
        (EITHER, "failed@1 succeeded@1", "succeeded contested"),
    ],
)
def test_the_providers_transitions_decide(transitions, words, expected):
    for order in permutations(words.split()):
        found = resolve([report(word, transitions) for word in order])
        flags = ["contested"] * found.contested + ["overturned"] * found.overturned
        assert [found.phase, *flags] == expected.split()
