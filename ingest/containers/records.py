"""The container of JSON Lines, and of a JSON document, whose records are numbered from 1."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import orjson

from ingest.containers.encoding import ADVICE
from ingest.containers.source import Source
from ingest.containers.table import BATCH, Batches, Table, frame, in_batches
from ingest.problems import UNDECODED, FileError

Record = dict[str, Any]

_MAX_DOCUMENT = 200_000_000  # characters
_PART = 250_000  # characters
_CUTS_TRIED = 100
_BETWEEN_OBJECTS = re.compile(r"\}\s*,\s*\{")
_MAX_KEYS = 10_000
_START = re.compile(r'\s*(\[\s*)*(\{\s*["}]|\])')


def is_json(source: Source) -> bool:
    return bool(_START.match("".join(source.top)))


def records(source: Source) -> Iterator[tuple[int, Record]]:
    if not _has_a_value_a_line(source):
        parts = (_unwrapped(part, 1) for part in _in_parts(_document(source)))
        yield from enumerate(chain.from_iterable(parts), 1)
        return
    for number, line in _filled_lines(source):
        for record in _unwrapped(_parse(line, number), number):
            yield number, record


def _filled_lines(source: Source) -> Iterator[tuple[int, str]]:
    return ((n, line) for n, line in enumerate(source.lines(_MAX_DOCUMENT), 1) if line.strip())


def _has_a_value_a_line(source: Source) -> bool:
    first, *second = (line.strip() for _, line in islice(_filled_lines(source), 2))
    return bool(second) and first[-1] in "}]" and second[0][0] in "{["


def _document(source: Source) -> str:
    with source.text() as text:
        document = text.read(_MAX_DOCUMENT)
    if len(document) == _MAX_DOCUMENT:
        raise FileError(f"it has {_MAX_DOCUMENT:,} characters or more. Save it as JSON Lines.")
    return document


def _in_parts(document: str) -> Iterator[object]:
    """An array is parsed a part at a time, as its objects take many times the memory of its text.

    A cut inside a string or a record leaves invalid JSON, so a part that parses was cut right.
    """
    opening = re.match(r"\s*\[", document)
    if not opening:
        yield _parse(document, 1)
        return
    start = opening.end()
    while True:
        for cut in islice(_BETWEEN_OBJECTS.finditer(document, start + _PART), _CUTS_TRIED):
            with suppress(orjson.JSONDecodeError):
                yield orjson.loads(f"[{document[start : cut.start() + 1]}]")
                start = cut.end() - 1
                break
        else:
            yield _parse(f"[{document[start:]}", 1 + document.count("\n", 0, start))
            return


def open_records(source: Source) -> Table:
    keys: Record = {}
    for _, record in records(source):
        keys |= record
        if len(keys) > _MAX_KEYS:
            raise FileError(f"its records have more than {_MAX_KEYS:,} different keys.")
    if not keys:
        raise FileError("it holds no records.")
    header = list(keys)

    def batches(wanted: Mapping[str, int]) -> Batches:
        for batch in in_batches(records(source), BATCH // 5):
            columns = {
                k: [_as_text(r.get(header[at])) for _, r in batch] for k, at in wanted.items()
            }
            yield frame([line for line, _ in batch], columns)

    return Table(header, 1, batches)


def _parse(text: str, line: int) -> object:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        if "memory" in error.msg:
            raise MemoryError from None
        line += min(error.lineno - 1, text.rstrip().count("\n"))
        # In Shift JIS and Big5, a character's second byte may be a backslash.
        advice = f" {ADVICE}" if UNDECODED in text else ""
        raise FileError(f"line {line}: this is not valid JSON ({error.msg}).{advice}") from None


def _unwrapped(value: Any, line: int) -> list[Record]:
    if isinstance(value, dict):
        # A record store answers with an object around its statements.
        value = value["statements"] if isinstance(value.get("statements"), list) else [value]
    if not isinstance(value, list) or not all(isinstance(record, dict) for record in value):
        raise FileError(f"line {line}: this is not a JSON object, or an array of them.")
    return value


def _as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value or None
    return orjson.dumps(value).decode().removesuffix(".0")
