from datetime import timedelta
from io import BytesIO
from zipfile import ZipFile

import pytest
from pypdf import PdfReader
from sqlalchemy import select

from services.access.trail import recorded_actions
from services.chargebacks.board import find_chargebacks
from services.chargebacks.model import Response
from services.domain.actors import Actor, Forbidden, Proof, Role
from services.domain.errors import InputError
from services.domain.objects import Snapshot
from services.evidence.checklist import checklist_for
from services.evidence.dossier import dossier_of
from services.evidence.files import MAX_FILES
from services.evidence.pack import evidence_pack
from services.evidence.recording import add_note, attach, remove, respond, tick
from services.store.tables import metadata
from tests.pages.harness import open_page, text_of
from tests.world import FINANCE

PNG = b"\x89PNG\r\n\x1a\nsigned for by the customer"
VIEWER = Actor("viewer", Role.VIEWER, Proof.SIGNED_IN)
SUPPORT = Actor("support", Role.SUPPORT, Proof.SIGNED_IN)


@pytest.fixture
def case(world):
    payment = world.waffo.create_payment("5000", "JPY", order_id="注文-1001")
    world.waffo.create_refund(payment, "1200")
    made = world.waffo.create_chargeback(payment, reason="商品が届かない")
    world.import_orders(world.order("注文-1001", amount="5000", currency="JPY", refunded="1200"))
    world.work()
    return find_chargebacks(world.desk, made.id)[0]


def unpacked(world, case):
    archive = ZipFile(BytesIO(evidence_pack(world.desk, SUPPORT, case)))
    pages = PdfReader(archive.open("evidence.pdf")).pages
    return archive, pages, "\n".join(page.extract_text() for page in pages)


def test_the_pack_holds_the_story_in_an_embedded_font_with_the_attachments(world, case):
    add_note(world.desk, SUPPORT, case, '配達済みです <img src="x.png"/> &amp; 한')
    attach(world.desk, SUPPORT, case, "..\\../受領書 (1).exe", PNG)
    archive, pages, text = unpacked(world, case)
    assert archive.namelist() == ["evidence.pdf", "attachments/01-受領書_1.png"]
    assert archive.read("attachments/01-受領書_1.png") == PNG
    for part in ("商品が届かない", "注文-1001", "5,000 JPY", "1,200 JPY", case.state.payment_id):
        assert part in text
    assert '配達済みです <img src="x.png"/> &amp; [U+D55C]' in text
    fonts = [font.get_object() for font in pages[0]["/Resources"]["/Font"].values()]
    assert any("/FontFile2" in font.get("/FontDescriptor", {}) for font in fonts)
    assert {"evidence_note", "evidence_attach", "evidence_pack"} <= set(
        recorded_actions(world.desk)
    )


@pytest.mark.parametrize(
    "note", ["配" * 3999 + "終", "a short line of text\n" * 190 + "終"], ids=["wide", "tall"]
)
def test_the_longest_note_runs_on_over_pages(world, case, note):
    add_note(world.desk, SUPPORT, case, note)
    _, pages, text = unpacked(world, case)
    assert len(pages) > 2
    assert "終" in text


def test_notes_and_files_are_encrypted_and_can_be_erased(world, case):
    def stored():
        with world.desk.db.read() as connection:
            tables = [metadata.tables[n] for n in ("bodies", "evidence_entries", "audit_entries")]
            return [row for table in tables for row in connection.execute(select(table))]

    add_note(world.desk, SUPPORT, case, "Taro signed")
    attach(world.desk, SUPPORT, case, "Taro.png", PNG)
    everything = repr([tuple(row) for row in stored()])
    assert "Taro" not in everything
    assert "signed for" not in everything
    dossier = dossier_of(world.desk, SUPPORT, case)
    for entry in dossier.notes + dossier.attachments:
        remove(world.desk, SUPPORT, case, entry.id)
    assert not [row for row in stored() if str(row[0]).startswith("evidence-")]
    archive, _, text = unpacked(world, case)
    assert archive.namelist() == ["evidence.pdf"]
    assert "Taro" not in text


def test_files_past_a_limit_are_refused_by_their_content(world, case):
    for content, cause in [(b"<html>", "not a PDF"), (b"", "not a PDF"), (PNG * 400_000, "10 MB")]:
        with pytest.raises(InputError, match=cause):
            attach(world.desk, SUPPORT, case, "proof.pdf", content)
    for _ in range(MAX_FILES):
        attach(world.desk, SUPPORT, case, "proof.png", PNG)
    with pytest.raises(InputError, match="at most 20"):
        attach(world.desk, SUPPORT, case, "proof.png", PNG)
    assert len(set(unpacked(world, case)[0].namelist())) == MAX_FILES + 1


def test_roles_hold_in_the_service(world, case):
    add_note(world.desk, SUPPORT, case, "Taro signed")
    desk = world.desk
    for act in (
        lambda: add_note(desk, VIEWER, case, "x"),
        lambda: attach(desk, VIEWER, case, "a.png", PNG),
        lambda: tick(desk, VIEWER, case, "receipt", done=True),
        lambda: remove(desk, VIEWER, case, 1),
        lambda: evidence_pack(desk, VIEWER, case),
        lambda: respond(desk, SUPPORT, case, Response.ACCEPT),
    ):
        with pytest.raises(Forbidden):
            act()
    assert "Taro" not in text_of(open_page("chargebacks", desk, VIEWER, case=case.id))


def test_a_submission_answers_only_the_demand_that_was_seen(world, case):
    respond(world.desk, FINANCE, case, Response.SUBMITTED)
    world.later(hours=1)
    anew = world.waffo.books.chargebacks[case.id]
    deadline = anew.deadline + timedelta(days=9)
    world.waffo.advance_chargeback(anew, "SECOND_CYCLE_RESPONSE_REQUIRED", deadline=deadline)
    world.work()
    assert find_chargebacks(world.desk, case.id)[0].response is None
    with pytest.raises(InputError, match="changed"):
        respond(world.desk, FINANCE, case, Response.SUBMITTED)


@pytest.mark.parametrize(
    ("code", "reason", "kind"),
    [
        ("10.4", None, "Fraud or not recognised"),
        ("13.3", "Refund wanted", "Not as described"),
        (None, "PRODUCT_NOT_RECEIVED", "Not received"),
        ("X9", "二重請求", "Duplicate or wrong amount"),
        (None, None, "Any reason"),
    ],
)
def test_the_checklist_follows_the_reason(code, reason, kind):
    said = Snapshot("chargeback", reason_code=code, reason=reason)
    assert str(checklist_for(said).name) == kind


def test_the_page_warns_of_a_refund_and_records_the_work(world, case):
    app = open_page("chargebacks", world.desk, SUPPORT, case=case.id)
    assert "already has refunds of 1,200 JPY" in text_of(app)

    def press(label):
        next(button for button in app.button if button.label == label).click().run()

    app.checkbox[0].check().run()
    app.text_area[0].set_value("Delivered on Monday")
    press("Add note")
    press("Will accept")
    assert "needs the finance role" in text_of(app)
    press("Submitted")
    assert "Submitted: support, 2026-06-01 00:00 UTC" in text_of(app)
    dossier = dossier_of(world.desk, SUPPORT, case)
    assert (dossier.ticked, dossier.notes[0].text) == ({"receipt"}, "Delivered on Monday")
