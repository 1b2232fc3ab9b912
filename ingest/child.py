"""A child process that is ended if reading a file takes too much memory.

A few kilobytes can describe a table of gigabytes, and the libraries that decode workbooks, Parquet
and JSON cannot be given a limit.
"""

import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from subprocess import PIPE, Popen
from tempfile import TemporaryFile
from threading import Event, Thread
from typing import IO, cast

import psutil

_POLL_SECONDS = 0.005
# As Python and Rust say it.
_NO_MEMORY = re.compile(r"MemoryError|memory allocation of \d+ bytes failed")
_ADVICE = (
    "In a workbook, delete any stray cell far from the table. Or else split the file, or save it "
    "as CSV or JSON Lines, unpacked."
)


class Child:
    """`limit` is in bytes, and may change while it runs."""

    def __init__(self, process: Popen[bytes], errors: IO[bytes]) -> None:
        self.process, self._errors = process, errors
        self.output = cast(IO[bytes], process.stdout)
        self.limit: int | None = None
        self._exceeded = False

    def failure(self) -> str | None:
        """Waits for its end, and says why the reading failed if it did."""
        if not (status := self.process.wait()):
            return None
        self._errors.seek(0)
        said = self._errors.read().decode(errors="replace")
        if self._exceeded:
            limit = f"{(self.limit or 0) / 1e9:.1f} GB"
            return f"reading it takes more memory than its limit of {limit}. {_ADVICE}"
        if _NO_MEMORY.search(said):
            return f"reading it takes more memory than is free. {_ADVICE}"
        if status == -signal.SIGKILL:
            return "the reader was killed from outside, as by a system that runs out of memory."
        raised = re.findall(r"^[\w.]+(?:Error|Exception)\b", said, re.MULTILINE)
        cause = signal.strsignal(-status) if status < 0 else [f"status {status}", *raised][-1]
        return (
            f"the reader crashed ({cause}). The file may be damaged, or else this is a fault of "
            "ktserve. Try saving it as CSV."
        )

    def watch(self, ended: Event) -> None:
        # A limit on address space would count what allocators only reserve, and needs Linux.
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(self.process.pid)
            while not ended.wait(_POLL_SECONDS):
                if (limit := self.limit) and process.memory_info().rss > limit:
                    self._exceeded = True
                    process.kill()


@contextmanager
def started(module: str, request: bytes, *arguments: str) -> Iterator[Child]:
    """It gets `request` as its input, and is ended with the block."""
    # -P keeps the working folder off the import path.
    command = (sys.executable, "-P", "-X", "utf8", "-m", module, *arguments)
    with (
        TemporaryFile() as errors,
        Popen(command, stdin=PIPE, stdout=PIPE, stderr=errors) as process,
    ):
        child, ended = Child(process, errors), Event()
        Thread(target=child.watch, args=[ended], daemon=True).start()
        try:
            with suppress(BrokenPipeError), cast(IO[bytes], process.stdin) as stdin:
                stdin.write(request)
            yield child
        finally:
            ended.set()
            process.kill()
