"""What a file does to one learner's log, once the whole file has been compared with it."""

from collections.abc import Set
from dataclasses import dataclass, field
from typing import NamedTuple

from app.storage.imports.holders import Values
from app.storage.log.imported import File, StoredAnswer
from app.transfer.importing.clock import ZONE_STEP, Clock
from app.transfer.importing.matching import Days, Pairs, Unpaired
from app.transfer.importing.options import Overlap
from app.transfer.importing.rows import Row
from ingest.problems import quoted
from models.errors import UserError

# Exports round their marks.
_SCORE_ROUNDING = 0.01


class EventConflictError(UserError):
    """A row's event id is stored with other content."""


class Match(NamedTuple):
    certain: Pairs
    likely: Pairs  # which `--overlap` settles
    rest: Unpaired


class Changes(NamedTuple):
    new: list[Row]
    revised: list[tuple[StoredAnswer, Values]]
    repeated: list[str]  # other imports' answers, which this one is to hold too
    kept: int  # results that were set over HTTP, and differ from the row's


def kept(pairs: Pairs) -> int:
    amended = (pair for pair in pairs if pair[1].first_correct is not None)
    return sum(answer.correct == (not row.answer.correct) for row, answer in amended)


def _regrades(row: Row, answer: StoredAnswer) -> bool:
    """Other partial credit is a regrade too. What was set over HTTP stays."""
    if answer.first_correct is not None:
        return False
    new, old = row.answer.score, answer.score
    rescored = new is not None and old is not None and abs(new - old) > _SCORE_ROUNDING
    return rescored or row.answer.correct != answer.correct


@dataclass
class ImportPlan:
    clock: Clock
    overlap: Overlap | None
    restore_erased: bool
    same_files: Set[File]  # the earlier imports of this very file
    is_repeat: bool  # whether one of those has ended, so that this one need hold nothing
    # Earlier files that this one begins with, and those of which it has every question.
    extends: Set[File] = frozenset()
    covers: Set[File] = frozenset()
    # By the order of dates, how stored answers may have been read from it in another zone.
    misread: dict[str, Days] = field(default_factory=dict)
    pending: set[str] = field(default_factory=set)  # the learners whose log may change
    # Of the other learners, the event ids of the answers that this import is to hold too.
    only_repeated: dict[str, list[str]] = field(default_factory=dict)
    returning: set[str] = field(default_factory=set)  # the file's learners who are stored
    merged: set[str] = field(default_factory=set)  # those who also have rows under an alias
    erased: int = 0  # rows that are left out as erased answers

    def exact(self, rows: list[Row], stored: list[StoredAnswer]) -> Match:
        rest = Unpaired(rows, stored)
        certain = rest.by_id()
        for row, answer in certain:
            if row.digest != answer.digest:
                self._check_same(row, answer)
        return Match(certain + rest.by_content(), [], rest)

    def match(self, rows: list[Row], stored: list[StoredAnswer]) -> Match:
        certain, likely, rest = self.exact(rows, stored)
        if self.overlap == Overlap.NEW or not (rest.rows and rest.stored):
            return Match(certain, likely, rest)
        if self.extends:
            files = (own for file, own in rest.by_file().items() if file in self.extends)
            certain += rest.in_order(max(filter(rest.begin_with, files), key=len, default=[]))
            # What an earlier release stored as an extension belongs to no file of its own.
            if rest.begin_with(added := [a for a in rest.stored if a.extended_a_file()]):
                certain += rest.in_order(added)
        likely += self.by_time(rest)
        if self.covers:
            covered = (a for a in rest.stored if not self.covers.isdisjoint(a.files()))
            likely += rest.in_order([a for a in covered if a.answered_at is None])
        return Match(certain, likely + rest.without_time(), rest)

    def by_time(self, rest: Unpaired) -> Pairs:
        pairs: Pairs = []
        for other in (False, True):
            for days in self.misread.values():
                pairs += rest.by_shift(self.clock, days, other_result=other)
            pairs += rest.by_tick(self.clock, other_result=other)
        return pairs

    def changes(self, rows: list[Row], stored: list[StoredAnswer]) -> Changes:
        pairs, likely, rest = self.match(rows, stored)
        revised, new = [], rest.rows
        if self.overlap == Overlap.SAME:
            pairs += likely
            revised = self.revisions(pairs)
        elif likely:  # Their answers arrived after the file was checked.
            paired = {id(row) for row, _ in pairs}
            new = [row for row in rows if id(row) not in paired]
        changed = {answer.event_id for answer, _ in revised}
        repeated = [event_id for event_id in self.repeated(pairs) if event_id not in changed]
        return Changes(
            [] if self.was_imported(rows, stored) else new, revised, repeated, kept(pairs)
        )

    def repeated(self, pairs: Pairs) -> list[str]:
        imported = () if self.is_repeat else (pair for pair in pairs if pair[1].imports)
        return [a.event_id for row, a in imported if row.answer.correct in a.results()]

    def was_imported(self, rows: list[Row], stored: list[StoredAnswer]) -> bool:
        """A file is imported for an id whole or not at all, but a learner may have several."""
        if rows and rows[0].answer.learner_id in self.merged and not self.is_repeat:
            return False
        return any(not self.same_files.isdisjoint(answer.files()) for answer in stored)

    def revisions(self, pairs: Pairs) -> list[tuple[StoredAnswer, Values]]:
        """The regrades and corrected times that the rows imply, if they are those answers."""
        differing = [
            (row, answer)
            for row, answer in pairs
            if _regrades(row, answer) or row.answer.answered_at != answer.answered_at
        ]
        moved = {answer.event_id for row, answer in differing if self._moves(row, answer)}
        revised = []
        for row, answer in pairs if moved else differing:
            time, key, values = row.answer.answered_at, row.answer.order_key, Values()
            if _regrades(row, answer):
                values.update(correct=row.answer.correct, score=row.answer.score)
            # An untimed answer takes its order key from a neighbouring row, and moves with it.
            follows = moved and answer.from_file and time is None and answer.answered_at is None
            if answer.event_id in moved:
                values.update(answered_at=time, order_key=key)
            elif follows and key not in (None, answer.order_key):
                values.update(order_key=key)
            if values:
                revised.append((answer, values))
        return revised

    def _moves(self, row: Row, answer: StoredAnswer) -> bool:
        """A time that came over HTTP had a zone, so only imported times are corrected."""
        time, stored = row.answer.answered_at, answer.answered_at
        if time == stored or time is None or stored is None or (time - stored) % ZONE_STEP:
            return False
        misread = bool(self.misread) or row.digest == answer.digest
        return answer.from_file and (misread or self._at_another_time(row, answer))

    def _at_another_time(self, row: Row, answer: StoredAnswer) -> bool:
        time, ticks = row.answer.answered_at, set(self.clock.of_stored(answer))
        return time is not None and bool(ticks) and ticks.isdisjoint(self.clock.of_row(time))

    def _check_same(self, row: Row, answer: StoredAnswer) -> None:
        """Raise if a row conflicts with the answer stored under its id."""
        remedy = "If it is that answer, --overlap same takes the file's result."
        if row.answer.question_id != answer.question_id:
            field, remedy = "question", "Give each answer its own id."
        elif self.overlap == Overlap.SAME:
            return
        elif row.answer.correct not in answer.results():
            field = "result"
        elif self._at_another_time(row, answer):
            field = "time"
        else:
            return
        raise EventConflictError(
            f"line {row.line}, column event_id: {quoted(answer.event_id)} is stored for this "
            f"learner with another {field}. {remedy}"
        )
