"""The bulk insert of learners who are not stored yet, each with their whole log."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl
from sqlalchemy import Executable, delete

from app.answers import tags
from app.storage.catalogue import questions
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.connection.frames import insert_frame
from app.storage.log import aliases, amendments
from app.storage.privacy import tombstones
from app.storage.schema import in_course, interactions, learners

_l = learners.c


class Newcomers(NamedTuple):
    learners: pl.DataFrame  # the columns of `LearnerRow`
    log: pl.DataFrame  # those of `LogRow`
    spellings: Iterable[str]  # of the learners' ids in the file, other than the canonical ones


@BulkStatement
def _create(bulk: Bulk) -> Executable:
    new = bulk.insert(learners).from_select(_l.keys(), bulk.rows(*_l))
    return new.on_conflict_do_nothing(index_elements=[_l.course, _l.learner_id]).returning(
        _l.learner_id, _l.arrivals
    )


def add(connection: CourseConnection, new: Newcomers) -> dict[str, int]:
    """Store those who are still unknown, and neither erased nor merged. Counts their answers."""
    # In sorted order, as every writer locks learners.
    rows = new.learners.sort("learner_id").iter_rows()
    added = {row.learner_id: row.arrivals for row in _create(connection, rows).all()}
    erased = tombstones.erased_learners(connection, [*added, *new.spellings])
    if refused := (erased.keys() & added.keys()) | aliases.present_ids(connection, added).keys():
        connection.execute(delete(learners).where(in_course(learners), _l.learner_id.in_(refused)))
        added = {name: answers for name, answers in added.items() if name not in refused}
    log = new.log
    if len(added) < len(new.learners):
        kept = new.learners.filter(pl.col("learner_id").is_in(list(added)))
        log = log.filter(pl.col("learner").is_in(kept["surrogate"].to_list()))
    if added:
        _store(connection, log)
    return added


def _store(connection: CourseConnection, log: pl.DataFrame) -> None:
    question_id = pl.col("question_id").cast(pl.String)
    asked = log.unique("question_id", keep="first").select(question_id, "skills")
    irregular = questions.unmarked_or_void(connection, asked["question_id"])
    offered = asked.filter(question_id.is_in(list(irregular))).iter_rows()
    # A row's tags may be older than the catalogue's, so only a question just deleted gets them.
    questions.fill(
        connection,
        {name: tags.decode(own) if irregular[name] is None else () for name, own in offered},
    )
    void = question_id.is_in([name for name, is_void in irregular.items() if is_void])
    log = log.with_columns(void=pl.when(void).then(True))
    insert_frame(connection.shared, interactions, log)
    if miscounted := set(log.filter("void")["learner"]):
        amendments.recount(connection, miscounted)
