"""pyKT's files: `data.txt`, with six lines a learner, and the tables that it is split into."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import dropwhile

import orjson

from ingest.containers.source import Source
from ingest.containers.table import Batches, Table, frame, in_batches
from ingest.fields import columns
from ingest.ids import shortened
from ingest.problems import FileError
from ingest.report import ReadReport

_LINES = ("questions", "concepts", "responses", "timestamps", "usetimes")
_LISTS = (*_LINES[:-1], "selectmasks", "is_repeat")
_HEAD = re.compile(r'\s*"?([^,;\t"]+)"?\s*([,;\t])\s*"?([0-9]{1,9})"?[,;\s"]*')
_PADDING = "-1"


@dataclass(frozen=True)
class _Sequence:
    line: int
    learner: str | None
    lists: dict[str, list[str]]
    fold: str | None = None


def has_six_lines(source: Source) -> bool:
    try:
        first = next(_six_lines(source.top), None)
    except FileError:
        return False
    if first is None or not set(first.lists["responses"]) <= {"0", "1"}:
        return False
    # In a file of three or four lines a learner, the fifth may have two values as well.
    times = first.lists.get("timestamps", [])
    return len(times) != 2 or all(len(time) > 8 for time in times)


def read_lines(source: Source, report: ReadReport) -> Batches:
    report.format = "pyKT, 6 lines a learner"
    return _batches(_six_lines(source.lines()), report)


def is_table(table: Table) -> bool:
    return any(columns.has(table, f"uid responses {name}") for name in ("questions", "concepts"))


def read_table(table: Table, report: ReadReport) -> Batches:
    report.format = "pyKT sequences"
    if columns.has(table, "orirow"):
        raise FileError(
            "this is one of pyKT's files of question sequences, which repeat some answers and "
            "lack others. Use the test.csv beside it."
        )
    return _batches(_rows(table, report), report)


def _six_lines(lines: Iterable[str]) -> Iterator[_Sequence]:
    filled = ((n, line) for n, line in enumerate(lines, 1) if line.strip(',;"\t\r\n '))
    for record in in_batches(dropwhile(lambda line: _is_a_title(line[1]), filled), 6):
        (line, first), *rest = record
        if not (head := _HEAD.fullmatch(first)) or len(rest) < len(_LINES):
            raise FileError(
                f"line {line}: a learner needs 6 lines, the first with their id and length."
            )
        learner, separator, length = head.groups()
        lists = {}
        for name, (number, text) in zip(_LINES, rest, strict=True):
            values = [value.strip(' "') for value in text.rstrip(',;"\t\r\n ').split(separator)]
            if values == ["NA"] and name != "responses":
                continue
            if len(values) != int(length):
                raise FileError(f"line {number} has {len(values)} {name}, and not {length}.")
            lists[name] = values
        yield _Sequence(rest[2][0], learner.strip(), lists)


def _is_a_title(line: str) -> bool:
    return not _HEAD.fullmatch(line) and not re.fullmatch(r'[0-9,;\s"]+', line)


def _rows(table: Table, report: ReadReport) -> Iterator[_Sequence]:
    names = {name: (columns.key(name),) for name in (*_LISTS, "fold")} | {"learner_id": ("uid",)}
    for cells in columns.read(table, columns.find(table, names, report), report):
        for row in cells.iter_rows(named=True):
            lists = {name: (row[name] or "").split(",") for name in _LISTS if name in row}
            if len({len(values) for values in lists.values()}) > 1:
                lengths = ", ".join(f"{len(values)} {name}" for name, values in lists.items())
                raise FileError(f"line {row['line']}: the lists differ in length: {lengths}.")
            # The test learners are in no fold.
            fold = None if row.get("fold") == _PADDING else row.get("fold")
            yield _Sequence(row["line"], row["learner_id"], lists, fold)


def _batches(sequences: Iterable[_Sequence], report: ReadReport) -> Batches:
    for batch in in_batches(_answers(sequences, report)):
        owners, entries, skills = zip(*batch, strict=True)
        cells = {
            "learner_id": [owner.learner for owner in owners],
            "question_id": [
                _name(entry.get("questions") or entry.get("concepts", "")) for entry in entries
            ],
            "correct": [entry["responses"] for entry in entries],
            "skills": [orjson.dumps(names).decode() for names in skills],
            "fold": [owner.fold for owner in owners],
        }
        if report.options.columns.get("timestamp") != "":
            cells["timestamp"] = [entry.get("timestamps") for entry in entries]
        yield frame([owner.line for owner in owners], cells)


def _answers(
    sequences: Iterable[_Sequence], report: ReadReport
) -> Iterator[tuple[_Sequence, dict[str, str], list[str | None]]]:
    """An answer is held back, since its further skills may start the learner's next row."""
    held: tuple[_Sequence, dict[str, str], list[str | None]] | None = None
    for sequence in sequences:
        if "questions" not in sequence.lists:
            report.note("The file names no questions, so each concept counts as one.")
        for values in zip(*sequence.lists.values(), strict=True):
            entry = dict(zip(sequence.lists, map(str.strip, values), strict=True))
            # A window's earlier answers are masked as padding is.
            if _PADDING in (entry["responses"], entry.get("selectmasks")):
                continue
            concepts = entry.get("concepts", "").split("_")
            skills = [_name(concept) for concept in concepts if concept != _PADDING]
            if held and entry.get("is_repeat") == "1" and held[0].learner == sequence.learner:
                held[2].extend(skills)
                report.merged += 1
                continue
            if held:
                yield held
            held = (sequence, entry, skills)
    if held:
        yield held


def _name(text: str) -> str | None:
    return shortened(text) or None
