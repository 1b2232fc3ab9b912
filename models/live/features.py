"""What learners' latest answers say of some questions, measured against the present estimates.

Shapes: B windows of N answers, and M questions, each asked of the learner of one window.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.live.estimates import Several, posterior
from models.live.forgetting import of_cards
from models.live.keys import UNUSED_TAG, Keys, split_tags
from models.live.state import Windows, attempt_kind
from models.live.table import Rows
from models.live.weights import FEATURES, KNOWN, RECALL, REPEAT, Floats, sigmoid

Indices = NDArray[np.intp]

LEVEL_VARIANCE = 0.8
_LEVEL_DECAY = 0.98  # For each later answer.
_SKILL_VARIANCE = 0.2
_SKILL_DECAY = 0.8  # For each later answer on the skill.
_OWN = 16  # Features that differ between questions with the same tags.
_HOUR = 3600
_SPANS = (_HOUR / 2, 7 * 24 * _HOUR)  # A sitting and a week.


class Asked(NamedTuple):
    """(M,) each, in the order of their windows, and then the R that are repeats."""

    window: Indices
    keys: Keys
    tags: Keys
    base: Floats  # The base model's logit.
    known: NDArray[np.bool_]  # Whether that model was trained on the question, with these tags.
    repeats: Indices
    cards: Rows  # The learner's memory of each repeat.


class Reading(NamedTuple):
    """One row for each question asked."""

    logits: Floats
    case: NDArray[Any]
    attempt: NDArray[Any]  # Its kind.
    earlier: NDArray[Any]  # How many attempts came before.
    ability: Floats  # The learner's level, and their term for the question's skills.
    ability_variance: Floats
    easiness_variance: Floats
    last_surprise: Floats
    own: Floats  # (_OWN, M) the first features
    shared: Floats  # The next, with a column for each learner and set of tags.
    column: Indices  # In `shared`.
    memory: Floats  # The rest, with a column for each repeat.

    def features(self) -> Floats:
        """(M, FEATURES)"""
        memory = np.zeros((len(self.memory), len(self.column)), np.float32)
        memory[:, self.attempt > 0] = self.memory
        return np.concatenate([self.own, self.shared.take(self.column, 1), memory]).T


class _Past(NamedTuple):
    """The windows' answers, (B, N) each, and the level (B,) that explains them best."""

    keys: Keys
    tags: Keys
    correct: Floats
    seconds_ago: Floats
    easiness: Floats
    surprise: Floats  # The result less an average learner's chance.
    residual: Floats  # The result less this learner's chance, times the question's slope.
    precision: Floats  # What the answer tells of the learner.
    level: Floats
    level_variance: Floats


def read(estimates: Several, windows: Windows, asked: Asked, at: Floats | float = 0) -> Reading:
    """`estimates` are the windows'. `at` (B,) is the moment of each, if after its last answer."""
    past = _measure(estimates, windows, at)
    # A learner's questions with the same tags share all that depends on skills.
    pairs = asked.window.astype(np.uint64) << np.uint64(48) | asked.tags
    pairs, pair = np.unique(pairs, return_inverse=True)
    window, tags = (pairs >> np.uint64(48)).astype(np.intp), pairs & np.uint64(2**48 - 1)
    by_pair, by_question = estimates.among(window), estimates.among(asked.window)
    skill, skill_variance, of_skills = _of_skills(past, window, tags)
    ability, ability_variance, expected, spread, last_surprise = np.array(
        [
            past.level[window] + skill,
            past.level_variance[window] + skill_variance,
            *by_pair.prior(tags),
            past.surprise[window, -1],
        ],
        np.float32,
    ).take(pair, 1)
    repeats, repeated, whose = asked.repeats, asked.cards, asked.window[asked.repeats]
    earlier, attempt = np.zeros((2, len(pair)), np.int64)
    earlier[repeats] = repeated["right"].astype(np.int64) + repeated["wrong"]
    straight_after = past.keys[whose, -1] == repeated["key"]
    attempt[repeats] = attempt_kind(earlier[repeats], repeated["results"] & 1, straight_after)

    rows = by_question.get("questions", asked.keys)
    first, variance = posterior(rows, *by_question.given(asked.keys, expected, spread))
    easiness, course = first.copy(), estimates.courses()[whose]
    easiness[repeats] += rows["repeat"][repeats, 0] + _gains(estimates)[course, attempt[repeats]]
    live = (easiness + ability) / np.sqrt(1 + np.pi / 8 * (variance + ability_variance))
    slope = rows["slope"][:, 0]

    of_learner = np.array(_of_learner(estimates, past, windows), np.float32).take(window, 1)
    shared = np.concatenate([of_learner, np.array(of_skills, np.float32)])
    own = np.zeros((_OWN, len(pair)), np.float32)
    beyond_skills = first - expected
    of_question = (
        # Of a new question the base model knows only the skills.
        asked.base + ~asked.known * beyond_skills,
        live,
        slope * ability,
        rows["carry"][:, 0] * last_surprise,
        easiness,
        np.sqrt(variance),
        beyond_skills,
        rows["trend"],
        slope,
        live * abs(live) / 4,
    )
    for place, feature in enumerate(of_question):
        own[place] = feature
    memory = np.zeros((FEATURES - RECALL, 0), np.float32)
    if len(repeats):
        own[len(of_question) :, repeats] = _of_repeats(past, whose, repeated)
        lately = windows.totals["lately"][whose] / 8
        others = np.array([*own[:2, repeats], beyond_skills[repeats], lately])
        now = np.fmax(at, windows.totals["time"].astype(np.float64))
        memory = of_cards(repeated, now[whose], others)

    case = KNOWN * asked.known
    case[repeats] += REPEAT
    weights = np.array([each.course.weights.mean for each in estimates.each])
    logits = _weighed(weights[..., :_OWN], by_question, own).take(
        case * len(pair) + np.arange(len(pair))
    )
    logits += _weighed(weights[..., _OWN:RECALL], by_pair, shared).take(case * len(pairs) + pair)
    logits[repeats] += np.vecdot(weights[course, case[repeats], RECALL:], memory.T)
    logits += asked.known * by_question.get("offsets", asked.keys)["offset"][:, 0]
    terms = ability, ability_variance, variance, last_surprise
    return Reading(logits, case, attempt, earlier, *terms, own, shared, pair, memory)


