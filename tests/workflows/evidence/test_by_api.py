import json
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from zipfile import ZipFile

import httpx
import pytest
from pypdf import PdfReader
from sqlalchemy import select

from services.admin.maintenance.backup import back_up
from services.admin.maintenance.erasing import erase_order
from services.core.access.audit import AuditFilter, list_entries
from services.domain.actors import Actor, Forbidden, Proof, Role
from services.domain.errors import CouldNotCheck, InputError
from services.providers.api import Api
from services.providers.base import Unsupported
from services.providers.stripe.client import StripeClient
from services.providers.stripe.evidence import StripeEvidence
from services.state.chargebacks.board import find_chargebacks
from services.state.inquiry.pacer import api_for
from services.store.tables.alerts import alerts
from services.store.tables.facts import bodies
from services.worker import Worker
from services.workflows.evidence.dossier import Act, dossier_of
from services.workflows.evidence.drafts import StagedCopy
from services.workflows.evidence.pack import staged_document, submitted_pack
from services.workflows.evidence.recording import add_note, attach, remove
from services.workflows.evidence.responding import withdraw_submission
from services.workflows.evidence.staging import WouldReplace, cancel, confirm, stage
from tests.admin.maintenance.restoring import restore
from tests.pages.harness import ADMIN, open_page, text_of
from tests.state.chargebacks.work import SUPPORT, VIEWER, labels, press, write
from tests.stripe_sdk import sdk_client
from tests.workflows.evidence.files import image, pdf
from tests.world import FINANCE

STATEMENT = "Shipped on Friday & signed for.\n署名あり"
OTHER_FINANCE = Actor("second@example.com", Role.FINANCE, Proof.SIGNED_IN)


class Dispute:
    """A Stripe dispute with a statement, and the steps that people take on it."""

    def __init__(self, world, **options):
        self.world = world
        payment = world.stripe.create_payment("100.00", "USD", order_id="1001")
        self.at_stripe = world.stripe.create_dispute(payment, **options)
        world.work()
        write(world, self.case, STATEMENT)

    @property
    def case(self):
        return find_chargebacks(self.world.desk, self.at_stripe.id)[0]

    @property
    def dossier(self):
        return dossier_of(self.world.desk, SUPPORT, self.case)

    @property
    def last_step(self):
        return self.dossier.api_submission.steps[-1]

    def stage(self, **options):
        stage(self.world.desk, SUPPORT, self.case, **options)
        return self.dossier.api_submission.staging.id

    def confirm(self, staging_id=None):
        staging_id = staging_id or self.stage()
        confirm(self.world.desk, FINANCE, self.case, staging_id)
        return staging_id

    def work(self, **later):
        self.world.later(**later or {"seconds": 1})
        self.world.work()

    def alerts(self):
        with self.world.desk.db.read() as connection:
            return " ".join(map(str, connection.scalars(select(alerts.c.message))))


class Died(BaseException):
    pass


@pytest.fixture
def world(new_world):
    return new_world(with_stripe=True, accounts={"cards": {"actions": ["submit_evidence"]}})


@pytest.fixture
def dispute(world):
    return Dispute(world)


@pytest.fixture
def submits(world, monkeypatch):
    """The idempotency keys of the calls that submit. `then` runs once, after the next of them."""

    class Calls(list):
        then = None

    calls, handle = Calls(), world.stripe.handle

    def watching(request):
        response = handle(request)
        if request.method == "POST" and b"submit=true" in request.content:
            calls.append(request.headers["Idempotency-Key"])
            then, calls.then = calls.then, None
            if then:
                then()
        return response

    monkeypatch.setattr(world.stripe, "handle", watching)
    return calls


def die():
    raise Died


