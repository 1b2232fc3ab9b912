"""Slow and silent clients, on real sockets and an event loop whose clock the test moves."""

import asyncio
import gc
import re
import resource
import socket
import tracemalloc
from contextlib import ExitStack, suppress

import pytest
import uvicorn
from uvicorn.server import ServerState

from app.api import connections
from app.api.protocol import KEEP_ALIVE_SECONDS, BoundedProtocol
from tests.support.processes import KTSERVE, Api
from tests.support.requests import answer, post

GET = b"GET / HTTP/1.1\r\n\r\n"
LARGE = 16 << 20


def upload(size, path="/", more=""):
    return f"POST {path} HTTP/1.1\r\nContent-Length: {size}\r\n{more}\r\n".encode()


async def application(scope, receive, send):
    if scope["path"] == "/slow":
        await asyncio.sleep(100)
    body, more = b"done", scope["path"] != "/early"
    while more:
        message = await receive()
        more = message.get("more_body")
        if scope["path"] == "/echo":
            body += message["body"]
    await send({"type": "http.response.start", "status": 200})
    body = bytes(LARGE) if scope["path"] == "/large" else body
    await send({"type": "http.response.body", "body": body})


class Server(asyncio.SelectorEventLoop):
    now = 0.0

    def time(self):
        return self.now

    def wait(self, seconds=0):
        for step in [0] + [1] * seconds:
            self.now += step
            for _ in range(8):
                self.run_until_complete(asyncio.sleep(0))

    def connect(self, sent=b""):
        ours, theirs = socket.socketpair()
        self.sockets.enter_context(ours).setblocking(False)
        self.run_until_complete(self.connect_accepted_socket(self.protocol, theirs))
        self.send(ours, sent)
        return ours

    def send(self, client, data):
        with suppress(ConnectionError):
            client.sendall(data)
        self.wait()


@pytest.fixture
def server():
    loop, state = Server(), ServerState()
    config = uvicorn.Config(
        application, log_config=None, ws="none", timeout_keep_alive=KEEP_ALIVE_SECONDS
    )
    loop.protocol = lambda: BoundedProtocol(config, state, {}, loop)
    with ExitStack() as loop.sockets:
        yield loop
    loop.wait(101)
    loop.close()
    assert not state.connections


def received(client):
    """What has come, and whether the server has closed."""
    data = b""
    try:
        while chunk := client.recv(1 << 20):
            data += chunk
    except BlockingIOError:
        return data, False
    except ConnectionResetError:
        pass
    return data, True


def is_answered(client):
    data, closed = received(client)
    return b"done" in data and not closed


