"""Does mastery say what learners then get right, and does it stay put at a refit?

    python -m benchmarks.mastery LOG [--fold 1]

The other folds give the calibration. Cases are those of `ktserve backtest`. A return is a case on
a skill that the learner has left for five answers or more. "As time passes" takes the fold's
learners, in classes of 25, through their first 150 answers in 15 steps. Each step is scored under a
calibration from the class's own earlier answers.
"""

import json
from pathlib import Path
from time import process_time

import numpy as np
import typer

from ingest.files import read_log
from models.mastery.attempt import Attempt
from models.mastery.fit import Bank, calibrate
from models.mastery.record import MasteryRecord
from training.data.folds import only_fold, with_folds, without_fold
from training.evaluation.backtest.mastery import cases, figures, histories_of, items_of

AWAY = 5
CLASS, OPENING, STEPS = 25, 150, 15


def share_right(found):
    return {"cases": len(found), "right": np.mean([c.correct for c in found]) if found else None}


def after_three_right(history, case, bank):
    own = (
        attempt.correct
        for attempt in reversed(history[: case.before.last_answer])
        if case.before.skill in bank.skills_of(attempt.question_id)
    )
    return all(next(own, False) for _ in range(3))


def statuses(histories, bank, calibration):
    records = (MasteryRecord.empty(calibration).after(own, bank) for own in histories)
    return np.array([s.status for each in records for s in each.skills(each.practised, bank)])


def right_answers_to_master(items, bank, calibration):
    """For a newcomer, on each skill that has 20 questions."""
    members = {}
    for name, item in items.items():
        for skill in item.skills:
            members.setdefault(skill, []).append(name)
    needed, random = [], np.random.default_rng(0)
    for skill, names in members.items():
        if len(names) >= 20:
            record = MasteryRecord.empty(calibration)
            for name in random.permutation(names).tolist():
                record = record.after([Attempt(name, True, 0)], bank)
                if record.skill(skill, bank).status == "mastered":
                    break
            needed.append(record.answers)
    return {"median": np.median(needed), "most": max(needed)} if needed else None


def as_time_passes(histories, items, bank):
    for first in range(0, min(len(histories), 4 * CLASS), CLASS):
        whole = [own[:OPENING] for own in histories[first : first + CLASS]]
        for step in range(1, STEPS):
            past = [own[: len(own) * step // STEPS] for own in whole]
            asked = {a.question_id: items[a.question_id] for own in past for a in own}
            calibration = calibrate(past, asked)
            for own, seen in zip(whole, past, strict=True):
                found = cases(own[: len(own) * (step + 1) // STEPS], bank, calibration)
                yield from (case for case in found if case.place >= len(seen))


def main(file: Path, fold: int = 1):
    log = with_folds(read_log(file), 0)
    items, earlier = items_of(log), histories_of(without_fold(log, fold))
    bank, began = Bank(items), process_time()
    calibration = calibrate(earlier, items)
    seconds = process_time() - began

    found = [
        (history, case)
        for history in histories_of(only_fold(log, fold))
        for case in cases(history, bank, calibration)
    ]
    returns = [(own, c) for own, c in found if c.place - c.before.last_answer >= AWAY]
    once_mastered = [c for _, c in returns if c.before.mastered_at is not None]
    refitted = calibrate(histories_of(log), items)
    changed = statuses(earlier, bank, calibration) != statuses(earlier, bank, refitted)
    passing = figures(list(as_time_passes(histories_of(only_fold(log, fold)), items, bank)))
    results = figures([case for _, case in found]) | {
        "as time passes": {name: passing[name] for name in ("cases", "bias", "error", "log_loss")},
        "constants": calibration.constants._asdict(),
        "fit": {"answers": sum(map(len, earlier)), "CPU seconds": seconds},
        "statuses changed by calibrating on the fold too": changed.mean(),
        "right answers to master": right_answers_to_master(items, bank, calibration),
        "returns": {
            "all": share_right([c for _, c in returns]),
            "three in a row": share_right([c for h, c in returns if after_three_right(h, c, bank)]),
            "mastered": share_right([c for c in once_mastered if c.before.status == "mastered"]),
            "due": share_right([c for c in once_mastered if c.before.status != "mastered"]),
        },
    }
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    typer.run(main)