def test_the_bank_gets_what_was_read_back_and_no_note(world, dispute):
    desk, at_stripe = world.desk, dispute.at_stripe
    at_stripe.evidence["customer_name"] = "Fictional Buyer"
    attach(desk, SUPPORT, dispute.case, "receipt.pdf", pdf("Receipt 77"))
    attach(desk, SUPPORT, dispute.case, "door.png", image("PNG"))
    add_note(desk, SUPPORT, dispute.case, "We might lose this one")
    staging_id = dispute.stage()
    dispute.work()
    copy = StagedCopy.of(dispute.dossier.api_submission.staging)
    assert not at_stripe.submissions and world.open_cases() == ["chargeback_due"]
    assert copy.shown()["customer_name"] == "Fictional Buyer"

    with pytest.raises(Forbidden):
        confirm(desk, SUPPORT, dispute.case, staging_id)
    dispute.confirm(staging_id)
    with pytest.raises(InputError, match="being submitted"):
        write(world, dispute.case, "Too late")
    with pytest.raises(InputError, match="being submitted"):
        dispute.stage()
    dispute.work()

    (got,) = at_stripe.submissions
    assert got == copy.fields and got["uncategorized_text"] == STATEMENT
    file = world.stripe.books.files.by_id[got["uncategorized_file"]].content
    assert file == staged_document(desk, SUPPORT, dispute.case, staging_id)
    *pages, receipt, photo = PdfReader(BytesIO(file)).pages
    assert receipt.extract_text().strip() == "Receipt 77" and len(photo.images) == 1
    records = "".join(page.extract_text() for page in pages)
    assert at_stripe.id in records and "might lose" not in records + json.dumps(got)
    assert (dispute.case.state.status, dispute.case.response) == ("under_review", "submitted")
    assert not world.open_cases()

    pack = ZipFile(BytesIO(submitted_pack(desk, SUPPORT, dispute.case, dispute.last_step.id)))
    assert pack.read("evidence.pdf") == file and STATEMENT in pack.read("fields.txt").decode()
    with pytest.raises(InputError, match="cannot be taken back"):
        withdraw_submission(desk, FINANCE, dispute.case, "A mistake")
    trail = list_entries(desk, FINANCE, AuditFilter(text=at_stripe.id))[::-1]
    assert [(entry.action, entry.by) for entry in trail if entry.details.get("item")] == [
        ("evidence_stage", SUPPORT.name),
        ("evidence_confirm", FINANCE.name),
        ("evidence_call", "paydesk"),
        ("evidence_submitted", "paydesk"),
    ]
    assert "Shipped" not in repr(trail)


def test_stripes_sdk_reads_what_was_staged_over_http(world, dispute):
    with (
        world.stripe.serve() as url,
        httpx.Client() as http,
        sdk_client(url, world.stripe.api_key) as sdk,
    ):
        provider = world.desk.account("cards")
        evidence = StripeEvidence(
            StripeClient(provider.settings.model_copy(update={"api_url": url}))
        )
        api = Api(http, api_for(world.desk, provider).pacer, world.clock)
        draft = evidence.read_draft(json.dumps(world.stripe.document(dispute.at_stripe)).encode())
        evidence.stage(api, draft, STATEMENT, document := pdf("One"))
        read = sdk.v1.disputes.retrieve(dispute.at_stripe.id)
        file = sdk.v1.files.retrieve(read.evidence.uncategorized_file)
    assert (read.evidence.uncategorized_text, read.evidence_details.submission_count) == (
        STATEMENT,
        0,
    )
    assert (file.purpose, file.size) == ("dispute_evidence", len(document))


def test_by_default_files_go_to_stripes_other_host(world, dispute):
    hosts = []

    def answer(request):
        hosts.append(request.url.host)
        return world.stripe.handle(request)

    provider = world.desk.account("cards")
    evidence = StripeEvidence(StripeClient(provider.settings.model_copy(update={"api_url": None})))
    http = httpx.Client(transport=httpx.MockTransport(answer))
    draft = evidence.read_draft(json.dumps(world.stripe.document(dispute.at_stripe)).encode())
    evidence.stage(
        Api(http, api_for(world.desk, provider).pacer, world.clock), draft, "x", pdf("One")
    )
    assert hosts == ["files.stripe.com", "api.stripe.com"]

    document = world.stripe.document(dispute.at_stripe)
    document["payment_method_details"] = {"card": {"brand": "mastercard"}}
    unpaid = {"visa_compliance": {"status": "requires_fee_acknowledgement"}}
    document["evidence_details"]["enhanced_eligibility"] = unpaid
    special = evidence.read_draft(json.dumps(document).encode())
    assert (draft.limits.pages, draft.obstacle, special.limits.pages) == (49, None, 19)
    assert "network fee" in str(special.obstacle)


