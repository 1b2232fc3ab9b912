"""One course's view of the database. A storage function that takes it can reach no other course."""

from collections.abc import Callable, Mapping
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from sqlalchemy import Column, Connection, CursorResult, Executable, ScalarResult, func, select

from app.errors import unknown_course
from app.storage.connection.database import Database
from app.storage.default_course import DEFAULT_COURSE as DEFAULT_COURSE
from app.storage.schema import THIS_COURSE, catalogue, courses, in_course

P = ParamSpec("P")
T = TypeVar("T")


class CourseRef(NamedTuple):
    """What never changes about a course. A later course with the same id has another number."""

    number: int
    course_id: str
    salt: bytes
    old_marks: bool


class CourseConnection:
    """Binds `THIS_COURSE` in every statement."""

    def __init__(self, shared: Connection, course: CourseRef) -> None:
        self.shared = shared  # for the tables that belong to no course
        self.course = course
        self.dialect = shared.dialect

    def execute(
        self, statement: Executable, parameters: Mapping[str, object] | None = None
    ) -> CursorResult[*tuple[Any, ...]]:
        return self.shared.execute(
            statement, {THIS_COURSE.key: self.course.number, **(parameters or {})}
        )

    def scalar(self, statement: Executable) -> Any:
        return self.execute(statement).scalar()

    def scalars(self, statement: Executable) -> ScalarResult[Any]:
        return self.execute(statement).scalars()


CourseWork = Callable[Concatenate[CourseConnection, P], T]

_HOLD = (
    select(courses.c.course)
    .where(courses.c.course == THIS_COURSE, courses.c.course_id.is_not(None))
    .with_for_update(read=True, key_share=True)
)


def held(shared: Connection, course: CourseRef, *, alone: bool = False) -> CourseConnection:
    """For a write. Deleting the course waits for this transaction, so no row is left behind."""
    connection = CourseConnection(shared, course)
    if connection.scalar(_HOLD.with_for_update() if alone else _HOLD) is None:
        raise unknown_course()
    if alone:
        # Answers that are stored in one statement share a lock on this row, not on the course's.
        connection.execute(select(catalogue.c.token).where(in_course(catalogue)).with_for_update())
    return connection


class CourseDatabase:
    """As `Database`, for functions of a `CourseConnection`."""

    def __init__(self, shared: Database, course: CourseRef) -> None:
        self.shared = shared
        self.course = course
        self.embedded = shared.embedded

    def read(self, work: CourseWork[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.shared.read(lambda c: work(CourseConnection(c, self.course), *args, **kwargs))

    def snapshot(self, work: CourseWork[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.shared.snapshot(
            lambda c: work(CourseConnection(c, self.course), *args, **kwargs)
        )

    def write(self, work: CourseWork[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.shared.write(lambda c: work(held(c, self.course), *args, **kwargs))

    def write_alone(self, work: CourseWork[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """`write`, while the course's other writes wait. It needs no lock on a learner."""
        return self.shared.write(lambda c: work(held(c, self.course, alone=True), *args, **kwargs))

    def close(self) -> None:
        """For a command, whose process works on no other course."""
        self.shared.close()


def next_number(connection: CourseConnection, column: Column[Any]) -> int:
    """The course's largest value plus one. The caller must hold a lock against other writers."""
    largest = connection.scalar(select(func.max(column)).where(in_course(column.table)))
    return int(largest or 0) + 1
