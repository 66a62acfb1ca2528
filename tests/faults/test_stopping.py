"""Receivers and workers that are killed, or asked to stop."""

import socket

from services.domain.clock import system_clock
from tests.processes import eventually


def wait_until_both_are_busy(site, statuses):
    enough = len(site.told()) + 5
    eventually(lambda: list(statuses.values()).count(200) >= 30 and len(site.told()) >= enough)


def test_kill_9_under_load_loses_nothing_acknowledged_and_tells_the_shop_once(site):
    world = site.world
    site.send_events_to_the_handler()
    statuses = {}
    for _ in range(2):
        worker, receiver = site.start("work"), site.start_receiver()
        with site.traffic(receiver, pause=0.03) as sent:
            wait_until_both_are_busy(site, sent)
            worker.kill()
            receiver.kill()
            receiver.wait()
        statuses |= sent
    acknowledged = {each.object_id for each, status in statuses.items() if status == 200}
    assert len(acknowledged) >= 60
    assert acknowledged <= site.stored()

    # The provider tries the rest again, and the dead workers' leases run out.
    world.clock.now = system_clock()
    for notification in (each for each, status in statuses.items() if status != 200):
        assert world.post(notification.body).status == 200
    world.later(seconds=61)
    world.worker.run_once()

    everything = sorted(each.object_id for each in statuses)
    assert sorted(row["id"] for row in world.rows("payments", status="PAY_SUCCESS")) == everything
    assert sorted(payment for payment, _ in set(site.told())) == everything
    site.verify()


def test_sigterm_finishes_the_request_in_hand_and_exits_0(site):
    worker, receiver = site.start("work"), site.start_receiver()
    assert site.status(receiver, site.payment()) == 200
    eventually(lambda: site.world.rows("payments"))
    notification = site.payment()
    headers, body = site.world.waffo.signed(notification.body)
    head = (
        f"POST /webhooks/shop HTTP/1.1\r\nHost: x\r\nX-SIGNATURE: {headers['X-SIGNATURE']}\r\n"
        f"Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    address = ("127.0.0.1", receiver.port)

    def has_stopped_listening():
        with socket.socket() as probe:
            return probe.connect_ex(address) != 0

    with socket.create_connection(address, 30) as sender:
        sender.sendall(head.encode())
        assert sender.recv(100).startswith(b"HTTP/1.1 100")
        receiver.terminate()
        eventually(has_stopped_listening)
        sender.sendall(body)
        assert sender.recv(100).startswith(b"HTTP/1.1 200")
    worker.terminate()

    assert (receiver.wait(60), worker.wait(60)) == (0, 0)
    assert notification.object_id in site.stored()
