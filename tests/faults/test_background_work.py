"""Work that breaks, overlaps or lasts long holds up no other, and is not lost."""

from datetime import timedelta
from threading import Event

import pytest
from sqlalchemy import select

from services.cli.reconcile import _carry_out
from services.domain.errors import StoreUnavailable
from services.state.inquiry.inquirer import Inquirer
from services.state.projection import scheduler
from services.store import jobs as job_queue
from services.store.periodic import PeriodicJob
from services.store.tables.work import jobs
from services.workflows.checks import checker
from services.workflows.checks.runs import load_check, request_check
from tests import bodies
from tests.processes import eventually
from tests.world import FINANCE


def test_an_answer_that_breaks_the_reader_fails_alone(world, monkeypatch):
    broken, _ = (world.waffo.create_payment() for _ in range(2))
    world.derive()
    provider = world.desk.account("shop")
    inquire = provider.inquiries.inquire

    def inquire_badly(api, lookup, known):
        return 1 / 0 if lookup.value == broken.id else inquire(api, lookup, known)

    monkeypatch.setattr(provider.inquiries, "inquire", inquire_badly)
    world.reconcile()
    check = load_check(world.desk)
    assert (check.planned, check.failed, bool(check.finished_at)) == (2, 1, True)


def test_one_subject_that_cannot_be_derived_costs_few_attempts(world, monkeypatch):
    attempts, derive = [], scheduler.derive

    def derive_badly(pass_, subjects, *more):
        attempts.append(subjects)
        return 1 / 0 if any(s.id == "A7" for s in subjects) else derive(pass_, subjects, *more)

    monkeypatch.setattr(scheduler, "derive", derive_badly)
    for number in range(64):
        world.post(bodies.payment(id_=f"A{number}"))
    world.derive()
    assert (len(world.rows("payments")), world.open_cases()) == (63, ["processing_error"])
    assert len(attempts) < 20


@pytest.mark.parametrize("body", [bodies.payment(), b"unreadable"], ids=["object", "unparsed"])
def test_the_case_about_a_failure_ends_when_a_retry_works(world, monkeypatch, body):
    world.post(body)
    with monkeypatch.context() as broken:
        broken.setattr(scheduler, "derive", lambda *_: 1 / 0)
        world.derive()
    assert world.open_cases() == ["processing_error"]
    world.later(minutes=11)
    world.derive()
    assert "processing_error" not in world.open_cases()


def test_reconcile_ends_with_the_error_that_keeps_it_from_finishing(world, monkeypatch):
    def fail(*_):
        raise StoreUnavailable("The store is unavailable: {why}", why="full")

    monkeypatch.setattr(checker, "catch_up", fail)
    with pytest.raises(StoreUnavailable):
        _carry_out(world.desk, request_check(world.desk, FINANCE))


def test_another_worker_asks_nothing_of_a_check_that_is_still_being_planned(world, monkeypatch):
    world.waffo.create_payment()
    world.derive()
    other, questions_in = Inquirer(world.desk, world.desk.account("shop")), checker.questions_in

    def with_another_worker(*arguments):
        for page in questions_in(*arguments):
            yield page
            other.ask_due()

    monkeypatch.setattr(checker, "questions_in", with_another_worker)
    world.reconcile()
    assert sum(r.url.path.endswith("/order/inquiry") for r in world.waffo.requests) == 1
    assert load_check(world.desk).planned == 1


def test_a_periodic_job_stays_leased_while_it_runs_and_is_free_soon_after_a_crash(
    world, monkeypatch
):
    monkeypatch.setattr(job_queue, "RENEW_EVERY_SECONDS", 0.01)
    database, clock, taken_over = world.desk.db, world.clock, Event()
    rival = PeriodicJob("shop", "long", timedelta(hours=1), lambda _: taken_over.set())

    def is_leased():
        with database.read() as connection:
            return connection.scalar(select(jobs.c.leased_until).filter_by(queue="long")) > clock()

    def work_long_then_crash(_):
        clock.advance(timedelta(hours=3))
        eventually(is_leased)
        assert not rival.run_if_due(database, clock)
        raise SystemExit

    with pytest.raises(SystemExit):
        PeriodicJob("shop", "long", timedelta(hours=1), work_long_then_crash).run_if_due(
            database, clock
        )
    clock.advance(job_queue.LEASE)
    assert rival.run_if_due(database, clock)
    assert taken_over.is_set()
