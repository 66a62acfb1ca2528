"""The part of the Stripe stand-in that creates disputes and takes their evidence."""

from copy import deepcopy
from datetime import timedelta
from typing import Unpack

from services.demo.sandbox.provider import Sending
from services.demo.sandbox.stripe.amounts import Amount, to_minor
from services.demo.sandbox.stripe.documents import EVIDENCE_FILES, EVIDENCE_TEXTS
from services.demo.sandbox.stripe.objects import Dispute, File
from services.demo.sandbox.stripe.payments import Payment, Payments, charge_of
from services.demo.sandbox.stripe.wire import (
    StripeError,
    Upload,
    allow_only,
    as_array,
    as_boolean,
    missing,
)
from services.demo.sandbox.wire import Json

TIME_TO_ANSWER = timedelta(days=10)
CLOSED = ("won", "lost", "warning_closed", "prevented")
MAX_FIELD_CHARACTERS = 20_000
MAX_EVIDENCE_CHARACTERS = 150_000
MAX_FILE_BYTES = 5_000_000
MAX_EVIDENCE_BYTES = 4_500_000
FILE_TYPES = {b"%PDF-": "pdf", b"\x89PNG": "png", b"\xff\xd8\xff": "jpg"}


class Disputes(Payments):
    dispute_fee = 1500  # in the smallest unit of the balance's currency, and never returned

    def create_dispute(
        self,
        payment: Payment,
        amount: Amount | None = None,
        *,
        status: str = "needs_response",
        reason: str = "fraudulent",
        due_in: timedelta | None = TIME_TO_ANSWER,
        **sending: Unpack[Sending],
    ) -> Dispute:
        """With `due_in=None` the bank allows no answer. A `warning_` status moves no money."""
        with self.lock:
            charge = charge_of(payment)
            currency = charge.purchase.currency
            dispute = Dispute(
                id=self._new_id("du"),
                created=self.now,
                charge=charge,
                amount=charge.amount_captured if amount is None else to_minor(amount, currency),
                status=status,
                reason=reason,
                due_by=self._deadline(due_in),
            )
            charge.disputes.append(self.books.disputes.add(dispute))
            return self._announce(dispute, "created", None, sending)

    def advance_dispute(
        self,
        dispute: Dispute,
        status: str,
        *,
        due_in: timedelta | None = TIME_TO_ANSWER,
        **sending: Unpack[Sending],
    ) -> Dispute:
        """Any status may follow any other. One that needs a response sets a new deadline."""
        with self.lock:
            previous, dispute.status = {"status": dispute.status}, status
            if status.endswith("needs_response"):
                dispute.due_by = self._deadline(due_in)
            event = "closed" if status in CLOSED else "updated"
            return self._announce(dispute, event, previous, sending)

    def _announce(
        self, dispute: Dispute, event: str, previous: Json | None, sending: Sending
    ) -> Dispute:
        movement = self._move_funds(dispute)
        self.emit(f"charge.dispute.{event}", dispute, previous, **sending)
        if movement:
            self.emit(f"charge.dispute.{movement}", dispute, **sending)
        return dispute

    def _move_funds(self, dispute: Dispute) -> str | None:
        """Withdraw or return the amount as the status requires, and name the event for that."""
        status, currency = dispute.status, dispute.charge.purchase.currency
        withdrawn = len(dispute.transactions) % 2 == 1
        if withdrawn and status == "won":
            back = self._book(dispute, "adjustment", "dispute_reversal", dispute.amount, currency)
            dispute.transactions.append(back)
            return "funds_reinstated"
        if withdrawn or status.startswith("warning_") or status in ("won", "prevented"):
            return None
        out = self._book(dispute, "adjustment", "dispute", -dispute.amount, currency)
        out.fee = 0 if dispute.transactions else self.dispute_fee
        dispute.transactions.append(out)
        return "funds_withdrawn"

    def _deadline(self, due_in: timedelta | None) -> int:
        return 0 if due_in is None else self.now + int(due_in.total_seconds())

    def _update_dispute(self, dispute: Dispute, params: Json) -> Dispute:
        """`POST /v1/disputes/ID` submits the evidence to the bank, unless `submit` is false."""
        allow_only(params, ("evidence", "submit"))
        submit = as_boolean(params.get("submit", "true"), "submit")
        evidence = self._merged_evidence(dispute, params.get("evidence", {}))
        if dispute.status in CLOSED:
            raise StripeError("This dispute is already closed")
        if not dispute.status.endswith("needs_response"):
            raise StripeError(
                "You have reached the maximum number of evidence submissions for this dispute."
            )
        if not dispute.due_by:
            raise StripeError("The bank does not allow a response to this dispute.")
        dispute.evidence = evidence
        if not submit:
            self.emit("charge.dispute.updated", dispute)
            return dispute
        dispute.submissions.append(deepcopy(evidence))
        dispute.past_due = self.now > dispute.due_by
        return self.advance_dispute(
            dispute, dispute.status.replace("needs_response", "under_review")
        )

    def _merged_evidence(self, dispute: Dispute, changes: object) -> Json:
        """Fields that are not sent keep their value, and an empty one is cleared."""
        if not isinstance(changes, dict):
            raise StripeError("Invalid object", param="evidence")
        allow_only(changes, (*EVIDENCE_FILES, *EVIDENCE_TEXTS, "appeal"))
        if appeal := changes.get("appeal"):
            changes = changes | {"appeal": read_appeal(appeal)}
        evidence = {name: value for name, value in (dispute.evidence | changes).items() if value}
        card = evidence.get("appeal", {}).get("card", {})
        texts = {name: evidence.get(name, "") for name in EVIDENCE_TEXTS}
        for name, text in texts.items():
            if len(text) > MAX_FIELD_CHARACTERS:
                raise StripeError("Must be at most 20000 characters", param=f"evidence[{name}]")
        if sum(map(len, texts.values())) > MAX_EVIDENCE_CHARACTERS:
            raise StripeError("The evidence must be at most 150000 characters", param="evidence")
        file_ids = [evidence[name] for name in EVIDENCE_FILES if name in evidence]
        self._check_files(file_ids + card.get("supporting_files", []))
        return evidence

    def _check_files(self, file_ids: list[str]) -> None:
        files = self.books.files.by_id
        for file_id in file_ids:
            if file_id not in files:
                raise missing("file upload", file_id, "evidence")
        if sum(len(files[file_id].content) for file_id in file_ids) > MAX_EVIDENCE_BYTES:
            raise StripeError("The evidence's files must be at most 4.5 MB", param="evidence")

    def _upload_file(self, params: Json) -> File:
        """`POST /v1/files`, which Stripe serves on another host than the rest of its API."""
        allow_only(params, ("file", "purpose"))
        upload = params.get("file")
        if not isinstance(upload, Upload):
            raise StripeError(
                "Missing required param: file.", code="parameter_missing", param="file"
            )
        if params.get("purpose") != "dispute_evidence":
            raise StripeError("Invalid purpose", param="purpose")
        types = [type for start, type in FILE_TYPES.items() if upload.content.startswith(start)]
        if not types or len(upload.content) > MAX_FILE_BYTES:
            raise StripeError("The file must be a PDF, JPEG or PNG of at most 5 MB.", param="file")
        file = File(
            id=self._new_id("file"),
            created=self.now,
            filename=upload.filename,
            purpose=params["purpose"],
            type=types[0],
            content=upload.content,
        )
        return self.books.files.add(file)


def read_appeal(appeal: Json) -> Json:
    allow_only(appeal, ["card"])
    card = dict(appeal["card"])
    allow_only(card, ("reason_for_filing", "supporting_files"))
    files = card.get("supporting_files") or {}
    return {"card": card | {"supporting_files": as_array(files, "supporting_files")}}
