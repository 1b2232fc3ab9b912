"""When to retrain, and whether the result takes over. The service and the backtest share these."""

from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.interface import Interaction, Model, Probabilities
from models.live.estimates import Estimates
from models.live.model import Live
from models.live.refit import History, groups, learn_histories, refit
from models.starter import Starter
from training.evaluation.metrics import metrics

FIRST_TRAINING = 5000
GROWTH = 2
_MAX_WITHHELD = 4000

# A learner's neighbouring answers are alike, so it is runs of them that count as independent.
_RUN = 100
# On fewer, a comparison would be chance.
MIN_ANSWERS = 50
MIN_RUNS = 3
_CONFIDENCE = 0.95


class Verdict(NamedTuple):
    """`estimates` are what a refit gives over the candidate, if there are live estimates."""

    better: bool
    reason: str
    metrics: dict[str, Any] | None = None
    estimates: Estimates | None = None


def next_training(answers_at_last: int) -> int:
    """The size of the log at which to train, given its size at the last attempt, or 0."""
    return max(FIRST_TRAINING, GROWTH * answers_at_last)


def withheld(answers: int) -> int:
    """How many of the log's latest answers to leave out of training, and to judge on.

    The held-out learners alone are often too few to show a gain, and they meet no new questions.
    """
    return min(answers // 10, _MAX_WITHHELD)


def judge(
    served: Live, candidate: Model, seen: Iterable[Sequence[Interaction]], unseen: Sequence[History]
) -> Verdict:
    """Whether the candidate, with live estimates, beats what is served by more than chance.

    `seen` holds the answers that the candidate was trained on. `unseen` holds the whole history of
    each learner with any others; its `trained_on` is of the candidate, and so 0 for a held-out one.

    The served estimates have learned from every answer, so both sides start from a refit on `seen`.
    From there each predicts the other answers and learns from them, as it would in service.
    """
    judged = [answers[trained_on:] for answers, trained_on, _ in unseen]
    correct = np.array([answer.correct for answers in judged for answer in answers])
    runs = np.array([min(_RUN, left) for own in judged for left in range(len(own), 0, -_RUN)])
    if len(correct) < MIN_ANSWERS or len(runs) < MIN_RUNS:
        return Verdict(
            False,
            f"No fair comparison: {len(correct)} answers were kept out of training. It takes "
            f"{MIN_ANSWERS} from {MIN_RUNS} learners, or over {(MIN_RUNS - 1) * _RUN} from fewer.",
        )
    start = served.estimates and refit(Starter(), (), seen, served.estimates.priors)
    estimates, ours = _predicted(Live(candidate, start), unseen)
    _, theirs = _predicted(Live(served.base, start), unseen)
    gain, margin = _gain(_losses(correct, theirs) - _losses(correct, ours), runs)
    figures = {"new": metrics(correct, ours), "active": metrics(correct, theirs)}
    outcome = "better" if gain > margin else "within chance" if gain >= -margin else "worse"
    reason = (
        f"On {len(correct):,} held-out answers its log loss is {figures['new']['log_loss']:.4f}, "
        f"against {figures['active']['log_loss']:.4f} for {served.base.version}"
        f"{'' if start is None else ', both with live estimates'}: {outcome}."
    )
    return Verdict(gain > margin, reason, figures, estimates)


def _predicted(live: Live, unseen: Sequence[History]) -> tuple[Estimates | None, Probabilities]:
    estimates, chances = live.estimates, []
    for group in groups(unseen):
        if estimates is None:
            states = [live.base.initial_state()] * len(group)
            _, scores = live.base.score(states, [history.answers for history in group])
            chances += [own[each.trained_on :] for own, each in zip(scores, group, strict=True)]
        else:
            estimates, before = learn_histories(live.base, estimates, group)
            chances.append(before)
    return estimates, np.concatenate(chances)


def _losses(correct: NDArray[Any], chances: Probabilities) -> NDArray[Any]:
    of_result = np.where(correct, chances, 1 - chances).astype(np.float64)
    losses: NDArray[Any] = -np.log(of_result.clip(1e-7))
    return losses


def _gain(gains: NDArray[Any], lengths: NDArray[np.int64]) -> tuple[float, float]:
    """The mean gain, and how large chance alone might make it: a one-sided t-test over runs."""
    mean, freedom = gains.mean(), len(lengths) - 1
    deviations = np.add.reduceat(gains - mean, lengths.cumsum() - lengths)
    error = np.sqrt((deviations**2).sum() * len(lengths) / freedom) / len(gains)
    z = NormalDist().inv_cdf(_CONFIDENCE)
    # Student's quantile from the normal one (Cornish and Fisher), as scipy may be missing.
    t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    return float(mean), float(t * error)
