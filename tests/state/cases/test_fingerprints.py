"""What counts as news about a decided case."""

import pytest

from services.domain.findings import CaseKind, Finding
from services.domain.objects import Ref
from services.domain.text import msg
from services.state.cases.queries import CaseFilter, list_cases
from services.state.cases.sync import sync_cases
from services.state.passes import Pass, StepResult
from services.state.projection import deriving
from tests.workflows.decisions.stories import act, now


def find(world, summary):
    with deriving(world.desk, "shop") as connection:
        pass_ = Pass(world.desk, connection, world.desk.account("shop"), world.clock())
        finding = Finding(Ref("test", "1"), CaseKind.BODY_CONFLICT, summary)
        sync_cases(pass_, StepResult(findings=[finding]))


@pytest.mark.parametrize(
    ("summary", "state"),
    [
        (msg("{paid} came for an order of {total}", paid="9", total="10"), "resolved"),
        (msg("Ordered {a}, {b}", a="10", b=msg("but paid {c}", c="9")), "resolved"),
        (msg("Ordered {ordered}, paid {taken}", ordered="10", taken="8"), "open"),
    ],
)
def test_other_values_reopen_a_case_and_other_words_do_not(world, summary, state):
    find(world, msg("Ordered {ordered}, paid {taken}", ordered="10", taken="9"))
    (case,) = list_cases(world.desk, CaseFilter())
    act(world, case, "dismiss")
    find(world, summary)
    assert (now(world, case).state, now(world, case).summary) == (state, summary)
