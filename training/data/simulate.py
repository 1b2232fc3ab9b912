"""A simulated course, whose learners' true chances of success are known.

    P(correct) = guess + (1 - guess - slip) * sigmoid(mean skill level - difficulty)
    skill level = ability + talent + gain * retention

Each answer closes a part of the gap between the gain and its ceiling, a right answer more than a
wrong one. Retention decays towards a floor while a skill is not practised.
"""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ingest.log import ANSWERS, QUESTIONS, Log

Indices = NDArray[np.int64]
Floats = NDArray[np.float64]

SKILL_NAMES = (
    "Place value",
    "Adding and subtracting",
    "Multiplying and dividing",
    "Order of operations",
    "Factors and multiples",
    "Equivalent fractions",
    "Adding fractions",
    "Decimals",
    "Percentages",
    "Ratio and proportion",
    "Negative numbers",
    "Powers and roots",
    "Simplifying expressions",
    "Linear equations",
    "Inequalities",
    "Straight-line graphs",
    "Angles",
    "Area and perimeter",
    "Volume",
    "Pythagoras' theorem",
    "Mean and median",
    "Probability",
    "Simultaneous equations",
    "Quadratic equations",
)
_TASKS = ("Warm-up on", "Exercise on", "Word problem on", "Challenge on")  # easiest first
_DAY = 86_400.0
_TERM = 100 * _DAY
_DEFAULT_END = datetime(2025, 6, 30, 15, tzinfo=UTC)
_GUESS, _SLIP = 0.08, 0.04
_MAX_GAIN = 2.5
_LASTING_SHARE, _FORGETTING_TIME = 0.7, 21 * _DAY


