"""Did money move, for what pays for no order?"""

from services.domain.objects import Kind, Phase
from services.domain.text import Message, msg
from services.state.objects.state import ObjectState
from services.workflows.support.entry import Mood
from services.workflows.support.verdict import (
    MoneyFinding,
    Verdict,
    amount_of,
    is_undecided,
    status_lines,
)


def of_object(state: ObjectState) -> MoneyFinding:
    details = status_lines(state)
    if state.kind in {Kind.TOKEN, Kind.WARNING, Kind.PLAN_CHANGE}:
        return MoneyFinding(Verdict(Mood.NEUTRAL, msg("No: this moves no money"), details))
    if state.kind == Kind.SUBSCRIPTION:
        return MoneyFinding(Verdict(Mood.NEUTRAL, msg("See each period's payment"), details))
    amount = amount_of(state)
    if state.kind == Kind.CHARGEBACK and state.is_sound:
        return MoneyFinding(_disputed(state, details))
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


def _disputed(state: ObjectState, details: list[Message]) -> Verdict:
    amount = amount_of(state)
    if state.phase == Phase.LOST:
        return Verdict(
            Mood.BAD, msg("Yes: the chargeback over {amount} is lost", amount=amount), details
        )
    if state.phase in {Phase.WON, Phase.WITHDRAWN}:
        return Verdict(Mood.GOOD, msg("The disputed {amount} is not lost", amount=amount), details)
    return Verdict(Mood.WAITING, msg("Not decided: {amount} is disputed", amount=amount), details)
