"""Alerts through Apprise, to endpoints on loopback."""

import json
from threading import Event

import pytest

from services.alerts import raise_alert, watchdog_lanes
from services.domain.errors import InputError
from services.domain.text import msg
from services.sandbox import ShopEndpoint
from tests.outbox.shops import EVENTS, import_as_history

DASHBOARD = "https://paydesk.example"


def serving_chat():
    endpoint = ShopEndpoint()
    with endpoint.serve() as url:
        endpoint.apprise_url = url.replace("http://", "json://")
        yield endpoint


chat = pytest.fixture(serving_chat, name="chat")
mail = pytest.fixture(serving_chat, name="mail")


@pytest.fixture
def world(new_world, chat):
    alerts = {"urls": [chat.apprise_url], "thresholds": {"usd": "500"}}
    return new_world(alerts=alerts, dashboard={"url": DASHBOARD})


def texts(endpoint):
    return [json.loads(request.content)["message"] for request in endpoint.received]


def say(world, key, value="x"):
    with world.desk.db.write() as connection:
        message, link = msg("About {value}", value=value), {"page": "chargebacks", "case": key}
        raise_alert(connection, "shop", key, message, link, world.clock())


def wait(world, **duration):
    world.later(**duration)
    world.inbox.beat()
    world.work()


def test_cases_are_grouped_linked_and_sent_once(world, chat):
    for _ in range(8):
        world.sixmm.create_transfer(status="DEAD", user="ann@example.com")
    world.derive()
    world.work()
    wait(world, seconds=40)
    (text,) = texts(chat)
    linked = [case for case in world.rows("exceptions") if f"?case={case['id']}" in text]
    assert len(linked) == text.count(f"{DASHBOARD}/exceptions?case=") == 5
    assert "3 more" in text
    assert "ann" not in text


def test_each_currency_has_its_own_threshold(world, chat):
    for order_id, amount, currency in [
        ("1", "501", "USD"),
        ("2", "500", "USD"),
        ("3", "900", "JPY"),
    ]:
        for _ in range(2):
            world.waffo.create_payment(amount, currency, order_id=order_id)
        world.import_orders(world.order(order_id, "paid", amount, currency))
    for _ in range(20):
        wait(world, seconds=50)
    assert world.open_cases() == ["double_payment"] * 3
    (text,) = texts(chat)
    assert text.count("New exception") == 1
    assert "501.00 USD" in text


def test_imported_history_raises_none(world, chat):
    world.sixmm.create_transfer(status="DEAD", lose=True)
    import_as_history(world, "funds")
    world.work()
    assert (world.open_cases(), texts(chat)) == (["transfer_dead"], [])


def test_a_broken_channel_is_retried_and_the_other_gets_no_repeat(world, chat, mail, caplog):
    world.reconfigure(alerts={"urls": [chat.apprise_url, mail.apprise_url + "/token123"]})
    mail.answer = 500
    say(world, "C1")
    world.work()
    mail.answer = 200
    say(world, "C1")
    for _ in range(2):
        wait(world, seconds=31)
    wanted = f"shop: About x\n{DASHBOARD}/chargebacks?case=C1"
    assert (texts(chat), texts(mail)) == ([wanted], [wanted] * 2)
    assert "alerts.urls.1" in caplog.text
    assert "token123" not in caplog.text


def test_outside_text_stays_text(world, chat):
    say(world, "C1", "<!channel> [a](https://b.example) *c* _d_ `e` @all\n# f &lt; CASE_WON 1.50")
    world.work()
    line, _link = texts(chat)[0].split("\n")
    assert not set(line) & set("<>[]()*`@#&")
    assert not any(part in line for part in ("://", "b.example", "_d"))
    assert line.endswith("CASE_WON 1.50")


@pytest.mark.parametrize(("status", "report"), [(503, "does not answer"), (500, "keeps refusing")])
def test_a_shop_in_trouble_is_reported_before_messages_fail(world, chat, status, report):
    world.reconfigure(accounts={"shop": EVENTS})
    world.handler.answer = status
    world.waffo.create_payment()
    for _ in range(18):
        wait(world, seconds=50)
    assert "\n".join(texts(chat)).count(report) == 1


def test_the_receiver_reports_a_stalled_worker_once(world, chat):
    world.work()
    lanes = watchdog_lanes(world.desk)
    for minutes, reports in [(4, 0), (2, 1), (60, 1)]:
        world.later(minutes=minutes)
        for lane in lanes:
            lane.turn(Event())
        assert len(texts(chat)) == reports
    assert "worker has stalled" in texts(chat)[0]


def test_the_worker_reports_a_dead_receiver_once(world, chat):
    for _ in range(3):
        world.later(minutes=6)
        world.work()
    assert "\n".join(texts(chat)).count("receiver is down") == 1


def test_a_url_that_apprise_cannot_use_is_named_but_not_shown(world):
    with pytest.raises(InputError, match=r"alerts\.urls\.0") as raised:
        world.reconfigure(alerts={"urls": ["nothing://token123"]})
    assert "token123" not in str(raised.value)


def test_an_outage_is_one_alert(world, chat):
    world.work()
    world.receiver_is_up = False
    world.later(minutes=5)
    paid = [world.waffo.create_payment(order_id=str(number)) for number in range(3)]
    orders = [world.order(p.order_id, "pending", payment_request_id=p.request_id) for p in paid]
    world.import_orders(*orders)
    world.later(hours=30)
    world.inbox.beat()
    world.reconcile()
    for _ in range(2):
        wait(world, seconds=50)
    assert "\n".join(texts(chat)).count("have not been arriving") == 1


def test_a_chargeback_reminder_links_to_the_dispute(world, chat):
    dispute = world.waffo.create_chargeback(world.waffo.create_payment())
    world.work()
    (text,) = texts(chat)
    assert f"{DASHBOARD}/chargebacks?case={dispute.id}" in text
