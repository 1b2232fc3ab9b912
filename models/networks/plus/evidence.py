"""The features of a learner and a question. They follow from the log and the question tables.

A residual is a result minus the chance that a typical learner has on that question. Every feature
is blind to the learner's last result: it counts as if its residual were zero. That residual is
given apart, so that the model can be made to rise with it.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from models.networks.base import Answers, Asked, State
from models.networks.counters import (
    LATEST,
    MAX_REPEATS,
    TOTAL,
    OverallCounter,
    QuestionCounter,
    SkillCounter,
)
from models.networks.plus import difficulty
from models.vocabulary import Vocabulary

_OVERALL_DECAYS = (0.98, 0.88, 0.6)
_SKILL_SLOW, _SKILL_FAST = 0.95, 0.6
_PACE_DECAY = 0.8
_USUAL_LOG_GAP = 3.0
# Questions further apart than this in order of id are unrelated.
_REACH = 24
_HOUR = 3600.0
# A shorter gap is mostly the time spent on the answer, and says nothing of forgetting.
_SITTING = 1800.0
_LONGEST_AWAY = 365 * 24 * _HOUR

OF_QUESTION = difficulty.COLUMNS + 15
OF_LEARNER = 14
AWAY = 2


class Features(NamedTuple):
    """N is T or Q. When predicting, all but the first have an N of 1."""

    question: Tensor  # (B, N, OF_QUESTION) with the columns of the question table first
    learner: Tensor  # (B, N, OF_LEARNER)
    last: Tensor  # (B, N, 1) the residual of the last answer
    away: Tensor  # (B, N, AWAY) rise with the time since then, which a plain read does not know

    @classmethod
    def unpacked(cls, packed: Tensor) -> "Features":
        return cls(*packed.split_with_sizes([OF_QUESTION, OF_LEARNER, 1, AWAY], -1))


class _Overall(NamedTuple):
    """The overall counter's columns. The last four hold the latest answer's values."""

    answers: Tensor
    right: Tensor
    variance: Tensor
    residual: Tensor
    recent: Tensor
    pace: Tensor
    gap: Tensor
    last: Tensor
    chance: Tensor
    position: Tensor


class Evidence(nn.Module):
    questions: Tensor
    levels: Tensor
    skills: Tensor
    base: Tensor
    position: Tensor
    nearness: Tensor
    tagged: Tensor

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        questions, skills = len(vocabulary.questions), len(vocabulary.skills)
        self.overall = OverallCounter(
            [*[TOTAL] * 4, *_OVERALL_DECAYS, _PACE_DECAY, _PACE_DECAY, *[LATEST] * 6]
        )
        self.by_skill = SkillCounter(skills, [TOTAL, _SKILL_SLOW, _SKILL_FAST, LATEST, LATEST])
        self.by_question = QuestionCounter(questions)
        self.register_buffer("questions", torch.zeros(questions + 1, difficulty.COLUMNS))
        self.register_buffer("levels", torch.zeros(questions + 1, difficulty.ATTEMPTS))
        self.register_buffer("skills", torch.zeros(skills + 1, 1))
        self.register_buffer("base", torch.zeros(1))
        # An unknown question, and the lack of a last one, are out of every question's reach.
        position = torch.arange(questions + 1.0).unsqueeze(1) + _REACH
        position[0] = -_REACH
        step = torch.arange(-_REACH, _REACH + 1)
        nearness = torch.stack([step == 0, step == 1, (1 - step.abs() / _REACH) ** 3], -1)
        tagged = (torch.arange(skills + 1) > 0).float().unsqueeze(1)
        for name, buffer in {"position": position, "nearness": nearness, "tagged": tagged}.items():
            self.register_buffer(name, buffer, persistent=False)

    def use(self, tables: difficulty.Tables) -> None:
        for name, table in tables._asdict().items():
            self.get_buffer(name).copy_(torch.from_numpy(table))

    def empty(self, learners: int) -> State:
        return {
            "overall": self.overall.empty(learners),
            "skills": self.by_skill.empty(learners),
            "questions": self.by_question.empty(learners),
            "clock": self.base.new_zeros(learners, 1, dtype=torch.float64),
        }

    def advance(self, state: State, answers: Answers) -> tuple[Features, State]:
        question, skills = answers.question, answers.skills
        correct = answers.correct.float()
        repeats, questions = self.by_question(state["questions"], question, correct)
        statistics, level, shares = self._level(question, skills, repeats)
        right, chance = correct.unsqueeze(-1), level.sigmoid()
        residual, one = right - chance, torch.ones_like(right)

        # The clock is the time of the last answer, or 0 if it had none.
        time = _or_zero(answers.time)
        clocks = torch.cat([state["clock"], time], 1)
        clock = clocks[:, :-1].unsqueeze(-1)
        gap, timed = _elapsed(clock, time.unsqueeze(-1))
        log_gap = (gap + 1).log()
        in_sitting = timed * (gap < _SITTING).float()
        pace = in_sitting * (log_gap - _USUAL_LOG_GAP)
        position = embedding(question, self.position)
        values = [
            *(one, right, chance * (1 - chance), residual),
            *[residual] * len(_OVERALL_DECAYS),
            *(in_sitting, pace),
            *(timed, pace, log_gap * (1 - in_sitting)),
            *(residual, chance, position.relu()),
        ]
        sums, overall = self.overall(state["overall"], torch.cat(values, -1))
        before = _overall(sums)
        hours = (time / _HOUR).float().unsqueeze(-1)
        values = [one, residual, residual, before.answers + 1, hours]
        on_skills, by_skill = self.by_skill(state["skills"], skills, torch.cat(values, -1))

        context = (each.unsqueeze(2) for each in (before.answers, before.last, clock))
        of_skills = (_of_skill(on_skills, *context) * shares).sum(2)
        features = self._features(statistics, level, of_skills, repeats, position, before, gap)
        state = {"overall": overall, "skills": by_skill, "questions": questions}
        return features, state | {"clock": clocks[:, -1:]}

    def read(self, state: State, asked: Asked) -> Features:
        repeats = self.by_question.read(state["questions"], asked.question)
        statistics, level, shares = self._level(asked.question, asked.skills, repeats)
        now, clock = _overall(state["overall"].unsqueeze(1)), state["clock"].unsqueeze(-1)
        every_skill = _of_skill(state["skills"], now.answers, now.last, clock)
        of_skills = (self.by_skill.read(every_skill, asked.skills) * shares).sum(2)
        gap, _ = _elapsed(clock, _or_zero(asked.at).view(-1, 1, 1))
        position = embedding(asked.question, self.position)
        return self._features(statistics, level, of_skills, repeats, position, now, gap)

    def shares(self, skills: Tensor) -> Tensor:
        """(B, N, K, 1): the weights of a mean over a question's skills."""
        tagged = embedding(skills, self.tagged)
        return tagged / tagged.sum(2, keepdim=True).clamp(min=1)

    def _level(
        self, question: Tensor, skills: Tensor, repeats: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The questions' statistics, a typical learner's logit on them, and `shares`."""
        statistics, shares = embedding(question, self.questions), self.shares(skills)
        attempt = repeats.sum(-1).clamp(max=difficulty.ATTEMPTS - 1).long()
        own = embedding(question * difficulty.ATTEMPTS + attempt, self.levels.view(-1, 1))
        of_skills = (embedding(skills, self.skills) * shares).sum(2)
        return statistics, self.base + of_skills + own, shares

    def _features(
        self,
        statistics: Tensor,
        level: Tensor,
        of_skills: Tensor,
        repeats: Tensor,
        position: Tensor,
        sums: _Overall,
        gap: Tensor,
    ) -> Features:
        step = (position - sums.position).clamp(-_REACH, _REACH) + _REACH
        nearness = embedding(step.squeeze(-1).long(), self.nearness)
        right = sums.last + sums.chance
        earlier = repeats - nearness[..., :1] * torch.cat([right, 1 - right], -1)
        earlier = (earlier.clamp(max=MAX_REPEATS - 1) + 1).log()
        repeated = repeats.sum(-1, keepdim=True).clamp(max=1)
        question = [statistics, level, of_skills, nearness, earlier, repeated]
        away = (gap - _SITTING).clamp(0, _LONGEST_AWAY) / _HOUR
        return Features(
            torch.cat(question, -1),
            _of_learner(sums),
            sums.last,
            torch.cat([away / (away + 1), (away / 24 + 1).log()], -1),
        )


def _overall(sums: Tensor) -> _Overall:
    return _Overall(*sums.split_with_sizes([1, 1, 1, 1, len(_OVERALL_DECAYS), 2, 3, 1, 1, 1], -1))


def _of_learner(sums: _Overall) -> Tensor:
    count, right = sums.answers + 1, sums.right - sums.last
    return torch.cat(
        [
            count.log(),
            count.rsqrt(),
            ((right + 1) / (count - right)).log(),
            (sums.residual - sums.last) / (sums.variance + 2),
            (sums.recent - sums.last) / _effective(count, _OVERALL_DECAYS).sqrt(),
            sums.chance,
            sums.chance * (1 - sums.chance),
            sums.pace,
            sums.gap,
        ],
        -1,
    )


def _of_skill(sums: Tensor, answers: Tensor, last: Tensor, clock: Tensor) -> Tensor:
    """Eight features from a skill's counter, the learner's count, last residual and clock."""
    count, slow, fast, step, hours = sums.split_with_sizes([1] * 5, -1)
    seen = count.clamp(max=1)
    idle = (answers - step) * seen
    latest = (seen - idle).relu()  # The last answer was on this skill.
    last = last * latest
    now = (clock / _HOUR).float()
    idle_hours = (now - hours).relu() * hours.clamp(0, 1)
    logs = (torch.cat([count, idle, idle_hours], -1) + 1).log()
    slow = (slow - last) / (_effective(count, (_SKILL_SLOW,)) + 4)
    return torch.cat([logs, seen, latest, latest / (count + 1), slow, fast - last], -1)


def _effective(count: Tensor, decays: tuple[float, ...]) -> Tensor:
    """What a decayed sum of `count` ones comes to."""
    rates = count.new_tensor(decays)
    return (1 - (count * rates.log()).exp()) / (1 - rates)


def _or_zero(time: Tensor) -> Tensor:
    return torch.where(time.isnan(), 0.0, time)


def _elapsed(start: Tensor, end: Tensor) -> tuple[Tensor, Tensor]:
    """Seconds from one time to another, and 1; or zeros, if either is missing."""
    timed = torch.minimum(start, end).float().clamp(0, 1)
    return (end - start).float().relu() * timed, timed
