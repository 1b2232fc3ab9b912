"""A file's rows as answers: in the order in which they count, and each with an event id.

A row without an id gets `file:SOURCE:CONTENT:N`, for the learner's Nth row with that content.
Content with a time identifies an answer, so its SOURCE is `timed`. Without a time it does not,
and SOURCE is a fingerprint of the file, with its ids as it spells them. These ids are stored, so
their form must never change. Some from earlier releases end in `+`.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from hashlib import blake2b
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import orjson
import polars as pl

from app.answers.answer import FILE_PREFIX, Answer, core_digest, core_digests, displaced_id
from ingest.derived_ids import is_derived
from ingest.fields.spelling import AS_WRITTEN, as_written
from ingest.log import EXTRA_COLUMNS, order_time
from models.spelling import canonical_learner

_FINGERPRINT_BYTES = 8
_CONTENT = ("learner_id", "event_id", "question_id", "correct", "timestamp")
# Only this many rows at a time are put in order and given ids.
_SLAB_ROWS = 50_000


class Row(NamedTuple):
    line: int
    answer: Answer
    digest: int
    named: bool  # whether the file gave the event id
    local: bool  # whether the file has times without a zone


Chunk = dict[str, list[Row]]  # by learner


class FileRows:
    def __init__(self, rows: pl.DataFrame, *, local: bool) -> None:
        self._local = local
        self._rows = rows.select(
            *_CONTENT,
            *EXTRA_COLUMNS,
            "metadata",
            "frozen_skills",
            "line",
            AS_WRITTEN,
        )
        self._learners = _by_learner_id(rows)
        bare = pl.col("timestamp").is_null() & pl.col("event_id").is_null()
        self.has_bare_rows: bool = rows.select(bare.any()).item()
        if rows[AS_WRITTEN].count():
            self.source: str = FileRows(as_written(rows), local=local).source
            return
        fingerprint = blake2b(digest_size=_FINGERPRINT_BYTES)
        if self.has_bare_rows:
            for slab in self._slabs(self._learners):
                for part in _by_learner(slab.select(_CONTENT)):
                    fingerprint.update(orjson.dumps(part))
        self.source = FILE_PREFIX + fingerprint.hexdigest()

    def rename(self, present_ids: Mapping[str, str]) -> None:
        """Give merged learners' rows to their present ids. The fingerprint stays the file's."""
        if present_ids:
            moves = pl.col("learner_id").cast(pl.String).is_in(list(present_ids))
            rows = renamed(self._rows.with_columns(moves=moves), present_ids)
            self._rows = _each_event_id_once(rows).drop("moves")
            self._learners = _by_learner_id(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def learner_ids(self) -> list[str]:
        return self._learners["learner_id"].to_list()

    def learner_spellings(self) -> list[str]:
        """The learners' ids, and any other ways in which the file writes them."""
        return [*self.learner_ids(), *other_spellings(self._rows)]

    def count(self, learner_ids: Collection[str]) -> int:
        return int(self._of(list(learner_ids))["rows"].list.len().sum())

    def slabs(self, learner_ids: Sequence[str]) -> Iterator[pl.DataFrame]:
        """These learners' rows in turn, with `order_key`, `digest`, and an `event_id` for each."""
        return map(self._identified, self._slabs(self._of(learner_ids)))

    def chunks(self, size: int, wanted: Collection[str]) -> Iterator[tuple[Chunk, int]]:
        """Chunks of about `size` rows. No learner is split, so none is ever half imported.

        Each chunk comes with the number of rows dealt with so far, the unwanted ones among them.
        """
        done = len(self) - self.count(wanted)
        chunk: Chunk = {}
        held = 0
        for slab in self.slabs(sorted(wanted)):
            for own in _by_learner(slab):
                chunk[own[0][0]] = list(map(self._row, own))
                held += len(own)
                if held >= size or done + held == len(self):
                    done += held
                    yield chunk, done
                    chunk, held = {}, 0

    def _of(self, learner_ids: Sequence[str]) -> pl.DataFrame:
        chosen = pl.DataFrame({"learner_id": learner_ids}, {"learner_id": pl.String})
        return chosen.join(self._learners, on="learner_id", maintain_order="left")

    def _slabs(self, learners: pl.DataFrame) -> Iterator[pl.DataFrame]:
        # A row before the learner's first timed one goes just ahead of it, even if that one is
        # stored already.
        leading = pl.col("timestamp").forward_fill().over("learner_id").is_null()
        start = 0
        for length in (learners["rows"].list.len().cum_sum() // _SLAB_ROWS).rle().struct["len"]:
            slab = self._rows[learners["rows"][start : start + length].explode()]
            start += length
            yield (
                slab.with_columns(pl.col("timestamp").dt.epoch("us"))
                .with_columns(time=order_time(), leading=leading)
                .sort(pl.col("learner_id").rle_id(), "time", maintain_order=True)
                .with_columns(order_key=pl.col("time") - pl.col("leading").cast(pl.Int64))
                .drop("time", "leading")
            )

    def _identified(self, slab: pl.DataFrame) -> pl.DataFrame:
        content = (slab[name].to_list() for name in ("question_id", "correct", "timestamp"))
        digests = core_digests(*content)
        numbers = np.frombuffer(digests, ">i8").astype(np.int64)
        slab = slab.with_columns(digest=numbers, has_id=pl.col("event_id").is_not_null())
        if slab["has_id"].all():
            return slab
        hexadecimal = digests.hex(" ", 8).split()
        untimed = pl.col("timestamp").is_null()
        made = pl.format(
            "{}:{}:{}",
            pl.when(untimed).then(pl.lit(self.source)).otherwise(pl.lit(FILE_PREFIX + "timed")),
            pl.Series(hexadecimal),
            (~pl.col("has_id")).cum_sum().over("learner_id", "digest"),
        )
        return slab.with_columns(pl.col("event_id").fill_null(made))

    def _row(self, cells: tuple[Any, ...]) -> Row:
        learner, event_id, question, correct, time, score, duration, hints, *rest = cells
        metadata, frozen, line, written, key, digest, has_id = rest
        # In the order of the fields, as naming them would take three times as long.
        content = learner, event_id, question, correct, time, (), metadata, key
        answer = Answer(*content, True, frozen, None, score, duration, hints)
        if written:
            others = {name: text for name, text in orjson.loads(written).items() if text}
            if canonical_learner(others.get("learner_id", learner)) != learner:
                del others["learner_id"]  # It is the spelling of an alias.
            answer = answer._replace(as_sent=answer.spelling()._replace(**others))
        return Row(line, answer, digest, has_id and not is_derived(event_id), self._local)


def renamed(rows: pl.DataFrame, present_ids: Mapping[str, str]) -> pl.DataFrame:
    return rows.with_columns(
        pl.col("learner_id").cast(pl.String).replace(present_ids).cast(pl.Categorical)
    )


def _each_event_id_once(rows: pl.DataFrame) -> pl.DataFrame:
    """As in a merge: a repeat goes, and another answer under a taken event id gets a new one."""
    named = pl.col("event_id").is_not_null()
    rows = rows.filter(~named | pl.struct(_CONTENT).is_first_distinct())
    place = pl.col("moves").cast(pl.Int8).rank("ordinal").over("learner_id", "event_id")
    time = pl.col("timestamp").dt.epoch("us")
    clashes = rows.with_row_index().filter(named & (place > 1))
    content = clashes.select("event_id", "question_id", "correct", time).iter_rows()
    ids = [displaced_id(event_id, core_digest(*rest)) for event_id, *rest in content]
    event_ids = rows["event_id"].cast(pl.String).scatter(clashes["index"], ids)
    return rows.with_columns(event_ids)


def _by_learner_id(rows: pl.DataFrame) -> pl.DataFrame:
    """Each learner's row numbers, in order of learner id."""
    numbers = rows.select("learner_id").with_row_index("rows").group_by("learner_id").agg("rows")
    return numbers.cast({"learner_id": pl.String}).sort("learner_id")


def other_spellings(rows: pl.DataFrame) -> list[str]:
    """The learners' ids as the file writes them, in rows that have an id respelt."""
    respelt = rows.select("learner_id", AS_WRITTEN).drop_nulls().unique()
    return as_written(respelt)["learner_id"].unique().to_list()


def _by_learner(slab: pl.DataFrame) -> Iterator[list[tuple[Any, ...]]]:
    rows = zip(*(column.to_list() for column in slab), strict=True)
    return (list(own) for _, own in groupby(rows, itemgetter(0)))
