"""Did money move? The answer for whatever a trace is about."""

from dataclasses import replace

from sqlalchemy import Connection

from services.core.desk import Desk
from services.domain.objects import PAYMENT_KINDS, Kind
from services.domain.text import msg
from services.providers.base import Provider
from services.state.coverage.gaps import GapKind
from services.state.coverage.receiver import load_gaps
from services.state.objects.state import ObjectState
from services.state.reconciliation.model import Sides
from services.state.reconciliation.sides import load_sides
from services.store.subjects import ORDER
from services.store.texts import with_reasons
from services.workflows.support.entry import Mood
from services.workflows.support.object_money import of_object
from services.workflows.support.order_money import Sight, of_attempts, sight_of
from services.workflows.support.story import Story
from services.workflows.support.verdict import MoneyFinding, Verdict, status_lines


def money_of(
    desk: Desk, connection: Connection, story: Story, *, attempt_claimed: bool
) -> MoneyFinding:
    """`attempt_claimed`: a refused request tells of an attempt that is not known otherwise."""
    provider = desk.accounts.get(story.account)
    if provider is None:
        why = msg("The account {name} is no longer configured.", name=story.account)
        return MoneyFinding(Verdict(Mood.NEUTRAL, msg("Cannot tell"), [why]))
    subject = story.focus
    if story.subject.kind == ORDER:
        subject = next((state for state in story.states if state.kind == Kind.REVERSAL), None)
    if subject and subject.kind not in PAYMENT_KINDS:
        return of_object(subject)
    if story.key is None:
        why = msg("Nothing verified shows that this id exists. Ask the provider.")
        verdict = Verdict(Mood.WAITING, msg("Cannot tell yet"), [why])
        return MoneyFinding(verdict, undecided=story.subject.kind in PAYMENT_KINDS)
    sides = load_sides(connection, provider, [story.key])[0]
    sides = replace(sides, payments=with_reasons(connection, desk.keyring, sides.payments))
    if is_renewal(story):
        sides = replace(sides, order=None, payments=in_question(story), loose_ends=[])
    sight = _sight(desk, connection, provider, sides)
    if attempt_claimed:
        sight = replace(sight, until=None, is_current=False)
    finding = of_attempts(provider, sides, sight)
    if attempt_claimed:
        claim = msg("A refused request claims a payment. It is unverified: ask the provider now.")
        finding.verdict.details.insert(0, claim)
    for dispute in (state for state in story.states if state.kind == Kind.CHARGEBACK):
        finding.verdict.details.extend(status_lines(dispute))
    return finding


def in_question(story: Story) -> list[ObjectState]:
    """An attempt stands for its order, but a refund, dispute or renewal for itself."""
    focus = story.focus
    if focus is None or focus.kind == Kind.SUBSCRIPTION:
        return story.states
    if is_renewal(story):
        return [s for s in story.states if s.kind == focus.kind and s.period == focus.period]
    return story.states if focus.kind in PAYMENT_KINDS else [focus]


def is_renewal(story: Story) -> bool:
    """Whether it pays for one of several periods that share an order id."""
    focus = story.focus
    periods = {state.period for state in story.states if state.kind == Kind.PAYMENT}
    return focus is not None and focus.kind == Kind.PAYMENT and len(periods) > 1


def _sight(desk: Desk, connection: Connection, provider: Provider, sides: Sides) -> Sight:
    """The checkout's posts come through the receiver, so one may be missing after a gap."""
    order = sides.order
    if order and order.announces_attempts:
        gaps = load_gaps(desk, connection, provider.name, desk.clock())
        if any(
            gap.kind in {GapKind.DOWNTIME, GapKind.RESTORE}
            and gap.overlaps(order.record.created_at, None)
            for gap in gaps
        ):
            sides = replace(sides, order=replace(order, announces_attempts=False))
    return sight_of(desk, connection, provider, sides)
