"""uvicorn's HTTP, with a limit on a request's head and a problem document for a broken one."""

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.api import problems

_MAX_HEAD_BYTES = 1 << 20
_MAX_URL_BYTES = 65_535  # the parser's own limit


class BoundedProtocol(HttpToolsProtocol):
    _head_bytes: int | None = None  # None once the headers are complete

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_bytes is not None and not self.transport.is_closing():
            self._head_bytes += len(data)
            if self._head_bytes > _MAX_HEAD_BYTES:
                self._refuse(431, "head_too_large", "The URL and headers may have 1 MiB at most.")

    def send_400_response(self, msg: str) -> None:
        if len(getattr(self, "url", b"")) > _MAX_URL_BYTES:
            self._refuse(
                414, "url_too_long", "A URL may have 64 KiB at most. Ask for less at once."
            )
        else:
            self._refuse(
                400, "malformed_request", "This is not HTTP/1.1. Is the URL percent-encoded?"
            )

    def _refuse(self, status: int, code: str, detail: str) -> None:
        reply = problems.respond(status, code, detail, headers={"connection": "close"})
        headers = b"".join(b"%s: %s\r\n" % header for header in reply.raw_headers)
        self.transport.write(STATUS_LINE[status] + headers + b"\r\n" + reply.body)
        self.transport.close()
