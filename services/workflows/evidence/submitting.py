"""The worker's part of answering by API: it submits confirmed evidence, once.

Every try begins with an inquiry, which shows whether an earlier try has arrived. The call is
recorded before it is made, and every try has the same idempotency key.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from hashlib import sha256
from threading import Event

from services.core.desk import Desk
from services.core.loops import Loop
from services.domain.actors import SYSTEM
from services.domain.disputes import DisputeStage, stage_of, submissions_of
from services.domain.errors import CouldNotCheck, InputError
from services.domain.objects import Phase
from services.domain.text import Message, msg
from services.providers.api import Outage
from services.providers.evidence import Draft
from services.state.chargebacks.model import Chargeback, DisputeResponse, demand_of
from services.state.inquiry.pacer import api_for
from services.state.outbox import raise_alert
from services.store.continuity.restores import latest_restore
from services.store.jobs import Job, Queue
from services.workflows.actions.runner import RETRY_WAITS
from services.workflows.evidence.dossier import Act, ApiSubmission, dossier_of
from services.workflows.evidence.drafts import (
    CurrentDispute,
    StagedCopy,
    evidence_api,
    load_chargeback,
    read_current,
)
from services.workflows.evidence.entries import NewEntry, new_entry

# The lease is renewed just before the call, and outlasts it. A job's key is its staging's id.
SUBMISSIONS = Queue("evidence", timedelta(minutes=5))


class _Superseded(Exception):
    """The submission was cancelled, or another worker has taken it over."""


def evidence_loops(desk: Desk) -> list[Loop]:
    """An account with the action off has a loop too, to settle what was confirmed earlier."""
    return [
        Loop(f"{name} evidence", partial(_turn, desk, name), name, [SUBMISSIONS.accounts_with_work])
        for name, provider in desk.accounts.items()
        if provider.evidence
    ]


def _turn(desk: Desk, account: str, _stop: Event) -> bool:
    with desk.db.write() as connection:
        due = SUBMISSIONS.due(connection, account, desk.clock())
        job = SUBMISSIONS.claim(connection, due[0], desk.clock()) if due else None
    if job is None:
        return False
    case = load_chargeback(desk, account, job.payload or "")
    submission = dossier_of(desk, SYSTEM, case).api_submission
    if submission and submission.is_pending and str(submission.staging.id) == job.key:
        with suppress(_Superseded):
            _Try(desk, job, case, submission).run()
    else:
        with desk.db.write() as connection:
            SUBMISSIONS.finish(connection, job)
    return True


@dataclass
class _Try:
    desk: Desk
    job: Job
    case: Chargeback
    submission: ApiSubmission
    # Whether a call may have gone out whose result is not known.
    may_have_arrived: bool = False

    def run(self) -> None:
        # A backup may be older than the record of a call.
        self.may_have_arrived = self.submission.was_called or self._was_restored()
        if (copy := StagedCopy.of(self.submission.staging)) is None:
            self._end(msg("The staged evidence has been erased."))
            return
        try:
            self._submit_unless_done(read_current(self.desk, self.case), copy)
        except InputError as error:
            self._end(error.message)
        except CouldNotCheck as error:
            why = msg("The provider gave no usable answer: {why}.", why=error.message)
            can_wait = self.may_have_arrived or isinstance(error, Outage)
            if can_wait and self.job.attempts <= len(RETRY_WAITS):
                self._try_later(why)
            else:
                self._end(why)

    def _submit_unless_done(self, current: CurrentDispute, copy: StagedCopy) -> None:
        staging = self.submission.staging
        if self._shows_a_submission(current.draft, copy):
            self._record_submission(current.draft, copy)
            return
        # A dispute that has moved on no longer shows whether the call came in time.
        if demand_of(current.case.state) == staging.demand:
            self.may_have_arrived = False
        current.require_as_staged(staging, copy)
        if self._was_restored():
            raise InputError(
                "The store was restored from a backup, which may lack a cancellation. "
                "Stage and confirm the evidence again."
            )
        with self._entry(Act.CALL) as entry:
            if not SUBMISSIONS.renew(entry.connection, self.job, self.desk.clock()):
                raise _Superseded
        # The key follows from the evidence alone, so a restored store arrives at the same one.
        key = sha256(json.dumps([self.case.id, copy.own]).encode()).hexdigest()
        api, evidence = api_for(self.desk, current.provider), evidence_api(current.provider)
        try:
            draft = evidence.submit(api, self.case.id, copy.own, f"paydesk-{key}")
        except CouldNotCheck:
            self.may_have_arrived = True
            raise
        self.may_have_arrived = True
        if not self._shows_a_submission(draft, copy):
            raise CouldNotCheck("the answer shows no submission")
        self._record_submission(draft, copy)
        # This brings the status up to date. If it fails, the next inquiry does.
        with suppress(CouldNotCheck, InputError):
            read_current(self.desk, self.case)

    def _shows_a_submission(self, draft: Draft, copy: StagedCopy) -> bool:
        dispute, provider = draft.dispute, self.desk.account(self.case.account)
        is_reviewed = provider.phase(dispute.kind, dispute.status) is Phase.UNDER_REVIEW
        # A provider need not count an appeal as one more submission.
        is_appealed = is_reviewed and stage_of(dispute) is DisputeStage.APPEAL
        return is_appealed or submissions_of(dispute) > copy.submissions

    def _was_restored(self) -> bool:
        with self.desk.db.read() as connection:
            restore = latest_restore(connection, self.case.account)
        confirmation = self.submission.confirmation
        return bool(restore and confirmation and confirmation.at < restore.noticed_at)

    def _record_submission(self, draft: Draft, copy: StagedCopy) -> None:
        """The provider shows a submission, which may be a person's on its own site."""
        held = {**draft.earlier_fields, **draft.fields}
        if any(held.get(name) != value for name, value in copy.own.items()):
            self._end(msg("The provider shows a submission of other evidence."))
            return
        staging, confirmation = self.submission.staging, self.submission.confirmation
        with self._entry(DisputeResponse.SUBMITTED) as entry:
            self._finish_job(entry)
            entry.values["file_body_id"] = staging.file_body_id
            if confirmation:
                entry.values["by"] = entry.audited["confirmed_by"] = confirmation.by
            same_stage = (
                draft.fields if draft.own_fields == copy.own_fields else draft.earlier_fields
            )
            if changed := copy.differences(same_stage):
                note = msg(
                    "These fields differ from what was confirmed: {fields}.",
                    fields=", ".join(changed),
                )
                self._tell(entry, note)

    def _end(self, why: Message) -> None:
        if self.may_have_arrived:
            act = Act.UNKNOWN
            note = msg(
                "It is not known whether the evidence was submitted. Look on the provider's "
                "site. {why}",
                why=why,
            )
        else:
            act, note = Act.NOT_SENT, msg("paydesk did not submit the evidence. {why}", why=why)
        with self._entry(act) as entry:
            self._finish_job(entry)
            self._tell(entry, note)

    def _try_later(self, why: Message) -> None:
        if self.may_have_arrived:
            note = msg(
                "It is not known yet whether the evidence was submitted. paydesk asks the "
                "provider before it tries again. {why}",
                why=why,
            )
        else:
            note = msg("The evidence is not submitted yet. paydesk tries again. {why}", why=why)
        due_at = self.desk.clock() + RETRY_WAITS[self.job.attempts - 1]
        with self._entry(Act.DELAY) as entry:
            if not SUBMISSIONS.retry_later(entry.connection, self.job, due_at):
                raise _Superseded
            self._tell(entry, note)

    @contextmanager
    def _entry(self, act: str) -> Iterator[NewEntry]:
        """The entry answers the demand that was staged for, even if a newer one has come."""
        with new_entry(self.desk, SYSTEM, self.case, act) as entry:
            entry.values |= {"item": self.job.key, "demand": self.submission.staging.demand}
            yield entry

    def _finish_job(self, entry: NewEntry) -> None:
        if SUBMISSIONS.finish(entry.connection, self.job) is None:
            raise _Superseded

    def _tell(self, entry: NewEntry, note: Message) -> None:
        """Also raises an alert, because the person who confirmed may have left the page."""
        entry.keep_note(note)
        id_, key = self.case.id, f"evidence {entry.act} {self.job.key} {self.case.id}"
        alert = msg("Chargeback {id}: {note}", id=id_, note=note)
        link = {"page": "chargebacks", "case": id_}
        raise_alert(entry.connection, self.case.account, key, alert, link, self.desk.clock())