def _weighed(weights: Floats, estimates: Several, features: Floats) -> Floats:
    """(CASES, columns): each column of features, under its own course's weights."""
    spans = zip(weights, estimates.spans(), strict=True)
    return np.concatenate([own @ features[:, span] for own, span in spans], 1)


def _gains(estimates: Several) -> Floats:
    """(courses, ATTEMPT_KINDS): what each kind of repeat adds."""
    return np.array([each.course.attempts for each in estimates.each])[..., 0]


def _measure(estimates: Several, windows: Windows, at: Floats | float) -> _Past:
    answers = windows.answers
    keys = np.ascontiguousarray(answers["question"])
    correct, there = answers["correct"].astype(np.float32), keys > 0
    rows = estimates.get("questions", keys)
    # The estimates have a question's present tags, which reach old answers without a replay.
    tags, easiness = rows["tags"].copy(), rows["easiness"].copy()
    if (new := there & (rows["key"] == 0)).any():
        tags[new] = answers["tags"][new]
        theirs = estimates.among(new.nonzero()[0])
        easiness[new] = theirs.given(keys[new], *theirs.prior(tags[new]))[0]
    attempt = answers["attempt"]
    gain = _gains(estimates)[estimates.courses()[:, None], attempt]
    easiness += (attempt > 0) * rows["repeat"][..., 0] + gain
    slope = (1 + rows["slope"][..., 0]).clip(0.1, 2.5) * there

    chance = sigmoid(easiness)
    surprise = (correct - chance) * there
    weight = slope * _LEVEL_DECAY ** _ages(keys)
    level = np.zeros(len(keys), np.float32)
    for _ in range(2):  # Newton steps.
        variance = 1 / (1 / LEVEL_VARIANCE + np.vecdot(weight * slope, chance * (1 - chance)))
        level += variance * (np.vecdot(weight, correct - chance) - level / LEVEL_VARIANCE)
        chance = sigmoid(easiness + slope * level[:, None])

    times = answers["time"].astype(np.float64)
    now = np.fmax(at, times[:, -1])
    seconds_ago = (now[:, None] - times).clip(0) * (times > 0)
    residual, precision = slope * (correct - chance), slope**2 * chance * (1 - chance)
    return _Past(
        keys, tags, correct, seconds_ago, easiness, surprise, residual, precision, level, variance
    )


