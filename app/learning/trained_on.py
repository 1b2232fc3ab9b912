"""Which of a learner's stored answers a version may have been trained on."""

from collections.abc import Callable
from itertools import accumulate

from app.answers.clock import to_micros
from app.storage.connection.course import CourseConnection
from app.storage.control import trainings
from app.storage.control.registry import StoredModel
from app.storage.log import renamed
from app.storage.log.lessons import Receipts
from training.data.holdout_rule import is_held_out


def trained_on(
    connection: CourseConnection, model: StoredModel, *, cautious: bool = False
) -> Callable[[str, Receipts], list[bool]]:
    """Gives a flag for each of a learner's answers.

    A bundle that no job of this course made may have been trained on answers that arrive later. So
    may a stale one, as when an import is undone and made again.
    `cautious` counts all that could be such: those dated before it, and a file's undated ones.
    """
    manifest, made = model.manifest, model.trained_until()
    if manifest is None or made is None or (model.inherited and not cautious):
        return lambda _, own: [False] * len(own.answers)
    until, moved = to_micros(made), renamed.since(connection, made)
    by_date = cautious and (
        trainings.behind(connection, model.version) is None
        or trainings.is_stale(connection, model.version)
    )
    withheld_from = None if by_date else trainings.withheld_from(connection, model.version)

    def existed(given_at: float | None, received_at: int, from_file: bool) -> bool:
        if by_date:
            return received_at <= until or (given_at * 1e6 <= until if given_at else from_file)
        # The file that a bundle was trained on may be imported afterwards.
        return received_at <= until or (from_file and not manifest["cutoff"])

    def flags(learner_id: str, own: Receipts) -> list[bool]:
        seen = [False] * len(own.answers)
        if manifest["holdout"] and is_held_out(learner_id) and learner_id not in moved:
            return seen
        times = {
            n: round(answer.time * 1e6) if answer.time else at
            for n, (answer, at, from_file) in enumerate(zip(*own, strict=True))
            if existed(answer.time, at, from_file)
        }
        moments = zip(times, accumulate(times.values(), max), strict=True)
        for rank, (n, moment) in enumerate(moments):
            place = rank * trainings.PLACES // len(times)
            seen[n] = withheld_from is None or (moment, place) < withheld_from
        return seen

    return flags
