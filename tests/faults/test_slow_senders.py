"""A request that never ends is given up on. The limits are shortened here."""

import socket
import time

import pytest

from services.core import connections
from services.core.serving import serve_in_thread
from services.receiver import request_body
from services.receiver.app import receiver_app

POST = b"POST /webhooks/shop HTTP/1.1\r\nHost: x\r\n"


@pytest.fixture
def connect(world):
    with serve_in_thread(receiver_app(world.desk)) as url:
        yield lambda: socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), 30)


@pytest.mark.parametrize(
    "start",
    [POST + b"X-SIGNATURE: ", POST + b"Content-Length: 9999999\r\n\r\n"],
    ids=["headers", "refused body"],
)
def test_a_sender_that_drips_is_cut_off(connect, monkeypatch, start):
    monkeypatch.setattr(connections, "MAX_EXCHANGE_SECONDS", 0.3)
    with connect() as sender, pytest.raises(ConnectionError):
        sender.sendall(start)
        for _ in range(600):
            sender.sendall(b"x")
            time.sleep(0.05)


def test_a_body_that_stalls_is_408(connect, monkeypatch):
    monkeypatch.setattr(request_body, "MAX_BODY_SECONDS", 0.1)
    with connect() as sender:
        sender.sendall(POST + b"Content-Length: 10\r\n\r\n{")
        assert sender.recv(100).startswith(b"HTTP/1.1 408")
