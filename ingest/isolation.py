"""Reading a file in a process of its own, whose memory is bounded.

The child (`ingest.process`) writes a `Message` a line, and after the last one the questions and the
rows' filled columns in Arrow's format.
"""

from datetime import datetime
from pathlib import Path
from typing import IO

import polars as pl
from pydantic import BaseModel

from ingest.child import started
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


def bounded(path: Path, progress: Progress) -> Progress:
    most = max(MIN_ROWS, path.stat().st_size)

    def check(rows: int) -> None:
        if rows > most:
            raise FileError(f"it unpacks to more than {most:,} rows. Save it as plain CSV.")
        progress(rows)

    return check


def read_isolated(path: Path, request: Request, progress: Progress, limit: int) -> Reading:
    with started("ingest.process", request.model_dump_json().encode(), str(path)) as child:
        child.limit = limit
        last, frames = _receive(child.output, progress)
        if failure := child.failure():
            raise FileError(failure)
    if last.report is None:
        raise FileError(last.refusal)
    # Rows are picked several times as fast from one chunk as from several.
    questions, rows = (pl.read_ipc(frame).rechunk() for frame in frames)
    return Reading(with_every_field(rows).select(*ROWS), questions, last.report)


def _receive(output: IO[bytes], progress: Progress) -> tuple[Message, list[bytes]]:
    last = Message()
    while (line := output.readline()).endswith(b"\n"):
        last = Message.model_validate_json(line)
        if last.rows is None:
            break
        progress(last.rows)
    return last, [output.read(last.questions_bytes), output.read()]
