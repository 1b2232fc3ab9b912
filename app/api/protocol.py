"""uvicorn's HTTP, with limits on a request's head, on slow clients and on their number.

It builds on uvicorn's internals, which is why pyproject.toml allows only releases that were tried.
"""

import asyncio
from contextvars import copy_context
from typing import ClassVar

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.api import problems
from app.api.connections import Awaited, LargeHeads, Waiting, connection_limit
from app.api.joined_writes import JoinedWrites
from app.monitoring.logs import identify_request

# Longer than load balancers keep an idle connection, so that they are the ones to close it.
KEEP_ALIVE_SECONDS = 75

_MAX_HEAD_BYTES = 1 << 20
_MAX_URL_BYTES = 65_535  # the parser's own limit
# What the Python objects take, besides the text.
_BYTES_PER_REQUEST, _BYTES_PER_HEADER = 2500, 150
# A head must come whole in its time. A body gets the time anew with each step.
_BODY_STEP_BYTES = 1024
_TIMEOUT_SECONDS: dict[Awaited, int] = {
    "head": 20,
    "body": 20,
    "request": KEEP_ALIVE_SECONDS,
    "reading": 300,  # The kernel's buffers hide a slow reader's progress for a long time.
}
# Timeouts are counted in checks, so a request sets no timer, and a stall of the process is not
# held against its clients.
_CHECK_SECONDS = 4


