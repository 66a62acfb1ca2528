"""A request that never ends is given up on. The limits are shortened here."""

import socket
import time

import pytest

from services.core.serving import serve_in_thread
from services.receiver import request_body
from services.receiver.app import receiver_app
from tests.faults.caddy import webhooks_proxy

POST = b"POST /webhooks/shop HTTP/1.1\r\nHost: x\r\n"


@pytest.fixture
def receiver_port(world):
    with serve_in_thread(receiver_app(world.desk)) as url:
        yield int(url.rpartition(":")[2])


def connect(port):
    return socket.create_connection(("127.0.0.1", port), 30)


@pytest.mark.parametrize(
    ("start", "limit"),
    [
        (POST + b"X-SIGNATURE: ", "read_header_timeout"),
        (POST + b"Content-Length: 9999999\r\n\r\n", "read_timeout"),
        (POST + b"Content-Length: 9999\r\n\r\n", "read_timeout"),
    ],
    ids=["headers", "refused body", "body"],
)
def test_the_proxy_cuts_off_a_sender_that_drips(receiver_port, tmp_path, start, limit):
    with (
        webhooks_proxy(tmp_path, receiver_port, **{limit: "300ms"}) as port,
        connect(port) as sender,
        pytest.raises(ConnectionError),
    ):
        sender.sendall(start)
        for _ in range(600):
            sender.sendall(b"x")
            time.sleep(0.05)


def test_a_body_that_stalls_is_408(receiver_port, monkeypatch):
    monkeypatch.setattr(request_body, "MAX_BODY_SECONDS", 0.3)
    with connect(receiver_port) as sender:
        sender.sendall(POST + b"Content-Length: 10\r\n\r\n{")
        assert sender.recv(100).startswith(b"HTTP/1.1 408")


def test_the_oldest_unfinished_body_makes_room(receiver_port, monkeypatch):
    monkeypatch.setattr(request_body, "MAX_UNFINISHED", 1)
    monkeypatch.setattr(request_body, "MAX_BODY_SECONDS", 3600)
    with connect(receiver_port) as older, connect(receiver_port) as newer:
        for sender in (older, newer):
            sender.sendall(POST + b"Content-Length: 2\r\nExpect: 100-continue\r\n\r\n")
            assert sender.recv(25) == b"HTTP/1.1 100 Continue\r\n\r\n"
        assert older.recv(100).startswith(b"HTTP/1.1 408")
        newer.sendall(b"{}")
        assert newer.recv(100).startswith(b"HTTP/1.1 401")
