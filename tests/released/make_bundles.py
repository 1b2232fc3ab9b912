"""Trains a tiny bundle of each model on simulated answers. See `make.py`."""

import csv
import math
import random
import sys
from datetime import UTC, datetime, timedelta

from tests.support.processes import ktserve

RELEASE = sys.argv[1]
FIRST = RELEASE == "0.1.0"
SKILLS = {f"q{n}": [f"s{n % 3}", *(["s0"] if n == 7 else [])] for n in range(8)}
SKILLS["odd-cafe\u0301"] = ["odd-ge\u0301o"]
BANK = [{"question_id": name, "skills": skills} for name, skills in SKILLS.items()]
SMALL = {"epochs": 3, "units": 4, "learning_rate": 0.02}
ATTENDING = SMALL | {"layers": 1, "heads": 2, "window": 8}
SETTINGS = {
    "qdkt-plus": SMALL,
    "logistic": {},
    "qdkt": SMALL,
    "dkt": SMALL,
    "static-dkt": SMALL,
    "bertkt": ATTENDING,
    "static-bertkt": ATTENDING,
} | ({} if FIRST else {"bkt": {"epochs": 3}})


def write_simulated_log(path):
    """Success rises with ability and practice, and falls with the question's number."""
    chance, start = random.Random(0), datetime(2025, 1, 6, tzinfo=UTC)
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        extras = [] if FIRST else ["score", "duration_seconds", "hints"]
        rows.writerow(["learner_id", "question_id", "correct", "skills", "timestamp", *extras])
        for learner in range(150):
            ability, time = chance.gauss(0, 1), start
            for step in range(20):
                n = chance.randrange(len(SKILLS))
                time += timedelta(seconds=chance.choice([20, 90, 4000, 200_000]))
                right = chance.random() < 1 / (1 + math.exp(n / 3 - 1 - ability - step / 20))
                question = list(SKILLS)[n]
                skills = "|".join(SKILLS[question])
                row = [f"sim{learner}", question, int(right), skills, time.isoformat()]
                if extras:
                    row += [1 if right else step % 3 / 4, 5 + n * step, 0 if right else step % 4]
                rows.writerow(row)


def make_bundles(folder):
    log = folder.with_name("simulated.csv")
    write_simulated_log(log)
    for model, settings in SETTINGS.items():
        options = [f"--set={name}={value}" for name, value in settings.items()]
        ktserve("train", log, "--model", model, "--out", folder / model, *options)