class BoundedProtocol(HttpToolsProtocol):
    _waiting: ClassVar[Waiting["BoundedProtocol"]] = Waiting()
    _large_heads: ClassVar[LargeHeads["BoundedProtocol"]] = LargeHeads()

    # All but bodies, so trailers and pipelined requests too. It stays until the next request.
    _held_bytes = 0
    _head_bytes: int | None = 0  # None once the headers are complete
    _body_bytes: int | None = None  # since the last step; None unless a body is on its way
    _unsent_bytes = 0  # of the reply, at the last check
    _awaited: Awaited | None = None
    _seconds_waited = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._next_check = self.loop.call_later(_CHECK_SECONDS, self._check)
        if len(self.connections) > connection_limit():
            if (other := self._waiting.first_to_close()) is None:
                self._refuse(503, "overloaded", "Too many requests are under way. Try again.")
                return
            other._give_up()
        self._wait_for("head")

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        self._wait_for(None)
        self._large_heads.note(self, 0)
        super().connection_lost(exc)
        # These refer back to the connection, so its heads would stay until a garbage collection.
        self.pipeline.clear()
        self.cycle = None  # type: ignore[assignment]

    def on_message_begin(self) -> None:
        if not self.cycle or self.cycle.response_complete:
            self._held_bytes, self.cycle = 0, None  # type: ignore[assignment]
        self._held_bytes += _BYTES_PER_REQUEST
        self._head_bytes = 0
        super().on_message_begin()

    def on_header(self, name: bytes, value: bytes) -> None:
        self._held_bytes += _BYTES_PER_HEADER
        super().on_header(name, value)

    def on_body(self, body: bytes) -> None:
        self._held_bytes -= len(body)
        super().on_body(body)

    def on_headers_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        self._head_bytes, self._body_bytes = None, 0
        super().on_headers_complete()
        if self.scope["method"] != "HEAD":
            self.cycle.transport = JoinedWrites(self.transport)  # type: ignore[assignment]

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        self._body_bytes = None
        super().on_message_complete()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if not self.transport.is_closing():
            self._update()

    def data_received(self, data: bytes) -> None:
        if self._awaited == "request":
            self._head_bytes = 0  # The parser reports no beginning for empty lines.
        self._unset_keepalive_if_required()
        try:
            self._parse(data)
        except httptools.HttpParserError:
            self._refuse_malformed()
        if self.transport.is_closing():
            return
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > _MAX_HEAD_BYTES:
                self._refuse(431, "head_too_large", "The URL and headers may have 1 MiB at most.")
        elif self._body_bytes is not None:
            self._body_bytes += len(data)
            if self._body_bytes >= _BODY_STEP_BYTES and self._awaited == "body":
                self._body_bytes = 0
                self._wait_for("body")
        self._update()
        self._held_bytes += len(data)
        self._large_heads.note(self, self._held_bytes)
        while self._large_heads.exceed_budget():
            other = max(self._large_heads.sizes, key=BoundedProtocol._closing_rank)
            self._large_heads.note(other, 0)
            other._give_up()

    def _parse(self, data: bytes | memoryview) -> None:
        """Java's HttpClient offers `Upgrade: h2c` with each request, which a server may ignore.

        The parser takes all that follows such a head for another protocol. So a new one is given
        the head without the offer, and then the rest.
        """
        while True:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                data = memoryview(data)[upgrade.args[0] :]
            method, version = self.parser.get_method(), self.parser.get_http_version().encode()
            if method == b"CONNECT":
                return self._refuse_malformed()
            kept = b"".join(b"%s: %s\r\n" % each for each in self.headers if each[0] != b"upgrade")
            self.parser = httptools.HttpRequestParser(self)
            self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn does
            self.parser.feed_data(b"%s %s HTTP/%s\r\n%s\r\n" % (method, self.url, version, kept))

    def _refuse_malformed(self) -> None:
        if len(getattr(self, "url", b"")) > _MAX_URL_BYTES:
            self._refuse(
                414, "url_too_long", "A URL may have 64 KiB at most. Ask for less at once."
            )
        else:
            self._refuse(
                400, "malformed_request", "This is not HTTP/1.1. Is the URL percent-encoded?"
            )

    def _closing_rank(self) -> tuple[bool, int]:
        """The largest goes first, and a request that is being served goes last."""
        return bool(self._awaited or self.pipeline), self._held_bytes

    def _update(self) -> None:
        awaited: Awaited | None
        if self.transport.get_write_buffer_size():
            awaited = "reading"
        elif self._body_bytes is not None:
            awaited = "body"
        elif self.cycle and not self.cycle.response_complete:
            awaited = None
        else:
            awaited = "request" if self._head_bytes is None else "head"
        if awaited != self._awaited:
            self._wait_for(awaited)

    def _wait_for(self, awaited: Awaited | None) -> None:
        self._waiting.move(self, self._awaited, awaited)
        self._awaited, self._seconds_waited = awaited, 0

    def _check(self) -> None:
        self._next_check = self.loop.call_later(_CHECK_SECONDS, self._check)
        self._update()
        unsent, self._unsent_bytes = self._unsent_bytes, self.transport.get_write_buffer_size()
        if self._awaited is None:
            return
        if unsent != self._unsent_bytes or self._holds_body_back():
            self._wait_for(self._awaited)
        self._seconds_waited += _CHECK_SECONDS
        if self._seconds_waited > _TIMEOUT_SECONDS[self._awaited]:
            self._give_up()

    def _holds_body_back(self) -> bool:
        """Whether the client cannot send, because the route has not read or asked yet."""
        return self._awaited == "body" and (
            self.flow.read_paused or self.cycle.waiting_for_100_continue
        )

    def _give_up(self) -> None:
        awaited = self._awaited
        self._wait_for(None)
        if self.transport.is_closing():
            self.transport.abort()
        elif awaited == "head" and self._head_bytes:
            self._refuse(408, "request_timeout", "The URL and headers came too slowly.")
        elif awaited == "body" and not self.cycle.response_started:
            self.cycle.disconnected = True
            self._refuse(408, "request_timeout", "The body came too slowly.")
        else:
            self.transport.abort()  # close() would wait for the client to read.

    def _refuse(self, status: int, code: str, detail: str) -> None:
        reply = problems.respond(status, code, detail)
        reply.headers["connection"] = "close"
        reply.raw_headers.append(copy_context().run(identify_request, self.headers or ()))
        headers = b"".join(b"%s: %s\r\n" % header for header in reply.raw_headers)
        self.transport.write(STATUS_LINE[status] + headers + b"\r\n" + reply.body)
        self.transport.close()
