"""The filter's constants for a course: those under which mastery best predicts new questions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from models.mastery.attempt import Attempt
from models.mastery.belief import Belief, Constants, Observation, advanced, evidence, loss, prior
from models.mastery.calibration import Calibration
from models.mastery.rasch import Floats
from models.mastery.record import MasteryRecord, Syllabus
from models.mastery.skill import MIN_EVIDENCE, SkillState

# How far courses stray from the defaults, as standard deviations, and how far they may.
_DEVIATION = np.array(Constants(0.3, 0.25, 0.3, 0.04, 0.04, 0.06, 0.12, 0.2, 1.0))
LOWEST = np.array(Constants(-2.0, 0.0, 0.2, -0.1, 0.01, 0.0, 0.01, 0.1, 0.0))
HIGHEST = np.array(Constants(2.0, 1.3, 1.5, 0.3, 0.3, 0.15, 1.0, 1.0, 4.0))
# Mastery matters most once a skill is judged, so the answers before that weigh less.
_EARLY_WEIGHT = 0.25
_MAX_OBSERVATIONS = 150_000
# A long series is cut up, since each step costs much the same for one series as for hundreds.
# The filter soon forgets where it began, so a piece needs only a short run-up.
_PIECE, _RUN_UP = 200, 50
_ROUNDS, _NUDGE, _LONGEST_STEP = 8, 1e-3, 1.5


def fit_constants(
    histories: Iterable[Sequence[Attempt]], syllabus: Syllabus, calibration: Calibration
) -> Constants:
    """Fisher scoring from the defaults, with a normal prior around them."""
    series = _series(histories, syllabus, calibration)
    if not series:
        return Constants()
    # All series advance side by side, so the rows go by step, and in each the longest come first.
    series.sort(key=len, reverse=True)
    step = np.concatenate([np.arange(len(own)) for own in series])
    rows = np.array(list(chain.from_iterable(series)), float)[step.argsort(kind="stable")]
    columns = np.ascontiguousarray(rows.T)
    steps = [
        Observation(*part) for part in np.split(columns[1:], np.bincount(step).cumsum()[:-1], 1)
    ]
    weight, seen = columns[0], Observation(*columns[1:])

    default = best = np.array(Constants())
    for _ in range(_ROUNDS):
        tried = np.vstack([best, best + np.diag(_DEVIATION * _NUDGE)])
        logits = _mastery(Constants(*tried.T[:, :, None]), steps)
        slopes = (logits[1:] - logits[0]) / _NUDGE
        slope, information = evidence(logits[0], seen.correct, seen.guess, np)
        gradient = slopes @ (weight * slope) - (best - default) / _DEVIATION
        curvature = (slopes * (weight * information)) @ slopes.T + np.eye(len(best))
        free = np.where(gradient < 0, best > LOWEST, best < HIGHEST)
        move = np.zeros_like(best)
        move[free] = np.linalg.solve(curvature[np.ix_(free, free)], gradient[free])
        move /= max(abs(move).max() / _LONGEST_STEP, 1)
        best = (best + _DEVIATION * move).clip(LOWEST, HIGHEST)
    return Constants(*best.round(4).tolist())


def _series(
    histories: Iterable[Sequence[Attempt]], syllabus: Syllabus, calibration: Calibration
) -> list[list[tuple[float, ...]]]:
    """For each learner and skill, each answer's weight in the fit and its observation."""
    found: list[list[tuple[float, ...]]] = []
    own = defaultdict[str, list[tuple[float, ...]]](list)

    def watcher(skill: str, state: SkillState, seen: Observation) -> None:
        weight = 1.0 if state.questions >= MIN_EVIDENCE else _EARLY_WEIGHT
        own[skill].append((weight * seen.new, *seen))

    size = 0
    for history in histories:
        MasteryRecord.empty(calibration).after(history, syllabus, watcher)
        found += chain.from_iterable(map(_pieces, own.values()))
        size += sum(map(len, own.values()))
        own.clear()
        if size >= _MAX_OBSERVATIONS:
            break
    return found


def _pieces(series: list[tuple[float, ...]]) -> Iterator[list[tuple[float, ...]]]:
    for start in range(0, len(series), _PIECE):
        run_up = [(0.0, *row[1:]) for row in series[max(start - _RUN_UP, 0) : start]]
        yield run_up + series[start : start + _PIECE]


def _mastery(constants: Constants, steps: Sequence[Observation]) -> Floats:
    """Its logit before each answer, with a row for each set of constants."""
    first, logits = steps[0], []
    belief = prior(constants, first.level, first.level_variance, first.typical, first.spread, np)
    for seen in steps:
        belief = Belief(*(part[:, : len(seen.new)] for part in belief))
        logits.append(belief.shown - loss(constants, seen.idle, np))
        belief = advanced(constants, belief, seen, np)
    return np.hstack(logits)