def test_each_stage_of_a_dispute_is_answered_anew(world):
    dispute = Dispute(world, status="warning_needs_response")
    for number, status in enumerate(("needs_response", "appeal_needs_response", "won")):
        write(world, dispute.case, f"Answer {number}")
        dispute.confirm()
        dispute.work()
        assert dispute.last_step.act == "submitted" and not dispute.last_step.note
        world.later(days=1)
        world.stripe.advance_dispute(dispute.at_stripe, status)
        dispute.work()
    first, second, appeal = dispute.at_stripe.submissions
    assert [got["uncategorized_text"] for got in (first, second, appeal)] == [
        "Answer 0",
        "Answer 1",
        "Answer 1",
    ]
    card = appeal["appeal"]["card"]
    assert (card["reason_for_filing"], len(card["supporting_files"])) == ("Answer 2", 1)


def test_a_worker_that_dies_after_the_call_does_not_repeat_it(world, dispute, submits):
    dispute.confirm()
    submits.then = die
    with pytest.raises(Died):
        world.work()
    assert "result is not known" in text_of(
        open_page("chargebacks", world.desk, case=dispute.case.id)
    )
    with pytest.raises(InputError, match="too late"):
        cancel(world.desk, FINANCE, dispute.case, dispute.dossier.api_submission.staging.id)
    # By the time that a worker is back, the bank has asked anew.
    world.later(days=2)
    world.stripe.advance_dispute(dispute.at_stripe, "needs_response")
    dispute.work()
    assert (len(submits), dispute.last_step.act) == (1, "submitted")
    assert dispute.case.response is None and world.open_cases() == ["chargeback_due"]
    app = open_page("chargebacks", world.desk, case=dispute.case.id)
    assert "Stage the evidence" in labels(app) and "has taken the submission" not in text_of(app)


def test_a_stalled_worker_and_its_successor_record_one_submission(world, dispute, submits):
    def take_over():
        world.later(minutes=6)
        Worker(world.desk).run_once()

    dispute.confirm()
    submits.then = take_over
    dispute.work()
    assert (len(submits), len(dispute.dossier.of("submitted"))) == (1, 1)


@pytest.mark.parametrize(("fault", "calls"), [("cut_off", 1), ("500", 2), ("html", 2)])
def test_an_unusable_answer_is_unknown_until_stripe_is_asked(world, dispute, submits, fault, calls):
    dispute.confirm()
    world.stripe.faults.add(fault, times=1, method="POST")
    dispute.work()
    assert "not known yet" in str(dispute.last_step.note) and "not known yet" in dispute.alerts()
    dispute.work(minutes=2)
    assert (dispute.last_step.act, len(dispute.at_stripe.submissions)) == ("submitted", 1)
    assert submits == submits[:1] * calls


def test_an_outcome_that_cannot_be_learnt_stays_unknown(world, dispute, submits):
    dispute.confirm()
    world.stripe.faults.add("lost_answer", times=1, method="POST")
    dispute.work()
    world.stripe.key.expired = True
    for _ in range(7):
        dispute.work(hours=2)
    assert dispute.last_step.act == Act.UNKNOWN and dispute.case.response is None
    assert "It is not known whether" in dispute.alerts()
    assert len(dispute.at_stripe.submissions) == 1


