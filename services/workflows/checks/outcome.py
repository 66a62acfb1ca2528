"""What a check could not or did not look at."""

from sqlalchemy import or_, select

from services.core.desk import Desk
from services.domain.backoff import FOLLOWED_FOR
from services.domain.text import Message, msg
from services.state.reconciliation.model import Result
from services.store.rows import count
from services.store.tables.comparisons import comparisons
from services.workflows.checks.runs import CheckProgress


def shortcomings_of(check: CheckProgress) -> list[Message]:
    """What the check should have learnt, and could not."""
    said = [
        msg("{account}: {why}", account=run.account, why=run.failure)
        for run in check.runs
        if run.failure
    ]
    if check.failed:
        unanswered = msg(
            "Inquiries without a usable answer: {failed} of {asked}. "
            "Those results are not confirmed.",
            failed=f"{check.failed:,}",
            asked=f"{check.planned:,}",
        )
        said.append(unanswered)
    return said


def count_not_covered(desk: Desk, check: CheckProgress) -> int:
    """Counts the matched orders that a check without dates skipped because they are too old."""
    scope = check.runs[0].scope
    if scope.has_dates:
        return 0
    # Dates would change nothing for an account that cannot be asked.
    only_filed = {name for name, provider in desk.accounts.items() if provider.has_only_statements}
    older = select(comparisons.c.key).where(
        comparisons.c.account.in_({run.account for run in check.runs} - only_filed),
        comparisons.c.result == Result.MATCHED,
        comparisons.c.happened_at < scope.requested_at - FOLLOWED_FOR,
        or_(comparisons.c.answered_at.is_(None), comparisons.c.answered_at < scope.requested_at),
    )
    with desk.db.read() as connection:
        return count(connection, older)


def not_covered_by(desk: Desk, check: CheckProgress) -> Message | None:
    if not (number := count_not_covered(desk, check)):
        return None
    return msg(
        "Matched but not checked again, as they are over 30 days old: {n}. "
        "Give dates to check them.",
        n=f"{number:,}",
    )
