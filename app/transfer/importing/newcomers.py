"""What `record` would make of new learners' answers, in columns and with no object for a row."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields

import polars as pl

from app.answers import tags
from app.answers.clock import now_micros
from app.answers.head import LearnerRow
from app.answers.log_row import LogRow
from app.answers.tags import Skills
from app.storage.log.newcomers import Newcomers
from app.transfer.importing.rows import FileRows, other_spellings


def newcomer_chunks(
    course: int,
    held_by: str,
    rows: FileRows,
    learner_ids: Iterable[str],
    skills: Mapping[str, Skills],
    size: Callable[[], int],
) -> Iterator[Newcomers]:
    """Chunks of about `size()` rows, which split no learner. `skills` are the catalogue's tags."""
    # In order of surrogate, so that the log's indexes fill from one end.
    drawn = sorted((secrets.randbits(63), name) for name in learner_ids)
    surrogates = {name: surrogate for surrogate, name in drawn}
    tagged = pl.DataFrame(
        {"question_id": list(skills), "skills": list(map(tags.encode, skills.values()))},
        {"question_id": pl.Categorical, "skills": pl.Categorical},
    )
    for slab in rows.slabs(list(surrogates)):
        slab = slab.join(tagged, on="question_id", how="left", maintain_order="left")
        learners, log = _as_stored(slab, course, held_by, surrogates)
        spellings = other_spellings(slab)
        first = start = held = 0
        wanted = size()
        for end, answers in enumerate(learners["arrivals"], 1):
            held += answers
            if held >= wanted or end == len(learners):
                yield _received(learners[first:end], log[start : start + held], spellings)
                first, start, held, wanted = end, start + held, 0, size()


def _as_stored(
    slab: pl.DataFrame, course: int, held_by: str, surrogates: Mapping[str, int]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    names = slab["learner_id"].unique(maintain_order=True).cast(pl.String)
    own = pl.Series([surrogates[name] for name in names], dtype=pl.Int64)
    log = slab.with_columns(
        course=pl.lit(course, pl.Int64),
        learner=own.gather(slab["learner_id"].rle_id()),
        order_key=pl.col("order_key").fill_null(1),
        arrival=pl.int_range(1, pl.len() + 1).over("learner_id"),
        void=None,
        received_at=0,
        skills=pl.coalesce("frozen_skills", "skills"),
        answered_at="timestamp",
        extras_digest=None,
        imports=pl.lit(held_by),
    )
    learners = (
        log.group_by(surrogate="learner", maintain_order=True)
        .agg(
            interactions=pl.len(),
            arrivals=pl.len(),
            last_order_key=pl.col("order_key").last().clip(0),
        )
        .with_columns(
            learner_id=names,
            token=pl.Series([secrets.randbits(63) for _ in names]),
            last_received_at=0,
            lineage=0,
        )
    )
    return learners.select(field.name for field in fields(LearnerRow)), log.select(LogRow._fields)


def _received(learners: pl.DataFrame, log: pl.DataFrame, spellings: list[str]) -> Newcomers:
    now = now_micros()
    return Newcomers(
        learners.with_columns(last_received_at=now), log.with_columns(received_at=now), spellings
    )
