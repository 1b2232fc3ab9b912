"""Reading a file in a process of its own, which is ended if it takes too much memory.

A few kilobytes can describe a table of gigabytes, and the libraries that decode workbooks, Parquet
and JSON cannot be given a limit. The child (`ingest.process`) writes a `Message` a
line, and after the last one the questions and the rows' filled columns in Arrow's format.
"""

import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from subprocess import PIPE, Popen
from threading import Event, Thread
from typing import IO, cast

import polars as pl
import psutil
from pydantic import BaseModel

from ingest.containers.compression import is_plain_text, refusing_damage
from ingest.platforms import Platform
from ingest.problems import FileError
from ingest.read_options import ReadOptions
from ingest.reading import ROWS, Progress, Reading, with_every_field
from ingest.report import ReadReport

MIN_MEMORY = 1_700_000_000
# A large file may take this many times its size, as its answers are held in memory.
_TIMES_TEXT, _TIMES_PACKED = 10, 50
# Plain text of this size cannot take much memory, so it is not worth a process.
_SMALL_TEXT = 250_000
# The answers go on to the import or to training, so their number needs a bound of its own.
MIN_ROWS = 10_000_000
_POLL_SECONDS = 0.005
# -P keeps the working folder off the import path.
_CHILD = (sys.executable, "-P", "-X", "utf8", "-m", "ingest.process")


class Request(BaseModel):
    now: datetime
    options: ReadOptions
    as_bank: bool = False
    platforms: list[Platform] = []


class Message(BaseModel):
    """Any number tell the `rows` read so far. The last has a `refusal`, or else the `report`."""

    rows: int | None = None
    refusal: str | None = None
    report: ReadReport | None = None
    questions_bytes: int = 0


def memory_limit(path: Path) -> int | None:
    """In bytes. None for a file that needs no limit."""
    with refusing_damage():
        plain, size = is_plain_text(path), path.stat().st_size
    if plain and size <= _SMALL_TEXT:
        return None
    return max(MIN_MEMORY, (_TIMES_TEXT if plain else _TIMES_PACKED) * size)


def read_isolated(path: Path, request: Request, limit: int, progress: Progress) -> Reading:
    ended, most_rows = Event(), max(MIN_ROWS, path.stat().st_size)
    with Popen([*_CHILD, path], stdin=PIPE, stdout=PIPE) as child:
        Thread(target=_watch, args=[psutil.Process(child.pid), limit, ended], daemon=True).start()
        try:
            with cast(IO[bytes], child.stdin) as stdin:
                stdin.write(request.model_dump_json().encode())
            last, frames = _receive(cast(IO[bytes], child.stdout), progress, most_rows)
            failed = child.wait()
        finally:
            ended.set()
            child.kill()
    if failed:
        raise FileError(
            f"reading it takes more memory than is free, or than its limit of {limit / 1e9:.1f} "
            "GB. In a workbook, delete any stray cell far from the table. Or else split the file, "
            "or save it as CSV or JSON Lines, unpacked."
        )
    if last.report is None:
        raise FileError(last.refusal)
    # Rows are picked several times as fast from one chunk as from several.
    questions, rows = (pl.read_ipc(frame).rechunk() for frame in frames)
    return Reading(with_every_field(rows).select(*ROWS), questions, last.report)


def _receive(output: IO[bytes], progress: Progress, most_rows: int) -> tuple[Message, list[bytes]]:
    last = Message()
    while (line := output.readline()).endswith(b"\n"):
        last = Message.model_validate_json(line)
        if last.rows is None:
            break
        if last.rows > most_rows:
            raise FileError(f"it unpacks to more than {most_rows:,} rows. Save it as plain CSV.")
        progress(last.rows)
    return last, [output.read(last.questions_bytes), output.read()]


def _watch(child: psutil.Process, limit: int, ended: Event) -> None:
    # A limit on address space would count what allocators only reserve, and needs Linux.
    with suppress(psutil.NoSuchProcess):
        while not ended.wait(_POLL_SECONDS):
            if child.memory_info().rss > limit:
                child.kill()