@pytest.mark.parametrize(
    ("first", "drip", "told"),
    [
        (b"", b"", False),
        (b"GET / HT", b"", True),
        (b"GET / HTTP/1.1\r\nX: ", b"x" * 2000, True),
        (b"", b"\r\n", True),
        (GET, b"\r\n", True),
        (GET + b"GET / HT", b"", True),
        (upload(9999), b"", True),
        (upload(9999), b"x", True),
        (upload(9999, more="Connection: upgrade\r\nUpgrade: h2c\r\n"), b"x", True),
        (upload(9999, more="Expect: 100-continue\r\n"), b"", True),
        (upload(9999, "/early"), b"x", False),
        (b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", b"1\r\nx\r\n", True),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_silent_or_dripping_client_is_closed_within_30_seconds(server, first, drip, told):
    client = server.connect(first)
    for _ in range(29):
        server.wait(1)
        server.send(client, drip)
    data, closed = received(client)
    assert closed
    assert (b"request_timeout" in data) == told


H2C = "Connection: Upgrade, HTTP2-Settings\r\nHTTP2-Settings: AAEAAEAA\r\nUpgrade: h2c\r\n"
CHUNKED = f"POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n{H2C}\r\n".encode()


@pytest.mark.parametrize("packet", [1, 7, 100, 1000])
def test_an_offer_to_upgrade_is_ignored_and_no_body_is_lost(server, packet):
    requests = [
        upload(5, "/echo", H2C) + b"first",
        f"GET /echo HTTP/1.1\r\n{H2C}\r\n".encode(),
        CHUNKED + b"3\r\nsec\r\n3\r\nond\r\n0\r\n\r\n",
        upload(5, "/echo") + b"third",
        upload(4, "/echo", H2C + "Connection: close\r\n") + b"last",
    ]
    client, sent = server.connect(), b"".join(requests)
    for at in range(0, len(sent), packet):
        server.send(client, sent[at : at + packet])
    server.wait(1)
    data, closed = received(client)
    assert re.findall(rb"done(\w*)", data) == [b"first", b"", b"second", b"third", b"last"]
    assert closed


@pytest.mark.parametrize("sent", [b"CONNECT / HTTP/1.1\r\n\r\n", CHUNKED + b"no size\r\n"])
def test_a_tunnel_or_a_broken_body_after_an_offer_is_refused(server, sent):
    data, closed = received(server.connect(sent))
    assert closed
    assert b"malformed_request" in data
    assert b"x-request-id: " in data


def test_a_slow_but_moving_upload_is_served(server):
    client = server.connect(upload(60 * 300))
    for _ in range(60):
        server.wait(3)
        server.send(client, bytes(300))
    assert is_answered(client)


def test_a_slow_route_is_not_held_against_its_client(server):
    asking = server.connect(b"GET /slow HTTP/1.1\r\n\r\n")
    held_back = server.connect(upload(70_001, "/slow") + bytes(70_000))
    expecting = server.connect(upload(1, "/slow", "Expect: 100-continue\r\n"))
    server.wait(110)
    server.send(held_back, b"x")
    server.send(expecting, b"x")
    assert all(map(is_answered, (asking, held_back, expecting)))


@pytest.mark.parametrize("parts", [[GET], [upload(1, "/early"), b"x"]])
def test_an_idle_connection_is_kept_longer_than_a_load_balancer_keeps_it(server, parts):
    client = server.connect()
    for pause in (70, 70, 85):
        for part in parts:
            server.send(client, part)
        assert is_answered(client)
        server.wait(pause)
    assert received(client) == (b"", True)


def test_a_reply_waits_for_a_slow_reader_but_not_for_one_that_has_stopped(server):
    slow, stopped = (server.connect(b"GET /large HTTP/1.1\r\n\r\n") for _ in range(2))
    size, closed = 0, False
    while size < LARGE and not closed:
        server.wait(10)
        data, closed = received(slow)
        size += len(data)
    assert size > LARGE
    server.wait(310)
    data, closed = received(stopped)
    assert closed
    assert len(data) < LARGE


@pytest.mark.parametrize("flood", [b"", b"GET / HT"])
def test_a_flood_displaces_only_its_own_connections(server, monkeypatch, flood):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 10)
    idle, uploading = server.connect(GET), server.connect(upload(1))
    assert is_answered(idle)
    flooding = [server.connect(flood) for _ in range(30)]
    assert [received(client)[1] for client in flooding] == [True] * 22 + [False] * 8
    server.send(idle, GET)
    server.send(uploading, b"x")
    assert all(map(is_answered, (idle, uploading, server.connect(GET))))


@pytest.mark.parametrize(
    "flood",
    [
        b"GET / HTTP/1.1\r\nX: " + b"x" * 100_000,
        b"GET / HTTP/1.1\r\nX: " + b"x" * 100_000 + b"\r\n\r\n",
        b"GET / HTTP/1.1\r\n" + b"ab:cd\r\n" * 1000,
        b"GET /slow HTTP/1.1\r\n\r\n" * 50,
        b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nX: " + b"x" * 100_000,
    ],
    ids=["unfinished", "answered", "many headers", "pipelined", "trailers"],
)
def test_large_heads_share_a_budget_of_memory(server, monkeypatch, flood):
    monkeypatch.setattr(connections, "HEAD_BUDGET_BYTES", 500_000)
    idle = server.connect(GET)
    served = server.connect(b"GET /slow?" + b"x" * 60_000 + b" HTTP/1.1\r\n\r\n")
    uploading = server.connect(upload(1_000_001))
    for _ in range(20):
        server.send(uploading, bytes(50_000))
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(40):
            server.connect(flood)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held < 1_500_000
    server.send(uploading, b"x")
    server.wait(10)
    assert all(map(is_answered, (idle, uploading)))
    server.wait(91)
    assert is_answered(served)


def test_a_new_client_is_refused_when_every_connection_is_being_served(server, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 3)
    served = [server.connect(b"GET /slow HTTP/1.1\r\n\r\n") for _ in range(3)]
    data, closed = received(server.connect())
    assert closed
    assert data.startswith(b"HTTP/1.1 503")
    assert b"retry-after" in data
    server.wait(101)
    assert all(map(is_answered, served))


def test_more_silent_connections_than_open_files_leave_the_service_answering():
    limited = ["sh", "-c", 'ulimit -Sn 100; ulimit -Hn 200; exec "$@"', "sh", KTSERVE]
    with Api("--no-train", launcher=limited) as api, ExitStack() as silent:
        api.client.get("/healthz", headers={"Connection": "close"})
        for _ in range(300):
            silent.enter_context(socket.create_connection(("127.0.0.1", api.port)))
        post(api.client, answer())
        if hasattr(resource, "prlimit"):
            assert resource.prlimit(api.process.pid, resource.RLIMIT_NOFILE) == (200, 200)
