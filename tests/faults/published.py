"""Every set of live estimates that was published, of which the service keeps only the latest."""

from sqlalchemy import text

from app.storage.control import jobs
from models.live.estimates import Delta, Estimates

_COPY = "INSERT INTO published VALUES (NEW.number, NEW.whole, NEW.content)"
_TRIGGER = "CREATE TRIGGER keep AFTER INSERT ON estimates FOR EACH ROW"
_SET_UP = {
    "sqlite": [f"{_TRIGGER} BEGIN {_COPY}; END"],
    "postgresql": [
        f"CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql"
        f" AS 'BEGIN {_COPY}; RETURN NULL; END'",
        f"{_TRIGGER} EXECUTE FUNCTION keep()",
    ],
}


def keep_published(connection):
    table = "CREATE TABLE published (number bigint PRIMARY KEY, whole boolean, content bytea)"
    for statement in (table, *_SET_UP[connection.dialect.name]):
        connection.shared.exec_driver_sql(statement)
    # The run makes its own swaps, and could not tell which version a retraining had activated.
    jobs.enqueue(connection, {"activate": True})
    claim = jobs.claim_next(connection.shared)
    jobs.finish(connection, claim, "failed", "It only puts off the schedule.", answers=10**12)


def published(database):
    """Each number with its estimates, in order."""
    query = text("SELECT whole, content FROM published WHERE number = :number")
    number, current = 0, Estimates.empty("starter")
    while True:
        yield number, current
        number += 1
        row = database.shared.read(lambda c, n=number: c.execute(query, {"number": n}).first())
        if row is None:
            return
        whole, content = row
        current = (
            Estimates.from_bytes(content) if whole else current.updated(Delta.from_bytes(content))
        )
