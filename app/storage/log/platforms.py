"""The platforms whose xAPI accounts have come, and the prefix of each one's learner ids."""

from collections.abc import Collection, Iterable
from functools import partial

from sqlalchemy import func, insert, select, update

from app.errors import NotFoundError
from app.storage import schema
from app.storage.connection.course import CourseConnection, next_number
from app.storage.control import audit, registry
from app.storage.log import learner_merge
from app.storage.schema import THIS_COURSE, in_course
from ingest.platforms import SEPARATOR, Platform, Platforms

_p, _l = schema.platforms.c, schema.learners.c
_ALL = (
    select(*(_p[name] for name in Platform._fields))
    .where(in_course(schema.platforms))
    .order_by(_p.position)
)


def known(connection: CourseConnection) -> Platforms:
    # The lock makes a merge wait for the answers that are being stored under the present prefixes.
    return Platforms(Platform(*row) for row in connection.execute(_ALL.with_for_update(read=True)))


def preview(connection: CourseConnection, addresses: Iterable[str]) -> Platforms:
    """What `register` would give."""
    return known(connection).add(addresses, partial(_in_use, connection))


def register(
    connection: CourseConnection, addresses: Collection[str], *, numbered: bool = False
) -> Platforms:
    """All platforms, with these among them. In a transaction.

    `numbered` accounts get a prefix even as the first, if the course has numbers from elsewhere.
    """
    platforms = known(connection)
    if platforms.by_address.keys() >= set(addresses):
        return platforms
    _lock_prefixes(connection)
    platforms = known(connection)
    stored = len(platforms.by_address)
    clash = numbered and any(map(str.isdigit, _ids_under(connection, "")))
    platforms.add(addresses, partial(_in_use, connection), first_too=clash)
    for platform in platforms.listed()[stored:]:
        _add(connection, platform)
    return platforms


def merge(connection: CourseConnection, one: str, other: str, by: str = audit.COMMAND_LINE) -> int:
    """Make two addresses one platform, with the older one's ids. Gives how many learners moved."""
    connection.execute(_ALL.with_for_update())
    _lock_prefixes(connection)
    stored = known(connection).by_address
    prefixes = {stored[address].prefix for address in (one, other) if address in stored}
    if not prefixes:
        detail = "Neither address is known. `ktserve platforms list` shows those that are."
        raise NotFoundError("unknown_platform", detail)
    kept = next(platform.prefix for platform in stored.values() if platform.prefix in prefixes)
    for address in {one, other} - stored.keys():
        _add(connection, Platform(address, kept, kept))
    connection.execute(
        update(schema.platforms)
        .where(in_course(schema.platforms), _p.prefix.in_(prefixes))
        .values(prefix=kept)
    )

    platforms = known(connection)
    new_ids = {
        old: platforms.learner_id(platform.address, old.removeprefix(platform.first_prefix))
        for platform in platforms.merged
        for old in _ids_under(connection, platform.first_prefix)
    }
    merged = learner_merge.merge_all(connection, new_ids)
    audit.note(connection, by, "platforms_merged", addresses=[one, other], learners=merged)
    return merged


def _add(connection: CourseConnection, platform: Platform) -> None:
    position = next_number(connection, _p.position)
    row = {"course": THIS_COURSE, "position": position, **platform._asdict()}
    connection.execute(insert(schema.platforms).values(row))


def _lock_prefixes(connection: CourseConnection) -> None:
    """Lets one transaction at a time assign prefixes. The table may have no row to lock."""
    registry.deployed(connection, lock=True)


def _in_use(connection: CourseConnection, prefix: str) -> bool:
    start = func.substr(func.ltrim(_l.learner_id, SEPARATOR), 1, len(prefix))
    query = select(_l.surrogate).where(in_course(schema.learners), start == prefix)
    return connection.scalar(query.limit(1)) is not None


def _ids_under(connection: CourseConnection, prefix: str) -> set[str]:
    tables = (schema.learners, schema.learner_names, schema.group_members, schema.aliases)
    return {
        learner_id
        for column in (schema.aliases.c.alias, *(table.c.learner_id for table in tables))
        for learner_id in connection.scalars(
            select(column).where(
                in_course(column.table), column > prefix, column <= prefix + chr(0x10FFFF)
            )
        )
    }
