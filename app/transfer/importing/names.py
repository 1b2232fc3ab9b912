"""A file's names of learners, which are stored only on request."""

from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.imports import names, register
from app.storage.imports.register import Import
from app.transfer.importing.options import ImportOptions
from ingest.containers.encoding import ADVICE
from ingest.containers.table import in_batches
from ingest.problems import UNDECODED
from ingest.reading import Reading
from models.errors import UserError

_AT_ONCE = 1000


def wanted_names(reading: Reading, options: ImportOptions) -> dict[str, str]:
    """An export of ktserve's needs no option, as it is read back whole."""
    report = reading.report
    column = report.columns.get("learner_name")
    if not (options.names or column == "learner_name" or "learner_name" in options.columns):
        return {}
    if any(UNDECODED in name for name in report.names.values()):
        raise UserError(f"Column {column}: some names have bytes that cannot be decoded. {ADVICE}")
    return report.names


def store_names(
    database: CourseDatabase, given: dict[str, str], restore_erased: bool, begun: Import | None
) -> int:
    """How many learners get a name. Without an import it only counts them."""
    parts = map(dict, in_batches(given.items(), _AT_ONCE))
    if begun is None:
        return sum(len(database.read(names.offered, some, restore_erased)[1]) for some in parts)
    return sum(database.write(_add, some, restore_erased, begun) for some in parts)


def _add(
    connection: CourseConnection, given: dict[str, str], restore_erased: bool, begun: Import
) -> int:
    added = names.add(connection, begun.number, given, restore_erased)
    register.hold(connection, begun)
    return added
