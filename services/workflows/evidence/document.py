"""The content of the evidence PDF, which the provider and the bank read."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from services.core.desk import Desk
from services.domain.clock import local_time
from services.domain.money import money
from services.domain.text import Message, msg
from services.state.chargebacks.context import ChargebackContext, context_of
from services.state.chargebacks.model import Chargeback
from services.state.reconciliation.payment_money import first_cycle_of
from services.workflows.evidence.dossier import Dossier, DossierEntry
from services.workflows.evidence.pdf import PdfSection, render_pdf
from services.workflows.support.timeline.building import timeline_of
from services.workflows.support.timeline.model import EntrySource, TimelineEntry
from services.workflows.support.wording import Mood

# The merchant's own decisions and delivery troubles are not for the bank.
_TOLD = {
    EntrySource.ORDER,
    EntrySource.ATTEMPT,
    EntrySource.RECEIPT,
    EntrySource.INQUIRY,
    EntrySource.STATEMENT,
}


def evidence_document(
    desk: Desk,
    case: Chargeback,
    dossier: Dossier,
    render: Callable[[Message], str],
    *,
    with_statement: bool = True,
) -> bytes:
    return _Writer(desk, render).document(case, dossier, with_statement=with_statement)


def attachment_names(dossier: Dossier) -> dict[str, DossierEntry]:
    """The attachments by their path in the pack. Erased ones are left out."""
    numbered = enumerate(dossier.attachments, 1)
    return {f"attachments/{number:02}-{each.text}": each for number, each in numbered if each.text}


@dataclass(frozen=True)
class _Writer:
    desk: Desk
    render: Callable[[Message], str]

    def document(self, case: Chargeback, dossier: Dossier, *, with_statement: bool) -> bytes:
        context = context_of(self.desk, case)
        statement = [
            (self.text(part.at), part.text) for part in dossier.statement_parts if part.text
        ]
        files = [(str(number), name) for number, name in enumerate(attachment_names(dossier), 1)]
        sections = [
            self.chargeback(case),
            PdfSection(
                self.text(msg("The merchant's statement")), statement if with_statement else []
            ),
            self.order(case, context),
            self.payment(case, context),
            self.refunds(context),
            PdfSection(self.text(msg("Attachments")), files),
            self.timeline(case),
        ]
        title = self.text(msg("Evidence for chargeback {id}", id=case.id))
        footer = self.text(msg("Made on {time}", time=self.text(self.desk.clock())))
        return render_pdf(title, footer, sections)

    def text(self, value: object) -> str:
        if isinstance(value, datetime):
            return local_time(value, self.desk.settings.timezone)
        return self.render(value) if isinstance(value, Message) else str(value)

    def section(self, heading: Message, *rows: tuple[object, object]) -> PdfSection:
        known = [(self.text(label), self.text(value)) for label, value in rows if value]
        return PdfSection(self.text(heading), known)

    def chargeback(self, case: Chargeback) -> PdfSection:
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

    def order(self, case: Chargeback, context: ChargebackContext) -> PdfSection:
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

    def payment(self, case: Chargeback, context: ChargebackContext) -> PdfSection:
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

    def refunds(self, context: ChargebackContext) -> PdfSection:
        rows: list[tuple[object, object]] = [
            (refund.happened_at, f"{refund.money or '?'} · {refund.status} · {refund.object_id}")
            for refund in context.refunds
        ]
        return self.section(msg("Refunds"), *(rows or [(msg("Status"), msg("Not on record"))]))

    def timeline(self, case: Chargeback) -> PdfSection:
        entries = timeline_of(self.desk, case.account, case.state.ref)
        told = (e for e in entries if e.source in _TOLD and not _is_failed_inquiry(e))
        rows = [(e.at, f"{self.text(e.text)}\n{e.about}") for e in told]
        return self.section(msg("Timeline"), *rows)


def _is_failed_inquiry(entry: TimelineEntry) -> bool:
    return entry.source == EntrySource.INQUIRY and entry.mood == Mood.WAITING
