"""A learner's rows in SQL, since no route shows withdrawn ones or the order of arrival."""

import json
import time
from typing import NamedTuple

from sqlalchemy import text

from tests.faults.records import Seen

_LOG = text(
    "SELECT event_id, metadata, question_id, correct, order_key, received_at, void"
    " FROM interactions JOIN learners ON surrogate = learner"
    " WHERE learner_id = :learner ORDER BY arrival"
)


class Row(NamedTuple):
    name: str
    question_id: str
    correct: bool | None  # None if withdrawn
    order_key: int
    received_at: int
    void: bool | None


def read_log(database, learner):
    began = time.monotonic()
    found = database.read(lambda connection: connection.execute(_LOG, {"learner": learner}).all())
    # A withdrawal deletes the metadata, but only answers with an event id are withdrawn.
    rows = [
        Row(json.loads(metadata)["name"] if metadata else event_id, *rest)
        for event_id, metadata, *rest in found
    ]
    return Seen(began, time.monotonic(), rows)
