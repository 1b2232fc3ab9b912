"""How well a model predicts stored answers that it was not trained on."""

from datetime import UTC, datetime
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.answers.clock import from_micros, to_micros
from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.control import registry
from app.storage.log import histories, renamed, samples
from models.bundle import Manifest
from models.interface import Interaction, Model, Probabilities
from models.live.refit import History, learn_histories, refit
from training.data.holdout_rule import is_held_out
from training.evaluation.metrics import calibration_bins, calibration_error, metrics

SAMPLE_ANSWERS = 50_000
# Fewer, since the Models page measures several versions, each on the same learners.
_HELD_OUT_ANSWERS = 10_000
# In a period of fewer answers, the AUC is mostly noise.
_MAX_PERIODS, _MIN_PERIOD_ANSWERS = 12, 200

Histories = list[list[Interaction]]


def live_quality(database: CourseDatabase, model: Model, *, learns: bool) -> dict[str, Any]:
    """On the latest answers that came after it was trained. It is stored too, for the metrics.

    The published estimates have seen those answers, so new ones are learned from the sample.
    """
    stored = database.read(registry.get, model.version)
    manifest = Manifest.model_validate(stored.manifest) if stored.manifest else None
    since = (manifest.cutoff or manifest.created_at) if manifest else stored.added_at

    def sample(connection: CourseConnection) -> tuple[Histories, NDArray[np.bool_], NDArray[Any]]:
        heads = sorted(samples.latest(connection, to_micros(since), SAMPLE_ANSWERS).values())
        flags = samples.lateness(connection, heads, to_micros(since))
        received, given, times = np.array([tuple(row) for row in flags], np.int64).reshape(-1, 3).T
        # Answers that it was trained on may be imported afterwards, here or into a new database.
        logs = histories.histories(connection, heads)
        logs = histories.under_todays_tags(connection, logs) if learns else logs
        return logs, (received & given if manifest else received) > 0, times

    logs, judged, times = database.snapshot(sample)
    chances = _learning(model, logs, judged) if learns and logs else _fixed(model, logs)
    quality = _figures(model, logs, chances, judged) | {"since": since.isoformat()}
    quality["trend"] = _trend(_results(logs)[judged], chances[judged], times[judged])
    database.write(registry.set_quality, model.version, quality)
    return quality


def held_out_quality(database: CourseDatabase, model: Model) -> dict[str, Any]:
    """On learners that no bundle is trained on, and the same ones for every version."""

    def sample(connection: CourseConnection) -> Histories:
        seen = renamed.since(connection)
        heads = samples.at_random(
            connection, _HELD_OUT_ANSWERS, lambda name: is_held_out(name) and name not in seen
        )
        return histories.histories(connection, heads)

    logs = database.snapshot(sample)
    return _figures(model, logs, _fixed(model, logs), np.ones(sum(map(len, logs)), bool))


def _fixed(model: Model, logs: Histories) -> Probabilities:
    _, scores = model.score([model.initial_state()] * len(logs), logs)
    return np.concatenate([np.empty(0, np.float32), *scores])


def _learning(model: Model, logs: Histories, judged: NDArray[np.bool_]) -> Probabilities:
    """Only the judged answers get a chance. The others are what the estimates start from."""
    masks = np.split(judged, np.cumsum([len(log) for log in logs])[:-1])
    group = [History(log, new=new) for log, new in zip(logs, masks, strict=True)]
    seen = (list(compress(log, ~new)) for log, new in zip(logs, masks, strict=True))
    chances = np.zeros(len(judged), np.float32)
    chances[judged] = learn_histories(model, refit(model, (), seen), group)[1]
    return chances


def _results(logs: Histories) -> NDArray[np.bool_]:
    return np.array([answer.correct for log in logs for answer in log], bool)


def _trend(
    correct: NDArray[np.bool_], chances: Probabilities, times: NDArray[Any]
) -> list[dict[str, Any]]:
    count = min(len(times) // _MIN_PERIOD_ANSWERS, _MAX_PERIODS)
    periods = np.array_split(np.argsort(times, kind="stable"), count) if count else []
    return [
        {"until": from_micros(int(times[period[-1]])).isoformat()}
        | metrics(correct[period], chances[period])
        for period in periods
    ]


def _figures(
    model: Model, logs: Histories, chances: Probabilities, judged: NDArray[np.bool_]
) -> dict[str, Any]:
    answers, chances = [answer for log in logs for answer in log], chances[judged]
    correct = _results(logs)[judged]
    known = np.array([model.knows(answer.question_id) for answer in answers], bool)[judged]
    return {
        "model_version": model.version,
        "measured_at": datetime.now(UTC).isoformat(),
        **metrics(correct, chances),
        "calibration_error": calibration_error(correct, chances) if judged.any() else None,
        "calibration": [each._asdict() for each in calibration_bins(correct, chances)],
        "unknown_share": float(1 - known.mean()) if judged.any() else None,
    }
