"""Pairs one learner's rows with their stored answers. Each is in one pair at most."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping
from datetime import date, timedelta
from functools import partial
from itertools import chain, product
from math import inf
from operator import itemgetter
from typing import TypeVar

from app.answers.answer import is_ours
from app.storage.log.former_spellings import stored_respelt
from app.storage.log.imported import File, StoredAnswer
from app.transfer.importing.clock import Clock
from app.transfer.importing.rows import Row
from ingest.limits import MAX_TIME_AHEAD
from ingest.report import DAY, MINUTE

CLOCK_ERROR = MAX_TIME_AHEAD // timedelta(microseconds=1)
_ZONES_APART = DAY - MINUTE

T = TypeVar("T", int, float)
Pairs = list[tuple[Row, StoredAnswer]]
# Each of the file's dates, as another order of day, month and year reads it. Empty for its own.
Days = Mapping[date, date]


class Unpaired:
    """Each method gives the pairs of one kind, and takes them out of `rows` and `stored`."""

    def __init__(self, rows: list[Row], stored: list[StoredAnswer]) -> None:
        self.rows, self.stored = rows, stored

    def by_id(self) -> Pairs:
        if not self.stored:
            return []
        rest = {answer.event_id: answer for answer in self.stored}
        pairs, unknown = [], []
        for row in self.rows:
            answer = rest.get(row.answer.event_id)
            respelt = None
            if not answer or answer.digest != row.digest:
                respelt = stored_respelt(row.answer, row.digest, rest)
            if found := respelt or answer:
                del rest[found.event_id]
                pairs.append((row._replace(digest=found.digest) if respelt else row, found))
            else:
                unknown.append(row)
        self.rows, self.stored = unknown, list(rest.values())
        return pairs

    def by_content(self) -> Pairs:
        """The same question, time and result."""
        return self._pair(self._timed(), lambda time: [time], lambda a: [a.answered_at])

    def by_tick(self, clock: Clock, *, other_result: bool = False) -> Pairs:
        """The same time, at the coarser of the two precisions."""
        return self._pair(self._timed(), clock.of_row, clock.of_stored, other_result)

    def by_shift(self, clock: Clock, days: Days, *, other_result: bool = False) -> Pairs:
        """The same time in another zone, on the date that `days` gives."""
        of_row, of_stored = (partial(f, any_zone=True) for f in (clock.of_row, clock.of_stored))
        return self._pair(self._timed(clock, days), of_row, of_stored, other_result, _ZONES_APART)

    def within_a_day(self, clock: Clock, days: Days) -> Pairs:
        def of_stored(answer: StoredAnswer) -> list[bool]:
            return [answer.answered_at is not None]

        return self._pair(self._timed(clock, days), lambda _: [True], of_stored, reach=_ZONES_APART)

    def without_time(self, *, other_result: bool = False) -> Pairs:
        """The same question, where the row or the answer has no time."""
        times = chain(
            (a.answered_at for a in self.stored), (r.answer.answered_at for r in self.rows)
        )
        if None not in times:
            return []
        return self._pair(
            [(row.answer.answered_at or -inf, row) for row in self.rows],
            lambda time: ["any" if time == -inf else "untimed"],
            lambda answer: ["any", "untimed"] if answer.answered_at is None else ["any"],
            other_result,
        )

    def by_file(self) -> dict[File, list[StoredAnswer]]:
        """The unpaired answers of each file that brought or repeated any. It takes nothing out."""
        files = defaultdict(list)
        for answer in self.stored:
            for file in answer.files():
                files[file].append(answer)
        return files

    def begin_with(self, answers: list[StoredAnswer]) -> bool:
        """Whether the rows without id or time begin with these untimed answers."""
        rows = self._bare()
        return len(answers) <= len(rows) and all(
            answer.answered_at is None
            and row.answer.question_id == answer.question_id
            and row.answer.correct in answer.results()
            for row, answer in zip(rows, answers, strict=False)
        )

    def cover(self, answers: list[StoredAnswer]) -> bool:
        """Whether each of these is untimed, and has a row without id or time on its question."""
        asked = Counter(row.answer.question_id for row in self._bare())
        return Counter(a.answered_at is None and a.question_id for a in answers) <= asked

    def in_order(self, answers: list[StoredAnswer]) -> Pairs:
        """The Nth of these answers to a question with the Nth row on it, whatever their results."""
        rows, stored = defaultdict(list), defaultdict(list)
        for row in self._bare():
            rows[row.answer.question_id].append(row)
        for answer in answers:
            stored[answer.question_id].append(answer)
        enough = (name for name in stored if len(stored[name]) <= len(rows[name]))
        pairs = [pair for name in enough for pair in zip(rows[name], stored[name], strict=False)]
        if pairs:  # The rows that remain come after these, so they are no earlier answers.
            self.stored = self.stored[self.stored.index(answers[0]) :]
        return self._take(pairs)

    def _bare(self) -> list[Row]:
        return [row for row in self.rows if not row.named and row.answer.answered_at is None]

    def _timed(self, clock: Clock | None = None, days: Days | None = None) -> list[tuple[int, Row]]:
        timed = [(time, row) for row in self.rows if (time := row.answer.answered_at) is not None]
        if clock and days and self.stored:
            return [(at, row) for time, row in timed if (at := clock.on_other_day(time, days))]
        return timed

    def _pair(
        self,
        rows: list[tuple[T, Row]],
        of_row: Callable[[T], Iterable[Hashable]],
        of_stored: Callable[[StoredAnswer], Iterable[Hashable]],
        other_result: bool = False,
        reach: float = inf,
    ) -> Pairs:
        """Pair those with the same question and result, a key in common, and times within reach."""
        if not (rows and self.stored):
            return []
        questions = {row.answer.question_id for _, row in rows}
        alike = [answer for answer in self.stored if answer.question_id in questions]
        questions = {answer.question_id for answer in alike}
        # An amended answer fits either result, so it is kept for the row that nothing else fits.
        alike.sort(key=lambda a: len(a.results()) if reach == inf else a.answered_at or 0)
        pools: dict[Hashable, deque[StoredAnswer]] = defaultdict(deque)
        for answer in alike:
            ours = is_ours(answer.event_id)
            for result, key in product(answer.results(), of_stored(answer)):
                pools[answer.question_id, result, key, ours].append(answer)
        taken: set[str] = set()

        def take(time: T, row: Row) -> StoredAnswer | None:
            # Two ids that a platform gave never mean one answer.
            for key, ours in product(of_row(time), (True,) if row.named else (False, True)):
                result = row.answer.correct != other_result
                pool = pools.get((row.answer.question_id, result, key, ours))
                while pool and (reach == inf or (pool[0].answered_at or 0) < time + reach):
                    answer = pool.popleft()
                    at = answer.answered_at
                    latest = answer.received_at + CLOCK_ERROR if at is None else at + reach
                    if time < latest and answer.event_id not in taken:
                        taken.add(answer.event_id)
                        return answer
            return None

        ordered = sorted(
            (r for r in rows if r[1].answer.question_id in questions), key=itemgetter(0)
        )
        return self._take([(row, twin) for time, row in ordered if (twin := take(time, row))])

    def _take(self, pairs: Pairs) -> Pairs:
        if pairs:
            rows, stored = ({id(each) for each in side} for side in zip(*pairs, strict=True))
            self.rows = [row for row in self.rows if id(row) not in rows]
            self.stored = [answer for answer in self.stored if id(answer) not in stored]
        return pairs
