"""Does mastery say what learners then get right? It is checked on answers that it has not seen.

A case is an answer to a question that is new to the learner, who has three or more different
questions behind them on the skill.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from ingest.log import Log
from models.interface import Interaction
from models.mastery.attempt import UNTAGGED, Attempt, key_of
from models.mastery.calibration import Calibration
from models.mastery.fit import Bank, Item, calibrate
from models.mastery.record import MasteryRecord
from models.mastery.skill import MIN_EVIDENCE, SkillMastery
from training.evaluation.backtest.arrival import learners
from training.evaluation.metrics import metrics

_FOLDS = _BANDS = 5
_ENOUGH_CASES = 10_000  # to begin no further fold
_MAX_CASES = 100_000


class Case(NamedTuple):
    before: SkillMastery  # at the time of the answer
    correct: bool
    place: int  # in the learner's history
    guess: float  # the chance of a lucky one, which mastery leaves out


def check_mastery(log: Log) -> dict[str, Any] | None:
    items, histories = items_of(log), histories_of(log)
    held_out = _by_learner if len(histories) >= _FOLDS else _by_time
    found = list(islice(held_out(histories, items), _MAX_CASES))
    return figures(found) if found else None


def _by_learner(histories: list[list[Attempt]], items: dict[str, Item]) -> Iterator[Case]:
    """Each fifth of the learners is scored under a calibration from the others."""
    bank, count = Bank(items), 0
    for fold in range(_FOLDS):
        others = (own for nth, own in enumerate(histories) if nth % _FOLDS != fold)
        calibration = calibrate(others, items)
        for history in histories[fold::_FOLDS]:
            found = list(cases(history, bank, calibration))
            count += len(found)
            yield from found
        if count >= _ENOUGH_CASES:
            return


def _by_time(histories: list[list[Attempt]], items: dict[str, Item]) -> Iterator[Case]:
    """Each learner's later half is scored under a calibration from the earlier halves."""
    bank, calibration = Bank(items), calibrate((own[: len(own) // 2] for own in histories), items)
    for own in histories:
        yield from (case for case in cases(own, bank, calibration) if case.place >= len(own) // 2)


def items_of(log: Log) -> dict[str, Item]:
    return {
        row["question_id"]: Item(tuple(row["skills"]), options=row.get("options"))
        for row in log.questions.iter_rows(named=True)
    }


def histories_of(log: Log) -> list[list[Attempt]]:
    """In the order of a hash of the learners' ids."""
    named = zip(learners(log), map(_attempts, log.histories()), strict=True)
    return [own for _, own in sorted(named, key=lambda pair: crc32(pair[0].encode()))]


def cases(history: Sequence[Attempt], bank: Bank, calibration: Calibration) -> Iterator[Case]:
    record, asked, behind = MasteryRecord.empty(calibration), set(), Counter[str]()
    for nth, attempt in enumerate(history):
        if attempt.question_id not in asked:
            asked.add(attempt.question_id)
            for skill in bank.skills_of(attempt.question_id) or (UNTAGGED,):
                if behind[skill] >= MIN_EVIDENCE:
                    record = record.after(history[record.answers : nth], bank)
                    before = record.skill(skill, bank, attempt.time)
                    _, guess = calibration.question(key_of(attempt.question_id), (skill,))
                    yield Case(before, attempt.correct, nth, guess)
                behind[skill] += 1


def figures(found: Sequence[Case]) -> dict[str, Any]:
    """`bias` is mean mastery less the share right, and `error` the mean gap over the bands."""
    mastery = np.array([case.guess + (1 - case.guess) * case.before.mastery for case in found])
    correct = np.array([case.correct for case in found])
    mastered = np.array([case.before.status == "mastered" for case in found])
    bands = np.array_split(mastery.argsort(kind="stable"), min(_BANDS, len(found)))
    return {
        "cases": len(found),
        "right": float(correct.mean()),
        "bias": float(mastery.mean() - correct.mean()),
        "error": float(sum(abs((mastery - correct)[band].sum()) for band in bands) / len(found)),
        "log_loss": metrics(correct, mastery)["log_loss"],
        "mastered": float(mastered.mean()),
        "right_if_mastered": float(correct[mastered].mean()) if mastered.any() else None,
        "bands": [
            {
                "cases": len(b),
                "mastery": float(mastery[b].mean()),
                "right": float(correct[b].mean()),
            }
            for b in bands
        ],
    }


def _attempts(history: Sequence[Interaction]) -> list[Attempt]:
    """An answer without a time is taken to follow the one before it at once."""
    time = next((each.time for each in history if each.time is not None), 0.0)
    return [
        Attempt(
            a.question_id, a.correct, time := time if a.time is None else a.time, a.score, a.hints
        )
        for a in history
    ]
