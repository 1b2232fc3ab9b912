"""Files of answers, read into a `Log`.

A container (`delimited`) opens a file as a `Table` of cells. A format (`plain`) finds its columns
there, and has `values` and `times` turn them into a `Reading`. Both work batch by batch.
"""

from datetime import UTC, datetime
from pathlib import Path

from training.log import Log
from training.readers.delimited import open_delimited
from training.readers.events import without_repeats
from training.readers.plain import read_plain, score_header
from training.readers.problems import FileError
from training.readers.table import Progress, Reading


def read_file(path: Path, now: datetime, progress: Progress = lambda rows: None) -> Reading:
    """Read and check a whole file. `progress` is told the size of each batch."""
    try:
        with open_delimited(path, score_header) as table:
            return without_repeats(read_plain(table, now, progress))
    except FileError as error:
        raise FileError("\n".join(f"{path}: {fault}" for fault in str(error).split("\n"))) from None


def read_log(path: Path) -> Log:
    rows = read_file(path, datetime.now(UTC)).rows
    return Log.from_rows(rows.drop("line", "event_id", "metadata"))
