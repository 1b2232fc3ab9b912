"""The check of a whole file against the log, which settles how its new rows are told."""

from collections import Counter
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass

from app.importing.erased import check_erased, without_erased
from app.importing.matching import (
    Unpaired,
    pair_certain,
    pair_earlier_files,
    repeated_runs,
    source_of,
    split_lookalikes,
)
from app.importing.overlap import Overlap, OverlapError
from app.importing.rows import EXTENSION_MARK, SOURCE_LENGTH, FileRows, Row
from app.storage import imported
from app.storage.answers import Answer
from app.storage.database import Database
from app.storage.imported import StoredAnswer
from training.readers.table import in_batches

_CHUNK_ROWS = 10_000

# Told a stage's name, the rows that it has done, and all its rows.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Plan:
    source: str
    extends: frozenset[str]  # the sources of earlier files that this one holds whole
    overlap: Overlap | None
    pending: Set[str]  # the learners who may have new rows
    returning: Set[str]  # those of them who have stored answers

    def new_answers(self, rows: list[Row], stored: list[StoredAnswer]) -> list[Answer]:
        rest = self.unpaired(rows, stored)
        new = split_lookalikes(rest)[0] if self.overlap == Overlap.SAME else rest.rows
        return [self.marked(row.answer) for row in new]

    def unpaired(self, rows: list[Row], stored: list[StoredAnswer]) -> Unpaired:
        rest = pair_certain(rows, stored)
        # A file is imported for a learner whole or not at all.
        if any(source_of(answer) == self.source for answer in stored):
            return Unpaired([], [])
        return pair_earlier_files(rest, self.extends) if self.extends else rest

    def marked(self, answer: Answer) -> Answer:
        if self.extends and answer.event_id.startswith(self.source):
            return answer._replace(event_id=answer.event_id + EXTENSION_MARK)
        return answer


def make_plan(
    database: Database, rows: FileRows, overlap: Overlap | None, progress: Progress
) -> Plan:
    """Raise if an event id conflicts, or if `overlap` is needed and not given."""
    if overlap is None:
        check_erased(database, rows)
    pending = set(rows.learner_ids())
    known = {
        learner_id
        for some in in_batches(pending, _CHUNK_ROWS)
        for learner_id in database.read(imported.known_learners, some)
    }
    repeated: Counter[str] = Counter()
    originals: set[str] = set()
    undecided: set[str] = set()
    for name, own, stored in compared(database, rows, known, overlap, "Checking", progress):
        rest = pair_certain(own, stored)
        if not rest.rows:
            pending.remove(name)
        elif rest.stored:
            undecided.add(name)
        answers = {answer for run in repeated_runs(rest) for answer in run}
        repeated.update(map(source_of, answers))
        originals.update(source_of(a) for a in answers if not a.event_id.endswith(EXTENSION_MARK))

    # One learner may start a term as they did the last, and the few rows that an extension added
    # may recur. Only the whole of a file is past chance.
    whole: frozenset[str] = frozenset()
    if repeated and overlap != Overlap.NEW:
        sizes = database.read(imported.count_by_prefix, repeated, SOURCE_LENGTH)
        whole = frozenset(source for source, size in sizes.items() if repeated[source] == size)
    extends = whole if whole & originals else frozenset()
    plan = Plan(rows.source, extends, overlap, pending, pending & known)

    if overlap is None:
        doubtful = [
            row.line
            for _, own, stored in compared(
                database, rows, undecided, overlap, "Comparing", progress
            )
            for row in split_lookalikes(plan.unpaired(own, stored))[1]
        ]
        if doubtful:
            raise OverlapError(len(doubtful), min(doubtful))
    return plan


def compared(
    database: Database,
    rows: FileRows,
    learner_ids: Set[str],
    overlap: Overlap | None,
    stage: str,
    progress: Progress,
) -> Iterator[tuple[str, list[Row], list[StoredAnswer]]]:
    """The rows and the stored answers of some learners."""
    for chunk, done in rows.chunks(_CHUNK_ROWS, learner_ids):
        stored = database.read(imported.answers_of, chunk)
        for learner_id, own in database.read(without_erased, chunk, overlap).items():
            yield learner_id, own, stored.get(learner_id, [])
        progress(stage, done, len(rows))
