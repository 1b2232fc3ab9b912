"""The features of a learner and a question. They follow from the log and the question tables.

A residual is a result minus the chance that a typical learner has on that question. Every feature
is blind to the learner's last result: it counts as if its residual were zero. That residual is
given apart, so that the model can be made to rise with it.

Values are worked out as (..., C, N), with a row a feature and a column a question, since ONNX
Runtime broadcasts slowly along a short last axis. In `advance`, N is all B * T answers.
"""

import math
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, pad

from models.networks.base import Answers, Asked, State, is_step
from models.networks.counters import (
    LATEST,
    MAX_REPEATS,
    TOTAL,
    OverallCounter,
    QuestionCounter,
    SkillCounter,
)
from models.networks.plus import difficulty
from models.networks.plus.affine import Affine, flipped
from models.networks.plus.extras import OF_EXTRAS, Extras
from models.vocabulary import Vocabulary

_OVERALL_DECAYS = (0.98, 0.88, 0.6)
_SKILL_SLOW, _SKILL_FAST = 0.95, 0.6
_SKILL_MEMORY = 1 / (1 - _SKILL_SLOW)
_PACE_DECAY = 0.8
_OVERALL_WIDTHS = [1, 1, 1, 1, len(_OVERALL_DECAYS), 5, 1, 1, 1]
_USUAL_LOG_GAP = 3.0
# Questions further apart than this in order of id are unrelated.
_REACH = 24
_HOUR = 3600.0
# A shorter gap is mostly the time spent on the answer, and says nothing of forgetting.
_SITTING = 1800.0
_LONGEST_AWAY = 365 * 24 * _HOUR

AWAY = 2


class Features(NamedTuple):
    """`read` gives them flipped, as (B, ·, N), and only `question` and `extras` have N above 1."""

    question: Tensor  # (B, N, ·) the learner's record on it, then its row of the question table
    learner: Tensor  # (B, N, OF_LEARNER)
    extras: Tensor  # (B, N, OF_EXTRAS), or of no width in a model that takes no extras
    last: Tensor  # (B, N, 1) the residual of the last answer
    away: Tensor  # (B, N, AWAY) rise with the time since then, which a plain read does not know


_OF_RECORD, OF_LEARNER = 15, 14
# Columns of `question`, and one of `learner`.
LEVEL, SKILL_PRACTICE, SKILL_RESIDUAL, TRUST = 0, 1, 7, _OF_RECORD + difficulty.TRUST
OVERALL_RESIDUAL = 3


class _Sums(NamedTuple):
    """What the features need of the overall counter."""

    number: Tensor  # Of the next answer, from 1
    right: Tensor
    wrong: Tensor
    residual: Tensor
    variance: Tensor
    recent: Tensor
    fading: Tensor
    chance: Tensor
    miss: Tensor
    pace: Tensor
    last: Tensor
    position: Tensor
    first_record: Tensor  # Of those for the last answer's result
    present: Tensor  # What turns a skill's moments into the time since them


