"""Many rows as one JSON parameter: one statement and one round trip, whatever their number."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import orjson
from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    CursorResult,
    Executable,
    Select,
    Table,
    Text,
    any_,
    bindparam,
    cast,
    func,
    literal_column,
    select,
    true,
)
from sqlalchemy.dialects import postgresql, sqlite

from app.storage.connection.course import CourseConnection
from app.storage.schema import THIS_COURSE


def one_of(column: Column[Any], values: Select[*tuple[Any, ...]]) -> ColumnElement[bool]:
    """IN, for a column that has no index.

    PostgreSQL would make a bare IN a join, and read the same rows again for each value.
    """
    return column.in_(values).is_(True)


class Bulk:
    """What a statement is built from, in one dialect."""

    def __init__(self, dialect: str) -> None:
        self._sqlite = dialect == "sqlite"

    @staticmethod
    def parameter(rows: Iterable[Sequence[object]]) -> str:
        return orjson.dumps(list(rows), default=tuple).decode()

    def rows(
        self, *columns: Column[Any], name: str = "rows", of_any_course: bool = False
    ) -> Select[*tuple[Any, ...]]:
        """Select the rows of the parameter `name`, typed and named like `columns`.

        The rows leave out a leading column `course`, unless they are `of_any_course`.
        """
        parameter = bindparam(name, type_=Text)
        if self._sqlite:
            source = func.json_each(parameter).table_valued("value", name="given")
            field = "json_extract(given.value, '$[{}]')"
            # Without a WHERE, SQLite takes the ON of a following ON CONFLICT for a join's.
            always: ColumnElement[bool] = true()
        else:
            elements = func.jsonb_array_elements(cast(parameter, postgresql.JSONB))
            source = elements.table_valued("value", name="given")
            field = "given.value ->> {}"
            # The planner expects this to leave one row, and so looks the rows up by their keys.
            always = func.jsonb_typeof(source.c.value) == literal_column("'array'")
        fields: list[ColumnElement[Any]] = []
        if columns[0].name == "course" and not of_any_course:
            fields, columns = [cast(THIS_COURSE, BigInteger).label("course")], columns[1:]
        fields += (
            cast(literal_column(field.format(index)), column.type).label(column.name)
            for index, column in enumerate(columns)
        )
        return select(*fields).select_from(source).where(always)

    def lists(self, column: Column[Any]) -> ColumnElement[bool]:
        """IN the rows, by an index. PostgreSQL would read all of a table that it thinks small."""
        values = self.rows(column).scalar_subquery()
        return column.in_(values) if self._sqlite else column == any_(func.array(values))

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """An INSERT that can say ON CONFLICT."""
        return sqlite.insert(table) if self._sqlite else postgresql.insert(table)


class BulkStatement:
    """Decorates a function that builds a statement, which is then built once for each dialect."""

    def __init__(self, build: Callable[[Bulk], Executable]) -> None:
        self._statement = cache(lambda dialect: build(Bulk(dialect)))

    def __call__(
        self,
        connection: Connection | CourseConnection,
        rows: Iterable[Sequence[object]],
        **parameters: object,
    ) -> CursorResult[*tuple[Any, ...]]:
        statement = self._statement(connection.dialect.name)
        return connection.execute(statement, {"rows": Bulk.parameter(rows), **parameters})
