"""`auto` with a GPU: each call goes to the device that has been faster for calls of its shape."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from threading import Lock
from typing import Literal, NamedTuple, TypeVar
from weakref import WeakSet

from prometheus_client import Histogram

from models.interface import (
    Interaction,
    LookedUp,
    Model,
    Probabilities,
    Question,
    look_up_and_predict,
)

logger = logging.getLogger(__name__)

T = TypeVar("T")
Clock = Callable[[], float]
Where = Literal["cpu", "cuda"]

CALL_SECONDS = Histogram(
    "ktserve_model_call_seconds",
    "Calls of trained models that `auto` routed, by the device that ran them.",
    ["call", "device"],
    buckets=(0.001, 0.01, 0.1, 1),
    registry=None,
)

# A warm-up or a busy moment only ever adds time, so a device is judged by the best of its latest
# timings, and never by a single one.
_FEWEST_TIMINGS, _MOST_TIMINGS = 2, 8
# The share of a shape's time that is spent on timing the slower device again.
_TRIAL_SHARE = 0.02

_loaded: "WeakSet[RoutedModel]" = WeakSet()
_lock = Lock()  # Over that and all timings. It is never held during a call.


class Shape(NamedTuple):
    """Sizes are rounded down to a power of two. Items are answers or questions."""

    call: str
    learners: int
    items: int
    longest: int  # One long history is run step after step, however many rows stand beside it.

    def __str__(self) -> str:
        items = "questions" if self.call == "predict" else "answers"
        return f"{self.call}: {self.learners}+ learners, {self.items}+ {items}"


class _Timings:
    """Of one shape, in seconds an item."""

    def __init__(self) -> None:
        self._latest: dict[Where, list[float]] = {"cpu": [], "cuda": []}
        self._saved = 0.0

    def best(self, where: Where) -> float:
        return min(self._latest[where], default=math.inf)

    def gpu_wins(self) -> bool:
        return self.best("cuda") < self.best("cpu")

    def choose(self, gpu_floor: float) -> Where:
        """The GPU is never tried where the CPU is done before the GPU's smallest call would be."""
        if len(self._latest["cpu"]) < _FEWEST_TIMINGS or self.best("cpu") <= gpu_floor:
            return "cpu"
        if len(self._latest["cuda"]) < _FEWEST_TIMINGS:
            return "cuda"
        faster, slower = sorted(self._latest, key=self.best)
        self._saved += _TRIAL_SHARE * self.best(faster)
        if self._saved < self.best(slower):
            return faster
        self._saved = 0
        return slower

    def add(self, where: Where, seconds: float) -> None:
        self._latest[where] = [*self._latest[where], seconds][-_MOST_TIMINGS:]


class RoutedModel:
    """Meets `Model`, with one bundle loaded on both devices. States pass freely between them."""

    def __init__(self, cpu: Model, gpu: Model, clock: Clock = time.perf_counter) -> None:
        self.version, self.granularity = cpu.version, cpu.granularity
        self.knows, self.questions = cpu.knows, cpu.questions
        self.initial_state, self.look_up = cpu.initial_state, cpu.look_up
        # A limit on loaded models holds for each device. On their sum, it would halve the courses
        # that stay loaded, and a GPU would slow a service that has many.
        self.footprint = max(cpu.footprint, gpu.footprint)
        self._cpu, self._clock = cpu, clock
        self._gpu: Model | None = gpu
        self._timings = defaultdict[Shape, _Timings](_Timings)
        self._floors = _smallest_calls(gpu, clock)
        with _lock:
            _loaded.add(self)

    @property
    def provider(self) -> str:
        return (self._gpu or self._cpu).provider

    def advance(
        self, states: Sequence[bytes], histories: Sequence[Sequence[Interaction]]
    ) -> list[bytes]:
        lengths = list(map(len, histories))
        return self._run("advance", lengths, lambda model: model.advance(states, histories))

    def score(
        self, states: Sequence[bytes], histories: Sequence[Sequence[Interaction]]
    ) -> tuple[list[bytes], list[Probabilities]]:
        lengths = list(map(len, histories))
        return self._run("score", lengths, lambda model: model.score(states, histories))

    predict = look_up_and_predict

    def predict_rows(
        self,
        states: Sequence[bytes],
        asked: LookedUp,
        lengths: Sequence[int],
        at: Sequence[float | None] | None = None,
    ) -> Probabilities:
        return self._run(
            "predict", lengths, lambda model: model.predict_rows(states, asked, lengths, at)
        )

    def _run(self, call: str, lengths: Sequence[int], work: Callable[[Model], T]) -> T:
        gpu, items = self._gpu, sum(lengths)
        if not items:
            return work(self._cpu)
        sizes = len(lengths), items, max(lengths)
        shape = Shape(call, *(1 << (int(size).bit_length() - 1) for size in sizes))
        with _lock:
            timings = self._timings[shape]
            wanted = timings.choose(self._floors[call] / items)

        def timed(where: Where, model: Model) -> T:
            began = self._clock()
            result = work(model)
            seconds = self._clock() - began
            with _lock:
                timings.add(where, seconds / items)
            CALL_SECONDS.labels(call, where).observe(seconds)
            return result

        if gpu is None or wanted == "cpu":
            return timed("cpu", self._cpu)
        try:
            return timed("cuda", gpu)
        except Exception as error:  # ONNX Runtime's errors have no base class of their own.
            result = timed("cpu", self._cpu)  # If this fails too, the fault is not the GPU's.
            # This frees its sessions' memory. The error itself would keep them, by its traceback.
            self._gpu, cause = None, str(error)
            logger.warning("Model %s leaves the GPU, where a call failed: %s", self.version, cause)
            return result


def routed(cpu: Model, load_on_gpu: Callable[[], Model]) -> Model:
    """The model on both devices, or on the CPU alone if the GPU cannot take it."""
    try:
        return RoutedModel(cpu, load_on_gpu())
    except Exception as error:
        logger.warning("Model %s stays off the GPU, where it failed: %s", cpu.version, error)
        return cpu


def shapes_on_gpu() -> list[str]:
    """The calls for which the GPU is the faster device, with any model of this process."""
    with _lock:
        models = [model for model in _loaded if model._gpu]
        found = {s for model in models for s, own in model._timings.items() if own.gpu_wins()}
    return list(dict.fromkeys(map(str, sorted(found))))


def _smallest_calls(model: Model, clock: Clock) -> dict[str, float]:
    """The seconds that no call can beat. Scoring is a step and more, and loads a graph to do it."""
    state, answer = [model.initial_state()], [[Interaction("", (), True)]]

    def best(call: Callable[[], object]) -> float:
        seconds = math.inf
        for _ in range(_MOST_TIMINGS):
            began = clock()
            call()
            seconds = min(seconds, clock() - began)
        return seconds

    step = best(lambda: model.advance(state, answer))
    read = best(lambda: model.predict(state, [[Question(None)]]))
    return {"advance": step, "score": step, "predict": read}
