"""Joins an account's overlapping gaps into incidents. The table `incident_signs` has the gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from services.state.coverage.gaps import Gap
from services.state.coverage.receiver import load_gaps
from services.state.incidents.effects import last_explained_start
from services.state.incidents.silence import record_silences
from services.state.passes import Pass
from services.store.rows import columns_for, replace_rows
from services.store.tables.deliveries import incident_signs, incidents

# Gaps this close together are joined, so that a receiver that keeps crashing is one incident.
JOIN_WITHIN = timedelta(minutes=10)
_NEVER = datetime(9000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class IncidentRow:
    id: str
    started_at: datetime
    ended_at: datetime | None
    affected: int = 0
    inquired_for: datetime | None = None


@dataclass(frozen=True)
class IncidentGap(Gap):
    incident_id: str
    explains_until: datetime | None


def track_incidents(pass_: Pass) -> set[str]:
    """Returns the ids of the incidents that began, ended, grew or became part of another."""
    connection, account = pass_.connection, pass_.account
    record_silences(pass_)
    query = select(*columns_for(incident_signs, IncidentGap)).filter_by(account=account)
    old_signs = [IncidentGap(*row) for row in connection.execute(query)]
    query = select(*columns_for(incidents, IncidentRow)).filter_by(account=account)
    old = {row.id: IncidentRow(*row) for row in connection.execute(query)}
    owners = {(sign.kind, sign.started_at): sign.incident_id for sign in old_signs}

    new, new_signs, unused = [], [], dict(old)
    for group in _overlapping(load_gaps(pass_.desk, connection, account, pass_.now)):
        start, end = group[0].started_at, max(sign.ended_at or _NEVER for sign in group)
        ids = (owners.get((sign.kind, sign.started_at), "") for sign in group)
        first_seen = IncidentRow(f"{account}-{start:%Y%m%d-%H%M%S}", start, None)
        incident = next((unused.pop(id_) for id_ in ids if id_ in unused), first_seen)
        new.append(replace(incident, started_at=start, ended_at=None if end == _NEVER else end))
        new_signs += [
            IncidentGap(
                s.kind,
                s.started_at,
                s.ended_at,
                incident.id,
                last_explained_start(s, pass_.provider),
            )
            for s in group
        ]
    replace_rows(connection, incidents, account, old.values(), new)
    replace_rows(connection, incident_signs, account, old_signs, new_signs)
    return {sign.incident_id for sign in set(old_signs) ^ set(new_signs)}


def _overlapping(signs: Sequence[Gap]) -> list[list[Gap]]:
    groups: list[list[Gap]] = []
    reach = None
    for sign in sorted(signs, key=lambda sign: sign.started_at):
        if reach is None or sign.started_at > reach + JOIN_WITHIN:
            groups.append([])
        groups[-1].append(sign)
        reach = max(sign.ended_at or _NEVER, reach or sign.started_at)
    return groups
