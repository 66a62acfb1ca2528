import json

import pytest

from services.domain.actors import Forbidden
from services.domain.errors import CouldNotCheck, InputError
from services.domain.objects import Ref
from services.domain.provenance import InquiryOutcome
from services.workflows.decisions.deciding import decide
from services.workflows.support.asking import ask_again, attach_reference, guess
from services.workflows.support.search import search
from tests.workflows.support.helpers import SUPPORT, VIEWER, answers, everything_stored, traced
from tests.world import FINANCE, run_paydesk


def found(world, text):
    return [(match.account, *match.subject) for match in search(world.desk, text)]


def without_order_number(world, **options):
    """A payment whose notification and inquiry name no merchantOrderId."""
    payment = world.waffo.create_payment(status="PAY_IN_PROGRESS", notify=False)
    payment.order_id = None
    return world.waffo.advance_payment(payment, **options)


def test_an_id_is_found_however_it_was_pasted(world):
    world.import_orders(world.order("WC-1001"), world.order("#7 b"))
    pasted = [
        "WC-1001",
        " #WC-1001\n",
        "＃ＷＣ－１００１",
        "WC - 10 01",
        "wc-1001.",
        "WCー1001\u200b",
    ]
    for text in pasted:
        assert found(world, text) == [("shop", "order", "WC-1001")], text
    assert found(world, "#7 b") == [("shop", "order", "#7 b")]
    for text in ["", "#", "WC-100", "%", "\0", "\ud800", "9" * 5000]:
        assert found(world, text) == []


def test_every_kind_of_id_leads_to_its_order_or_object(world):
    payment = world.waffo.create_payment(order_id="1001")
    refund = world.waffo.create_refund(payment, "10.00")
    dispute = world.waffo.create_chargeback(payment)
    plan, token = world.waffo.create_subscription(), world.waffo.create_token()
    transfer = world.sixmm.create_transfer(user="trader-1")
    world.import_orders(world.order("1002", "pending", payment_request_id="req-2"))
    world.derive()

    for text in ("1001", payment.id, payment.request_id, refund.id, refund.request_id, dispute.id):
        assert {s.object_id for s in traced(world, text).story.states} == {
            payment.id,
            refund.id,
            dispute.id,
        }
    assert found(world, world.one("exceptions")["id"]) == [("shop", "chargeback", dispute.id)]
    assert found(world, "req-2") == [("shop", "order", "1002")]
    assert found(world, plan.request_id) == [("shop", "subscription", plan.id)]
    assert found(world, token.id) == [("shop", "token", token.request_id)]
    for text in (transfer.order_no, "trader-1", transfer.platform_user):
        assert found(world, text) == [("funds", "transfer", transfer.order_no)]


def test_one_id_in_two_accounts_or_with_two_meanings_is_offered_twice(world):
    world.waffo.create_payment(order_id="1001")
    world.sixmm.create_transfer(order_no="1001")
    world.derive()
    assert sorted(found(world, "1001")) == [
        ("funds", "transfer", "1001"),
        ("shop", "order", "1001"),
    ]


def test_a_guess_is_recorded_only_if_the_provider_knows_it(world):
    before = everything_stored(world)["observations"]
    assert guess(world.desk, SUPPORT, "shop", "nothing").outcome is InquiryOutcome.NOT_FOUND
    assert guess(world.desk, SUPPORT, "funds", "nothing").outcome is InquiryOutcome.NOT_FOUND
    assert everything_stored(world)["observations"] == before

    payment = world.waffo.create_payment(order_id="1001", notify=False)
    assert guess(world.desk, SUPPORT, "shop", f"# {payment.request_id}").found == (
        "payment",
        payment.id,
    )
    assert answers(world, "1001")[0] == "Yes: 100.00 USD was paid"
    with pytest.raises(Forbidden):
        guess(world.desk, VIEWER, "shop", "nothing")


@pytest.mark.parametrize("fault", [{"kind": "html"}, {"kind": "unsigned", "only": "req-1"}])
def test_could_not_check_is_not_not_found(world, fault):
    world.waffo.create_payment(request_id="req-1", notify=False)
    world.waffo.faults.add(**fault)
    result = guess(world.desk, SUPPORT, "shop", "req-1")
    assert result.outcome is InquiryOutcome.UNCHECKED
    assert "Payment: the answer is not" in str(result.failures[0])
    assert found(world, "req-1") == []


