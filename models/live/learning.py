"""From evidence to a change of the estimates."""

import numpy as np

from models.live.estimates import Delta, Estimates, posterior
from models.live.evidence import NO_CASE, Evidence
from models.live.features import Indices
from models.live.keys import Keys
from models.live.table import Rows
from models.live.weights import CASES, KNOWN, Floats, Weights, sigmoid

_SLOPE_VARIANCE = 0.4
_CARRY_VARIANCE = 0.3
_REPEAT_VARIANCE = 0.3
_ATTEMPT_VARIANCE = 1.0
_OFFSET_VARIANCE = 0.3
_OFFSET_HALVED = 2  # The precision of earlier answers that halves that variance.
_TREND_DECAY = 0.85
_MEMORY = 500  # A term's own answers, after which an answer counts 1 / e.
_MAX_NEWTON_STEPS = 8
_MAX_NEWTON_STEP = 1.0
_CONVERGED = 0.1


def learn(estimates: Estimates, evidence: Evidence) -> Delta:
    """The estimates may have moved on since the evidence was gathered."""
    rows = evidence.rows_for(estimates.model)
    keys, latest, question = _distinct(rows["question"])
    old = estimates.questions.get(keys)
    new = old.copy()
    new["key"], new["tags"] = keys, rows["tags"][latest]

    first = rows["attempt"] == 0
    firsts = rows if first.all() else rows[first]  # numpy copies records slowly.
    prior = estimates.given(keys, *estimates.prior(new["tags"]))
    _learn_first_attempts(new, prior, question[first], firsts)
    attempts = estimates.course.attempts
    if not first.all():
        attempts = _learn_repeats(new, attempts, question[~first], rows[~first])
    weights, offsets = _learn_blend(estimates, new, question, rows)
    easiness, skills = estimates.pooled(old, new)
    course = estimates.course._replace(easiness=easiness, attempts=attempts, weights=weights)
    return Delta(estimates.model, estimates.answers + len(rows), course, new, skills, offsets)


def _distinct(keys: Keys) -> tuple[Keys, Indices, Indices]:
    """The keys in order, the last place of each, and each place's number among them."""
    distinct, first, number = np.unique(keys[::-1], return_index=True, return_inverse=True)
    return distinct, len(keys) - 1 - first, number[::-1]


def _learn_first_attempts(
    new: Rows, prior: tuple[Floats, Floats], question: Indices, rows: Rows
) -> None:
    count = np.bincount(question, minlength=len(new))
    for name in ("precision", "weighted"):
        new[name] *= np.exp(-count / _MEMORY)
    mean, variance = posterior(new, *prior)
    scale, correct = _scale(rows), rows["correct"]
    ability, last = scale * rows["ability"], scale * rows["last_surprise"]
    fitted, added = fit(mean, 1 / variance, question, ability, scale, correct)
    new["precision"] += added
    new["weighted"] += added * fitted + (fitted - mean) / variance
    new["easiness"] = fitted

    logits = ability + scale * fitted[question]
    new["slope"] = _learned(new["slope"], _SLOPE_VARIANCE, question, logits, ability, correct)
    logits += ability * new["slope"][question, 0]
    new["carry"] = _learned(new["carry"], _CARRY_VARIANCE, question, logits, last, correct)
    missed = np.bincount(question, correct - sigmoid(ability + scale * mean[question]), len(new))
    new["trend"] += (1 - _TREND_DECAY**count) * (missed / count.clip(1) - new["trend"])


def _learn_repeats(new: Rows, attempts: Floats, question: Indices, rows: Rows) -> Floats:
    kind, scale, correct = rows["attempt"], _scale(rows), rows["correct"]
    logits = scale * (rows["ability"] + new["easiness"][question])
    own = scale * new["repeat"][question, 0]
    attempts = _learned(attempts, _ATTEMPT_VARIANCE, kind, logits + own, scale, correct)
    # One answer from each learner, so that none can move the question for others who repeat it.
    second = rows["earlier"] == 1
    logits += scale * attempts[kind, 0]
    new["repeat"] = _learned(
        new["repeat"],
        _REPEAT_VARIANCE,
        *(each[second] for each in (question, logits, scale, correct)),
    )
    return attempts


def _learn_blend(
    estimates: Estimates, new: Rows, question: Indices, rows: Rows
) -> tuple[Weights, Rows]:
    weights, case, features, correct = (
        estimates.course.weights,
        rows["case"],
        rows["features"],
        rows["correct"],
    )
    offsets = estimates.offsets.get(new["key"])
    offsets["key"] = new["key"]
    offset = offsets["offset"][question, 0] * (case >= KNOWN)
    # Answers that come together share their question's error. Counted in full, they would teach
    # the weights what the question's terms are about to mend. One learner's attempts are kept
    # apart: wrong answers are the ones that get repeated, and must not count less for it.
    attempt = question * (int(rows["earlier"].max(initial=0)) + 1) + rows["earlier"]
    together = attempt * (CASES + 1) + case - NO_CASE
    others = np.bincount(together)[together] - 1
    worth = 1 / (1 + others * rows["easiness_variance"])
    some = case != NO_CASE
    weights = weights.learned(*(each[some] for each in (case, features, offset, correct, worth)))
    if (own := case == KNOWN).any():
        logits = weights.logits(case[own], features[own])
        # The more answers a question had before this model, the less there is left to miss.
        before = (new["precision"] - offsets["offset"][:, 1]).clip(0)
        variance = _OFFSET_VARIANCE / (1 + before / _OFFSET_HALVED)
        offsets["offset"] = _learned(
            offsets["offset"], variance, question[own], logits, 1.0, correct[own]
        )
    return weights, offsets[np.unique(question[own])]


def _learned(
    terms: Floats,
    variance: Floats | float,
    term: Indices,
    rest: Floats,
    by: Floats | float,
    correct: Floats,
) -> Floats:
    """Terms (T, 2) that are drawn around zero, after some more answers."""
    precision = terms[:, 1] * np.exp(-np.bincount(term, minlength=len(terms)) / _MEMORY)
    fitted, added = fit(terms[:, 0], 1 / variance + precision, term, rest, by, correct)
    return np.array([fitted, precision + added], np.float32).T.copy()


def fit(
    mean: Floats,
    precision: Floats,
    term: Indices,
    rest: Floats,
    by: Floats | float,
    correct: Floats,
) -> tuple[Floats, Floats]:
    """The likeliest terms and the precision that answers add, if a logit is rest + by * term."""
    fitted, size = mean, len(mean)
    for _ in range(_MAX_NEWTON_STEPS):
        chance = sigmoid(rest + by * fitted[term])
        added = np.bincount(term, chance * (1 - chance) * by**2, size).astype(
            np.float64, copy=False
        )
        pull = np.bincount(term, (correct - chance) * by, size) - precision * (fitted - mean)
        step = (pull / (precision + added)).clip(-_MAX_NEWTON_STEP, _MAX_NEWTON_STEP)
        fitted = fitted + step
        if abs(step).max(initial=0) < _CONVERGED:
            break
    return fitted, added


def _scale(rows: Rows) -> Floats:
    """An answer says less of its question when little is known of the learner."""
    scale: Floats = 1 / np.sqrt(1 + np.pi / 8 * rows["ability_variance"])
    return scale
