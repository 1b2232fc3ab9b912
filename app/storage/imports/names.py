"""The names that imports brought.

A file only names a learner who has no name. As with answers, each import that gave the same name
holds it, and it goes with its last holder. The holders lie on the name's own row or, while
its id is merged into another, on that alias.
"""

from collections import Counter
from collections.abc import Mapping

from sqlalchemy import Executable, Text, bindparam, delete, func, select, update

from app.storage import schema
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.imports.holders import holder_numbers, mark
from app.storage.log import aliases, learners, names
from app.storage.privacy import tombstones
from app.storage.schema import in_course, learner_names

_n, _a = learner_names.c, schema.aliases.c
_OWN = in_course(learner_names)


@BulkStatement
def _add_holder(bulk: Bulk) -> Executable:
    given = bulk.rows(_n.learner_id, _n.name).subquery()
    same = _n.learner_id == given.c.learner_id, _n.name == given.c.name
    own = bindparam("own", type_=Text)
    held = _n.imports + func.substr(own, 2)
    return update(learner_names).where(_OWN, *same, ~_n.imports.contains(own)).values(imports=held)


def offered(
    connection: CourseConnection, given: Mapping[str, str], restore_erased: bool
) -> tuple[dict[str, str], set[str]]:
    """The names by present id, without erased learners', and which of those learners have none."""
    present = aliases.present_ids(connection, given)
    tidy = {present.get(key, key): names.tidy(name) for key, name in given.items()}
    erased = {} if restore_erased else tombstones.erased_learners(connection, [*given, *tidy])
    kept = {key: name for key, name in tidy.items() if name and key not in erased}
    return kept, kept.keys() - names.of(connection, kept).keys()


def add(
    connection: CourseConnection, number: int, given: Mapping[str, str], restore_erased: bool
) -> int:
    """Gives how many learners got a name."""
    learners.drop_unused(connection, learners.lock(connection, given).values())
    kept, new = offered(connection, given, restore_erased)
    names.replace(connection, {key: kept[key] for key in new}, mark(number))
    _add_holder(connection, kept.items(), own=mark(number))
    return len(new)


def held_alone(connection: CourseConnection) -> Counter[int]:
    """By import number, how many names its undo would take."""
    counted = (
        select(_n.imports, func.count()).where(_OWN, _n.imports.is_not(None)).group_by(_n.imports)
    )
    held = ((holder_numbers(imports), count) for imports, count in connection.execute(counted))
    return Counter({numbers[0]: count for numbers, count in held if len(numbers) == 1})


def take_back(connection: CourseConnection, number: int) -> None:
    own = mark(number)
    connection.execute(delete(learner_names).where(_OWN, _n.imports == own))
    shared = update(learner_names).where(_OWN, _n.imports.contains(own))
    connection.execute(shared.values(imports=func.replace(_n.imports, own, ",")))
    merged = in_course(schema.aliases) & _a.moved["name", 2].as_string().contains(own)
    for alias, moved in connection.execute(select(_a.alias, _a.moved).where(merged)).all():
        name, taken, imports = moved["name"]
        left = names.Moved() if imports == own else (name, taken, imports.replace(own, ","))
        change = update(schema.aliases).where(merged, _a.alias == alias)
        connection.execute(change.values(moved=moved | {"name": left}))
