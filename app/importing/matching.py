"""Which of one learner's rows are stored already. A stored answer stands for one row at most.

Each step takes rows and stored answers, and gives back those that it could not pair.
"""

from collections import defaultdict, deque
from collections.abc import Container, Hashable, Iterator
from datetime import timedelta
from itertools import groupby, product
from typing import NamedTuple

from app.importing.rows import SOURCE_LENGTH, Row
from app.storage.answers import FILE_PREFIX, MADE_UP
from app.storage.imported import StoredAnswer
from models.errors import UserError
from models.limits import MAX_TIME_AHEAD
from training.readers.problems import quoted

_CLOCK_ERROR = MAX_TIME_AHEAD // timedelta(microseconds=1)


class EventConflictError(UserError):
    """A row's event id is stored with other content."""


class Unpaired(NamedTuple):
    rows: list[Row]
    stored: list[StoredAnswer]


def pair_certain(rows: list[Row], stored: list[StoredAnswer]) -> Unpaired:
    """Pair by event id, and then timed rows by content."""
    if not stored:
        return Unpaired(rows, stored)
    rest = {answer.event_id: answer for answer in stored}
    unknown = []
    for row in rows:
        answer = rest.pop(row.answer.event_id, None)
        if answer is None:
            unknown.append(row)
        elif row.digest not in answer.digests():
            raise EventConflictError(
                f"line {row.line}, column event_id: {quoted(answer.event_id)} is stored for this "
                "learner with another question, result or time."
            )

    # By digest, which is of the answer as first sent, or as regraded.
    ours: dict[int, list[str]] = defaultdict(list)
    theirs: dict[int, list[str]] = defaultdict(list)
    for answer in rest.values():
        for digest in () if answer.answered_at is None else answer.digests():
            (ours if _is_ours(answer) else theirs)[digest].append(answer.event_id)
    new = []
    for row in unknown:
        for twins in (None if row.named else theirs.get(row.digest), ours.get(row.digest)):
            while twins and twins[-1] not in rest:
                twins.pop()
            if twins:
                del rest[twins.pop()]
                break
        else:
            new.append(row)
    return Unpaired(new, list(rest.values()))


def repeated_runs(
    unpaired: Unpaired, sources: Container[str] | None = None
) -> Iterator[list[StoredAnswer]]:
    """Each way in which the first untimed rows repeat all that successive files gave a learner."""
    untimed = (a for a in unpaired.stored if a.answered_at is None and _is_from_file(a))
    runs = [(source, list(run)) for source, run in groupby(untimed, source_of)]
    digests = [row.digest for row in _bare(unpaired.rows)]
    # An untimed answer is not repeated here if the timed one that gave it its place is missing.
    times = (a.answered_at for a in unpaired.stored if a.answered_at is not None)
    missing = {time - lead for time in times for lead in (0, 1)}
    for first in range(len(runs)):
        repeated: list[StoredAnswer] = []
        for source, run in runs[first:]:
            if (
                (sources is not None and source not in sources)
                or digests[len(repeated) : len(repeated) + len(run)] != [a.digest for a in run]
                or any(answer.order_key in missing for answer in run)
            ):
                break
            repeated += run
        yield repeated


def pair_earlier_files(unpaired: Unpaired, sources: Container[str]) -> Unpaired:
    """Pair the rows that repeat the files of `sources`.

    Answers that arrived before those files drop out, since the rows that remain come after them.
    """
    rows, stored = unpaired
    repeated = max(repeated_runs(unpaired, sources), key=len, default=[])
    if not repeated:
        return unpaired
    paired, answers = set(_bare(rows)[: len(repeated)]), set(repeated)
    later = [answer for answer in stored[stored.index(repeated[0]) :] if answer not in answers]
    return Unpaired([row for row in rows if row not in paired], later)


def split_lookalikes(unpaired: Unpaired) -> tuple[list[Row], list[Row]]:
    """The rows that are surely new, and those that may be a stored answer.

    A lookalike has the question and result of a stored answer, and no time says otherwise.
    """
    rows, stored = unpaired
    if not stored:
        return rows, []
    pools: dict[Hashable, deque[StoredAnswer]] = defaultdict(deque)
    for answer in stored:
        for named in (False, True) if _is_ours(answer) else (False,):
            for correct, when in product(answer.results(), ("any", _second(answer.answered_at))):
                pools[named, answer.question_id, correct, when].append(answer)

    taken: set[str] = set()

    def take(row: Row, when: str | int) -> bool:
        pool = pools.get((row.named, row.answer.question_id, row.answer.correct, when))
        while pool:
            answer = pool.popleft()
            possible = (row.answer.answered_at or 0) <= answer.received_at + _CLOCK_ERROR
            if possible and answer.event_id not in taken:
                taken.add(answer.event_id)
                return True
        return False

    new: list[Row] = []
    lookalikes: list[Row] = []
    for row in rows:
        time = row.answer.answered_at
        places = ("any",) if time is None else (_second(time), "untimed")
        (lookalikes if any(take(row, when) for when in places) else new).append(row)
    return new, lookalikes


def source_of(answer: StoredAnswer) -> str:
    return answer.event_id[:SOURCE_LENGTH]


def _is_ours(answer: StoredAnswer) -> bool:
    """Only then can a row with another id be this answer: two ids of the platform's are two."""
    return answer.event_id.startswith((FILE_PREFIX, MADE_UP))


def _is_from_file(answer: StoredAnswer) -> bool:
    return answer.event_id.startswith(FILE_PREFIX)


def _bare(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not row.named and row.answer.answered_at is None]


def _second(time: int | None) -> str | int:
    """Exports often drop the fraction of a second that an answer was sent with."""
    return "untimed" if time is None else time // 1_000_000
