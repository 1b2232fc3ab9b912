"""How many wrong keys the question analysis catches, and how many questions it names without one.

python -m benchmarks.wrong_keys LOG.csv[.gz] ...

The log's first attempts are analysed as they are: a suspect counts as a false alarm, although a
real log may hold wrong keys. Then questions are spoilt, one at a time. "Inverted" swaps right and
wrong. "Distractor" simulates four choices: a random third of the wrong answers become the right
ones. A class is 25 learners who share a question, with 56 of their questions at most.
"""

import sys
from collections import Counter
from random import Random

import polars as pl

from app.monitoring.item_analysis import FirstAttempts, analyse

_CLASSES, _CLASS_SIZE, _QUESTIONS = 10, 25, 56


def first_attempts(path: str) -> list[dict[str, bool]]:
    log = pl.read_csv(path, infer_schema=False).select("learner_id", "question_id", "correct")
    learners: dict[str, dict[str, bool]] = {}
    for learner, question, correct in log.iter_rows():
        learners.setdefault(learner, {}).setdefault(question, correct == "1")
    return list(learners.values())


def a_class(learners: FirstAttempts, dice: Random) -> FirstAttempts:
    attempts = Counter(question for own in learners for question in own)
    shared = dice.choice([question for question, n in attempts.items() if n >= _CLASS_SIZE])
    members = dice.sample([own for own in learners if shared in own], _CLASS_SIZE)
    common = Counter(question for own in members for question in own).most_common(_QUESTIONS)
    return [{q: own[q] for q, _ in common if q in own} for own in members]


def trial(learners: FirstAttempts, dice: Random) -> Counter[str]:
    items = analyse(learners)
    counts = Counter(questions=len(items), alarms=sum(item.suspect for item in items))
    for item in dice.sample(items, min(len(items), _QUESTIONS)):
        name = item.question_id
        counts["spoilt"] += 1
        for fault, share in (("inverted", 1), ("distractor", 1 / 3)):
            spoilt = [
                own | {name: not own[name] and dice.random() < share} if name in own else own
                for own in learners
            ]
            found = next(each for each in analyse(spoilt) if each.question_id == name)
            counts[fault] += found.suspect
            counts[f"{fault}, missed yet checked"] += found.checked and not found.suspect
    return counts


def main(paths: list[str]) -> None:
    for path in paths:
        learners, dice = first_attempts(path), Random(0)
        classes = [a_class(learners, dice) for _ in range(_CLASSES)]
        for size, logs in (("whole", [learners]), ("classes", classes)):
            counts = sum((trial(log, dice) for log in logs), Counter[str]())
            print(f"{path}, {size}: {counts['alarms']} false alarms of {counts['questions']}")
            for fault in ("inverted", "distractor"):
                print(
                    f"  {fault}: caught {counts[fault]} of {counts['spoilt']},",
                    f"and {counts[f'{fault}, missed yet checked']} missed ones count as checked",
                    flush=True,
                )


if __name__ == "__main__":
    main(sys.argv[1:])
