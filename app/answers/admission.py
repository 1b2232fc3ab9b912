"""Which answers are new, and where each goes in its learner's log. No SQL here."""

from collections.abc import Collection, Mapping, Sequence
from operator import itemgetter
from typing import Literal, NamedTuple

from app.answers import tags
from app.answers.answer import Answer, Digest, digest
from app.answers.head import Head, LearnerRow, Position
from app.answers.log_row import LogRow, log_row
from app.answers.tags import Skills

# `conflict`: the event id is stored with other content. `withheld`: the answer is valid, but came
# in an all-or-nothing submission with a conflict.
Status = Literal["recorded", "duplicate", "conflict", "withheld"]
# The status, and the learner's count once the answer was dealt with.
Receipt = tuple[Status, int]
Digests = dict[tuple[str, str], Digest]  # by learner id and event id


class Submission(NamedTuple):
    answers: Sequence[Answer]
    partial: bool = False


class Change(NamedTuple):
    """What a write did to one learner's log."""

    before: Head
    after: LearnerRow
    rows: list[LogRow]  # those that count, in order
    at_the_end: bool  # false if there are none, or if one went in before a stored answer
    stored: list[LogRow]  # with the answers to void questions

    def end(self) -> Position:
        return self.rows[-1].position()

    def leads_to(self, later: "Change") -> bool:
        return self.at_the_end and later.at_the_end and self.after.token == later.before.token

    def then(self, later: "Change") -> "Change":
        """Both as one, for a change that this `leads_to`."""
        rows, stored = self.rows + later.rows, self.stored + later.stored
        return Change(self.before, later.after, rows, True, stored)


class Admission:
    """Admits submissions in order, and updates the learners' rows for each new answer."""

    def __init__(
        self,
        learners: Mapping[str, LearnerRow],
        stored: Digests,
        repeats: Collection[Answer],
        void: Collection[str],
        now: int,
    ) -> None:
        """`repeats` are duplicates that match no stored digest, such as erased answers.

        Answers to the `void` questions are stored, and do not count.
        """
        self._learners = learners
        self._seen = stored
        self._repeats = repeats
        self._void = void
        self._now = now
        self._before = {name: (row.head(), row.last_order_key) for name, row in learners.items()}
        self._placed: dict[str, list[tuple[Position, Answer, Digest]]] = {}
        # The first tags that admitted answers give each of their questions.
        self.offered: dict[str, Skills] = {}

    def admit(self, submission: Submission) -> list[Receipt]:
        new: Digests = {}
        judged: list[tuple[Answer, Status, Digest]] = []
        conflict = False
        for answer in submission.answers:
            key, sent = answer.key, digest(answer)
            status: Status = "duplicate"
            if not (self._repeats and answer in self._repeats):
                if (first := self._seen.get(key) or new.get(key)) is None:
                    new[key], status = sent, "recorded"
                elif not first.agrees_with(sent):
                    conflict, status = True, "conflict"
            judged.append((answer, status, sent))
        if conflict and not submission.partial:
            judged = [(a, s if s == "conflict" else "withheld", sent) for a, s, sent in judged]
        else:
            self._seen.update(new)

        receipts = []
        for answer, status, sent in judged:
            learner = self._learners[answer.learner_id]
            if status == "recorded":
                self._place(answer, sent, learner)
            receipts.append((status, learner.interactions))
        return receipts

    def changes(self, course: int, catalogue: Mapping[str, Skills]) -> list[Change]:
        """For each learner who got an answer. `catalogue` has their questions' tags."""
        changes = []
        for name, placed in self._placed.items():
            learner, (before, last_order_key) = self._learners[name], self._before[name]
            placed.sort(key=itemgetter(0))
            rows = [
                log_row(
                    a, sent, course, learner.surrogate, at, tags.encode(catalogue[a.question_id])
                )
                for at, a, sent in placed
            ]
            stored = rows
            if void := self._void:
                stored = [r._replace(void=True) if r.question_id in void else r for r in rows]
                rows = [row for row in stored if not row.void]
            at_the_end = bool(rows) and rows[0].order_key >= last_order_key
            changes.append(Change(before, learner, rows, at_the_end, stored))
        return changes

    def _place(self, answer: Answer, sent: Digest, learner: LearnerRow) -> None:
        order_key = answer.order_key if answer.answered_at is None else answer.answered_at
        if order_key is None:
            order_key = max(self._now, learner.last_order_key)
        if (placed := self._placed.get(answer.learner_id)) is None:
            placed = self._placed[answer.learner_id] = []
            learner.renew_token()
            learner.last_received_at = self._now
        learner.arrivals += 1
        if answer.question_id not in self._void:
            learner.interactions += 1
            learner.last_order_key = max(order_key, learner.last_order_key)
        placed.append((Position(order_key, learner.arrivals, self._now), answer, sent))
        if not self.offered.get(answer.question_id):
            self.offered[answer.question_id] = answer.skills
