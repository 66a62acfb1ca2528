"""Checks that Stripe's events show as undelivered if they never arrived, and only then."""

from datetime import timedelta

from tests.simulation.stripe_records import ACCOUNT

RETRIED_FOR = timedelta(days=3)
# Stripe sends several events for one change. A shop's handler acts on these.
MAIN_EVENTS = {
    *("payment_intent.succeeded", "payment_intent.payment_failed", "payment_intent.canceled"),
    *("refund.created", "refund.failed", "charge.dispute.created", "charge.dispute.closed"),
}


def violations(scene):
    sent = scene.history.events.values()
    rows = scene.world.rows("deliveries", account=ACCOUNT, direction="inbound")
    shown = {(row["object_id"], row["event_type"], row["state"]) for row in rows}
    for each in (each for each in sent if not each.delivered and is_missed(scene, each)):
        states = _states_of(scene, each)
        if shown.isdisjoint((each.object_id, each.event, state) for state in states):
            yield f"missed event: {each.event} of {each.object_id} does not show as {states[0]}"
    owed = {(each.object_id, each.event) for each in sent if not scene.reach.saw_delivered(each)}
    for id_, event, state in sorted(shown):
        if state in {"failed", "retrying"} and (id_, event) not in owed:
            yield f"false delivery: {event} of {id_} was delivered, and shows as {state}"


def _states_of(scene, sent):
    """The stand-in retries only at the simulation's steps, so the event's age decides."""
    age = scene.world.clock() - sent.triggered_at
    last_attempt = sum(sent.sender.retry_waits, timedelta())
    return ["retrying"] * (age <= RETRIED_FOR) + ["failed"] * (age >= last_attempt)


def is_missed(scene, sent):
    """Whether the event has not arrived, and paydesk has reason to expect it.

    Stripe's list does not say which types an endpoint gets. So an event is expected only if its
    type has arrived before, or if it is the main event of a change of which nothing arrived.
    """
    history, reach = scene.history, scene.reach
    if sent.body in reach.offered:
        return False
    if any(
        attempt.accepted and attempt.at < sent.triggered_at
        for each in history.events.values()
        if each.event == sent.event and each.body in reach.acknowledged
        for attempt in each.attempts
    ):
        return True
    return sent.event in MAIN_EVENTS and not any(
        each.body in reach.offered
        for each in scene.world.courier.about(sent.object_id)
        if (each.triggered_at, history.told[each]) == (sent.triggered_at, history.told[sent])
    )