def _of_learner(estimates: Several, past: _Past, windows: Windows) -> list[Floats]:
    """(B,) each."""
    age, there, timed = _ages(past.keys), past.keys > 0, windows.answers["time"] > 0
    # Of the answers before the window, only the share of right ones is left.
    typical = 0.8 * estimates.means()
    total = windows.totals["answers"].astype(np.int64)
    right = windows.totals["right"] - past.correct.sum(1)
    wrong = total - there.sum(1) - right
    older = np.log((right + 20 / (1 + np.exp(-typical))) / (wrong + 20 / (1 + np.exp(typical))))
    # From the last answer, whatever moment is asked about: that is how their weights are learned.
    before_last = (past.seconds_ago - past.seconds_ago[:, -1:]).clip(0)
    sitting, week = (np.exp(before_last / -span) * timed for span in _SPANS)
    return [
        np.ones(len(there)),
        past.level,
        np.sqrt(past.level_variance),
        np.log1p(total) / 3,
        older - typical,
        past.surprise[:, -1],
        past.surprise @ (0.4 * 0.6**age),
        past.surprise @ (0.24 * 0.88**age),
        sigmoid(past.easiness[:, -1]) * there[:, -1],
        past.easiness @ (0.12 * 0.88**age),
        np.log1p(sitting.sum(1)) / 2,
        *(
            np.vecdot(span, past.residual) / (2 + np.vecdot(span, past.precision))
            for span in (sitting, week)
        ),
    ]


def _of_skills(past: _Past, window: Indices, tags: Keys) -> tuple[Floats, Floats, list[Floats]]:
    """For each learner and set of tags: the learner's term, its variance, and features."""
    asked, answered = split_tags(tags), split_tags(past.tags.ravel())
    in_common = np.zeros((len(tags), past.tags.shape[1]), np.uint8)
    # Padding must not match padding.
    sought = np.where(asked, asked, UNUSED_TAG)[..., None]
    for theirs in answered.reshape(-1, *past.tags.shape).take(window, 1):
        for tag in sought:
            in_common += theirs == tag
    found = _Matches(past, window, in_common > 0)
    sizes = (asked > 0).sum(0).take(found.row) * (answered > 0).sum(0).take(found.cell)
    share = in_common.take(found.places) / np.sqrt(sizes)
    weight = share * _SKILL_DECAY**found.later
    variance = 1 / (1 / _SKILL_VARIANCE + found.sum(weight * found.of(past.precision)))
    term = variance * found.sum(weight * found.of(past.residual))
    surprise, straight_after = share * found.of(past.surprise), in_common[:, -1] > 0
    features = [
        term,
        np.sqrt(variance),
        found.count > 0,
        np.log1p(found.sum(share)) / 2,
        np.log1p(found.sum(share * found.of(past.correct))) / 2,
        found.last(surprise),
        found.sum(surprise * 0.4 * 0.6**found.later),
        found.sum(surprise * 0.2 * 0.9**found.later),
        straight_after,
        straight_after * past.surprise[window, -1],
        *found.recency(past),
    ]
    return term, variance, features


def _of_repeats(past: _Past, window: Indices, cards: Rows) -> list[Floats]:
    """(R,) each: what the window holds of each repeated question."""
    found = _Matches(past, window, past.keys.take(window, 0) == cards["key"][:, None])
    correct = found.of(past.correct)
    right = found.sum(correct)
    return [
        np.log1p(right),
        np.log1p(found.count - right),
        found.last(2 * correct - 1),
        found.sum(found.of(past.residual) * 0.7**found.later),
        *found.recency(past),
    ]


class _Matches:
    """The answers that bear on each of some rows, as one list, oldest first within a row."""

    def __init__(self, past: _Past, window: Indices, matches: NDArray[np.bool_]) -> None:
        width = past.keys.shape[1]
        self.places = np.flatnonzero(matches)
        self.row = self.places // width
        place = self.places - self.row * width
        self.cell = window[self.row] * width + place
        self.count = np.bincount(self.row, minlength=len(window))
        ends = self.count.cumsum()
        self.later = (ends[self.row] - 1 - np.arange(len(place))).astype(np.float32)
        self._age = width - 1 - place
        (self._matched,) = self.count.nonzero()
        self._lasts = ends.take(self._matched) - 1

    def of(self, values: Floats) -> Floats:
        found: Floats = values.take(self.cell)
        return found

    def sum(self, values: Floats) -> Floats:
        return np.bincount(self.row, values, len(self.count)).astype(np.float64, copy=False)

    def last(self, values: NDArray[Any]) -> Floats:
        latest = np.zeros(len(self.count))
        latest[self._matched] = values.take(self._lasts)
        return latest

    def recency(self, past: _Past) -> tuple[Floats, Floats]:
        """How long ago the last one was, in answers and in time."""
        hours = self.last(self.of(past.seconds_ago)) / _HOUR
        return np.log1p(self.last(self._age)) / 3, np.log1p(hours) / 4


def _ages(keys: Keys) -> Floats:
    return np.arange(keys.shape[1] - 1, -1, -1, dtype=np.float32)
