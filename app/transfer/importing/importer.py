"""An import of answers: compare the whole file with the log, and only then store it, in chunks."""

from collections import Counter
from contextlib import closing
from typing import NamedTuple
from zoneinfo import ZoneInfo

from app.answers.admission import Submission
from app.answers.answer import Answer
from app.answers.clock import now_micros
from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.control import estimates
from app.storage.imports import answers, register
from app.storage.imports.holders import mark
from app.storage.imports.register import Import
from app.storage.log import aliases, imported, learners, newcomers
from app.storage.log.interactions import record
from app.transfer.importing import catalogue
from app.transfer.importing.checking import Check, Progress
from app.transfer.importing.clock import Clock
from app.transfer.importing.erased import without_erased
from app.transfer.importing.newcomers import newcomer_chunks
from app.transfer.importing.options import ImportOptions
from app.transfer.importing.pace import Pace, in_chunks
from app.transfer.importing.plan import Changes, EventConflictError, ImportPlan
from app.transfer.importing.rows import Chunk, FileRows
from app.transfer.importing.zone import check_not_in_future
from ingest.problems import quoted
from ingest.reading import Reading
from models.errors import UserError

# A learner's rows are compared and committed together, at about 2 kB of memory each.
MAX_ROWS_A_LEARNER = 500_000


class Summary(NamedTuple):
    imported: int = 0
    duplicates: int = 0  # stored already, erased, or repeated in the file
    regraded: int = 0
    retimed: int = 0  # of the duplicates and the regraded
    erased: int = 0  # of the duplicates
    kept: int = 0  # of the duplicates: those with another result than one set over HTTP


class _MergedError(Exception):
    """One of the file's ids has become an alias since its rows were sorted."""


