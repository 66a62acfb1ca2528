"""A flood of refused requests fills neither the disk nor anyone's queue."""

import json
from datetime import timedelta

from sqlalchemy import func, select

from services.receiver import quarantine
from services.store.tables.facts import observations
from services.store.tables.quarantine import refusal_counts, refusals
from tests import bodies


def forge(world, number, padding=0):
    content = json.dumps(bodies.payment(id_=f"F{number}")).encode() + b" " * padding
    return world.inbox.receive("shop", {"X-SIGNATURE": "AAAA"}, content)


def scalar(world, column):
    with world.desk.db.read() as connection:
        return connection.scalar(select(column))


def test_the_oldest_are_evicted_at_the_size_limit_with_what_was_derived_from_them(new_world):
    world = new_world(receiver={"quarantine_megabytes": 1})
    for number in range(60):
        forge(world, number, padding=50_000)
        world.clock.advance(timedelta(seconds=1))
        if number == 5:
            world.derive()
    world.derive()

    assert 0.8 * 2**20 < scalar(world, func.sum(refusals.c.size)) <= 2**20
    kept = {row["object_id"] for row in world.rows("deliveries")}
    assert "F59" in kept
    assert "F0" not in kept
    assert world.open_cases() == ["invalid_signature"]


def test_past_the_rate_they_are_only_counted_and_valid_ones_still_pass(world, monkeypatch):
    monkeypatch.setattr(quarantine, "KEPT_BURST", 5)
    assert {forge(world, number).status for number in range(20)} == {401}
    forge(world, "large", padding=quarantine.MAX_KEPT_BYTES)
    assert world.post(bodies.payment()).status == 200

    assert scalar(world, func.count(refusals.c.digest)) == 5
    assert scalar(world, func.sum(refusal_counts.c.refused)) == 21
    assert scalar(world, func.sum(refusal_counts.c.dropped)) == 16


def test_retries_of_one_request_take_one_row(world):
    for _ in range(3):
        forge(world, 1)
    assert scalar(world, func.count(refusals.c.digest)) == 1
    assert scalar(world, refusals.c.attempts) == 3


def test_forged_ids_cause_few_inquiries_and_leave_no_permanent_record(world):
    for number in range(100):
        forge(world, number)
    world.work()
    asked = [request for request in world.waffo.requests if "/order/" in request.url.path]
    assert 0 < len(asked) < 50
    assert scalar(world, func.count(observations.c.id)) == 0


def test_a_refused_genuine_notification_is_recovered_by_inquiry(world):
    payment = world.waffo.create_payment(lose=True)
    content = world.courier.about(payment.id)[0].body
    world.inbox.receive("shop", {"X-SIGNATURE": "AAAA"}, content)
    world.work()
    assert world.one("payments")["source"] == "inquiry"
