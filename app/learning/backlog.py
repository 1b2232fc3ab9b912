"""The answers that a process has stepped and not yet learned from."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from app.inference.stepping import Lesson
from app.monitoring import metrics
from app.storage.connection.course import CourseRef

MAX_ANSWERS = 12_000
# A state grows with its learner's questions. So many bytes of one weigh as much as an answer.
_STATE_BYTES = 8 << 10


class Backlog:
    """Past its bound, the course with the most answers waiting loses its older ones.

    `missed` holds the courses that lost some, and so need a refit.
    """

    def __init__(self) -> None:
        self.missed: set[CourseRef] = set()
        self._lessons = defaultdict[CourseRef, list[Lesson]](list)
        self._answers = Counter[CourseRef]()
        self._with_states = 0

    def __bool__(self) -> bool:
        return bool(self._lessons or self.missed)

    def is_worth_a_round(self, least: int = 2000) -> bool:
        """Whether enough is cheap to learn from. A round also has a cost for each course."""
        return self._with_states >= min(least + 100 * len(self._lessons), MAX_ANSWERS // 2 + 1)

    def add(self, lessons: Iterable[Lesson]) -> None:
        for lesson in lessons:
            self._lessons[lesson.course].append(lesson)
            self._answers[lesson.course] += (weight := _weight(lesson))
            self._with_states += weight if lesson.stepped else 0
        while self._answers.total() > MAX_ANSWERS:
            ((course, _),) = self._answers.most_common(1)
            own = self._lessons.pop(course)
            del self._answers[course]
            self.lose(course, own[: (half := (len(own) + 1) // 2)])
            if kept := own[half:]:
                self._lessons[course] = kept
                self._answers[course] = sum(map(_weight, kept))

    def lose(self, course: CourseRef, lessons: Iterable[Lesson]) -> None:
        self.missed.add(course)
        metrics.UNLEARNED.inc(lost := answers_in(lessons))
        metrics.PENDING.dec(lost)

    def take(self) -> dict[CourseRef, list[Lesson]]:
        taken = dict(self._lessons)
        self._lessons.clear()
        self._answers.clear()
        self._with_states = 0
        return taken


def answers_in(lessons: Iterable[Lesson]) -> int:
    return sum(len(lesson.change.rows) for lesson in lessons)


def _weight(lesson: Lesson) -> int:
    cards = len(lesson.stepped[1].start.cards) if lesson.stepped else 0
    return len(lesson.change.rows) + cards // _STATE_BYTES
