"""The answers that a process has recorded and not yet learned from."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from app.inference.recording import Lesson
from app.storage.connection.course import CourseRef

MAX_ANSWERS = 3000
# A state grows with its learner's questions. So many bytes of one weigh as much as an answer.
_STATE_BYTES = 32 << 10


class Backlog:
    """Past its bound, the course with the most answers waiting loses its older ones.

    `missed` holds the courses that lost some, and so need a refit. The caller does the locking.
    """

    def __init__(self) -> None:
        self.missed: set[CourseRef] = set()
        self._lessons = defaultdict[CourseRef, list[Lesson]](list)
        self._answers = Counter[CourseRef]()

    def __bool__(self) -> bool:
        return bool(self._lessons or self.missed)

    def add(self, lessons: Iterable[Lesson]) -> None:
        for lesson in lessons:
            self._lessons[lesson.course].append(lesson)
            self._answers[lesson.course] += _weight(lesson)
        while self._answers.total() > MAX_ANSWERS:
            ((course, _),) = self._answers.most_common(1)
            own = self._lessons.pop(course)
            del self._answers[course]
            self.missed.add(course)
            if kept := own[(len(own) + 1) // 2 :]:
                self._lessons[course] = kept
                self._answers[course] = sum(map(_weight, kept))

    def take(self) -> dict[CourseRef, list[Lesson]]:
        taken = dict(self._lessons)
        self._lessons.clear()
        self._answers.clear()
        return taken

    def put_back(self, older: Iterable[Lesson]) -> None:
        self.add([*older, *(lesson for own in self.take().values() for lesson in own)])


def _weight(lesson: Lesson) -> int:
    return len(lesson.rows) + (len(lesson.before[1]) // _STATE_BYTES if lesson.before else 0)
