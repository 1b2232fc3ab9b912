"""Where each learner of a cohort stands: by mastery of skills, or by results."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from app.storage.connection.course import CourseConnection
from app.storage.log import cohorts, learners, samples
from ingest.quiz_ids import QUIZ_SEPARATOR
from models.mastery.record import MasteryRecord, Syllabus
from models.mastery.skill import LEARNING_FROM, SkillMastery, Status

By = Literal["skill", "quiz", "question"]

# Results are read from the log at each request, whereas mastery is cached.
_MAX_ANSWERS = 300_000
_NO_QUIZ = "Other questions"


class Cell(NamedTuple):
    name: str
    value: float  # mastery, or the share of questions whose last answer was right
    status: Status
    answers: int
    stuck: bool = False
    due: bool = False
    reached: bool = False  # the last answer left it mastered, whether or not it is due since

    @property
    def judged(self) -> bool:
        return self.status != "too little evidence"


class Standing(NamedTuple):
    learner_id: str
    interactions: int
    struggling: int
    cells: list[Cell]
    behind: Sequence[str] = ()  # the columns, the weakest first, of a learner who needs help
    shortfall: float = 0  # how far below the class, on average over the learner's columns
    name: str | None = None

    @property
    def needs_help(self) -> bool:
        return bool(self.behind)


def by_skill(
    records: Mapping[str, MasteryRecord], syllabus: Syllabus, only: str | None, now: float
) -> list[Standing]:
    """As `GET /learners/{id}/skills` gives them without `at`."""

    def cell(left: SkillMastery) -> Cell:
        status, reached = left.as_of(now).status, left.status == "mastered"
        return Cell(
            left.skill, left.mastery, status, left.answers, left.stuck, left.is_due(now), reached
        )

    def cells(record: MasteryRecord) -> list[Cell]:
        names = [s for s in record.practised if syllabus.size_of(s) and only in (None, s)]
        return list(map(cell, record.skills(names, syllabus)))

    return [_standing(name, own.answers, cells(own)) for name, own in records.items()]


def by_results(
    connection: CourseConnection, learner_ids: Sequence[str], by: By | None
) -> tuple[By, list[Standing]]:
    """Without `by`, it is by quiz if there are several. Long logs leave out the last learners."""
    heads = learners.heads(connection, learner_ids)
    taken = samples.up_to(_MAX_ANSWERS, (heads[name] for name in learner_ids if name in heads))
    logs: dict[int, dict[str, list[bool]]] = {head.surrogate: defaultdict(list) for head in taken}
    for learner, question_id, correct, _ in cohorts.results(connection, taken):
        logs[learner][question_id].append(correct)
    quizzes = {name: _quiz_of(name) for name in set[str]().union(*logs.values())}
    by = by or ("quiz" if len(set(quizzes.values())) > 1 else "question")

    def cells(log: Mapping[str, list[bool]]) -> list[Cell]:
        columns = defaultdict(list)
        for question_id, results in log.items():
            columns[quizzes[question_id] if by == "quiz" else question_id].append(results)
        return [_result(name, questions) for name, questions in columns.items()]

    found = []
    for name in learner_ids:
        if (head := heads.get(name)) is None:
            found.append(_standing(name, 0, []))
        elif head.surrogate in logs:
            found.append(_standing(name, head.interactions, cells(logs[head.surrogate])))
    return by, found


def _quiz_of(question_id: str) -> str:
    return question_id.rpartition(QUIZ_SEPARATOR)[0] or _NO_QUIZ


def _result(name: str, questions: Sequence[Sequence[bool]]) -> Cell:
    share = sum(results[-1] for results in questions) / len(questions)
    status: Status = "struggling" if share < LEARNING_FROM else "learning"
    return Cell(name, share, status, sum(map(len, questions)))


def _standing(learner_id: str, interactions: int, cells: list[Cell]) -> Standing:
    struggling = sum(cell.status == "struggling" for cell in cells)
    return Standing(learner_id, interactions, struggling, cells)
