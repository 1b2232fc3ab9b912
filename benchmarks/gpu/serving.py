"""A loaded model's results and speed, and the same bundle behind the API."""

import random
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from timeit import Timer

import numpy as np

from models.interface import Interaction
from tests.support.processes import Api, ktserve
from tests.support.requests import answer, chances, ok, post


def histories(questions, learners, length):
    draw = random.Random(0)
    return [
        [Interaction(*each, draw.random() < 0.65) for each in draw.choices(questions, k=length)]
        for _ in range(learners)
    ]


def results(model, questions, learners):
    """The probabilities that all three graphs give, for the same simulated learners each time."""
    empty, played = [model.initial_state()] * learners, histories(questions, learners, 50)
    _, scores = model.score(empty, played)
    return np.hstack(
        [scores, model.predict(model.advance(empty, played), [questions[:20]] * learners)]
    )


def microseconds_a_learner(model, questions, learners):
    empty = [model.initial_state()] * learners
    states = model.advance(empty, histories(questions, learners, 10))
    steps, replays = (histories(questions, learners, length) for length in (1, 100))
    asked = [random.choices(questions, k=20) for _ in empty]
    work = {
        "advance by 1": lambda: model.advance(states, steps),
        "replay 100": lambda: model.advance(empty, replays),
        "predict 20": lambda: model.predict(states, asked),
    }
    repeats = max(2, 64 // learners)
    return {
        name: 1e6 * min(Timer(call).repeat(repeats, number=1)) / learners
        for name, call in work.items()
    }


@contextmanager
def serving(bundle, device, learn="on"):
    """A client of `ktserve serve`, on SQLite, with the bundle as its model."""
    with TemporaryDirectory() as folder:
        settings = {"DATA_DIR": folder, "DATABASE_URL": "", "REDIS_URL": "", "BUNDLE_URL": ""}
        settings |= {"DEVICE": device, "LEARN": learn}
        environment = {f"KTSERVE_{name}": value for name, value in settings.items()}
        ktserve("models", "add", bundle, "--activate", **environment)
        with Api("--no-train", **environment) as api:
            yield api.client


def served(bundle, device, history, questions):
    """What `ktserve serve` predicts after a history, and what it reports of itself."""
    with serving(bundle, device, learn="off") as client:
        post(client, [answer("l1", each.question_id, each.correct) for each in history])
        found = chances(client, "l1", *(each.id for each in questions))
        return np.array(found), ok(client.get("/readyz"))
