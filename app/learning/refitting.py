"""The refit: all that is derived from a course's log, made again from nothing but that log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

import numpy as np

from app.answers.clock import now_micros
from app.answers.head import Head
from app.errors import ServiceError
from app.learning import schedule, stale_models
from app.learning.calibrating import calibrate
from app.learning.trained_on import trained_on
from app.registry.bundles import Bundles
from app.settings import Settings
from app.storage.catalogue import priors, unanswered
from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.control import estimates as stored
from app.storage.control import registry
from app.storage.control.registry import StoredModel
from app.storage.log import histories, lessons, samples
from app.storage.log.lessons import Receipts
from models.errors import BundleError
from models.interface import Device, Interaction, Model
from models.live.estimates import Estimates
from models.live.refit import History, learned, refit

# Of the learners who answered last. More would take longer and hardly change an estimate.
REFIT_ANSWERS = 1_000_000
# Of those who answered while the others were fitted.
_LATEST_ANSWERS = 300_000
# A log up to this size is refitted in seconds, so it waits for no larger one.
QUICK_ANSWERS = 150_000


def refit_after_import(database: CourseDatabase, settings: Settings) -> None:
    """Refit here and now, unless that takes long. It then stays due, for the next worker."""
    database.write(stored.outdate)
    if database.read(samples.count_answers) <= QUICK_ANSWERS:
        with suppress(BundleError):  # The answers are stored, so the import has not failed.
            refit_course(database, settings, take_over=True)


def refit_course(
    database: CourseDatabase,
    settings: Settings,
    between_parts: Callable[[], None] = lambda: None,
    *,
    take_over: bool = False,
) -> None:
    """If one is due, and no other process has begun it. `between_parts` may raise to end it."""
    if (claim := database.write(stored.begin_refit, take_over=take_over)) is None:
        return

    def holds(connection: CourseConnection) -> bool:
        return stored.status(connection, lock=True).claim == claim

    with _held(database, claim):
        bundles = Bundles(database, settings)
        learns = not database.read(schedule.why_not_learning, settings)
        stale_models.review(database, learns=learns)
        unanswered.sweep(database)
        calibrate(database, between_parts, only_if=holds)
        estimates = fitted(database, bundles, between_parts) if learns else None
        database.write(stored.end_refit, claim, estimates.to_bytes() if estimates else None)
    database.write(schedule.finish_catching_up, settings)


def active_model(
    database: CourseDatabase, bundles: Bundles, device: Device = "cpu"
) -> tuple[StoredModel, Model]:
    active = database.read(registry.get, database.read(registry.deployed).active)
    return active, bundles.load(active.version, device)


@contextmanager
def _held(database: CourseDatabase, claim: int) -> Iterator[None]:
    done = Event()

    def renew() -> None:
        while not done.wait(stored.REFIT_LEASE.total_seconds() / 3):
            with suppress(ServiceError):
                database.write(stored.renew_claim, claim)

    Thread(target=renew, name="refit's lease", daemon=True).start()
    try:
        yield
    except BaseException:
        with suppress(ServiceError):  # The lease then lapses.
            database.write(stored.give_up_refit, claim)
        raise
    finally:
        done.set()


def fitted(
    database: CourseDatabase, bundles: Bundles, between_parts: Callable[[], None]
) -> Estimates:
    # On the CPU: the model is a small part of a refit, and a worker would keep CUDA's memory.
    began, (active, model) = now_micros(), active_model(database, bundles)
    seen_by_model = database.read(trained_on, active)

    def read(learners: dict[str, Head]) -> Iterator[tuple[str, Receipts]]:
        names = {head: learner_id for learner_id, head in learners.items()}
        for heads in histories.chunks(names):
            between_parts()
            found = database.read(lessons.receipts, heads)
            yield from zip(map(names.__getitem__, heads), found, strict=True)

    def seen() -> Iterator[list[Interaction]]:
        for name, own in read(learners) if active.manifest else ():
            if count := sum(seen_by_model(name, own)):
                yield own.answers[:count]
            if count == len(own.answers):
                del unfinished[name]

    learners = database.read(samples.latest, 0, REFIT_ANSWERS)
    unfinished = dict(learners)  # Only those with answers that `seen` left are read again.
    earlier = (
        History(own.answers, sum(seen_by_model(name, own)), np.array(own.received_at) <= began)
        for name, own in read(unfinished)
    )
    estimates = refit(model, earlier, seen(), database.read(priors.read))
    # What replicas have learned meanwhile is about to be replaced, so it is learned again.
    meanwhile = (
        History(own.answers, new=np.array(own.received_at) > began)
        for _, own in read(database.read(samples.latest, began, _LATEST_ANSWERS))
    )
    return learned(model, estimates, meanwhile)
