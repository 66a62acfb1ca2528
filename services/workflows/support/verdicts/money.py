"""Answers "Did money move?" for any subject. `order_money` handles orders."""

from dataclasses import replace

from sqlalchemy import Connection

from services.core.desk import Desk
from services.domain.disputes import funds_of, is_answerable, is_early_warning
from services.domain.objects import DEBITED, PAYMENT_KINDS, Kind, Phase
from services.domain.text import Message, msg
from services.providers.base import Provider
from services.state.coverage.gaps import GapKind
from services.state.coverage.receiver import load_gaps
from services.state.objects.state import ObjectState
from services.state.reconciliation.model import Sides
from services.state.reconciliation.sides import load_sides
from services.store.account_groups import group_of
from services.store.dirty import ORDER
from services.store.facts.regrouping import with_removed_accounts
from services.store.texts import with_reasons
from services.workflows.support.story import Story
from services.workflows.support.verdicts.model import (
    MoneyFinding,
    Verdict,
    amount_of,
    is_undecided,
    status_lines,
)
from services.workflows.support.verdicts.order_money import (
    AccountAttempts,
    AttemptCoverage,
    attempt_coverage,
    attempts_verdict,
)
from services.workflows.support.wording import Mood


def money_verdict(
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
        return _object_verdict(subject)
    sides = load_sides(desk, connection, story.account, [story.key])[0] if story.key else None
    # A transfer is ruled out only by asking for its order number, which needs a known order.
    if sides is None or (provider.order_id_is_object_id and not (sides.order or sides.payments)):
        why = msg("Nothing verified shows that this id exists. Ask the provider.")
        verdict = Verdict(Mood.WAITING, msg("Cannot tell yet"), [why])
        return MoneyFinding(verdict, undecided=story.subject.kind in {ORDER, *PAYMENT_KINDS})
    sides = replace(sides, payments=with_reasons(connection, desk.keyring, sides.payments))
    if is_renewal(story):
        periods = in_question(story)
        sides = replace(sides, order=None, payments=periods, loose_ends=[], by_account={})
    accounts, unconfigured = [], []
    for name in _may_have_taken(desk, connection, story.account, sides):
        if name not in desk.accounts:
            unconfigured.append(name)
            continue
        coverage = _coverage(desk, connection, desk.accounts[name], sides.at(name))
        if attempt_claimed:
            coverage = replace(coverage, until=None, is_current=False)
        accounts.append(AccountAttempts(desk.accounts[name], sides.at(name), coverage))
    finding = attempts_verdict(accounts, sides, unconfigured)
    if attempt_claimed:
        claim = msg("A refused request claims a payment. It is unverified: ask the provider now.")
        finding.verdict.details.insert(0, claim)
    for dispute in (state for state in story.all_states if state.kind == Kind.CHARGEBACK):
        finding.verdict.details.extend([*status_lines(dispute), *_dispute_lines(dispute)])
    return finding


def _may_have_taken(desk: Desk, connection: Connection, account: str, sides: Sides) -> list[str]:
    """Every account that the shop had then, as a buyer can change the order's payment method."""
    if not sides.by_account:
        return [account]
    group = with_removed_accounts(connection, group_of(connection, account), desk.accounts)
    return [
        name
        for name, part in sides.by_account.items()
        if part.payments or not sides.order or group.had(name, sides.order.record.created_at)
    ]


def in_question(story: Story) -> list[ObjectState]:
    """The objects to judge: all of an attempt's order, but only the refund, dispute or renewal."""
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


def _coverage(
    desk: Desk, connection: Connection, provider: Provider, sides: Sides
) -> AttemptCoverage:
    """Distrusts the checkout's list of attempts after a gap, in which a post may have been lost."""
    order = sides.order
    if order and order.announces_attempts:
        gaps = load_gaps(desk, connection, provider.name, desk.clock())
        if any(
            gap.kind in {GapKind.DOWNTIME, GapKind.RESTORE}
            and gap.overlaps(order.record.created_at, None)
            for gap in gaps
        ):
            sides = replace(sides, order=replace(order, announces_attempts=False))
    return attempt_coverage(desk, connection, provider, sides)


def _object_verdict(state: ObjectState) -> MoneyFinding:
    details = status_lines(state)
    if state.kind in {Kind.TOKEN, Kind.WARNING, Kind.PLAN_CHANGE}:
        return MoneyFinding(Verdict(Mood.NEUTRAL, msg("No: this moves no money"), details))
    if state.kind == Kind.SUBSCRIPTION:
        return MoneyFinding(Verdict(Mood.NEUTRAL, msg("See each period's payment"), details))
    amount = amount_of(state)
    if state.kind == Kind.CHARGEBACK and state.is_sound:
        return MoneyFinding(_disputed(state, [*details, *_dispute_lines(state)]))
    if state.is_release:
        answer = msg(
            "No: it only released {amount} that was reserved and never taken", amount=amount
        )
        return MoneyFinding(Verdict(Mood.NEUTRAL, answer, details))
    is_refund = state.kind == Kind.REFUND
    if is_undecided(state):
        reply = msg("Your refund is not confirmed yet. We will write to you as soon as it is.")
        verdict = Verdict(Mood.WAITING, msg("Not decided yet"), details)
        return MoneyFinding(verdict, reply if is_refund else None)
    if state.phase == Phase.FAILED:
        reply = msg(
            "Your refund of {amount} did not go through. We are looking into it.", amount=amount
        )
        return MoneyFinding(
            Verdict(Mood.BAD, msg("No: it failed"), details), reply if is_refund else None
        )
    if is_refund:
        reply = msg("We refunded {amount}. Your bank may take some days to show it.", amount=amount)
        answer = msg("Yes: {amount} was refunded", amount=amount)
        return MoneyFinding(Verdict(Mood.GOOD, answer, details), reply)
    if state.kind == Kind.REVERSAL:
        details.append(msg("A reversal undoes an earlier transfer. It is no second deposit."))
        answer = msg("Yes: {amount} was moved back", amount=amount)
        return MoneyFinding(Verdict(Mood.NEUTRAL, answer, details))
    if later := state.details.get("sub_status"):
        answer = msg("{amount} was paid out, then: {status}", amount=amount, status=later)
        return MoneyFinding(Verdict(Mood.WAITING, answer, details))
    return MoneyFinding(
        Verdict(Mood.GOOD, msg("Yes: {amount} was paid out", amount=amount), details)
    )


def _dispute_lines(state: ObjectState) -> list[Message]:
    lines = []
    if (funds := funds_of(state)) and funds.withdrawn.amount:
        lines.append(msg("Withdrawn: {withdrawn}. Returned: {returned}.", **funds._asdict()))
    if state.phase == Phase.UNDER_REVIEW and not is_answerable(state):
        lines.append(msg("The bank allows no answer to this dispute."))
    return lines


def _disputed(state: ObjectState, details: list[Message]) -> Verdict:
    amount = amount_of(state)
    if state.status == DEBITED:
        answer = msg("Yes: a dispute has taken {amount}", amount=amount)
        why = msg("A statement does not say whether the dispute can still be answered.")
        return Verdict(Mood.BAD, answer, [*details, why])
    if state.phase == Phase.LOST:
        return Verdict(
            Mood.BAD, msg("Yes: the chargeback over {amount} is lost", amount=amount), details
        )
    if state.phase in {Phase.WON, Phase.WITHDRAWN}:
        return Verdict(Mood.GOOD, msg("The disputed {amount} is not lost", amount=amount), details)
    if is_early_warning(state):
        answer = msg("No: this is an early warning about {amount}", amount=amount)
        return Verdict(Mood.WAITING, answer, details)
    return Verdict(Mood.WAITING, msg("Not decided: {amount} is disputed", amount=amount), details)
