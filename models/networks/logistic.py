"""Best-LR (Gervet et al., 2020): logistic regression on the question, its skills and log counts."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from torch import Tensor, nn
from torch.nn.functional import embedding

from models.networks.base import Answers, Asked, Solved, State
from models.networks.counters import TOTAL, OverallCounter, QuestionCounter, SkillCounter
from models.networks.ridge import Design, newton_step, one_hot
from models.networks.scan import scan
from models.networks.sequences import Sequences
from models.settings import NoSettings
from models.vocabulary import Vocabulary

# Precisions of the priors. A skill's slopes are departures from slopes that all skills share.
_SHARED, _SKILL, _SKILL_SLOPE = 1.0, 2.0, 30.0
# A log grows without end, so a very long history would otherwise end in certainty.
_CAPPED_SHARE = 0.01
_MAX_STEPS = 30
# In logits, as the mean change over the answers.
_CONVERGED = 2e-3


class Logistic(Solved):
    """The counts are of attempts and successes: overall, on the question and on each skill."""

    has_short_step = True
    caps: Tensor

    def __init__(self, vocabulary: Vocabulary, settings: NoSettings) -> None:
        super().__init__()
        questions, skills = len(vocabulary.questions), len(vocabulary.skills)
        self.overall = OverallCounter([TOTAL, TOTAL])
        self.by_skill = SkillCounter(skills, [TOTAL, TOTAL])
        self.by_question = QuestionCounter(questions)
        self.question_weights = nn.Parameter(torch.zeros(questions + 1))
        self.skill_weights = nn.Parameter(torch.zeros(skills + 1, 3))  # Two slopes and a bias
        self.count_weights = nn.Parameter(torch.zeros(4))
        self.bias = nn.Parameter(torch.zeros(1))
        self.register_buffer("caps", torch.zeros(3))  # On log attempts: overall, question, skill

    def initial_state(self, learners: int) -> State:
        return {
            "overall": self.overall.empty(learners),
            "skills": self.by_skill.empty(learners),
            "questions": self.by_question.empty(learners),
        }

    def advance(self, state: State, answers: Answers) -> tuple[Tensor, State]:
        counts, state = self._count(state, answers)
        return self._logits(answers.question, answers.skills, counts), state

    def predict(self, state: State, asked: Asked) -> Tensor:
        codes = self.by_question.read(state["questions"], asked.question)
        on_question = self.by_question.counted(codes)
        counts = _log_counts(
            state["overall"].unsqueeze(1).expand_as(on_question),
            on_question,
            self.by_skill.read(state["skills"], asked.skills),
        )
        return self._logits(asked.question, asked.skills, counts)

    def prepare(self, training: Sequences, seed: int) -> None:
        """Newton's method, with MacKay's update for the precision of the questions' prior."""
        design, correct = self._design(training), training.correct
        questions, skills = len(self.question_weights), len(self.skill_weights)
        sizes = [questions, 2 * skills, skills, 2, 4, 1]
        precisions = np.repeat([1.0, _SKILL_SLOPE, _SKILL, _SHARED, _SHARED, _SHARED], sizes)
        weights, logits = np.zeros(sum(sizes)), np.zeros(len(correct))
        asked = training.item_question[training.items]
        for _ in range(_MAX_STEPS):
            chances = expit(logits)
            variances = chances * (1 - chances)
            if weights.any():
                evidence = np.bincount(asked, variances, questions)
                determined = (evidence / (evidence + precisions[0])).sum()
                precisions[:questions] = (determined + 1) / (np.sum(weights[:questions] ** 2) + 1)
            step = newton_step(design, correct - chances, variances, weights, precisions)
            weights += step
            change = design @ step
            logits += change
            if np.abs(change).mean() < _CONVERGED:
                break
        own, slopes, biases, shared, counts, bias = (
            torch.tensor(weights).float().split_with_sizes(sizes)
        )
        self.question_weights.data, self.count_weights.data, self.bias.data = own, counts, bias
        self.skill_weights.data = torch.column_stack([slopes.view(2, -1).T + shared, biases])

    def _count(self, state: State, answers: Answers) -> tuple[Tensor, State]:
        correct = answers.correct.float()
        values = torch.stack([torch.ones_like(correct), correct], -1)
        overall, sums = self.overall(state["overall"], values)
        on_skills, skills = self.by_skill(state["skills"], answers.skills, values)
        codes, questions = self.by_question(state["questions"], answers.question, correct)
        state = {"overall": sums, "skills": skills, "questions": questions}
        return _log_counts(overall, self.by_question.counted(codes), on_skills), state

    def _logits(self, question: Tensor, skills: Tensor, counts: Tensor) -> Tensor:
        pairs = counts.view(*question.shape, -1, 2)
        kinds = torch.arange(pairs.shape[-2], device=pairs.device).clamp(max=2)
        pairs = _capped(pairs, self.caps[kinds])
        slopes, biases = embedding(skills, self.skill_weights).split_with_sizes([2, 1], -1)
        on_skills = (slopes * pairs[:, :, 2:]).sum((2, 3)) + biases.sum((2, 3))
        own = self.question_weights[question] + self.bias
        return own + pairs[:, :, :2].flatten(2) @ self.count_weights + on_skills

    def _design(self, training: Sequences) -> Design:
        # A row for each tag: padded, one question with many would widen every answer.
        tag_counts = np.count_nonzero(training.item_skills, axis=1)[training.items]
        starts = np.concatenate([[0], tag_counts.cumsum()])
        tags, on_skills = np.empty(starts[-1], np.int32), np.empty((starts[-1], 2), np.float32)
        counts = np.empty((len(training), 2, 2), np.float32)
        everyone = np.arange(len(training.starts) - 1)
        for places, found in scan(training, everyone, self.initial_state, self._count):
            pairs = found.view(*places.shape, -1, 2).numpy()
            padded = training.item_skills[training.items[places]]
            rows = (starts[places, None] + np.arange(padded.shape[-1]))[padded > 0]
            counts[places] = pairs[:, :, :2]
            tags[rows], on_skills[rows] = padded[padded > 0], pairs[:, :, 2:][padded > 0]
        self.caps = torch.tensor([_cap(each[:, 0]) for each in (*counts.swapaxes(0, 1), on_skills)])
        counts = _capped(torch.from_numpy(counts), self.caps[:2]).flatten(1).numpy()
        on_skills = _capped(torch.from_numpy(on_skills), self.caps[2:]).numpy()
        shape = (len(training), len(self.skill_weights))
        attempts, successes, tagged = (
            sparse.csr_array((values, tags, starts), shape, np.float64)
            for values in (*on_skills.T, np.ones(len(tags)))
        )
        dense = [attempts.sum(1), successes.sum(1), counts, np.ones(len(counts))]
        questions = one_hot(training.item_question[training.items], len(self.question_weights))
        parts = [questions, attempts, successes, tagged, sparse.csr_array(np.column_stack(dense))]
        return sparse.hstack(parts, format="csr")


def _capped(pairs: Tensor, caps: Tensor) -> Tensor:
    """Attempts past the cap count as the cap, at the same rate of success."""
    return (pairs - (pairs[..., :1] - caps.unsqueeze(1)).relu()).relu()


def _log_counts(overall: Tensor, on_question: Tensor, on_skills: Tensor) -> Tensor:
    """(B, N, 4 + 2K): pairs of attempts and successes."""
    attempts = on_question.sum(-1, keepdim=True)
    return torch.cat([overall, attempts, on_question[..., :1], on_skills.flatten(2)], -1).log1p()


def _cap(attempts: NDArray[np.float32]) -> float:
    return float(np.quantile(attempts[attempts > 0], 1 - _CAPPED_SHARE)) if attempts.any() else 0.0
