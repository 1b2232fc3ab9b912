"""Compares a whole file with the log before anything is stored, and asks what it cannot tell."""

from collections import Counter
from collections.abc import Callable, Iterator, Set
from copy import copy
from itertools import chain

from app.storage.catalogue import question_rows
from app.storage.connection.course import CourseDatabase
from app.storage.log import imported
from app.storage.log.imported import File, StoredAnswer
from app.transfer.importing.clock import ZONE_STEP, Clock
from app.transfer.importing.erased import count_erased, without_erased
from app.transfer.importing.matching import Days, Pairs, Unpaired
from app.transfer.importing.options import Overlap, OverlapError
from app.transfer.importing.plan import ImportPlan, kept
from app.transfer.importing.rows import FileRows, Row
from app.transfer.importing.zone import ZoneError, near_live_answers
from ingest.containers.table import in_batches
from ingest.problems import quoted
from ingest.quiz_ids import QUIZ_SEPARATOR
from ingest.reading import Reading
from ingest.report import DAY, MINUTE
from models.errors import UserError
from models.spelling import canonical

_CHUNK_ROWS = 10_000

# Called with a stage's name, the rows done so far, and the total if that is known.
Progress = Callable[[str, int, int | None], None]


class _Shift:
    """Whether stored answers are the file's rows in another zone, and in this order of dates.

    Retries come whole hours apart by chance. So it must explain all that an import has of the
    file's learners, or else every row that has an equal answer within a day.
    """

    def __init__(self, order: str, days: Days) -> None:
        self.order, self.days = order, days
        self._moved: set[str | None] = set()  # the `imports` of answers that it pairs, and leaves
        self._left: set[str | None] = set()
        self._leaves_equals = False

    def try_on(self, rest: Unpaired, clock: Clock) -> bool:
        moved = {pair[1].imports for pair in rest.by_shift(clock, self.days) if _shift(pair)}
        self._moved |= moved
        self._left.update(a.imports for a in rest.stored if a.answered_at is not None)
        self._leaves_equals = self._leaves_equals or bool(rest.within_a_day(clock, self.days))
        return bool(moved)

    def explains(self) -> bool:
        return bool(self._moved - self._left if self._leaves_equals else self._moved)