def test_two_people_who_confirm_together_submit_once(world, dispute, submits):
    staging_id, case = dispute.stage(), dispute.case
    with ThreadPoolExecutor(2) as pool:
        tries = [
            pool.submit(confirm, world.desk, person, case, staging_id)
            for person in (FINANCE, OTHER_FINANCE)
        ]
    (refusal,) = (each.exception() for each in tries if each.exception())
    assert "has confirmed this already" in str(refusal)
    dispute.work()
    assert len(submits) == 1


@pytest.mark.parametrize("lost", ["submission", "cancellation"])
def test_a_restored_store_submits_nothing(world, dispute, submits, tmp_path, lost):
    if not world.desk.db.is_sqlite:
        pytest.skip("`backup` copies SQLite stores only.")
    staging_id = dispute.confirm()
    back_up(world.desk, tmp_path / "backup.db")
    if lost == "cancellation":
        cancel(world.desk, FINANCE, dispute.case, staging_id)
    dispute.work(minutes=1)
    restore(world, tmp_path / "backup.db")
    dispute.work(days=2)
    expected = (1, "submitted") if lost == "submission" else (0, Act.NOT_SENT)
    assert (len(submits), dispute.last_step.act) == expected


def edit_at_stripe(dispute):
    dispute.at_stripe.evidence["product_description"] = "Typed in the Dashboard"


CHANGES = {
    "product_description": edit_at_stripe,
    "deadline passed": lambda d: d.world.later(days=11),
    "allows no answer": lambda d: setattr(d.at_stripe, "due_by", 0),
    "its status is lost": lambda d: setattr(d.at_stripe, "status", "lost"),
    "actions do not list": lambda d: d.world.reconfigure(accounts={"cards": {"actions": []}}),
}


@pytest.mark.parametrize("cause", CHANGES)
def test_a_change_before_the_confirmation_refuses_it(dispute, submits, cause):
    staging_id = dispute.stage()
    CHANGES[cause](dispute)
    with pytest.raises(InputError, match=cause):
        dispute.confirm(staging_id)
    dispute.work()
    assert not submits


def submit_other_evidence(dispute):
    dispute.at_stripe.evidence["uncategorized_text"] = "Another text"
    dispute.at_stripe.submissions.append(dispute.at_stripe.evidence)


LATER_CHANGES = CHANGES | {
    "permission to write Disputes": lambda d: d.world.stripe.key.permissions.remove(
        "dispute_write"
    ),
    "submission of other evidence": submit_other_evidence,
}


@pytest.mark.parametrize("cause", LATER_CHANGES)
def test_a_change_after_the_confirmation_stops_the_worker(dispute, cause):
    dispute.confirm()
    LATER_CHANGES[cause](dispute)
    before = len(dispute.at_stripe.submissions)
    dispute.work()
    assert dispute.last_step.act == Act.NOT_SENT and cause in str(dispute.last_step.note)
    assert cause in dispute.alerts() and len(dispute.at_stripe.submissions) == before
    write(dispute.world, dispute.case, "It can be edited again.")


def test_a_confirmation_holds_only_for_what_was_seen(world, dispute):
    seen = dispute.stage()
    write(world, dispute.case, "A better statement.")
    with pytest.raises(InputError, match="changed since it was staged"):
        dispute.confirm(seen)
    newer = dispute.stage()
    with pytest.raises(InputError, match="staged again"):
        dispute.confirm(seen)
    cancel(world.desk, FINANCE, dispute.case, dispute.confirm(newer))
    dispute.work()
    assert not dispute.at_stripe.submissions
    dispute.confirm()
    dispute.work()
    assert dispute.at_stripe.submissions[0]["uncategorized_text"] == "A better statement."


def test_staging_asks_before_it_replaces_what_was_typed_at_stripe(dispute):
    held = dispute.at_stripe.evidence
    held["uncategorized_text"] = "Typed in the Dashboard"
    with pytest.raises(WouldReplace) as first:
        dispute.stage()
    held["uncategorized_text"] = "Typed again"
    with pytest.raises(WouldReplace) as second:
        dispute.stage(replacing=first.value.fields)
    dispute.stage(replacing=second.value.fields)
    assert dispute.at_stripe.evidence["uncategorized_text"] == STATEMENT


