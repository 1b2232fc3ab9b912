"""How well a version predicts as it is or would be served, measured as a promotion measures it."""

from datetime import UTC, datetime
from itertools import chain, compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.answers.clock import from_micros
from app.learning.schedule import why_not_learning
from app.learning.trained_on import trained_on
from app.settings import Settings
from app.storage.catalogue import priors
from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.control import registry
from app.storage.log import histories, lessons, samples
from models.interface import Model, Probabilities
from models.live.refit import History, learn_histories, refit
from training.evaluation.metrics import calibration_bins, calibration_error, metrics

SAMPLE_ANSWERS = 50_000
# On fewer, in all or in a period, a figure is mostly noise.
MIN_ANSWERS = 200
_MAX_PERIODS = 12
# What older versions were trained on, these nearly always were too.
_NEWEST_VERSIONS = 10


def measure_quality(database: CourseDatabase, settings: Settings, model: Model) -> dict[str, Any]:
    """On the same answers for every version: those that none was trained on.

    The published estimates have seen those answers. So estimates are fitted afresh on the others,
    and each answer is predicted before it is learned from. The result is stored, for the metrics.
    """
    learns = not database.read(why_not_learning, settings)
    group, times = database.snapshot(lambda c: _sample(c, model.version, learns=learns))
    masks = [np.asarray(own.new) for own in group]
    judged = np.concatenate([np.empty(0, bool), *masks])
    logs = [own.answers for own in group]
    answers = list(compress(chain(*logs), judged))
    stored = database.read(registry.get, model.version)
    quality: dict[str, Any] = {
        "model_version": model.version,
        "measured_at": datetime.now(UTC).isoformat(),
        "since": (stored.trained_until() or stored.added_at).isoformat(),
        "answers": len(answers),
        "answers_needed": MIN_ANSWERS,
    }
    if len(answers) >= MIN_ANSWERS:
        if learns:
            seen = (list(compress(log, ~new)) for log, new in zip(logs, masks, strict=True))
            start = refit(model, (), seen, database.read(priors.read))
            _, chances = learn_histories(model, start, group)
        else:
            _, scores = model.score([model.initial_state()] * len(logs), logs)
            chances = np.concatenate(scores)[judged]
        correct = np.array([answer.correct for answer in answers])
        quality |= metrics(correct, chances) | {
            "success_rate": float(correct.mean()),
            "calibration_error": calibration_error(correct, chances),
            "calibration": [each._asdict() for each in calibration_bins(correct, chances)],
            "unknown_share": sum(not model.knows(a.question_id) for a in answers) / len(answers),
            "trend": _trend(correct, chances, times[judged]),
        }
    database.write(registry.set_quality, model.version, quality)
    return quality


def _sample(
    connection: CourseConnection, version: str, *, learns: bool
) -> tuple[list[History], NDArray[np.int64]]:
    """The learners who answered last, with the answers to judge marked new, and all their times."""
    deployment, versions = registry.listing(connection)
    rules = [
        trained_on(connection, each, cautious=True)
        for n, each in enumerate(versions)
        if n < _NEWEST_VERSIONS or each.version in (version, deployment.active)
    ]
    learners = samples.latest(connection, 0, SAMPLE_ANSWERS)
    heads = list(learners.values())
    found = list(lessons.receipts(connection, heads))
    # Without live estimates, an answer counts under the tags that it was given with.
    logs = [own.answers for own in found] if learns else histories.histories(connection, heads)
    group = [
        History(log, new=np.sum([rule(name, own) for rule in rules], axis=0) == 0)
        for name, own, log in zip(learners, found, logs, strict=True)
        if log
    ]
    times = [
        round(answer.time * 1e6) if answer.time else at
        for own in found
        for answer, at, _ in zip(*own, strict=True)
    ]
    return group, np.array(times, np.int64)


def _trend(
    correct: NDArray[np.bool_], chances: Probabilities, times: NDArray[np.int64]
) -> list[dict[str, Any]]:
    count = min(len(times) // MIN_ANSWERS, _MAX_PERIODS)
    return [
        {"until": from_micros(int(times[period[-1]])).isoformat()}
        | metrics(correct[period], chances[period])
        for period in np.array_split(np.argsort(times, kind="stable"), count)
    ]