class Importer:
    """Making one checks the file. After an interruption, another one stores the rest."""

    def __init__(
        self,
        database: CourseDatabase,
        reading: Reading,
        options: ImportOptions,
        earlier: list[Import],
        progress: Progress,
    ) -> None:
        """`earlier` are the imports of this very file."""
        self._database, self._reading, self._progress = database, reading, progress
        report = reading.report
        _check_longest_history(reading)
        if report.zone_assumed:
            check_not_in_future(reading)
        self._rows = FileRows(reading.rows, local=report.local_times)
        self._size = len(self._rows) + report.repeats
        self._plan = ImportPlan(
            Clock(report.grain, ZoneInfo(options.timezone or "UTC")),
            options.overlap,
            options.restore_erased,
            same_files={self._rows.source, *(each.number for each in earlier)},
            is_repeat=any(each.status == "done" for each in earlier),
        )
        self._follow_merges()
        self._check = Check(database, self._rows, self._plan, progress)
        self._check.run(reading)

    def count(self) -> Summary:
        counts: Counter[str] = Counter()
        for _, rows, stored in self._check.compared(self._plan.pending, "Counting"):
            counts.update(_counted(self._plan.changes(rows, stored)))
        return self._summary(counts)

    def store(self, begun: Import) -> Summary:
        database, rows, plan = self._database, self._rows, self._plan
        skills = catalogue.fill(database, begun, self._reading.questions, plan.is_repeat)
        counts: Counter[str] = Counter()
        pace, left = Pace(database.shared), set(plan.pending)
        done = len(rows) - rows.count(left)

        def add(connection: CourseConnection, new: newcomers.Newcomers) -> dict[str, int]:
            added = newcomers.add(connection, new)
            register.hold(connection, begun)
            return added

        place = database.course.number, mark(begun.number)
        chunks = newcomer_chunks(*place, rows, left - plan.returning, skills, pace.newcomer_rows)
        with closing(pace.write_all(lambda new: database.write(add, new), chunks)) as writes:
            for added in writes:
                left.difference_update(added)
                counts["imported"] += sum(added.values())
                self._progress("Storing", done + counts["imported"], len(rows))
        sizes = {name: len(own) for name, own in plan.only_repeated.items()}
        for names in in_chunks(sizes, max(pace.rows * 4, pace.returning_rows())):
            with pace.turn():
                if not database.write(self._repeat, names, begun):  # An undo or merge came between.
                    left.update(names)
        while left:
            try:
                size = pace.returning_rows()
                for chunk, done in rows.chunks(size, list(left)):
                    with pace.turn():
                        counts.update(database.write(self._store, chunk, begun))
                    left.difference_update(chunk)
                    self._progress("Storing", done, len(rows))
                    if pace.returning_rows() < size:  # A service has started.
                        break
            except _MergedError:
                present = self._follow_merges()
                left = {present.get(name, name) for name in left}
            except EventConflictError as error:
                raise EventConflictError(
                    f"{error} It arrived during the import, which stopped after "
                    f"{counts['imported']:,} answers."
                ) from None
        return self._summary(counts)

    def _follow_merges(self) -> dict[str, str]:
        present = self._database.read(aliases.present_ids, self._rows.learner_ids())
        self._rows.rename(present)
        self._plan.merged.update(present.values())
        self._learner_ids = set(self._rows.learner_ids())
        return present

    def _repeat(self, connection: CourseConnection, names: list[str], begun: Import) -> bool:
        locked = learners.lock(connection, names)
        held = {row.surrogate: self._plan.only_repeated[name] for name, row in locked.items()}
        whole = answers.add_holder(connection, begun.number, held)
        learners.drop_unused(connection, locked.values())
        register.hold(connection, begun)
        return whole and len(held) == len(names)

    def _store(self, connection: CourseConnection, chunk: Chunk, begun: Import) -> Counter[str]:
        # Rows are paired again under the lock, because answers may have come since the check.
        locked = learners.lock(connection, chunk)
        present = (learner.learner_id for learner in locked.values())
        if not self._learner_ids.isdisjoint(aliases.of_learners(connection, present)):
            raise _MergedError
        known = [learner_id for learner_id, learner in locked.items() if learner.arrivals]
        stored = imported.answers_of(connection, known) if known else {}
        new: list[Answer] = []
        changes = {
            name: self._plan.changes(rows, stored.get(name, []))
            for name, rows in without_erased(connection, chunk, self._plan).items()
        }
        counts: Counter[str] = Counter()
        for name, own in changes.items():
            counts.update(_counted(own))
            # A row without an order key goes after the stored answers, and before later timed ones.
            after = locked[name].last_order_key + 1
            for answer in (row.answer for row in own.new):
                key = after if answer.order_key is None else answer.order_key
                new.append(answer._replace(order_key=key, imports=mark(begun.number)))
        held = {locked[name].surrogate: own.repeated for name, own in changes.items()}
        answers.add_holder(connection, begun.number, held)
        revised = {locked[n].surrogate: own.revised for n, own in changes.items() if own.revised}
        answers.revise(connection, begun.number, revised)
        answering = {answer.learner_id for answer in new}
        learners.drop_unused(connection, (locked[name] for name in locked.keys() - answering))
        if new:
            (receipts,) = record(connection, [Submission(new)], now_micros()).receipts
            counts["imported"] = sum(status == "recorded" for status, _ in receipts)
        if revised:
            estimates.outdate(connection)
        register.hold(connection, begun)
        return counts

    def _summary(self, counts: Counter[str]) -> Summary:
        duplicates = self._size - counts["imported"] - counts["regraded"]
        return Summary(**counts, duplicates=duplicates, erased=self._plan.erased)


def _counted(changes: Changes) -> dict[str, int]:
    columns = Counter(column for _, values in changes.revised for column in values)
    revised = {"regraded": columns["correct"], "retimed": columns["answered_at"]}
    return revised | {"imported": len(changes.new), "kept": changes.kept}


def _check_longest_history(reading: Reading) -> None:
    counts = reading.rows["learner_id"].value_counts()
    for learner_id, rows in counts.filter(counts["count"] > MAX_ROWS_A_LEARNER).iter_rows():
        raise UserError(
            f"The learner {quoted(learner_id)} has {rows:,} answers, and a file may give one "
            f"learner {MAX_ROWS_A_LEARNER:,}. Check the column of learner_id, or split the file."
        )
