"""How a reader says what is wrong with a file, and where."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from models.errors import UserError

# Stands for bytes that could not be decoded: the replacement character, and a noncharacter that
# tells it from one that the file really holds.
UNDECODED = "\ufffd\ufdd0"


class FileError(UserError):
    """A file cannot be read, or not without a guess."""


class Rule(NamedTuple):
    """A fault that a cell of `column` has where `broken` is true."""

    column: str
    broken: pl.Expr
    cause: str


def quoted(text: str) -> str:
    """A file's text, safe to show in a terminal."""
    text = text.replace(UNDECODED, UNDECODED[0])
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(texts: Iterable[str], most: int = 12) -> str:
    names = list(map(quoted, texts))
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
