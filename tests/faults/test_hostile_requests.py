"""One real receiver under a memory cap. After each abuse, a genuine notification gets through.

The receiver runs behind the shipped proxy, and again exposed, with no proxy.
"""

import json
import resource
import socket
import zipfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

from services.domain.clock import system_clock
from services.receiver.request_body import MAX_UNFINISHED
from tests import bodies
from tests.faults.caddy import webhooks_proxy
from tests.faults.site import Site, sqlite_only
from tests.processes import eventually
from tests.world import World

pytestmark = sqlite_only
MIB = 2**20
MEMORY_CAP = 400 * MIB
POST = b"POST /webhooks/shop HTTP/1.1\r\nHost: x\r\n"


behind_proxy_only = pytest.mark.parametrize("capped", ["behind proxy"], indirect=True)


@pytest.fixture(scope="module", params=["behind proxy", "exposed"])
def capped(request, tmp_path_factory):
    behind_proxy = request.param == "behind proxy"
    folder = tmp_path_factory.mktemp("hostile")
    world = World(folder, f"sqlite:///{folder / 'store.db'}", now=system_clock())
    with closing(world), Site(world) as site:
        site.configure(receiver={"behind_proxy": behind_proxy})
        site.receiver = receiver = site.start_receiver()
        if behind_proxy:
            receiver.port = site.enter_context(webhooks_proxy(folder, receiver.port))
            receiver.url = f"http://127.0.0.1:{receiver.port}"
        resource.prlimit(site.receiver.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        yield site


@pytest.fixture
def site(capped):
    yield capped
    genuine = capped.payment()
    assert capped.status(capped.receiver, genuine) == 200
    assert genuine.object_id in capped.stored()
    assert "MemoryError" not in (capped.world.folder / "receive.log").read_text()
    status = Path(f"/proc/{capped.receiver.pid}/status").read_text()
    assert int(status.partition("VmHWM:")[2].split()[0]) * 1024 < 0.75 * MEMORY_CAP


@pytest.fixture
def connect(site):
    with ExitStack() as stack:
        address = ("127.0.0.1", site.receiver.port)
        yield lambda: stack.enter_context(socket.create_connection(address, 30))


def test_an_oversized_body_is_413_before_it_is_sent(connect):
    sender = connect()
    sender.sendall(POST + b"Content-Length: 99999999999\r\n\r\n")
    assert sender.recv(100).startswith(b"HTTP/1.1 413")


def test_an_endless_body_is_413_and_takes_no_memory(connect):
    sender = connect()
    sender.sendall(POST + b"Transfer-Encoding: chunked\r\n\r\n")
    chunk = b"100000\r\n" + b"x" * MIB + b"\r\n"
    with suppress(ConnectionError):
        for _ in range(2):
            sender.sendall(chunk)
    assert sender.recv(100).startswith(b"HTTP/1.1 413")
    with suppress(ConnectionError):
        for _ in range(500):
            sender.sendall(chunk)


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        (b"POST /", b"x"),
        (POST + b"X-SIGNATURE: ", b"x"),
        (POST, b"a: b\r\n"),
        (POST + b"Transfer-Encoding: chunked\r\n\r\n0\r\n", b"a: b\r\n"),
    ],
    ids=["address", "header", "headers", "trailers"],
)
def test_an_endless_head_is_cut_off(connect, start, piece):
    sender, block = connect(), piece * (MIB // len(piece))
    sender.sendall(start)
    with pytest.raises(ConnectionError):
        for _ in range(64):
            sender.sendall(block)


def test_too_many_headers_are_431(connect):
    sender = connect()
    sender.sendall(POST + b"a: b\r\n" * 201 + b"Content-Length: 2\r\n\r\n{}")
    assert sender.recv(100).startswith(b"HTTP/1.1 431")


@pytest.mark.parametrize(
    "each",
    [b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n", POST + b"Content-Length: 2\r\n\r\n{}"],
    ids=["GET", "POST"],
)
def test_endless_pipelined_requests_are_cut_off_or_not_read(connect, each):
    sender, block = connect(), each * (MIB // len(each))
    sender.settimeout(1)
    with pytest.raises((ConnectionError, TimeoutError)):
        for _ in range(64):
            sender.sendall(block)


def test_many_large_unfinished_bodies_do_not_add_up(site, connect):
    request = POST + f"Content-Length: {MIB}\r\n\r\n".encode() + b"x" * (MIB - 1)
    for _ in range(500):
        with suppress(ConnectionError):
            connect().sendall(request)
    assert site.status(site.receiver, site.payment()) == 200


@behind_proxy_only
def test_slow_headers_cannot_take_every_connection(site, connect):
    oldest = connect()
    oldest.sendall(POST)
    for _ in range(MAX_UNFINISHED):
        connect().sendall(POST)
    assert site.status(site.receiver, site.payment()) == 200
    oldest.setblocking(False)

    def is_pushed_out():
        connect().close()
        with suppress(BlockingIOError):
            return oldest.recv(1) == b""

    with suppress(ConnectionResetError):
        eventually(is_pushed_out, patience=15)
    assert site.status(site.receiver, site.payment()) == 200


def test_slow_bodies_cannot_take_every_connection(site, connect):
    resource.prlimit(site.receiver.pid, resource.RLIMIT_NOFILE, (1024, 1024))
    senders = [connect() for _ in range(MAX_UNFINISHED + 20)]
    for sender in senders:
        sender.sendall(POST + b"Content-Length: 10\r\n\r\n{")
    assert site.status(site.receiver, site.payment()) == 200
    assert senders[0].recv(100).startswith(b"HTTP/1.1 408")


def test_a_flood_of_bad_signatures_changes_nothing_and_fails_no_genuine_request(site, connect):
    before = site.stored()
    with site.traffic(site.receiver, senders=1, pause=0.05) as statuses:
        for wave in range(60):
            senders = [connect() for _ in range(50)]
            for number, sender in enumerate(senders):
                body = json.dumps(bodies.payment(id_=f"forged-{wave}-{number}"))
                rest = f"X-SIGNATURE: {'A' * 342}==\r\nContent-Length: {len(body)}\r\n\r\n{body}"
                sender.sendall(POST + rest.encode())
            for sender in senders:
                answer = b""
                while not answer.endswith(b"}"):
                    answer += sender.recv(4096) or b"}"
                assert answer.startswith(b"HTTP/1.1 401")
                sender.close()
    assert set(statuses.values()) == {200}
    assert site.stored() - before == {each.object_id for each in statuses}


@pytest.mark.parametrize(
    "body",
    [
        b"[" * MIB,
        b'{"a":' * (MIB // 5),
        b'{"a":[' + b"{}," * (MIB // 4) + b"{}]}",
        bodies.payment(id_="A\x00"),
        json.dumps(bodies.payment(id_="A\ud800")).encode(),
        bodies.payment(orderAmount="NaN"),
        bodies.payment(orderAmount=float("nan")),
        bodies.payment(orderAmount="1e999999"),
        json.dumps(bodies.payment(orderAmount=0)).replace(": 0", ": " + "9" * 900_000).encode(),
    ],
    ids=["arrays", "objects", "wide", "NUL", "surrogate", "NaN", "bare NaN", "1e999999", "digits"],
)
def test_a_signed_body_that_cannot_be_read_is_unparsed_and_a_forged_one_refused(site, body):
    world, url = site.world, f"{site.receiver.url}/webhooks/shop"
    before = len(world.rows("events", object_id=None))
    headers, content = world.waffo.signed(body)
    assert site.http.post(url, headers={"X-SIGNATURE": "AAAA"}, content=content).status_code == 401
    assert site.http.post(url, headers=headers, content=content).status_code == 200
    assert len(world.rows("events", object_id=None)) == before + 1


def test_a_workbook_that_unpacks_to_more_than_the_cap_is_refused_within_it(site):
    folder = site.world.folder
    with (
        zipfile.ZipFile(folder / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open("xl/sharedStrings.xml", "w") as part,
    ):
        for _ in range(MEMORY_CAP // MIB + 100):
            part.write(b" " * MIB)
    importing = site.start("import", "orders", "bomb.xlsx", "--account", "shop")
    resource.prlimit(importing.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    assert importing.wait(120) == 2
    assert "unpacks" in (folder / "import.log").read_text()
