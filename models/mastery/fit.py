"""A calibration from a course's answers."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from hashlib import blake2b
from heapq import heappop, heappush
from typing import NamedTuple
from zlib import crc32

import numpy as np

from models.mastery.attempt import KEY, UNTAGGED, Attempt, key_of
from models.mastery.calibration import QUESTION, Calibration, Typical
from models.mastery.constants import fit_constants
from models.mastery.rasch import Floats, Indices, difficulties
from models.mastery.skill import DEFAULT_RETENTION, MIN_EVIDENCE

# The constants are fitted on a sample of learners, and on the start of a long history.
_SAMPLE_ANSWERS, _SAMPLE_OF_A_LEARNER = 100_000, 20_000
_OPENING = 20
# The usual spread counts as this many questions, and an unanswered question as this many answers.
_USUAL_SPREAD_WEIGHT, _UNANSWERED_WEIGHT = 2, 0.1
# The usual variance of skills' typical difficulties, and how many skills it counts as.
_USUAL_SKILL_VARIANCE, _USUAL_SKILLS = 0.25, 2
# A learner's next new question may be one that the course has asked, or one that it has yet to ask.
_UNASKED_SHARE = 0.5
_MAX_GIVEN = 5.0


class Item(NamedTuple):
    """What the course says of a question."""

    skills: tuple[str, ...] = ()
    difficulty: float | None = None  # the logit of a newcomer's failure, until answers tell
    options: int | None = None


class Bank:
    """The syllabus of a course that has these questions and no settings."""

    retention = DEFAULT_RETENTION

    def __init__(self, items: Mapping[str, Item]) -> None:
        self._items = items
        self._sizes = Counter(s for item in items.values() for s in item.skills or (UNTAGGED,))

    def skills_of(self, question_id: str) -> tuple[str, ...]:
        return self._items[question_id].skills

    def threshold(self, skill: str) -> None:
        return None

    def size_of(self, skill: str) -> int:
        return self._sizes[skill]


class _Sample:
    """Learners drawn by a hash of their first answers, so that refits draw much the same ones."""

    def __init__(self) -> None:
        self._heap: list[tuple[int, int, Sequence[Attempt]]] = []
        self._openings = Counter[int]()
        self._answers = self._offered = self._floor = 0

    def offer(self, history: Sequence[Attempt]) -> None:
        opening = crc32(repr([attempt[:2] for attempt in history[:_OPENING]]).encode())
        self._openings[opening] += 1  # Learners who began alike must not share one lot.
        lot = int.from_bytes(blake2b(b"%d %d" % (opening, self._openings[opening])).digest()[:8])
        self._answers, self._offered = self._answers + len(history), self._offered + 1
        heappush(self._heap, (lot, self._offered, history))
        while self._answers > _SAMPLE_ANSWERS:
            lot, _, dropped = heappop(self._heap)
            self._floor, self._answers = max(self._floor, lot), self._answers - len(dropped)

    def histories(self) -> list[Sequence[Attempt]]:
        return [own for lot, _, own in sorted(self._heap, reverse=True) if lot > self._floor]


def calibrate(histories: Iterable[Sequence[Attempt]], items: Mapping[str, Item]) -> Calibration:
    """Each history is one learner's answers, in order. `items` is by question id.

    Answers to questions that are not among the items are passed over.
    """
    if not items:
        return Calibration()
    items = dict(sorted(items.items()))
    numbers = {name: number for number, name in enumerate(items)}
    lengths, asked, results = array("q"), array("q"), array("b")
    sample = _Sample()
    for given in histories:
        history = [attempt for attempt in given if attempt.question_id in numbers]
        firsts = {numbers[attempt.question_id]: attempt.correct for attempt in reversed(history)}
        if firsts:
            lengths.append(len(firsts))
            asked.extend(firsts)
            results.extend(firsts.values())
            sample.offer(history[:_SAMPLE_OF_A_LEARNER])
    learner = np.repeat(np.arange(len(lengths)), np.asarray(lengths))
    calibration = _of_questions(items, learner, np.asarray(asked), np.asarray(results, float))
    constants = fit_constants(sample.histories(), Bank(items), calibration)
    return replace(calibration, constants=constants)


def _of_questions(
    items: Mapping[str, Item], learner: Indices, question: Indices, correct: Floats
) -> Calibration:
    """From first attempts. The constants are the defaults."""
    groups: dict[tuple[str, ...], int] = {}
    group = np.array([groups.setdefault(item.skills, len(groups)) for item in items.values()])
    guess = np.array(
        [1 / i.options if i.options and i.options > 1 else 0 for i in items.values()], float
    )
    given = np.array([item.difficulty for item in items.values()], float)
    # A given difficulty counts lucky guesses as successes, and ours does not.
    right = 1 / (1 + np.exp(given.clip(-_MAX_GIVEN, _MAX_GIVEN)))
    given = np.log(1 / np.maximum((right - guess) / (1 - guess), right / 10) - 1)
    rows = np.empty(len(items), QUESTION)
    rows["guess"] = guess
    rows["difficulty"] = difficulty = difficulties(learner, question, correct, group, given, guess)

    members = defaultdict(list)
    for number, item in enumerate(items.values()):
        for skill in item.skills or (UNTAGGED,):
            members[skill].append(number)
    weight = np.bincount(question, minlength=len(items)) + _UNANSWERED_WEIGHT
    skills = {name: _typical(difficulty[own], weight[own]) for name, own in members.items()}
    keys = np.fromiter(map(key_of, items), KEY, len(items))
    order = keys.argsort()
    course = _typical(difficulty, weight)
    # A smaller skill is judged on its very questions, and a larger one on those still to come.
    larger = {name: skills[name] for name, own in members.items() if len(own) >= MIN_EVIDENCE}
    skills |= _shrunk(larger, course.difficulty)
    return Calibration(course=course, skills=skills, keys=keys[order], questions=rows[order])


def _typical(difficulty: Floats, weight: Floats) -> Typical:
    """A question is typical as far as learners meet it."""
    share, size = weight / weight.sum(), len(weight)
    mean = float(share @ difficulty)
    squares = size * float(share @ (difficulty - mean) ** 2)
    spread = (squares + _USUAL_SPREAD_WEIGHT * Typical().spread) / (size - 1 + _USUAL_SPREAD_WEIGHT)
    return Typical(round(mean, 4), round(spread, 4), round(spread / size, 4))


def _shrunk(skills: Mapping[str, Typical], course: float) -> dict[str, Typical]:
    """Empirical Bayes: where skills differ little, a few hard questions do not make one hard."""
    excess = sum((own.difficulty - course) ** 2 - own.error for own in skills.values())
    squares = max(excess, 0) + _USUAL_SKILLS * _USUAL_SKILL_VARIANCE
    variance, shrunk = squares / (len(skills) + _USUAL_SKILLS), {}
    for name, own in skills.items():
        kept = 1 - _UNASKED_SHARE * own.error / (variance + own.error)
        shrunk[name] = own._replace(difficulty=round(course + kept * (own.difficulty - course), 4))
    return shrunk