class Check:
    def __init__(
        self, database: CourseDatabase, rows: FileRows, plan: ImportPlan, progress: Progress
    ) -> None:
        self._database, self._rows, self._plan, self._progress = database, rows, plan, progress

    def run(self, reading: Reading) -> None:
        """Complete the plan. Raises if an id conflicts, or an option is needed and not given."""
        plan, report = self._plan, reading.report
        if not plan.restore_erased:
            plan.erased = count_erased(self._database, self._rows, plan.overlap)
        plan.pending.update(self._rows.learner_ids())
        for some in in_batches(plan.pending, _CHUNK_ROWS):
            plan.returning.update(self._database.read(imported.known_learners, some))
        orders = [*report.other_days.items(), ("", {})] if report.local_times else []
        undecided = self._survey([_Shift(*each) for each in orders], report.zone_assumed)
        unsure = report.guessed_quiz or (report.only_numbers and not plan.overlap)
        if unsure and len(plan.same_files) == 1 and not plan.erased:
            self._ask_for_quiz(
                report.guessed_quiz or "", reading.questions["question_id"].to_list()
            )
        self._ask(undecided, report.zone_assumed)

    def compared(
        self, learner_ids: Set[str], stage: str
    ) -> Iterator[tuple[str, list[Row], list[StoredAnswer]]]:
        """The rows and the stored answers of some learners."""
        for chunk, done in self._rows.chunks(_CHUNK_ROWS, learner_ids):
            stored = self._database.read(imported.answers_of, chunk)
            for learner_id, own in self._database.read(without_erased, chunk, self._plan).items():
                yield learner_id, own, stored.get(learner_id, [])
            self._progress(stage, done, len(self._rows))

    def _survey(self, shifts: list[_Shift], zone_assumed: bool) -> set[str]:
        """Note what holds for the whole file, and give the learners who may raise a question."""
        plan, undecided = self._plan, set()
        begun: Counter[File] = Counter()
        covered: Counter[File] = Counter()
        for name, rows, stored in self.compared(plan.returning, "Checking"):
            certain, _, rest = plan.exact(rows, stored)
            revised = plan.revisions(certain)
            if revised or (zone_assumed and near_live_answers(rest.rows, rest.stored)):
                undecided.add(name)
            if not (revised or rest.rows or kept(certain)):
                plan.pending.remove(name)
                if repeated := plan.repeated(certain):
                    plan.only_repeated[name] = repeated
            if plan.overlap == Overlap.NEW:
                continue
            exact = copy(rest)
            if rest.rows and rest.stored:
                shifted = [shift.try_on(copy(rest), plan.clock) for shift in shifts]
                untimed = (copy(exact).without_time(other_result=other) for other in (False, True))
                if plan.by_time(rest) or any(shifted) or any(untimed):
                    undecided.add(name)
            if self._rows.has_bare_rows:
                left, still = exact.by_file(), rest.by_file()
                for file, size in Counter(chain(*(a.files() for a in stored))).items():
                    begun[file] += size * exact.begin_with(left[file])
                    covered[file] += size * rest.cover(still[file])
        plan.misread = {shift.order: shift.days for shift in shifts if shift.explains()}
        # Less than a whole file can be a coincidence, as a learner may begin two terms alike.
        if +covered and undecided:
            sizes = self._database.read(imported.file_sizes)
            plan.extends = {file for file, size in sizes.items() if begun[file] == size}
            plan.covers = {file for file, size in sizes.items() if covered[file] == size}
        return undecided

    def _ask(self, learner_ids: Set[str], zone_assumed: bool) -> None:
        plan = self._plan
        asked: Pairs = []
        changed: Counter[str] = Counter()
        unclear: list[int] = []
        for _, rows, stored in self.compared(learner_ids, "Comparing"):
            certain, likely, rest = plan.match(rows, stored)
            others = chain(rest.stored, (answer for _, answer in likely))
            for row in near_live_answers(rest.rows, others) if zone_assumed else ():
                raise ZoneError(
                    row.line, "its order among the learner's live answers depends on one"
                )
            if plan.overlap == Overlap.SAME:
                unclear += (row.line for row, _ in rest.without_time(other_result=True))
            elif plan.overlap is None:
                revised = plan.revisions(certain + likely)
                changed.update(column for _, values in revised for column in values)
                doubted = {answer.event_id for answer, _ in revised}
                doubted.update(
                    () if plan.was_imported(rows, stored) else (a.event_id for _, a in likely)
                )
                asked += (pair for pair in certain + likely if pair[1].event_id in doubted)
        if asked:
            raise OverlapError([row.line for row, _ in asked], self._likeness(asked, changed))
        if unclear:
            raise UserError(
                f"Rows that have another result than a stored answer to their question: "
                f"{len(unclear):,}, the first on line {min(unclear)}. No time or event id tells "
                "whether each is a regrade or a further attempt. Nothing was stored. To replace an "
                "earlier import, undo it and then import this file. To add further attempts, "
                "import only those, with --overlap new."
            )

    def _likeness(self, pairs: Pairs, changed: Counter[str]) -> str:
        text = (
            "Each has the learner and question of a stored answer, and no event id or time tells "
            "it from that answer."
        )
        shift = max(map(_shift, pairs), key=abs) if self._plan.misread else 0
        if abs(shift) >= DAY and (order := next(iter(self._plan.misread))):
            text += f" The stored dates are the file's read {order}, so check --dates."
        elif shift:
            hours, way = abs(shift) / (60 * MINUTE), "later" if shift > 0 else "earlier"
            text += f" The file's times are up to {hours:g} h {way}, so check --timezone."
        if count := changed["answered_at"]:
            text += f" With another time, which --overlap same replaces by the file's: {count:,}."
        if count := changed["correct"]:
            text += f" With another result, which --overlap same makes a regrade: {count:,}."
        return text

    def _ask_for_quiz(self, guess: str, question_ids: list[str]) -> None:
        """A file's name is taken for its quiz's only if no stored answer casts doubt on that."""
        quiz, plan = canonical(guess), self._plan
        # One time of day shows that it is the same quiz. Without any, every result must agree.
        same_moment, agreeing, differing = False, 0, 0
        asked = set(question_ids)
        for _, rows, stored in self.compared(plan.returning, "Comparing"):
            certain, likely, rest = plan.match(rows, stored)
            pairs = certain + likely + plan.by_time(rest)
            same_moment |= plan.clock.grain < DAY and any(
                row.answer.answered_at and answer.answered_at for row, answer in pairs
            )
            agreeing += len(certain)
            differing += sum(answer.question_id in asked for answer in stored) - len(certain)
            own = {(r.answer.question_id.removeprefix(quiz), r.answer.answered_at) for r in rows}
            for answer in stored:
                other, separator, number = answer.question_id.rpartition(QUIZ_SEPARATOR)
                if (
                    quiz
                    and answer.answered_at
                    and other != quiz
                    and (separator + number, answer.answered_at) in own
                ):
                    raise UserError(
                        f"These attempts seem to be stored already, as the quiz {quoted(other)}. "
                        "Nothing was stored. Give that name with --quiz or, for another quiz, "
                        f"{quoted(quiz)}."
                    )
        known = self._database.read(question_rows.read, question_ids).values()
        repeats = same_moment or (agreeing and not differing)
        if repeats or not any(question.answered for question in known):
            return
        if not quiz:
            raise UserError(
                f"Questions such as {quoted(question_ids[0])} have answers already, and nothing "
                "shows that this file is of the same quiz. Nothing was stored. If it is another, "
                "give it a name with --quiz. If it is the same, give --overlap new for further "
                "answers, or --overlap same if it repeats or regrades stored ones."
            )
        raise UserError(
            f"A quiz called {quoted(quiz)} is stored already, and nothing shows that this "
            f"file is of it. Nothing was stored. If it is that quiz, give --quiz "
            f"{quoted(quiz)}. If it is another, give it a name of its own with --quiz."
        )


def _shift(pair: tuple[Row, StoredAnswer]) -> int:
    """How far the row's time is ahead of the answer's, as an offset between zones."""
    time, stored = pair[0].answer.answered_at, pair[1].answered_at
    return round((time - stored) / ZONE_STEP) * ZONE_STEP if time and stored else 0
