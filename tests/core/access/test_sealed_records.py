"""What someone who owns the database, but not the key, does to decisions and closed periods."""

import pytest

from services.core.access.integrity import verify_chain
from services.workflows.closing.bridge.model import Span
from services.workflows.closing.closing import close_period
from services.workflows.decisions.deciding import decide
from services.workflows.decisions.triage import comment
from tests.core.access.stores import tamper, upgraded_world
from tests.pages.harness import open_page, text_of
from tests.world import FINANCE, START, run_paydesk

JUNE_1 = {"from": "2026-06-01", "to": "2026-06-01", "account": "shop"}
DECIDED = 'account, case_id, {}, action, reason, "by", proof, at'
NOTED = 'case_id, version, what, note, "by", proof, at'
UNSEAL = "DELETE FROM record_seals WHERE table_name = '{}'"

FORGERIES = {
    "decisions on exception": [
        ["UPDATE decisions SET reason = 'Forged'"],
        ["UPDATE decisions SET evidence = 'not JSON'"],
        ["UPDATE decisions SET at = at + 1"],
        ["DELETE FROM decisions"],
        ["DELETE FROM decisions", UNSEAL.format("decisions")],
        [
            f"INSERT INTO decisions ({DECIDED.format('version')}) "
            f"SELECT {DECIDED.format('9')} FROM decisions"
        ],
    ],
    "history of exception": [
        ["UPDATE case_history SET \"by\" = 'Forged' WHERE what = 'comment'"],
        ["UPDATE case_history SET id = 99 WHERE what = 'opened'"],
        ["DELETE FROM case_history WHERE what = 'comment'"],
        ["DELETE FROM case_history", UNSEAL.format("case_history")],
        [f"INSERT INTO case_history ({NOTED}) SELECT {NOTED} FROM case_history"],
    ],
    "period": [
        ["UPDATE closes SET waiver = NULL"],
        ["DELETE FROM closes", UNSEAL.format("closes")],
        [
            'INSERT INTO closes (id, account, period_from, period_to, "by", proof, at) '
            "SELECT 'new', 'funds', period_from, period_to, \"by\", proof, at FROM closes"
        ],
        ["UPDATE closed_figures SET number = number + 1"],
        ["DELETE FROM closed_figures", UNSEAL.format("closed_figures")],
        ["UPDATE closed_items SET order_id = 'Forged'"],
        ["DELETE FROM closed_items WHERE position = 0"],
        ["DELETE FROM closed_items", UNSEAL.format("closed_items")],
        [
            "INSERT INTO closed_items (close_id, line, position, at) "
            "SELECT id, 'shop', 99, at FROM closes"
        ],
    ],
}


@pytest.fixture
def case_id(world):
    """A mismatch that was commented on and dismissed, in a day that was then closed."""
    world.waffo.create_payment("60.00", "USD", order_id="1001")
    world.import_orders(world.order("1001", amount="65.50"))
    world.later(days=1)
    world.work()
    case = world.one("exceptions", kind="amount_mismatch")
    comment(world.desk, FINANCE, case["id"], "Asked the shop")
    decide(world.desk, FINANCE, case["id"], case["version"], "dismiss", "値引き")
    world.work()
    close_period(world.desk, FINANCE, ["shop"], Span(START, world.clock()), waiver="None yet")
    assert verify_chain(world.desk).problem is None
    return case["id"]


@pytest.mark.parametrize(
    ("named", "statements"), [(named, each) for named, some in FORGERIES.items() for each in some]
)
def test_each_edit_deletion_and_insertion_is_found(world, case_id, named, statements):
    tamper(world.desk, *statements)
    assert named in str(verify_chain(world.desk).problem)


@pytest.mark.parametrize("with_seal", [[], [UNSEAL.format("case_history")]])
def test_later_work_does_not_hide_a_forgery(world, case_id, with_seal):
    tamper(world.desk, "DELETE FROM case_history WHERE what = 'comment'", *with_seal)
    comment(world.desk, FINANCE, case_id, "More")
    assert case_id in str(verify_chain(world.desk).problem)


def test_no_view_shows_a_forgery_as_genuine(world, case_id):
    def views():
        pages = [
            ("exceptions", {"view": "decisions"}),
            ("exceptions", {"case": case_id}),
            ("trace", {"ref": "1001"}),
            ("bridge", JUNE_1),
        ]
        texts = [text_of(open_page(name, world.desk, **params)) for name, params in pages]
        marks = ["altered outside paydesk" in text.lower() for text in texts]
        return [*marks, world.one("decisions")["altered"]]

    assert views() == [False] * 5
    tamper(
        world.desk,
        "UPDATE decisions SET reason = 'Forged'",
        "UPDATE closed_items SET order_id = 'Forged'",
    )
    assert views() == [True] * 5

    audit = open_page("audit", world.desk)
    audit.button[0].click().run()
    world.write_config()
    command = run_paydesk(world.folder, "verify")
    assert command.returncode == 1
    for said in (text_of(audit), command.stdout):
        assert f"decisions on exception {case_id} were altered" in said
        assert "The period of shop that audit entry" in said


@pytest.mark.parametrize(
    ("table", "change", "named"),
    [
        ("decisions", "reason = reason", None),
        ("decisions", "reason = 'Forged'", "decisions on exception"),
        ("closes", "\"by\" = 'Forged'", "The period of"),
    ],
)
def test_the_upgrade_seals_all_that_the_trail_does_not_contradict(tmp_path, table, change, named):
    script = f"DROP TRIGGER {table}_no_update; UPDATE {table} SET {change}"
    with upgraded_world(tmp_path, script) as world:
        comment(world.desk, FINANCE, world.one("decisions")["exception_id"], "After the upgrade")
        found = [str(each) for each in verify_chain(world.desk).altered]
    assert [named in each for each in found] == [True] * bool(named)