def attaching(name, content):
    return lambda d: attach(d.world.desk, SUPPORT, d.case, name, content())


UNFIT = {
    "20,001 characters": lambda d: write(d.world, d.case, "あ" * 20_001),
    "limit is 150,000": lambda d: d.at_stripe.evidence.update(billing_address="x" * 149_990),
    "limit is 49": attaching("long.pdf", lambda: pdf(*"x" * 49)),
    "limit is 4,500,000": attaching("big.pdf", lambda: pdf("x", padding=4_500_000)),
    "cut.pdf cannot be read": attaching("cut.pdf", lambda: pdf("x")[:200]),
    "Write your statement": lambda d: write(d.world, d.case, ""),
    "permission to write Files": lambda d: d.world.stripe.key.permissions.remove("file_write"),
    "deadline passed": CHANGES["deadline passed"],
    "allows no answer": CHANGES["allows no answer"],
}


@pytest.mark.parametrize("cause", UNFIT)
def test_what_stripe_would_not_take_is_refused_before_any_upload(world, dispute, cause):
    UNFIT[cause](dispute)
    with pytest.raises(InputError, match=cause):
        dispute.stage()
    assert not world.stripe.books.files.by_id and dispute.dossier.api_submission is None


def test_a_failed_staging_can_be_repeated(world, dispute):
    world.stripe.faults.add("500", times=1, only="disputes", method="POST")
    with pytest.raises(CouldNotCheck, match="Nothing was submitted"):
        dispute.stage()
    assert dispute.stage()


def test_staged_copies_are_encrypted_and_erased(world, dispute):
    def stored():
        ids = [
            id_ for e in dispute.dossier.of(Act.STAGE) for id_ in (e.text_body_id, e.file_body_id)
        ]
        with world.desk.db.read() as connection:
            return connection.scalars(select(bodies.c.sealed).where(bodies.c.id.in_(ids))).all()

    attach(world.desk, SUPPORT, dispute.case, "wrong.pdf", pdf("Another customer"))
    staging_id = dispute.stage()
    assert len(stored()) == 2 and not any(b"Shipped" in b or b"%PDF" in b for b in stored())
    remove(world.desk, SUPPORT, dispute.case, dispute.dossier.attachments[0].id)
    with pytest.raises(InputError):
        staged_document(world.desk, SUPPORT, dispute.case, staging_id)
    dispute.confirm()
    dispute.work()
    world.later(days=1)
    world.stripe.advance_dispute(dispute.at_stripe, "won")
    dispute.work()
    assert len(stored()) == 2
    erase_order(world.desk, ADMIN, "cards", "1001")
    assert stored() == []
    assert "has taken the submission" in text_of(
        open_page("chargebacks", world.desk, case=dispute.case.id)
    )


def test_only_finance_is_offered_the_submission(world, dispute):
    def page(person):
        return open_page("chargebacks", world.desk, person, case=dispute.case.id)

    app = page(SUPPORT)
    press(app, "Stage the evidence")
    assert STATEMENT in [code.value for code in app.code]
    assert "Submit to the bank" not in labels(app) and "Submit to the bank" in labels(page(FINANCE))
    viewers = page(VIEWER)
    assert not viewers.code and "Stage the evidence" not in labels(viewers)


def test_the_action_is_off_by_default_and_needs_the_ability(new_world):
    world = new_world(with_stripe=True)
    dispute = Dispute(world)
    with pytest.raises(InputError, match="do not list submit_evidence"):
        dispute.stage()
    assert "Stage the evidence" not in labels(
        open_page("chargebacks", world.desk, case=dispute.case.id)
    )
    with pytest.raises(Unsupported, match="Remove submit_evidence from account shop"):
        world.reconfigure(accounts={"shop": {"actions": ["submit_evidence"]}})
