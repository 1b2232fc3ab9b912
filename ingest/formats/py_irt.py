"""py-irt's JSON Lines: `{"subject_id": "ada", "responses": {"q1": 1, "q2": 0}}`."""

from collections.abc import Iterator

import orjson

from ingest.containers.table import Batches, Table, frame, in_batches
from ingest.fields import columns
from ingest.problems import FileError
from ingest.report import ReadReport

_NAMES = {"learner_id": ("subjectid",), "responses": ("responses",)}


def is_py_irt(table: Table) -> bool:
    return columns.has(table, "subjectid responses")


def read_responses(table: Table, report: ReadReport) -> Batches:
    report.format = "py-irt responses"
    found = columns.find(table, _NAMES, report)
    columns.note_unused(table, found, report)
    for batch in in_batches(_answers(columns.read(table, found, report))):
        lines, *cells = zip(*batch, strict=True)
        yield frame(lines, dict(zip(("learner_id", "question_id", "score"), cells, strict=True)))


def _answers(batches: Batches) -> Iterator[tuple[int, str | None, str | None, str]]:
    for cells in batches:
        for line, learner, text in cells.select("line", "learner_id", "responses").iter_rows():
            try:
                responses = orjson.loads(text or "{}").items()
            except (orjson.JSONDecodeError, AttributeError):
                raise FileError(f"line {line}: responses is not an object of results.") from None
            yield from ((line, learner, q or None, str(r)) for q, r in responses if r is not None)
