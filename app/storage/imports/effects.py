"""What the undo of each import would take. It is read from the log as it is now."""

from collections import Counter, defaultdict
from typing import Any

from sqlalchemy import Column, Select, case, func, select

from app.storage.catalogue import questions
from app.storage.connection.course import CourseConnection
from app.storage.imports import answers, catalogue, names, voidings
from app.storage.imports.holders import NO_IMPORT, Holders, holder_numbers
from app.storage.schema import STANDS, in_course, interactions

_i = interactions.c
_LOG = in_course(interactions)


def of_imports(connection: CourseConnection) -> dict[int, Counter[str]]:
    """By import number. `NO_IMPORT` has the answers that earlier releases imported.

    Run it in a snapshot. It reads the whole log four times, as an index would slow every write.
    """
    found: dict[int, Counter[str]] = defaultdict(Counter)
    filed = select(_i.imports, func.count()).where(_LOG, STANDS, _i.extras_digest.is_(None))
    for imports, count in connection.execute(filed.group_by(_i.imports)):
        numbers = holder_numbers(imports)
        for number in numbers:
            found[number]["answers" if len(numbers) == 1 or number == NO_IMPORT else "shared"] += (
                count
            )

    amended = _i.first_correct.is_not(None)
    revised = select(_i.imports, _i.replaced, amended).where(_LOG, _i.replaced.is_not(None))
    for imports, replaced, is_amended in connection.execute(revised):
        holders = Holders.decode(imports, replaced)
        for number in holders.replaced:
            _, values = answers.restored(holders, number, amended=is_amended)
            found[number].update(regraded="correct" in values, retimed="answered_at" in values)
    for number, count in names.held_alone(connection).items():
        found[number]["names"] = count
    withdrawn = voidings.withdrawn(connection)
    for number, _ in withdrawn:
        found[number]["withdrawn"] += 1

    learners = _with_holders(_i.learner).subquery()
    for imports, count in connection.execute(
        select(learners.c.all, func.count()).group_by(learners.c.all)
    ):
        found[_only(imports)]["learners"] += count
    answered = {
        row[0]: row[1] for row in connection.execute(_with_holders(_i.question_id).where(STANDS))
    }
    revived = set(withdrawn)
    for name in questions.brought_by_answers(connection):
        number = _only(answered.get(name))
        found[number]["questions"] += (number, name) not in revived
    for kind in ("question", "skill"):
        for number, undone in catalogue.without_each(connection, kind).items():
            for name, (values, _) in undone.items():
                goes = values.pop("from_answers", False) and name not in answered
                found[number]["questions" if goes else "edits"] += goes or bool(values)
    return found


def _with_holders(column: Column[Any]) -> Select[Any, str | None]:
    """Each value of the column, with the holders of its answers if they all have the same."""
    alike = (func.min(_i.imports) == func.max(_i.imports)) & (
        func.count(_i.imports) == func.count()
    )
    return (
        select(column, case((alike, func.min(_i.imports))).label("all"))
        .where(_LOG)
        .group_by(column)
    )


def _only(imports: str | None) -> int:
    number, *others = holder_numbers(imports)
    return NO_IMPORT if others else number
