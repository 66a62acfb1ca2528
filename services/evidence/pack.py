"""The evidence pack: a PDF for the provider and the bank, zipped with the attachments."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from services.access import audit
from services.chargebacks.context import Context, context_of
from services.chargebacks.model import Chargeback, first_cycle_of
from services.desk import Desk
from services.domain.actors import Actor, Role
from services.domain.clock import local_time
from services.domain.money import money
from services.domain.text import Message, msg
from services.evidence.dossier import Dossier, dossier_of
from services.evidence.pdf import Section, render_pdf
from services.store.bodies import load_body
from services.support.entry import Source
from services.support.timeline import timeline_of

ZIP_TYPE = "application/zip"
# The merchant's own decisions and delivery troubles are not for the bank.
_TOLD = {Source.ORDER, Source.ATTEMPT, Source.RECEIPT, Source.INQUIRY, Source.STATEMENT}


def evidence_pack(
    desk: Desk, actor: Actor, case: Chargeback, render: Callable[[Message], str] = str
) -> bytes:
    actor.require_named(Role.SUPPORT)
    dossier = dossier_of(desk, actor, case)
    files = _files(desk, dossier)
    packed = BytesIO()
    with ZipFile(packed, "w") as archive:
        document = _Writer(desk, render).document(case, dossier, list(files))
        archive.writestr("evidence.pdf", document, ZIP_DEFLATED)
        for name, content in files.items():
            archive.writestr(name, content)
    with desk.db.write() as connection:
        details = {"account": case.account, "attachments": len(files)}
        audit.record(desk, connection, actor, "evidence_pack", case.id, **details)
    return packed.getvalue()


def _files(desk: Desk, dossier: Dossier) -> dict[str, bytes]:
    """Those that have not been erased."""
    with desk.db.read() as connection:
        return {
            f"attachments/{number:02}-{entry.text}": body.content
            for number, entry in enumerate(dossier.attachments, 1)
            if entry.text
            and (body := load_body(connection, desk.keyring, entry.file_body_id or ""))
        }


@dataclass(frozen=True)
class _Writer:
    desk: Desk
    render: Callable[[Message], str]

    def document(self, case: Chargeback, dossier: Dossier, file_names: list[str]) -> bytes:
        context = context_of(self.desk, case)
        notes = [(self.text(note.at), note.text) for note in dossier.notes if note.text]
        files = [(str(number), name) for number, name in enumerate(file_names, 1)]
        sections = [
            self.chargeback(case),
            Section(self.text(msg("The merchant's statement")), notes),
            self.order(case, context),
            self.payment(case, context),
            self.refunds(context),
            Section(self.text(msg("Attachments")), files),
            self.timeline(case),
        ]
        title = self.text(msg("Evidence for chargeback {id}", id=case.id))
        footer = self.text(msg("Made on {time}", time=self.text(self.desk.clock())))
        return render_pdf(title, footer, sections)

    def text(self, value: object) -> str:
        if isinstance(value, datetime):
            return local_time(value, self.desk.settings.timezone)
        return self.render(value) if isinstance(value, Message) else str(value)

    def section(self, heading: Message, *rows: tuple[object, object]) -> Section:
        known = [(self.text(label), self.text(value)) for label, value in rows if value]
        return Section(self.text(heading), known)

    def chargeback(self, case: Chargeback) -> Section:
        state, provider = case.state, self.desk.accounts.get(case.account)
        return self.section(
            msg("Chargeback"),
            (msg("Merchant"), provider and provider.merchant),
            (msg("Amount"), state.money),
            (msg("Reason"), " ".join(filter(None, [state.reason_code, state.reason]))),
            (msg("Status"), state.status),
            (msg("Opened"), state.created_at),
            (msg("Deadline"), state.due_at),
            (msg("First cycle"), first_cycle_of(state)),
        )

    def order(self, case: Chargeback, context: Context) -> Section:
        named, order = (msg("Order"), case.state.order_id), context.order
        if order is None:
            return self.section(msg("Order"), named, (msg("Status"), msg("Not on record")))
        return self.section(
            msg("Order"),
            named,
            (msg("Status"), order.shop_status),
            (msg("Amount"), money(order.amount, order.currency)),
            (msg("Created"), order.created_at),
            (msg("Paid"), order.paid_at),
            (msg("Payment method"), order.payment_method),
        )

    def payment(self, case: Chargeback, context: Context) -> Section:
        named, payment = (msg("Payment"), case.state.payment_id), context.payment
        if payment is None:
            return self.section(msg("Payment"), named, (msg("Status"), msg("Not on record")))
        return self.section(
            msg("Payment"),
            named,
            (msg("Request id"), payment.request_id),
            (msg("Status"), payment.status),
            (msg("Amount"), payment.money),
            (msg("When"), payment.changed_at),
            (msg("Subscription"), payment.subscription_id),
        )

    def refunds(self, context: Context) -> Section:
        rows: list[tuple[object, object]] = [
            (refund.happened_at, f"{refund.money or '?'} · {refund.status} · {refund.object_id}")
            for refund in context.refunds
        ]
        return self.section(msg("Refunds"), *(rows or [(msg("Status"), msg("Not on record"))]))

    def timeline(self, case: Chargeback) -> Section:
        entries = timeline_of(self.desk, case.account, case.state.ref)
        rows = [(e.at, f"{self.text(e.text)}\n{e.about}") for e in entries if e.source in _TOLD]
        return self.section(msg("Timeline"), *rows)
