"""A file's rows as answers: in the order in which they count, and each with an event id.

A row without an id gets `file:SOURCE:CONTENT:N`, for the learner's Nth row with that content.
Content with a time tells an answer apart, so its SOURCE is `timed`. Without a time it does not,
and SOURCE is a fingerprint of the file; if that file extends an earlier one, the id ends in `+`.
These ids are stored, so their form must never change.
"""

from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from typing import NamedTuple

import orjson
import polars as pl

from app.storage.answers import Answer, digest
from training.log import order_time

FILE_PREFIX = "file:"
EXTENSION_MARK = "+"
_FINGERPRINT_BYTES = 8
SOURCE_LENGTH = len(FILE_PREFIX) + 2 * _FINGERPRINT_BYTES
_CONTENT = ("learner_id", "event_id", "question_id", "correct", "timestamp")


class Row(NamedTuple):
    line: int
    answer: Answer
    digest: int
    named: bool  # whether the file gave the event id


Chunk = dict[str, list[Row]]  # by learner


class FileRows:
    def __init__(self, rows: pl.DataFrame) -> None:
        # A row before the learner's first timed one goes just ahead of it, even if that one is
        # stored already.
        leading = pl.col("timestamp").forward_fill().over("learner_id").is_null()
        self._rows = (
            rows.select(*_CONTENT, "metadata", "line", time=order_time(), leading=leading)
            .sort("learner_id", "time", "line")
            .select(
                *_CONTENT[:-1],
                pl.col("timestamp").dt.epoch("us"),
                "metadata",
                "line",
                order_key=pl.col("time").dt.epoch("us") - pl.col("leading").cast(pl.Int64),
            )
        )
        fingerprint = blake2b(digest_size=_FINGERPRINT_BYTES)
        for content in self._rows.select(_CONTENT).iter_rows():
            fingerprint.update(orjson.dumps(content))
        self.source = FILE_PREFIX + fingerprint.hexdigest()

    def __len__(self) -> int:
        return len(self._rows)

    def chunks(self, size: int) -> Iterator[Chunk]:
        """Whole learners, as few as make `size` rows, so that none is ever half imported."""
        start = end = 0
        for length in self._rows["learner_id"].rle().struct.field("len"):
            end += length
            if end - start >= size or end == len(self._rows):
                yield self._chunk(self._rows[start:end])
                start = end

    def _chunk(self, rows: pl.DataFrame) -> Chunk:
        chunk: Chunk = {}
        occurrences: Counter[tuple[str, int]] = Counter()
        for learner, event_id, question, correct, time, metadata, line, key in rows.iter_rows():
            rest = (question, correct, time, (), metadata, key, True)
            content = digest(Answer(learner, "", *rest)).core
            named = event_id is not None
            if not named:
                occurrences[learner, content] += 1
                source = self.source if time is None else FILE_PREFIX + "timed"
                event_id = f"{source}:{content % 2**64:016x}:{occurrences[learner, content]}"
            row = Row(line, Answer(learner, event_id, *rest), content, named)
            chunk.setdefault(learner, []).append(row)
        return chunk
