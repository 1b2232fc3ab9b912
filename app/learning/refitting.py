"""Live estimates from the stored log, which lets changed answers out of them."""

from collections.abc import Callable, Iterator
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from app.answers.clock import now_micros, to_micros
from app.answers.head import Head
from app.inference.estimates import caught_up
from app.learning.calibrating import calibrate
from app.registry.bundles import Bundles
from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.control import estimates as stored
from app.storage.control import registry
from app.storage.control.registry import StoredModel
from app.storage.log import histories, lessons, samples
from app.storage.log.lessons import Receipts
from models.interface import Model
from models.live.estimates import Estimates
from models.live.refit import History, groups, learn_histories, refit
from training.data.holdout_rule import is_held_out

# Of the learners who answered last. More would take longer and hardly change an estimate.
REFIT_ANSWERS = 1_000_000
# Of what has just been stored, no more than these are replayed.
LATEST_ANSWERS = 300_000


def refit_course(
    database: CourseDatabase, bundles: Bundles, between_parts: Callable[[], None] = lambda: None
) -> None:
    began, (active, model) = now_micros(), active_model(database, bundles)

    def read() -> Iterator[History]:
        for history in stored_histories(database, active, began):
            between_parts()
            yield history

    before = database.read(caught_up)
    estimates = refit(model, read(), before.estimates if before.number else None)
    database.write(publish_whole, caught_up_with_log(database, model, estimates, began))
    calibrate(database, bundles, between_parts)


def caught_up_with_log(
    database: CourseDatabase, model: Model, estimates: Estimates, since: int
) -> Estimates:
    """What replicas learned while these were fitted is about to be replaced, so learn it again."""
    learners = database.read(samples.latest, since, LATEST_ANSWERS)
    return learned(
        database, model, None, estimates, learners, lambda own: np.array(own.received_at) > since
    )


def publish_whole(connection: CourseConnection, estimates: Estimates) -> None:
    stored.publish(
        connection, stored.status(connection, lock=True), estimates.to_bytes(), whole=True
    )


def stored_histories(
    database: CourseDatabase, active: StoredModel, until: int
) -> Iterator[History]:
    """Some at a time, with the held-out learners last, as `refit` asks.

    Answers received after `until` are not learned from here, or catching up would count them twice.
    """
    learners = database.read(samples.latest, 0, REFIT_ANSWERS)
    chosen = {name: learners[name] for name in sorted(learners, key=is_held_out)}
    for name, own in _read(database, chosen):
        yield _history(active, name, own)._replace(new=np.array(own.received_at) <= until)


def active_model(database: CourseDatabase, bundles: Bundles) -> tuple[StoredModel, Model]:
    active = database.read(registry.get, database.read(registry.deployed).active)
    return active, bundles.load(active.version)


def learned(
    database: CourseDatabase,
    model: Model,
    trained: StoredModel | None,
    estimates: Estimates,
    learners: dict[str, Head],
    is_new: Callable[[Receipts], NDArray[np.bool_]],
) -> Estimates:
    found = (
        _history(trained, name, own)._replace(new=is_new(own))
        for name, own in _read(database, learners)
    )
    for group in groups(found):
        estimates, _ = learn_histories(model, estimates, group)
    return estimates


def _read(database: CourseDatabase, learners: dict[str, Head]) -> Iterator[tuple[str, Receipts]]:
    names = {head: learner_id for learner_id, head in learners.items()}
    for heads in histories.chunks(names):
        yield from zip(
            map(names.__getitem__, heads), database.read(lessons.receipts, heads), strict=True
        )


def _history(model: StoredModel | None, learner_id: str, own: Receipts) -> History:
    """With how many of the learner's answers the model may have been trained on."""
    if model is None or model.manifest is None:
        return History(own.answers)
    if model.manifest["holdout"] and is_held_out(learner_id):
        return History(own.answers)
    cutoff = model.manifest["cutoff"]
    until = to_micros(datetime.fromisoformat(cutoff or model.manifest["created_at"]))
    # The file that a bundle was trained on may be imported afterwards.
    seen = (
        at <= until or (from_file and not cutoff)
        for at, from_file in zip(own.received_at, own.from_file, strict=True)
    )
    return History(own.answers, sum(seen))
