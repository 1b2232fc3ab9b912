"""The API's routes under `cpu` and under `auto`, from two servers that get the same requests."""

import random
import time
from contextlib import ExitStack
from statistics import median

from benchmarks.gpu.serving import serving
from tests.support.requests import answer, ok, post

DEVICES = ("cpu", "auto")
_HISTORY, _ARRAY, _TABLE_LEARNERS, _TABLE_QUESTIONS = 50, 1000, 100, 200


def requests(questions, learners):
    """By route, how many requests make a round, and a function that draws the next one."""
    draw, names = random.Random(0), [f"l{n}" for n in range(learners)]

    def some(count):
        return draw.sample(questions, min(count, len(questions)))

    def given(learner):
        return answer(learner, draw.choice(questions), draw.random() < 0.65)

    def get(path, **params):
        return "GET", f"/learners/{draw.choice(names)}/{path}", {"params": params}

    def send(path, body):
        return "POST", path, {"json": body}

    def turn():
        last = {"question_id": draw.choice(questions), "correct": draw.random() < 0.65}
        return send(f"/learners/{draw.choice(names)}/next", {"answer": last})

    def table():
        rows = draw.sample(names, min(_TABLE_LEARNERS, learners))
        return send("/predictions", {"learner_ids": rows, "question_ids": some(_TABLE_QUESTIONS)})

    def array():
        return send("/interactions", [given(draw.choice(names)) for _ in range(_ARRAY)])

    return {
        "20 predictions": (50, lambda: get("predictions", question_id=some(20))),
        "all predictions": (10, lambda: get("predictions", limit=len(questions))),
        "a table of predictions": (2, table),
        "recommendations": (20, lambda: get("recommendations")),
        "one answer": (50, lambda: send("/interactions", given(draw.choice(names)))),
        "/next": (20, turn),
        "an array of answers": (2, array),
    }


def compare(bundle, questions, learners, rounds):
    """By route, each device's milliseconds a request, and `auto`'s time as a multiple of `cpu`'s.

    Both are medians over the rounds. A round counts whole, with any trials of the slower device.
    """
    with ExitStack() as running:
        clients = {each: running.enter_context(serving(bundle, each)) for each in DEVICES}
        routes = requests(questions, learners)
        for _ in range(max(1, learners * _HISTORY // _ARRAY)):
            _, _, seeded = routes["an array of answers"][1]()
            for client in clients.values():
                post(client, seeded["json"])
        found = {}
        for route, (count, request) in routes.items():
            _, *timed = (_round(clients, request, count) for _ in range(1 + rounds))
            found[route] = {each: median(own[each] for own in timed) for each in DEVICES}
            found[route]["ratio"] = median(own["auto"] / own["cpu"] for own in timed)
        return found, ok(clients["auto"].get("/readyz"))["routed_to_gpu"]


def _round(clients, request, count):
    """The servers take turns at going first, so that a drift touches both alike."""
    milliseconds = dict.fromkeys(DEVICES, 0.0)
    for nth in range(count):
        method, path, arguments = request()
        for device in DEVICES[:: -1 if nth % 2 else 1]:
            began = time.perf_counter()
            response = clients[device].request(method, path, **arguments)
            milliseconds[device] += 1000 * (time.perf_counter() - began) / count
            response.raise_for_status()
    return milliseconds
