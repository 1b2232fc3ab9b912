"""Which container a file is, and which of its lines is the header."""

import lzma
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

from fastexcel import FastExcelError

from training.readers import datashop, parquet, quizzes, workbook
from training.readers.account import Account
from training.readers.columns import OF_A_BANK, USUAL, key
from training.readers.delimited import open_delimited
from training.readers.problems import FileError
from training.readers.records import is_json, open_records
from training.readers.source import Source
from training.readers.table import Table

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError

_KNOWN_NAMES = {
    name
    for fields in (USUAL, OF_A_BANK, datashop.NAMES)
    for tiers in fields.values()
    for name in " ".join(tiers).split()
}
_DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, ZstdError, BadZipFile, FastExcelError)


@contextmanager
def named_in_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except FileError as error:
        raise FileError("\n".join(f"{path}: {fault}" for fault in str(error).split("\n"))) from None
    except UnicodeError:
        raise FileError(
            f"{path}: this is not text in a known encoding. Save it as CSV in UTF-8."
        ) from None
    except _DAMAGED as error:
        cause = str(getattr(error, "strerror", None) or error).partition("\n")[0]
        raise FileError(f"{path}: cannot read it: {cause}.") from None


def is_text(source: Source) -> bool:
    return not source.start.startswith((parquet.MAGIC, *workbook.MAGIC))


def open_table(source: Source, account: Account) -> Table:
    given = {key(part) for name in account.options.columns.values() for part in name.split("+")}
    score = partial(_score_header, (_KNOWN_NAMES | given) - {""})
    if source.start.startswith(parquet.MAGIC):
        return parquet.open_parquet(source)
    if source.start.startswith(workbook.MAGIC):
        account.untyped = account.workbook = True
        return workbook.open_workbook(source, score, account)
    if not "".join(source.top).strip():
        raise FileError("the file is empty.")
    if not source.encoding.lower().startswith("utf"):
        account.note(f"The file is not in UTF-8, and was read as {source.encoding}.")
    account.untyped = not is_json(source)
    return open_delimited(source, score) if account.untyped else open_records(source)


def _score_header(known: set[str], names: Sequence[str]) -> int:
    """A known name is a sure sign. Without any, the first line with several cells is taken."""
    hits = len(known.intersection(map(key, names))) + 2 * quizzes.is_moodle(names)
    return hits + (sum(map(bool, names)) > 1)
