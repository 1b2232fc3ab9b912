"""Committing answers. Their states are advanced afterwards, by `Stepper`."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from app.answers.admission import Receipt, Submission
from app.answers.clock import now_micros
from app.inference.batcher import by_course, in_order_of
from app.inference.stepping import Stepper
from app.monitoring import metrics
from app.storage.connection.course import CourseDatabase, CourseRef
from app.storage.connection.database import Database
from app.storage.log import interactions, statements
from app.storage.log.interactions import Recorded
from app.storage.log.statements import Statements
from app.storage.privacy import erasure

Sent = tuple[CourseRef, Submission | Statements]
# An exception stands for a request of which nothing was stored.
Outcome = list[Receipt] | Exception


class Recorder:
    """Blocking, and safe to call from several threads."""

    def __init__(self, database: Database, stepper: Stepper) -> None:
        self._database = database
        self._stepper = stepper

    def record(self, sent: Sequence[tuple[CourseRef, Submission]]) -> Sequence[Outcome]:
        """In one statement. A submission that needs `record_locking` gets no receipts."""
        if self._database.embedded:
            return self.record_locking(sent)
        planned = self._database.read(interactions.plan, by_course(sent), now_micros())
        changed = any(each.changes for each in planned.values())
        if changed and not self._database.write_once(interactions.commit_if_unchanged, planned):
            return [[]] * len(sent)
        return in_order_of(sent, self._pass_on(planned))

    def record_locking(self, sent: Sequence[Sent], *, patient: bool = False) -> list[Outcome]:
        """In a transaction. Unless `patient`, a learner whom another holds gives `BusyError`."""
        write = self._database.write if patient else self._database.write_promptly
        outcomes = {}
        for kind, log in ((Submission, interactions), (Statements, statements)):
            if own := [each for each in sent if isinstance(each[1], kind)]:
                try:
                    recorded = write(log.record_batch, by_course(own), now_micros())
                    outcomes[kind] = iter(in_order_of(own, self._pass_on(recorded)))
                except Exception as error:  # What the other kind committed must not be tried again.
                    outcomes[kind] = iter([error] * len(own))
        return [next(outcomes[type(each)]) for _, each in sent]

    def erase(
        self, database: CourseDatabase, learner_id: str, state_lifetime: timedelta, by: str
    ) -> int:
        """Gives how many answers the learner had. `Sweeper` removes what is out of reach here."""
        erased = database.write(erasure.erase, learner_id, state_lifetime, by)
        self._stepper.drop([erased.surrogate])
        self._database.scrub()
        return erased.interactions

    def _pass_on(self, committed: Mapping[CourseRef, Recorded]) -> dict[CourseRef, list[Outcome]]:
        metrics.count_answers(own for each in committed.values() for own in each.receipts)
        for course, each in committed.items():
            self._stepper.offer(course, each)
        return {course: list(each.receipts) for course, each in committed.items()}