class Simulation:
    """Learners and questions, addressed by their position in `learner_ids` and `questions`.

    Times are in epoch seconds. The same arguments and calls give the same results.
    """

    def __init__(
        self,
        learners: int = 400,
        questions: int = 120,
        skills: int = 12,
        seed: int = 0,
        names: Sequence[str] = SKILL_NAMES,
        ability_sd: float = 0.9,
    ) -> None:
        if learners < 1 or not 1 <= skills <= questions:
            raise ValueError("A course needs a learner, a skill, and a question for each skill.")
        rng = self._rng = np.random.default_rng(seed)
        main = np.arange(questions) * skills // questions
        # A fifth of the questions also draw on an earlier skill; the rest name their own twice.
        earlier = (rng.random(questions) * main).astype(np.int64)
        self._skills = np.stack([main, np.where(rng.random(questions) < 0.2, earlier, main)], -1)
        self._first_question = np.searchsorted(main, np.arange(skills + 1))
        self.difficulty = rng.normal(0.2, 0.4, skills)[main] + rng.normal(0, 1, questions)

        ability = rng.normal(0, ability_sd, (learners, 1))
        self._aptitude = ability + rng.normal(0, 0.5, (learners, skills))
        self._learning_rate = rng.beta(4, 26, learners)
        self._gain = np.zeros((learners, skills))
        self._practised_at = np.zeros((learners, skills))

        self.learner_ids = _numbered("learner-", learners)
        self.skill_names = [names[n] if n < len(names) else f"Skill {n + 1}" for n in range(skills)]
        self.questions = self._catalogue()

    def chances(self, learners: Indices | int, questions: Indices | int, at: float) -> Floats:
        """The true chance of a right answer. Learners and questions broadcast together."""
        rows, skills = np.asarray(learners)[..., None], self._skills[questions]
        return self._chances(rows, questions, self._retained(rows, skills, at))

    def step(
        self, learners: Indices | int, questions: Indices | int, at: Floats | float
    ) -> NDArray[np.bool_]:
        """Have each of some distinct learners answer a question, and learn from it."""
        rows, skills = np.asarray(learners)[..., None], self._skills[questions]
        now = np.asarray(at)[..., None]
        gain = self._retained(rows, skills, now)
        chances = self._chances(rows, questions, gain)
        correct = np.asarray(self._rng.random(chances.shape) < chances)
        rate = self._learning_rate[rows] * np.where(correct, 1.0, 0.6)[..., None]
        self._gain[rows, skills] = gain + rate * (_MAX_GAIN - gain)
        self._practised_at[rows, skills] = now
        return correct

    def run_term(self, answers: int = 80, end: datetime = _DEFAULT_END) -> Log:
        """Let all work through the skills until `end`, with `answers` each on average."""
        rng, learners = self._rng, len(self.learner_ids)
        effort = rng.gamma(4, size=learners)
        counts = 1 + rng.multinomial(learners * (answers - 1), effort / effort.sum())
        starts = np.cumsum(counts) - counts
        times = self._timetable(counts, end)
        asked = np.empty(len(times), np.int64)
        correct = np.empty(len(times), np.bool_)
        for turn in range(counts.max()):
            active = np.flatnonzero(counts > turn)
            rows = starts[active] + turn
            asked[rows] = self._choose_questions(turn / counts[active])
            correct[rows] = self.step(active, asked[rows], times[rows])

        who = np.repeat(np.arange(learners), counts)
        columns = {
            "learner_id": self.learner_ids.gather(who),
            "question_id": self.questions["question_id"].gather(asked),
            "skills": self.questions["skills"].gather(asked),
            "correct": correct,
            "timestamp": times.astype(np.int64) * 1_000_000,
            "fold": (rng.permutation(learners) % 5 + 1)[who],
        }
        return Log(pl.DataFrame(columns).cast(ANSWERS), self.questions)

    def _retained(self, rows: Indices, skills: Indices, at: Floats | float) -> Floats:
        idle = np.maximum(at - self._practised_at[rows, skills], 0)
        retention = _LASTING_SHARE + (1 - _LASTING_SHARE) * np.exp(-idle / _FORGETTING_TIME)
        return np.asarray(self._gain[rows, skills] * retention)

    def _chances(self, rows: Indices, questions: Indices | int, gain: Floats) -> Floats:
        level = (self._aptitude[rows, self._skills[questions]] + gain).mean(-1)
        odds_against = np.exp(self.difficulty[questions] - level)
        return np.asarray(_GUESS + (1 - _GUESS - _SLIP) / (1 + odds_against))

    def _choose_questions(self, progress: Floats) -> Indices:
        """A question of the skill that each learner has reached, or now and then an earlier one."""
        review, back = self._rng.random((2, len(progress)))
        skill = (np.where(review < 0.2, back, 1) * progress * len(self.skill_names)).astype(int)
        first = self._first_question
        return np.asarray(self._rng.integers(first[skill], first[skill + 1]))

    def _timetable(self, counts: Indices, end: datetime) -> Floats:
        """Rising times for each learner in turn: sittings of about ten answers, over a term."""
        rng, total = self._rng, counts.sum()
        gaps = np.ceil(rng.lognormal(np.log(40), 0.6, total))
        breaks = np.flatnonzero(rng.random(total) < 0.1)
        mean_break = np.repeat(np.minimum(_TERM / (0.1 * counts), 7 * _DAY), counts)[breaks]
        gaps[breaks] += np.ceil(rng.exponential(mean_break))
        elapsed = np.cumsum(gaps)
        last = np.floor(end.timestamp() - rng.uniform(0, 3 * _DAY, len(counts)))
        return np.asarray(elapsed + np.repeat(last - elapsed[np.cumsum(counts) - 1], counts))

    def _catalogue(self) -> pl.DataFrame:
        tags = [sorted({self.skill_names[n] for n in pair}) for pair in self._skills]
        tasks = np.digitize(self.difficulty, [-0.5, 0.3, 1.1])
        texts = [
            f"{_TASKS[task]} {' with '.join(names)}, no. {number}"
            for number, (task, names) in enumerate(zip(tasks, tags, strict=True), 1)
        ]
        columns = {"question_id": _numbered("q", len(tags)), "skills": tags, "text": texts}
        return pl.DataFrame(columns, QUESTIONS)


def simulate_course(
    learners: int = 400,
    questions: int = 120,
    skills: int = 12,
    answers: int = 80,
    seed: int = 0,
    end: datetime = _DEFAULT_END,
) -> Log:
    """The log of one simulated term. `answers` is the mean for a learner."""
    return Simulation(learners, questions, skills, seed).run_term(answers, end)


def _numbered(prefix: str, count: int) -> pl.Series:
    return prefix + pl.int_range(1, count + 1, eager=True).cast(pl.String)