def test_token_and_payout_states_come_by_inquiry_and_the_token_is_never_stored_in_plain(world):
    notified, silent = world.waffo.create_token(), world.waffo.create_token(notify=False)
    payout = world.waffo.create_payout(status="IN_PROGRESS")
    world.waffo.advance_token(notified, "VERIFIED", notify=False)
    world.work()
    world.later(minutes=5)
    world.work()
    state = traced(world, notified.id).story.focus
    assert (state.status, state.confirmed) == ("VERIFIED", True)

    assert guess(world.desk, SUPPORT, "shop", silent.id).found == ("token", silent.request_id)
    assert guess(world.desk, SUPPORT, "shop", payout.request_id).found == ("payout", payout.id)
    world.waffo.advance_token(silent, "VERIFIED", notify=False)
    world.waffo.advance_payout(payout, "SUCCESS")
    for subject in (Ref("token", silent.request_id), Ref("payout", payout.id)):
        ask_again(world.desk, SUPPORT, "shop", subject)
    assert traced(world, silent.id).story.focus.status == "VERIFIED"
    assert answers(world, payout.id)[0] == "Yes: 500.00 USD was paid out"
    assert "tok_" not in json.dumps(everything_stored(world))


def test_a_reference_from_the_portal_is_attached_once_the_provider_confirms_it(world):
    payment = without_order_number(world, notify=False)
    world.import_orders(world.order("1001"))
    assert answers(world, "1001")[0] == "Cannot tell"

    attach_reference(world.desk, SUPPORT, "shop", "1001", payment.request_id)

    assert world.one("orders")["result"] == "matched"
    assert f"{SUPPORT.name} attached it to order 1001" in [
        str(e.text) for e in traced(world, "1001").timeline
    ]
    assert "'attach', '1001'" in everything_stored(world)["audit_entries"][-1]


def test_a_reference_is_not_attached_against_or_without_the_providers_word(world):
    other, free = world.waffo.create_payment(order_id="2002"), without_order_number(world)
    world.import_orders(world.order("1001"))

    def attach(reference, order_id="1001"):
        attach_reference(world.desk, SUPPORT, "shop", order_id, reference)

    with pytest.raises(InputError, match="belongs to order 2002"):
        attach(other.id)
    with pytest.raises(InputError, match="knows no payment"):
        attach("nothing")
    with pytest.raises(InputError, match="no order 3003"):
        attach(free.id, "3003")
    world.waffo.faults.add("html")
    with pytest.raises(CouldNotCheck):
        attach(free.id)
    assert everything_stored(world)["links"] == []


def test_a_success_that_matches_no_order_is_kept_raised_and_applied_once_its_order_is_known(world):
    began = world.clock()
    payment = world.waffo.create_payment(order_id="1001")
    world.later(hours=1)
    # An order that happens to be numbered like the provider's id is another order.
    namesake = world.order(payment.id, "pending", created_at=began)
    world.import_orders(namesake, complete=(began, world.clock()))

    assert world.one("events")["object_id"] == payment.id
    assert world.open_cases() == ["unlinked_reference"]
    assert answers(world, "1001")[::3] == ["Yes: 100.00 USD was paid", "No: it has no such order"]
    assert sorted(kind for _, kind, _ in found(world, payment.id)) == ["order", "payment"]

    world.import_orders(world.order("1001", created_at=began))
    assert world.open_cases() == []
    assert [world.one("orders", id=id_)["result"] for id_ in ("1001", payment.id)] == [
        "matched",
        "unchecked",
    ]


def test_show_prints_the_trace_and_exits_1_for_an_unknown_id(world):
    world.waffo.create_payment("49.00", order_id="1001", user="buyer-7")
    world.derive()
    world.write_config()

    as_json = run_paydesk(world.folder, "show", "＃1001", "--json")
    (trace,) = json.loads(as_json.stdout)
    assert trace["verdicts"]["money"]["answer"] == "Yes: 49.00 USD was paid"
    assert trace["objects"][0]["amount"] == "49.00"
    assert trace["timeline"][1]["at"] == "2026-06-01T00:00:00Z"
    assert "buyer-7" not in as_json.stdout
    assert "Did the notification arrive? Yes" in run_paydesk(world.folder, "show", "1001").stdout
    unknown = run_paydesk(world.folder, "show", "nothing", "--json")
    assert (unknown.returncode, json.loads(unknown.stdout)) == (1, [])


def test_support_cannot_undo_a_link_that_finance_decided(world):
    world.import_orders(world.order("1001"), world.order("1002"))
    world.waffo.create_payment(order_id="1001")
    world.later(minutes=1)
    second = world.waffo.create_payment(order_id="1001")
    world.later(minutes=20)
    world.import_orders(world.order("1001", created_at=second.created_at))
    world.work()
    case = world.one("exceptions", kind="double_payment")
    decide(world.desk, FINANCE, case["id"], case["version"], "link", "Two orders", order_id="1002")

    with pytest.raises(Forbidden):
        attach_reference(world.desk, SUPPORT, "shop", "1001", second.id)
    assert world.one("payments", id=second.id)["order_id"] == "1002"
    attach_reference(world.desk, FINANCE, "shop", "1001", second.id)
    assert world.one("payments", id=second.id)["order_id"] == "1001"
