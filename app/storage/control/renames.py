"""The skills that have been renamed since each model was trained.

A model's row has them as a JSON array of `[microseconds, old, new, merged]`. That of `starter` has
all of the course's.
"""

from datetime import datetime
from functools import lru_cache

import orjson
from sqlalchemy import select, update

from app.answers.clock import to_micros
from app.storage.connection.course import CourseConnection
from app.storage.connection.database import shared_now
from app.storage.schema import in_course, models
from models.renamed import Rename
from models.starter import STARTER

_m = models.c
_STORED = select(_m.renames, _m.version).where(in_course(models))


@lru_cache(maxsize=256)
def decode(stored: str) -> tuple[Rename, ...]:
    return tuple(Rename(*entry[1:]) for entry in orjson.loads(stored))


def record(connection: CourseConnection, renames: list[Rename]) -> None:
    """Under the catalogue's lock."""
    now = to_micros(shared_now(connection.shared))
    for stored, version in connection.execute(_STORED).all():
        longer = orjson.dumps(orjson.loads(stored) + [[now, *each] for each in renames]).decode()
        own = update(models).where(in_course(models), _m.version == version)
        connection.execute(own.values(renames=longer))


def since(connection: CourseConnection, moment: datetime) -> str:
    """For the row of a model that was trained on the names of that moment."""
    every = orjson.loads(connection.scalar(_STORED.where(_m.version == STARTER)))
    return orjson.dumps([entry for entry in every if entry[0] > to_micros(moment)]).decode()
