"""Whom to help, and with what: totals and ranks over a whole class or course."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from app.answers.folding import fold
from app.reports import standings
from app.reports.behind import LEAST_CLASS, Yardstick
from app.reports.standings import By, Cell, Standing
from app.storage.log import cohorts, directory, names
from app.tutoring.tutor import Tutor
from models.mastery.attempt import UNTAGGED

# As many as a group can have, so that a class is never cut short.
MAX_LEARNERS = 1000
MAX_MATCHES = 100
MAX_LISTED = 50
MAX_COLUMNS = 200

Order = Literal["need", "name", "id"]


class Part(NamedTuple):
    """Up to `MAX_LEARNERS` of a report's learners."""

    by: By
    learners: int  # of the whole class or course, with those who are not counted
    rows: list[Standing]
    more: bool  # parts follow


def parts(
    tutor: Tutor,
    groups: Collection[str] | None,
    now: float,
    *,
    by: By | None = None,
    search: str | None = None,
    skill: str | None = None,
    everyone: bool = False,
) -> Iterator[Part]:
    """Those who answered last come first, and the others only with `everyone`.

    The first part decides a `by` that is not given, and is the class that all are compared with.
    """
    limit = None if everyone else MAX_MATCHES if search else MAX_LEARNERS
    if search:
        found = tutor.database.snapshot(directory.matching, groups, search)
        waiting, size = found[:limit], len(found)
    else:
        waiting, size = tutor.database.snapshot(cohorts.latest, groups, limit)
    more, yardstick = True, None
    while more:
        asked = waiting[:MAX_LEARNERS]
        by, rows = _standings(tutor, asked, now, by, skill)
        done = {row.learner_id for row in rows}
        waiting[:MAX_LEARNERS] = [name for name in asked if name not in done]
        more = everyone and bool(waiting)
        yardstick = yardstick or Yardstick(rows, by)
        named = tutor.database.read(names.of, done)
        rows = [yardstick.measured(row)._replace(name=named.get(row.learner_id)) for row in rows]
        yield Part(by, size, rows, more)


def _standings(
    tutor: Tutor, learner_ids: Sequence[str], now: float, by: By | None, skill: str | None
) -> tuple[By, list[Standing]]:
    if by and by != "skill" and not skill:
        return tutor.database.snapshot(standings.by_results, learner_ids, by)
    catalogue, records = tutor.records(learner_ids)
    rows = standings.by_skill(records, catalogue, skill, now)
    if not (skill or by) and _columns(rows) <= {UNTAGGED}:
        # Quizzes or questions tell more than one level, unless they are too many to show.
        by, results = tutor.database.snapshot(standings.by_results, learner_ids, None)
        if len(_columns(results)) <= MAX_COLUMNS:
            return by, results
    return "skill", rows


def _columns(rows: Sequence[Standing]) -> set[str]:
    return {cell.name for row in rows for cell in row.cells}


@dataclass(slots=True)
class Column:
    name: str
    answers: int = 0
    judged: int = 0
    struggling: int = 0
    stuck: int = 0
    mastered: int = 0
    due: int = 0
    reached: int = 0
    _total: float = 0  # of the judged values

    @property
    def mean(self) -> float | None:
        return round(self._total / self.judged, 6) if self.judged else None

    @property
    def reteach(self) -> bool:
        return self.judged >= LEAST_CLASS and 2 * self.struggling > self.judged

    def add(self, cell: Cell) -> None:
        self.answers += cell.answers
        self.struggling += cell.status == "struggling"
        self.stuck += cell.stuck
        self.mastered += cell.status == "mastered"
        self.due += cell.due
        self.reached += cell.reached
        if cell.judged:
            self.judged += 1
            self._total += cell.value


class Flagged:
    """The learners for whom `skills` names any: how many, and those most in need."""

    def __init__(self, skills: Callable[[Standing], Sequence[str]]) -> None:
        self.skills = skills
        self.total = 0
        self.rows: list[Standing] = []

    def add(self, rows: Sequence[Standing]) -> None:
        flagged = list(filter(self.skills, rows))
        self.total += len(flagged)
        self.rows = in_order([*self.rows, *flagged], "need")[:MAX_LISTED]


class Totals:
    """Of the rows that it is given. It keeps only the first `MAX_LEARNERS` in its order."""

    def __init__(self, order: Order) -> None:
        self._order = order
        self._columns: dict[str, Column] = {}
        self._names = Counter[str]()
        self.counted = self.answers = 0
        self.behind = Flagged(lambda row: row.behind)
        self.stuck = Flagged(lambda row: [cell.name for cell in row.cells if cell.stuck])
        self.due = Flagged(lambda row: [cell.name for cell in row.cells if cell.due])
        self.rows: list[Standing] = []

    def add(self, rows: Sequence[Standing]) -> None:
        self._names.update(fold(row.name) for row in rows if row.name)
        for row in rows:
            self.counted += 1
            self.answers += row.interactions
            for cell in row.cells:
                if cell.name not in self._columns:
                    self._columns[cell.name] = Column(cell.name)
                self._columns[cell.name].add(cell)
        for flagged in (self.behind, self.stuck, self.due):
            flagged.add(rows)
        self.rows = in_order([*self.rows, *rows], self._order)[:MAX_LEARNERS]

    def has_namesake(self, row: Standing) -> bool:
        return bool(row.name and self._names[fold(row.name)] > 1)

    def columns(self) -> list[Column]:
        """What to reteach comes first."""
        return sorted(
            self._columns.values(),
            key=lambda c: (not c.reteach, -c.struggling, 2 if c.mean is None else c.mean, c.name),
        )


def in_order(rows: Sequence[Standing], order: Order) -> list[Standing]:
    return sorted(rows, key={"need": _need, "name": _by_name, "id": _by_id}[order])


def _naturally(text: str) -> list[tuple[str, int, str]]:
    """A sort key, by which learner-2 comes before learner-10, and Émile before Fay."""
    parts = re.findall("([^0-9]*)0*([0-9]*)", fold(text))
    return [(letters, len(digits), digits) for letters, digits in parts]


def _by_id(row: Standing) -> tuple[object, ...]:
    return _naturally(row.learner_id), row.learner_id


def _by_name(row: Standing) -> tuple[object, ...]:
    return _naturally(row.name or row.learner_id), row.learner_id


def _need(row: Standing) -> tuple[object, ...]:
    # Above any value, so that learners without evidence come last.
    lowest = min((cell.value for cell in row.cells if cell.judged), default=2)
    stuck = sum(cell.stuck for cell in row.cells)
    return not row.needs_help, -row.shortfall, -row.struggling, -stuck, lowest, _by_name(row)
