"""Finally failed messages, as one case for each target and cause, and unsent ones."""

from sqlalchemy import func, select

from services.domain.findings import CaseKind, Finding
from services.domain.text import msg
from services.state.deliveries.model import State
from services.state.outbox.model import ONWARD, UNSENT_AFTER, Cause, Target
from services.state.outbox.pauses import load_pause
from services.state.passes import Round
from services.store.tables.onward import onward
from services.store.tables.work import jobs

_WHY = {
    Cause.UNREACHABLE: msg("the shop did not answer"),
    Cause.REFUSED: msg("the shop refused them"),
    Cause.UNHANDLED_TYPE: msg("the shop's handler does not know their type"),
    Cause.ERASED: msg("their bodies had been erased"),
}


def review_failures(round_: Round) -> None:
    round_.reviewed.add(ONWARD)
    for target in Target:
        if not target.url(round_.provider.settings):
            _review_unsent(round_, target)
    groups = (
        select(
            onward.c.target,
            onward.c.cause,
            func.count(),
            func.count(onward.c.event_type.distinct()),
            func.max(func.coalesce(onward.c.last_attempt_at, onward.c.queued_at)),
        )
        .where(onward.c.state == State.FAILED, onward.c.account.concat("") == round_.account)
        .group_by(*onward.c["target", "cause"])
    )
    for target, cause, number, types, latest in round_.connection.execute(groups).all():
        summary = msg(
            "Messages to {setting} that finally failed because {why}: {n}",
            setting=f"{target}_url",
            why=_WHY[cause],
            n=number,
        )
        # Once a person knows that a type is refused, one more of it is no news.
        news = str(types) if cause == Cause.UNHANDLED_TYPE else latest.isoformat()
        finding = Finding(ONWARD, CaseKind.ONWARD_FAILED, summary, f"{target} {cause}", news)
        round_.findings.append(finding)


def _review_unsent(round_: Round, target: Target) -> None:
    """The target is in force, but it may be that no worker has its URL."""
    waiting = select(func.count(), func.min(jobs.c.due_at), func.max(onward.c.last_attempt_at))
    waiting = waiting.where(target.queue.holds(round_.account), onward.c.id == jobs.c.key)
    number, due_at, tried_at = round_.connection.execute(waiting).one()
    if not number:
        return
    round_.wake(ONWARD, round_.now + UNSENT_AFTER)
    pause = load_pause(round_.connection, round_.account, target)
    times = [due_at, tried_at, pause.until if pause else None]
    if max(filter(None, times)) + UNSENT_AFTER <= round_.now:
        summary = msg(
            "Messages that wait because the worker has no {setting}: {n}. "
            "Set it again, or stop sending to this target",
            setting=f"{target}_url",
            n=number,
        )
        cause = f"{target} no url"
        round_.findings.append(Finding(ONWARD, CaseKind.ONWARD_FAILED, summary, cause, cause))
