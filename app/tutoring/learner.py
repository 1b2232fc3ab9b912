"""All that a tutor's questions about one learner are answered from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from app.inference.served import ServedModel
from models.interface import Interaction, Probabilities, Question
from models.live.state import memories
from models.live.table import Rows
from models.mastery.attempt import Attempt
from models.mastery.record import MasteryRecord
from models.mastery.skill import SkillMastery
from tutoring.catalogue import Catalogue
from tutoring.inference import Inference


@dataclass(frozen=True)
class Learner:
    model: ServedModel
    catalogue: Catalogue
    state: bytes
    record: MasteryRecord
    recent: Sequence[str]  # the questions of the last answers, in order
    now: float  # when it was read

    @property
    def interactions(self) -> int:
        return self.record.answers

    @property
    def memories(self) -> Rows:
        return memories(self.state)

    @cached_property
    def inference(self) -> Inference:
        return Inference(self.record, self.catalogue)

    def chances(self, questions: Sequence[Question], at: float | None) -> Probabilities:
        return self.model.predict([self.state], [questions], [at])[0]

    def skills(self, names: Sequence[str], at: float | None) -> list[SkillMastery]:
        """Without `at`, each has the figures that its last answer left, and today's status."""
        found = self.record.skills(names, self.catalogue, at)
        return [each.as_of(self.now) for each in found] if at is None else found

    def after(self, answers: Sequence[Interaction], catalogue: Catalogue) -> "Learner":
        """As the learner would be after these further answers, which leave that `catalogue`."""
        (state,) = self.model.advance([self.state], [answers])
        now = self.now
        attempts = [
            Attempt(a.question_id, a.correct, now if a.time is None else a.time, a.score, a.hints)
            for a in answers
        ]
        record = self.record.after(attempts, catalogue)
        return Learner(self.model, catalogue, state, record, record.recent, now)
