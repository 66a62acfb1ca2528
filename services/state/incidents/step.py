"""One case for an outage, in place of one for each delivery that it made fail."""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import exists, select

from services.domain.findings import CaseKind, Finding
from services.domain.objects import Ref
from services.domain.text import msg
from services.state.coverage.blind_spots import Remedy, blind_spots
from services.state.coverage.gaps import Gap, GapKind
from services.state.coverage.wording import describe, doubt_about
from services.state.deliveries.filters import SHOP_HAS_IT, UNDELIVERED, state_at
from services.state.deliveries.model import State
from services.state.incidents.effects import affected_objects, caused, unchecked_orders
from services.state.incidents.queries import incidents_in_doubt
from services.state.incidents.tracking import track_incidents
from services.state.passes import Pass
from services.store.rows import AnyRow, count, of_account, where_in
from services.store.subjects import INCIDENT, mark_dirty
from services.store.tables.deliveries import incident_signs, incidents
from services.store.tables.state import deliveries

INCIDENTS = Ref("account", "incidents")
REVIEW_EVERY = timedelta(minutes=1)
# Retries and inquiries bring its effects to light for about this long after its end.
AFTERMATH = timedelta(days=1)
_NEEDS_A_PERSON = {Remedy.IMPORT_LOG, Remedy.INQUIRE, Remedy.IMPORT_STATEMENT}


def review_incidents(pass_: Pass, subjects: Collection[Ref]) -> None:
    """After the deliveries' review, whose findings an incident may take over."""
    failures = {f.subject.id for f in pass_.findings if f.kind is CaseKind.DELIVERY_FAILED}
    due = {subject.id for subject in subjects if subject.kind == INCIDENT}
    if failures or INCIDENTS in subjects:
        for incident_id in track_incidents(pass_):
            _revisit_failures(pass_, incident_id)
            due.add(incident_id)
    if INCIDENTS in subjects:
        # New orders, or a log that was withdrawn, can give an old incident a case.
        due |= incidents_in_doubt(pass_.desk, pass_.connection, pass_.account)
    if failures:
        _take_over_failures(pass_, failures)
    for incident_id in due:
        _review(pass_, incident_id)


def _take_over_failures(pass_: Pass, object_ids: Collection[str]) -> None:
    """Drops the findings that incidents account for."""
    connection = pass_.connection
    by_incident = (
        select(incident_signs.c.incident_id)
        .where(caused(connection, pass_.provider, pass_.now))
        .correlate(deliveries)
        .limit(1)
    )
    failed = select(
        *deliveries.c["kind", "object_id", "event_type"], by_incident.scalar_subquery()
    ).where(of_account(deliveries, pass_.account), state_at(pass_.now) == State.FAILED)
    rows = list(where_in(connection, failed, deliveries.c.object_id, object_ids))
    on_their_own = {(Ref(kind, id_), type_) for kind, id_, type_, incident in rows if not incident}
    pass_.findings[:] = [
        finding
        for finding in pass_.findings
        if finding.kind is not CaseKind.DELIVERY_FAILED
        or (finding.subject, finding.cause) in on_their_own
    ]


def _revisit_failures(pass_: Pass, incident_id: str) -> None:
    """The incident has changed, and with it which failures have a case of their own."""
    incident = _load(pass_, incident_id)
    if incident is None:
        return
    failed = select(*deliveries.c["kind", "object_id"]).where(
        UNDELIVERED,
        of_account(deliveries, pass_.account),
        deliveries.c.started_at.between(incident.started_at, incident.ended_at or pass_.now),
        state_at(pass_.now) == State.FAILED,
    )
    refs = [Ref(*row) for row in pass_.connection.execute(failed)]
    mark_dirty(pass_.connection, pass_.account, refs)


def _review(pass_: Pass, incident_id: str) -> None:
    connection, subject = pass_.connection, Ref(INCIDENT, incident_id)
    pass_.reviewed.add(subject)
    incident = _load(pass_, incident_id)
    if incident is None:
        return
    affected = count(
        connection, affected_objects(connection, pass_.provider, incident_id, pass_.now)
    )
    if affected != incident.affected:
        this = incidents.update().filter_by(id=incident_id, account=pass_.account)
        connection.execute(this.values(affected=affected))
    if finding := _finding(pass_, incident):
        pass_.findings.append(finding)
    if finding or pass_.now - (incident.ended_at or pass_.now) < AFTERMATH:
        pass_.wake(subject, pass_.now + REVIEW_EVERY)


def _finding(pass_: Pass, incident: AnyRow) -> Finding | None:
    """Refusals have their own case. Nobody is needed once the shop has all that is missing,
    and every order could be checked."""
    connection, signs = pass_.connection, incident_signs.c
    its_signs = signs.incident_id == incident.id
    in_order = select(*signs["kind", "started_at", "ended_at"]).order_by(signs.started_at)
    gaps = [Gap(*row) for row in connection.execute(in_order.where(its_signs))]
    missed = (
        select(*deliveries.c["kind", "object_id"])
        .where(its_signs, signs.kind != GapKind.REFUSALS)
        .where(caused(connection, pass_.provider, pass_.now))
        .distinct()
    )
    spots = blind_spots(
        pass_.desk, connection, pass_.account, incident.started_at, incident.ended_at
    )
    spots = [spot for spot in spots if spot.remedy in _NEEDS_A_PERSON]
    unchecked = count(connection, unchecked_orders(spots)) if spots else 0
    unexplained_silence = not incident.ended_at and all(g.kind == GapKind.SILENCE for g in gaps)
    shop_lacks_some = connection.scalar(select(exists(missed.where(~SHOP_HAS_IT))))
    if not (unexplained_silence or unchecked or shop_lacks_some):
        return None
    # Its end is news, and so is each delivery that turns out afterwards to have finally failed.
    news = "going on"
    if incident.ended_at:
        news = f"{count(connection, missed.where(state_at(pass_.now) == State.FAILED))} failed"
    summary = msg(
        "{what}. Notifications known to be missing: {n}",
        what=describe(gaps, pass_.desk.settings.timezone),
        n=count(connection, missed),
    )
    if spots:
        summary = msg(
            "{summary}. Orders that could not be checked: {n}. {step}",
            summary=summary,
            n=unchecked,
            step=doubt_about(pass_.desk, spots[0]).step,
        )
    return Finding(Ref(INCIDENT, incident.id), CaseKind.OUTAGE, summary, fingerprint=news)


def _load(pass_: Pass, incident_id: str) -> AnyRow | None:
    query = select(incidents).filter_by(id=incident_id, account=pass_.account)
    return pass_.connection.execute(query).first()
