"""The stored log as training takes it."""

from collections.abc import Sequence

import polars as pl

from app.answers.head import Head
from app.storage.catalogue import questions
from app.storage.connection.course import CourseConnection
from app.storage.log import histories
from app.storage.log.learners import HEADS
from app.storage.schema import learners
from ingest.log import EXTRA_COLUMNS, QUESTIONS, Log

_l = learners.c
_ROWS: dict[str, pl.DataType | type[pl.DataType]] = {
    "learner": pl.Int64,
    "question_id": pl.String,
    "skills": pl.String,
    "correct": pl.Boolean,
    "timestamp": pl.Int64,
    **EXTRA_COLUMNS,
    "received_at": pl.Int64,
}


def roster(connection: CourseConnection) -> dict[str, Head]:
    """Every learner with answers, the most recently active first."""
    query = (
        HEADS.add_columns(_l.learner_id)
        .where(_l.interactions > 0)
        .order_by(_l.last_order_key.desc(), _l.last_received_at.desc(), _l.learner_id)
    )
    return {row.learner_id: Head(*row[:-1]) for row in connection.execute(query)}


def read_log(connection: CourseConnection, chosen: dict[str, Head] | None = None) -> Log:
    """The answers of the chosen learners, or of all, with `received_at` as a further column."""
    chosen = roster(connection) if chosen is None else chosen
    # By id, so that the same answers give the same log in any database.
    names = {chosen[learner_id].surrogate: learner_id for learner_id in sorted(chosen)}
    heads = [chosen[learner_id] for learner_id in names.values()]
    parts = [_part(connection, chunk, names) for chunk in histories.chunks(heads)]
    catalogue = [(q.question_id, q.skills, q.text) for q in questions.page(connection)]
    return Log(
        pl.concat(parts or [_part(connection, [], names)]),
        pl.DataFrame(catalogue, schema=QUESTIONS, orient="row"),
    )


def _part(
    connection: CourseConnection, heads: Sequence[Head], names: dict[int, str]
) -> pl.DataFrame:
    rows = [tuple(row) for row in histories.rows_of(connection, heads)]
    ids = {head.surrogate: names[head.surrogate] for head in heads}
    return (
        pl.DataFrame(rows, schema=_ROWS, orient="row")
        .select(
            pl.col("learner").replace_strict(ids).cast(pl.String).alias("learner_id"),
            "question_id",
            pl.col("skills").str.json_decode(pl.List(pl.String)),
            "correct",
            pl.col("timestamp").cast(pl.Datetime("us", "UTC")),
            pl.lit(None, pl.Int32).alias("fold"),
            pl.col("received_at").cast(pl.Datetime("us", "UTC")),
            *EXTRA_COLUMNS,
        )
        .sort("learner_id", maintain_order=True)
    )
