"""`ktserve question`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.common import AsJson, CourseId, console, course_database, print_rows, valid_id
from app.errors import ServiceError
from app.storage.default_course import DEFAULT_COURSE
from models.errors import UserError

if TYPE_CHECKING:
    from app.storage.connection.course import CourseDatabase

_ANSWERS_AT_ONCE = 10_000

cli = typer.Typer(help="See, regrade, void or delete one question.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(metavar="ID", callback=valid_id, help="The question's id.")]


class To(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    INVERTED = "inverted"
    ORIGINAL = "original"


@cli.command()
def answers(question_id: Id, course: CourseId = DEFAULT_COURSE, as_json: AsJson = False) -> None:
    """Show its answers, each learner's together."""
    from app.answers.clock import from_micros
    from app.storage.log import listing

    rows: list[dict[str, object]] = []
    after = None
    with _opened(course, question_id) as database:
        while page := database.read(
            listing.of_question, question_id, None, _ANSWERS_AT_ONCE, after
        ):
            rows += (
                {
                    "learner_id": learner_id,
                    "event_id": each.event_id,
                    "correct": each.correct,
                    "score": each.score,
                    "regraded": each.regraded,
                    "void": bool(each.void),
                    "received_at": from_micros(each.received_at),
                }
                for _, learner_id, each in page
            )
            surrogate, _, last = page[-1]
            after = surrogate, last.order_key, last.arrival
    print_rows(rows, as_json=as_json)


@cli.command()
def regrade(
    question_id: Id,
    to: Annotated[To, typer.Option(help="`original` is each answer's result as first sent.")],
    course: CourseId = DEFAULT_COURSE,
) -> None:
    """Change the result of all its answers."""
    from app.storage.control.audit import COMMAND_LINE
    from app.storage.log.regrading import regrade_all

    with _opened(course, question_id) as database:
        done = database.write_alone(regrade_all, question_id, to.value, COMMAND_LINE)
    console.print(f"Answers regraded: {done.answers:,}. Learners affected: {done.learners:,}.")


@cli.command()
def void(question_id: Id, course: CourseId = DEFAULT_COURSE) -> None:
    """Stop counting its answers, and recommending it, until it is restored."""
    _set_void(course, question_id, void=True)
    console.print(f"The question {question_id} is void.")


@cli.command()
def restore(question_id: Id, course: CourseId = DEFAULT_COURSE) -> None:
    """Count a void question's answers again."""
    _set_void(course, question_id, void=False)
    console.print(f"The answers to {question_id} count.")


@cli.command()
def delete(question_id: Id, course: CourseId = DEFAULT_COURSE) -> None:
    """Delete it, if it has no answers left."""
    from app.storage.catalogue import unanswered
    from app.storage.control.audit import COMMAND_LINE

    with _opened(course, question_id) as database:
        unanswered.delete(database, question_id, COMMAND_LINE)
    console.print(f"Deleted the question {question_id}.")


def _set_void(course_id: str, question_id: str, *, void: bool) -> None:
    from app.storage.catalogue import questions, voiding
    from app.storage.control.audit import COMMAND_LINE

    with _opened(course_id, question_id) as database:
        database.read(questions.get, question_id)  # A mistyped id must not add a question.
        voiding.put(database, [{"question_id": question_id, "void": void}], COMMAND_LINE)


@contextmanager
def _opened(course_id: str, question_id: str) -> "Iterator[CourseDatabase]":
    try:
        with closing(course_database(course_id)) as database:
            yield database
    except ServiceError as error:
        raise UserError(f"{question_id}: {error}") from None
