"""Checks what paydesk says about its own gaps: blind spots, incidents and the resend plan."""

from datetime import timedelta

from services.state.coverage.blind_spots import all_blind_spots
from services.state.incidents.queries import list_incidents
from services.workflows.recovery.resend import resend_plan
from tests.simulation.arithmetic import PAID, PAID_IN_SHOP
from tests.simulation.stripe_records import account_of

# A heartbeat cannot show a shorter outage.
NOTICED_AFTER = timedelta(seconds=60)


def judge(scene, must_tell):
    desk = scene.world.desk
    spots, incidents = all_blind_spots(desk), list_incidents(desk)
    plan, hidden = resend_plan(desk, "shop"), list(_hidden(scene))
    scene.faults["judged: all-clears"] += not spots
    for account, notification in hidden:
        news = f"{notification.event} of {notification.object_id}"
        if all(spot.account != account for spot in spots):
            yield f"false all-clear: no blind spot, but {news} is missing"
        if account == "shop" and not plan.blind_spots:
            yield f"false all-clear: the resend plan seems whole, but lacks {news}"
        is_due = scene.is_worked_off and notification.finally_failed
        if is_due and all(incident.account != account for incident in incidents):
            yield f"false all-clear: no incident, but {news} is missing"
    if must_tell:
        for spot in spots:
            yield f"needless doubt: {spot.account} has a blind spot, {spot.kind}: {spot.remedy}"
    yield from _invented_signs(scene, incidents)
    yield from _needless_resends(scene, plan)


def _hidden(scene):
    """Notifications that an outage kept out or a restore forgot, and whose news paydesk lacks.

    Loss on the way to a running receiver leaves no trace, so no all-clear speaks of that.
    """
    history = scene.history
    forgotten = {body for restore in scene.restores for body in restore.forgotten}
    for what in ("payments", "refunds", "transfers"):
        records = history.objects[what]
        missed = [
            each
            for each in scene.world.courier.notifications
            if each.object_id in records
            if (each.delivered and each.body in forgotten) or _was_kept_out(scene, each)
        ]
        shown = {row["id"]: row["status"] for row in scene.world.rows(what)} if missed else {}
        for each in missed:
            account = "funds" if what == "transfers" else account_of(records[each.object_id])
            known = history.place_of(each.object_id, {shown.get(each.object_id)})
            if known < history.told[each] and not (account == "shop" and scene.reach.has_wrong_log):
                yield account, each


def _was_kept_out(scene, notification):
    """Whether the provider kept to its schedule, and every attempt so far met an outage."""
    now, due_at = scene.world.clock(), notification.triggered_at
    waits = (*notification.sender.retry_waits, None)
    for attempt, wait in zip(notification.attempts, waits, strict=False):
        if (
            attempt.status
            or attempt.at != due_at
            or not any(
                outage.start <= attempt.at and (outage.end is None or attempt.at < outage.end)
                for outage in scene.outages
                if (outage.end or now) - outage.start > NOTICED_AFTER
            )
        ):
            return False
        due_at = wait and due_at + wait
    return not notification.lost and (due_at is None or due_at > now)


def _invented_signs(scene, incidents):
    """Checks that no incident outlasts its cause by more than the time to notice it."""
    now, lost = scene.world.clock(), [restore.lost for restore in scene.restores]
    causes = {
        "downtime": [*scene.outages, *lost],
        "refusals": [scene.old_key] if scene.old_key else [],
    }
    for sign in (sign for incident in incidents for sign in incident.gaps):
        start, end = sign.started_at, sign.ended_at or now
        if sign.kind in causes and (sign.ended_at or scene.is_worked_off):
            spans = (min(end, c.end or now) - max(start, c.start) for c in causes[sign.kind])
            explained = sum((max(span, timedelta()) for span in spans), timedelta())
            if end - start - explained > NOTICED_AFTER:
                yield f"false incident: {sign.kind} from {start} to {sign.ended_at}"
        elif sign.kind == "restore" and not lost:
            yield f"false incident: a restore from {start}"


def _needless_resends(scene, plan):
    if scene.reach.has_wrong_log:
        return
    for listed in plan.to_resend.fetch():
        id_ = listed.delivery.object_id
        sent = scene.world.courier.about(id_)
        if sent and all(scene.reach.saw_delivered(each) for each in sent):
            yield f"false resend: every notification of {id_} was delivered"
        elif _shop_has(scene, id_):
            yield f"false resend: the shop has booked {id_}"


def _shop_has(scene, id_):
    payment = scene.history.objects["payments"].get(id_)
    order = payment and scene.history.orders.get(payment.order_id)
    if not order or len(scene.history.payments_of(order)) > 1:
        return False
    return all(
        paid and booked and paid.status in PAID and booked.status in PAID_IN_SHOP
        and paid.amount == booked.amount
        for paid in scene.beliefs.of_object(id_)
        for booked in scene.beliefs.of_order(order.number)
    )  # fmt: skip
