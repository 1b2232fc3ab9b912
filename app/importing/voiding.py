"""A file's xAPI statements void, and can be voided, as those sent over HTTP do."""

from app.storage import statements
from app.storage.database import Database
from training.readers.reading import Reading
from training.readers.statements import FORMAT
from training.readers.table import in_batches

_CHUNK = 500


def follow_voidings(database: Database, reading: Reading) -> None:
    """Once the file's answers are stored."""
    if reading.account.format != FORMAT:
        return
    for part in reading.rows.select("learner_id", "event_id").drop_nulls().iter_slices(_CHUNK):
        database.write(statements.index, part.rows())
    for some in in_batches(reading.account.voided, _CHUNK):
        database.write(statements.void, some)
