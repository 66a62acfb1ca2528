"""Each undelivered notification gets its cause."""

from datetime import timedelta

from services.domain.objects import Ref
from services.state.objects.state import load_objects
from services.workflows.recovery.diagnosis import diagnose_silence
from tests.state.deliveries.scenes import (
    URL,
    ask,
    diagnosis_of,
    import_log,
    log_row,
    lost_payment,
    start_receiver,
    stay_up,
    stop_receiver,
)
from tests.world import START


def silence_of(world, found, kind):
    ref = Ref(kind, ask(world, found, kind).id)
    with world.desk.db.read() as connection:
        state = load_objects(connection, "shop", {ref})[ref]
        return diagnose_silence(world.desk, connection, "shop", state)


def test_the_logged_answer_tells_the_cause(world):
    causes = {
        "200 OK": "wrong_answer",
        "HTTP 200 <html>connection timeout settings</html>": "wrong_answer",
        "connect timed out": "time_out",
        "504 Gateway Time-out": "time_out",
        "SSLHandshakeException: certificate expired": "certificate",
        "connection refused": "unreachable",
        "403 Forbidden": "blocked",
        "500": "endpoint_error",
        "something new": "unknown",
        "": "unknown",
    }
    import_log(world, *(log_row(world, f"A{text}", http_response=text) for text in causes))
    assert {text: diagnosis_of(world, f"A{text}").code for text in causes} == causes


def test_another_url_than_the_accounts_is_an_old_one(new_world):
    world = new_world(accounts={"shop": {"notify_url": f"{URL}/?token=secret"}})
    import_log(
        world,
        log_row(world, "old", notify_url="https://old.test/hook", http_response="timed out"),
        log_row(world, "same", notify_url=URL, http_response="timed out"),
        log_row(world, "taken", True, notify_url=URL),
    )
    old = diagnosis_of(world, "old")
    assert old.code == "old_url"
    assert "notifyUrl on each order" in str(old.next_step)
    assert "secret" not in str(old.evidence)
    assert diagnosis_of(world, "same").code == "time_out"
    assert diagnosis_of(world, "taken").code == "other_handler"


def test_a_complete_log_without_the_record_names_where_the_url_is_set(world):
    refund = world.waffo.create_refund(world.waffo.create_payment(), notify=False)
    ask(world, refund, "refund")
    assert diagnosis_of(world, refund.id).code == "unknown"
    stay_up(world, hours=1)
    import_log(world, log_row(world), complete=(START, world.clock()))
    found = diagnosis_of(world, refund.id)
    assert found.code == "no_url"
    assert "Refund Notify URL" in str(found.next_step)


def test_refusals_name_the_key_the_environment_and_the_clock(world):
    world.waffo.rotate_key()
    payment = world.waffo.create_payment()
    simulated = world.sixmm.create_transfer(environment="SIMULATED")
    skewed = world.sixmm.create_transfer(lose=True)
    signed = world.sixmm.signed(world.courier.about(skewed.order_no)[0].body)
    stay_up(world, minutes=6)
    world.inbox.receive("funds", *signed)
    world.derive()
    assert diagnosis_of(world, payment.id).code == "wrong_key"
    assert diagnosis_of(world, simulated.order_no, "funds").code == "wrong_environment"
    assert diagnosis_of(world, skewed.order_no, "funds").code == "clock_skew"


def test_downtime_is_blamed_only_while_it_can_explain_the_failure(world):
    stop_receiver(world)
    payment = lost_payment(world)
    stay_down = diagnosis_of(world, payment.id)
    assert (stay_down.code, str(stay_down.next_step)) == ("downtime", "Start the receiver.")
    world.later(minutes=5)
    start_receiver(world)
    assert diagnosis_of(world, payment.id).code == "downtime"
    stay_up(world, hours=25)
    assert diagnosis_of(world, payment.id).code == "unknown"


def test_beside_a_handler_that_answers_wrongly_it_is_stored_here_and_failing_there(new_world):
    world = new_world(accounts={"shop": {"mode": "beside"}})
    payment = world.waffo.create_payment()
    world.derive()
    import_log(world, log_row(world, payment.id, retry_in=1, http_response="200 OK"))
    found = diagnosis_of(world, payment.id)
    assert found.code == "wrong_answer"
    assert "stored here, but failing at Waffo" in str(found.evidence)
    assert '{"message":"success"}' in str(found.next_step)


def test_an_object_without_any_delivery_has_its_reason(new_world):
    world = new_world(accounts={"shop": {"listening_since": START + timedelta(hours=1)}})
    old = world.waffo.create_payment(notify=False)
    stay_up(world, hours=2)
    pending = world.waffo.create_payment(status="PAY_IN_PROGRESS", notify=False)
    disputed = world.waffo.create_chargeback(old, notify=False)
    world.work()
    chargeback = silence_of(world, disputed, "chargeback")
    assert chargeback.code == "no_url"
    assert "Chargeback Notify URL" in str(chargeback.next_step)
    assert silence_of(world, old, "payment").code == "before_listening"
    assert silence_of(world, pending, "payment").code == "not_due"
    assert silence_of(world, world.waffo.create_payout(), "payout").code == "never_logged"
