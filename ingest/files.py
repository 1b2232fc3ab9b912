"""Files of answers or of questions, recognised by their content.

A container (`delimited`, `workbook`, `parquet`, `records`) opens a file as a `Table` of cells. A
format (`plain`, `assistments`, `datashop`, `quizzes`, `sequences`, `statements`) gives batches of
fields as text, and `reading` checks and gathers them. All keep one `ReadReport` of what they did.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
from pydantic import ValidationError

from ingest.formats.detection import parse_file
from ingest.isolation import Request, bounded, memory_limit, read_isolated
from ingest.log import QUESTIONS, Log
from ingest.platforms import Platform
from ingest.problems import FileError
from ingest.read_options import ReadOptions
from ingest.reading import Progress, Reading

_DEFAULTS = ReadOptions()
# Holds this very process to a number of bytes, by way of a parent that watches it.
Limiter = Callable[[int], AbstractContextManager[None]]


def read_file(
    path: Path,
    now: datetime,
    options: ReadOptions = _DEFAULTS,
    progress: Progress = lambda rows: None,
    *,
    as_bank: bool = False,
    platforms: Sequence[Platform] = (),
    limiter: Limiter | None = None,
) -> Reading:
    """Read and check a file of answers or of questions. `progress` is told the rows so far."""
    try:
        limit, progress = memory_limit(path), bounded(path, progress)
        if limit and not limiter:
            request = Request(now=now, options=options, as_bank=as_bank, platforms=list(platforms))
            return read_isolated(path, request, progress, limit)
        with limiter(limit) if limit and limiter else nullcontext():
            return parse_file(path, now, options, progress, as_bank=as_bank, platforms=platforms)
    except FileError as error:
        raise FileError("\n".join(f"{path}: {fault}" for fault in str(error).split("\n"))) from None


def read_bank(path: Path, encoding: str | None = None) -> pl.DataFrame:
    """The columns of `QUESTIONS`, `void` and `options`, of a log's bank, in its own encoding."""
    try:
        reading = read_file(path, datetime.now(UTC), ReadOptions(encoding=encoding), as_bank=True)
    except ValidationError:
        raise FileError(f"--questions-encoding: {encoding!r} is no encoding of text.") from None
    except FileError as error:
        raise FileError(str(error).replace("--encoding", "--questions-encoding")) from None
    return reading.questions.select(*QUESTIONS, "void", "options")


def read_answers_in(path: Path, options: ReadOptions = _DEFAULTS) -> Reading:
    reading = read_file(path, datetime.now(UTC), options)
    if reading.rows.is_empty():
        raise FileError(f"{path}: there are no answers in it (read as: {reading.report.format}).")
    return reading


def read_log(path: Path) -> Log:
    return read_answers_in(path).log()
