from pages.exceptions.checklists import CHECKLISTS
from services.domain.findings import CaseKind
from tests.pages.harness import open_page, table_of, text_of
from tests.workflows.decisions.stories import (
    COLLEAGUE,
    LOCAL,
    SUPPORT,
    VIEWER,
    act,
    now,
    paid_order,
    the_case,
)
from tests.world import FINANCE


def submit(app, case, action, reason="Looked at it"):
    key = f"{case.id}_{case.version}"
    app.radio(key=f"action_{key}").set_value(action)
    app.text_area(key=f"reason_{key}").set_value(reason)
    app.button(key=f"decide_{key}").click().run()
    assert not app.exception


def test_every_kind_has_a_checklist():
    assert set(CHECKLISTS) == set(CaseKind)


def test_a_viewer_reads_a_case_and_is_offered_no_decision(world):
    _, payment = paid_order(world)
    app = open_page("exceptions", world.desk, VIEWER, case=the_case(world).id)
    assert payment.id in text_of(app)
    assert not (app.radio or app.text_area or app.text_input)


def test_a_refund_shows_its_step_only_after_approval(world):
    paid_order(world, "cancelled")
    case = the_case(world)
    app = open_page("exceptions", world.desk, case=case.id)
    submit(app, case, "refund")
    assert "must approve" in app.info[0].value
    assert "Portal, refund" not in text_of(app)
    app = open_page("exceptions", world.desk, COLLEAGUE, case=case.id)
    submit(app, now(world, case), "approve")
    assert "Portal, refund 100.00 USD" in text_of(app)


def test_a_self_declared_name_is_marked(world):
    paid_order(world)
    case = act(world, the_case(world), "dismiss", LOCAL)
    assert "Sam (self-declared)" in text_of(open_page("exceptions", world.desk, case=case.id))
    (row,) = table_of(open_page("exceptions", world.desk, view="decisions"))
    assert (row["Who"], row["Decision"]) == ("Sam (self-declared)", "Dismiss")


def test_an_unknown_case_or_a_removed_account_is_no_crash(world):
    paid_order(world)
    case = the_case(world)
    del world.config["accounts"]["shop"], world.config["shops"]["store"]
    world.reconfigure()
    assert "no exception" in open_page("exceptions", world.desk, case="nothing").error[0].value
    assert not open_page("exceptions", world.desk, case=case.id).error
    assert len(table_of(open_page("exceptions", world.desk))) == 1


def offered(world, case, actor):
    app = open_page("exceptions", world.desk, actor, case=case.id)
    return [option for radio in app.radio[:1] for option in radio.options]


def test_nothing_is_offered_that_would_be_refused(world):
    paid_order(world, "cancelled", paid="80.00")
    proposed = act(world, the_case(world, "amount_mismatch"), "refund")
    assert "Approve the refund" in offered(world, proposed, COLLEAGUE)
    assert "Approve the refund" not in offered(world, proposed, FINANCE)
    assert offered(world, proposed, SUPPORT) == []
    assert offered(world, the_case(world), FINANCE) == ["Escalate", "Resolve", "Dismiss"]
