"""What live estimates add to a model's calls: `python -m benchmarks.live BUNDLE`.

The answers are simulated. Times are of the CPU, the least of several calls.
"""

import sys
import time
from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np

from models.bundle import read_questions
from models.interface import Interaction, Question
from models.live.evidence import observe
from models.live.learning import learn
from models.live.model import Live
from models.live.refit import History, refit
from models.runtime.bundle_model import load_model
from models.starter import Starter

LEARNERS = 64
QUESTIONS = 500_000


def milliseconds(call):
    return 1000 * min(repeat(call, number=1, repeat=15, timer=time.process_time))


def main(bundle):
    base, known, random = load_model(bundle), read_questions(bundle), np.random.default_rng(0)
    bank = known + [Question(f"q{n}", (f"s{n % 100}",)) for n in range(QUESTIONS - len(known))]
    answers = [Interaction(*question, random.random() < 0.7) for question in bank]
    started = time.process_time()
    estimates = refit(Starter(), (History(answers[n : n + 100]) for n in range(0, QUESTIONS, 100)))
    print(f"refit over starter, {QUESTIONS:,} answers: {time.process_time() - started:.1f} s")

    def some(items, count):
        return [[items[n] for n in random.choice(len(known), count)] for _ in range(LEARNERS)]

    live, past, new, asked = (
        Live(base, estimates),
        some(answers, 200),
        some(answers, 1),
        some(bank, 20),
    )
    for name, model in (("base", base), ("live", live)):
        states = model.advance([model.initial_state()] * LEARNERS, past)
        calls = {
            "advance 64 by one": partial(model.advance, states, new),
            "predict 20 for one": partial(model.predict, states[:1], asked[:1]),
            "predict 20 for 64": partial(model.predict, states, asked),
            "predict 16,000 for one": partial(model.predict, states[:1], [bank[:16_000]]),
        }
        print(f"{name}: a state has {len(states[0]):,} bytes")
        for title, call in calls.items():
            print(f"  {title}: {milliseconds(call):.2f} ms")

    for count in (100, 10_000):
        state = live.advance([live.initial_state()], [answers[:count]])
        step, ask = partial(live.advance, state, new[:1]), partial(live.predict, state, asked[:1])
        print(f"a learner with {count:,} questions: a state has {len(state[0]):,} bytes")
        print(f"  advance: {milliseconds(step):.2f} ms; predict 20: {milliseconds(ask):.2f} ms")

    gather = partial(observe, live, states[:20], new[:20])
    step = partial(learn, live.estimates, gather())
    print(f"observe 20: {milliseconds(gather):.2f} ms; learn: {milliseconds(step):.2f} ms")
    print(f"apply: {milliseconds(partial(live.estimates.updated, step())):.2f} ms")
    print(f"bytes: delta {len(step().to_bytes()):,}, whole {len(estimates.to_bytes()):,}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