class FeatureMaker(nn.Module):
    """`widths` are those of the parts of `Features`."""

    questions: Tensor
    levels: Tensor
    skills: Tensor
    base: Tensor
    position: Tensor
    attempt: Tensor
    records: Tensor

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        questions, skills = len(vocabulary.questions), len(vocabulary.skills)
        self.tags, self.places = vocabulary.tags, difficulty.by_id(vocabulary)
        self.overall = OverallCounter(
            [*[TOTAL] * 4, *_OVERALL_DECAYS, _PACE_DECAY, _PACE_DECAY, *[LATEST] * 6]
        )
        self.by_skill = SkillCounter(skills, [TOTAL, _SKILL_SLOW, _SKILL_FAST, LATEST, LATEST])
        self.by_question = QuestionCounter(questions)
        self.extras = Extras(vocabulary) if vocabulary.extras else None
        columns = difficulty.COLUMNS + 3 * vocabulary.extras
        self.widths = [_OF_RECORD + columns, OF_LEARNER, OF_EXTRAS * vocabulary.extras, 1, AWAY]
        self.register_buffer("questions", torch.zeros(questions + 1, columns))
        self.register_buffer("levels", torch.zeros(questions + 1, difficulty.ATTEMPTS))
        self.register_buffer("skills", torch.zeros(skills + 1, 1))
        self.register_buffer("base", torch.zeros(1))
        # An unknown question, and the lack of a last one, are out of every question's reach.
        position = torch.tensor(self.places).float() + _REACH
        position[0] = -_REACH
        counts = self.by_question.counts
        attempt = counts.sum(-1).clamp(max=difficulty.ATTEMPTS - 1).long() * (questions + 1)
        buffers = {"position": position, "attempt": attempt, "records": _records(counts)}
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer, persistent=False)
        self.values = Affine(_values, [1] * 8)
        self.sums = Affine(partial(_sums, len(self.records) // 2), [*_OVERALL_WIDTHS, 1])
        self.skill_terms = Affine(_skill_terms, [1] * 5)

    def use(self, tables: difficulty.Tables) -> None:
        for name, table in tables._asdict().items():
            self.get_buffer(name).copy_(torch.from_numpy(table))

    def unpack(self, packed: Tensor) -> Features:
        return Features(*packed.split_with_sizes(self.widths, -1))

    def empty(self, learners: int) -> State:
        return {
            "overall": self.overall.empty(learners),
            "skills": self.by_skill.empty(learners),
            "questions": self.by_question.empty(learners),
            "clock": self.base.new_zeros(learners, 1, dtype=torch.float64),
        } | (self.extras.empty(learners) if self.extras else {})

    def advance(self, state: State, answers: Answers) -> tuple[Features, State]:
        features, _, state = self.advance_with(state, answers, self.skills)
        return features, state

    def advance_with(
        self, state: State, answers: Answers, vectors: Tensor
    ) -> tuple[Features, Tensor, State]:
        """Also gives each answer's mean (B, T, ·) of the `vectors` of its skills."""
        shape = (-1, 1) if is_step(answers.question) else answers.question.shape

        def by_answer(values: Tensor) -> Tensor:
            return values.T.reshape(*shape, int(values.shape[0]))

        question, correct = answers.question, answers.correct.float()
        codes, questions = self.by_question(state["questions"], question, correct)
        question, codes, correct = (each.reshape(1, -1) for each in (question, codes, correct))
        skills = answers.skills.flatten(0, 1).T
        level, vectors, tags = self._level(question, codes, skills, vectors)
        chance, position = level.sigmoid(), self.position[question]

        # The clock is the time of the last answer, or 0 if it had none.
        time = _or_zero(answers.time)
        clock = state["clock"] if is_step(time) else torch.cat([state["clock"], time[:, :-1]], 1)
        start, end = clock.reshape(1, -1), time.reshape(1, -1)
        timed = start.minimum(end).float().clamp(0, 1)
        gap = (end - start).float().relu() * timed
        log_gap, in_sitting = (gap + 1).log(), timed * (gap < _SITTING).float()
        of_time = timed, in_sitting, log_gap, in_sitting * log_gap
        values, of_skill = self.values(correct, chance, chance * chance, position.relu(), *of_time)
        before, overall = self.overall(state["overall"], by_answer(values))
        before = state["overall"] if is_step(time) else before.flatten(0, 1)
        sums = _Sums(*self.sums(before.T, _hours(start)))

        values = by_answer(torch.cat([of_skill, sums.number, _hours(end)]))
        before, by_skill = self.by_skill(state["skills"], answers.skills, values)
        before = before.squeeze(1) if is_step(time) else before.flatten(0, 1)
        of_skills = self._of_skill(before.permute(1, 2, 0), sums).sum(0) / tags
        row = embedding(answers.question, self.questions)
        record = self._record(codes, position, sums)
        of_question = torch.cat([by_answer(torch.cat([level, of_skills, record])), row], -1)

        after = {"overall": overall, "skills": by_skill, "questions": questions}
        after["clock"] = time if is_step(time) else time[:, -1:]
        of_extras = row[..., :0]
        if self.extras:
            usual = row[..., difficulty.COLUMNS :]
            residual, number = (correct - chance).view(shape), sums.number.reshape(shape)
            of_extras, extras = self.extras.advance(state, answers, usual, residual, number)
            after |= extras
        rest = by_answer(_of_learner(sums)), of_extras, sums.last.reshape(*shape, 1)
        return Features(of_question, *rest, by_answer(_away(gap))), by_answer(vectors), after

    def read(self, state: State, asked: Asked, vectors: Tensor) -> tuple[Features, Tensor]:
        """Also gives each question's mean (B, ·, N) of the `vectors` of its skills."""
        question, skills = asked.question.unsqueeze(1), flipped(asked.skills)
        codes = self.by_question.read(state["questions"], asked.question).unsqueeze(1)
        level, vectors, tags = self._level(question, codes, skills, vectors)
        clock = state["clock"]
        sums = _Sums(*self.sums(torch.cat([state["overall"], _hours(clock)], 1).unsqueeze(-1)))

        # The learners' tables of every skill, end to end.
        table = flipped(self._of_skill(flipped(state["skills"]), sums)).flatten(0, 1)
        firsts = torch.arange(0, table.shape[0], self.by_skill.slots, device=table.device)
        of_skills = _sum(table, self.by_skill.slot_of(skills) + firsts.view(-1, 1, 1)) / tags
        record = self._record(codes, self.position[question], sums)
        row = flipped(embedding(asked.question, self.questions))
        of_extras = flipped(self.extras.read(state, asked)) if self.extras else row[:, :0]
        at = asked.at.unsqueeze(1)
        gap = torch.where(at - clock < at, at - clock, 0).float().unsqueeze(1)  # If both are known
        of_question = torch.cat([level, of_skills, record, row], 1)
        return Features(of_question, _of_learner(sums), of_extras, sums.last, _away(gap)), vectors

    def _level(
        self, question: Tensor, codes: Tensor, skills: Tensor, vectors: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """A typical learner's logit at this attempt, the skills' mean vector, and their number."""
        table = torch.cat([self.skills, vectors, torch.ones_like(self.skills)], 1)
        # Padding counts as a trifle, so that the mean of no skills is 0.
        padding = pad(table.new_full((1, 1), 1e-20), (int(table.shape[1]) - 1, 0))
        sums = _sum(torch.cat([padding, table[1:]]), skills)
        level, vectors, tags = sums.split_with_sizes([1, int(vectors.shape[1]), 1], -2)
        own = (self.levels.T + self.base).flatten()[self.attempt[codes.long()] + question]
        return own + level / tags, vectors / tags, tags

    def _record(self, codes: Tensor, position: Tensor, sums: _Sums) -> Tensor:
        step = (position - sums.position).clamp(-_REACH, _REACH)
        rows = (sums.first_record + codes * (2 * _REACH + 1) + step).long()
        return flipped(embedding(rows.flatten(1) if rows.ndim > 2 else rows.view(-1), self.records))

    def _of_skill(self, stored: Tensor, sums: _Sums) -> Tensor:
        """Eight features, from the five values of a skill's counter."""
        amounts, switches, count, residuals, fading = self.skill_terms(stored)
        amounts = (amounts + sums.present).relu() * switches.clamp(0, 1)
        logged, seen, latest = amounts.split_with_sizes([3, 1, 1], -2)
        effective = stored.new_tensor([[_SKILL_MEMORY + 4], [1]]) - fading.exp()
        residuals = (residuals - sums.last * latest) / effective
        return torch.cat([(logged + 1).log(), seen, latest, latest / count, residuals], -2)


def _sum(table: Tensor, skills: Tensor) -> Tensor:
    """(..., C, N), from the rows of `table` that `skills` (..., K, N) name."""
    axis = skills.ndim - 2  # ONNX Runtime's `sum` over it takes several times as long.
    return flipped(embedding(skills, table).cumsum(axis).select(axis, -1))


def _records(counts: Tensor) -> Tensor:
    """Six features for each last result, row of `counts` and step from the last question."""
    step = torch.arange(-_REACH, _REACH + 1).view(-1, 1)
    nearness = torch.cat([step == 0, step == 1, (1 - step.abs() / _REACH) ** 3], -1)
    last, counts = torch.tensor([[0, 1], [1, 0]]).view(2, 1, 1, 2), counts.unsqueeze(1)
    earlier = (counts - (step == 0) * last).clamp(0, MAX_REPEATS - 1).log1p()
    parts = nearness, earlier, counts.sum(-1, keepdim=True).clamp(max=1)
    return torch.cat([part.expand(*earlier.shape[:3], -1) for part in parts], -1).flatten(0, 2)


def _values(*parts: Tensor) -> list[Tensor]:
    """What an answer adds to the overall counter, and to the first three columns of its skills'."""
    correct, chance, squared, position, timed, in_sitting, log_gap, log_gap_in_sitting = parts
    one, residual = torch.ones_like(correct), correct - chance
    pace = log_gap_in_sitting - _USUAL_LOG_GAP * in_sitting
    overall = [
        *(one, correct, chance - squared, residual),
        *[residual] * len(_OVERALL_DECAYS),
        *(in_sitting, pace, timed, pace, log_gap - log_gap_in_sitting),
        *(residual, chance, position),
    ]
    return [torch.cat(overall, -1), torch.cat([one, residual, residual], -1)]


def _sums(records: int, *parts: Tensor) -> _Sums:
    """From the overall counter. `records` is how many there are for each last result."""
    answers, right, variance, residual, recent, pace, last, chance, position, hours = parts
    none = torch.zeros_like(answers)
    count, right, decays = answers + 1, right - last, torch.tensor(_OVERALL_DECAYS)
    return _Sums(
        number=count,
        right=right + 1,
        wrong=count - right,
        residual=residual - last,
        variance=variance + 2,
        # A decayed sum of `count` ones comes to (1 - exp(fading)) / (1 - decay).
        recent=(recent - last) * (1 - decays).sqrt(),
        fading=count * decays.log(),
        chance=chance,
        miss=1 - chance,
        pace=pace,
        last=last,
        position=position,
        first_record=(last + chance) * records + _REACH + 0.5,  # It is rounded down.
        present=torch.cat([none, answers, hours, none, -answers], -1),
    )


def _skill_terms(*parts: Tensor) -> list[Tensor]:
    """From a skill's counter. An amount counts once `present` is added, if its switch is on."""
    count, slow, fast, number, hours = parts
    one = torch.ones_like(count)
    # Answers on it, answers and hours since the last of them, whether any, whether the latest.
    amounts = torch.cat([count, -number, -hours, one, number + 1], -1)
    switches = torch.cat([count, count, hours, count, count], -1)
    # The slow sum is measured against a sum of as many ones, and the fast one is not.
    fading = torch.cat([count * math.log(_SKILL_SLOW) + math.log(_SKILL_MEMORY), -50 * one], -1)
    return [amounts, switches, count + 1, torch.cat([slow, fast], -1), fading]


def _of_learner(sums: _Sums) -> Tensor:
    rows = [
        sums.number.log(),
        sums.number**-0.5,
        (sums.right / sums.wrong).log(),
        sums.residual / sums.variance,
        sums.recent / (1 - sums.fading.exp()).sqrt(),
        sums.chance,
        sums.chance * sums.miss,
        sums.pace,
    ]
    return torch.cat(rows, -2)


def _away(gap: Tensor) -> Tensor:
    away = (gap - _SITTING).clamp(0, _LONGEST_AWAY)
    return torch.cat([away / (away + _HOUR), (away / (24 * _HOUR) + 1).log()], -2)


def _hours(time: Tensor) -> Tensor:
    """Good to a few minutes."""
    return (time / _HOUR).float()


def _or_zero(time: Tensor) -> Tensor:
    return torch.where(time.isnan(), 0.0, time)
