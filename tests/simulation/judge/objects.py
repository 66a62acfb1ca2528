"""Checks the traces of refunds, chargebacks and transfers."""

from services.domain.objects import Ref
from services.workflows.support.trace import trace_of
from tests.simulation.arithmetic import (
    BEING_REFUNDED,
    LOST,
    OPEN_DISPUTE,
    REFUND_FAILED,
    REFUNDED,
    WON,
)
from tests.simulation.judge.words import sum_in
from tests.simulation.stripe_records import account_of

# The words of a verdict, and the statuses of which they are true.
MEANINGS = {
    "refund": {"was refunded": REFUNDED, "No: it failed": REFUND_FAILED},
    "chargeback": {"is lost": LOST, "is not lost": WON, "is disputed": OPEN_DISPUTE},
    "transfer": {
        "was transferred": {"SUCCESS"},
        "No: it failed": {"FAILED"},
        "was then reversed": {"REVERSED"},
        "Undetermined": {"DEAD"},
    },
}
DOUBTS = ("Cannot tell", "Not decided yet")
UNDER_WAY = {*BEING_REFUNDED, "PROCESSING"}


def judge(scene, must_tell):
    for kind, meanings in MEANINGS.items():
        for id_, record in scene.history.objects[f"{kind}s"].items():
            account = "funds" if kind == "transfer" else account_of(record)
            text = str(trace_of(scene.world.desk, account, Ref(kind, id_)).verdicts["money"].answer)
            scene.faults["judged: traces"] += 1
            if text.startswith(DOUBTS):
                if must_tell and record.status not in UNDER_WAY:
                    yield f"needless doubt: the trace of {kind} {id_} says {text!r}"
                continue
            statuses = next((them for words, them in meanings.items() if words in text), ())
            if not any(
                state and state.status in statuses and sum_in(text) in {0, state.amount}
                for state in scene.beliefs.of_object(id_)
            ):
                yield f"false verdict: {kind} {id_}: {text!r}"
