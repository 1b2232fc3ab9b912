"""Devices that take no real time, and the CPU passed off as a GPU."""

import numpy as np

from models.runtime.device import CPU, CUDA, ort
from models.starter import Starter

# Milliseconds on the CPU and on CUDA, by learners and each one's items: the H100's table in
# docs/performance.md.
MEASURED = {
    "qdkt-plus": {
        ("advance", 1, 1): (0.56, 2.4),
        ("advance", 64, 1): (1.3, 2.9),
        ("advance", 1024, 1): (20, 14),
        ("advance", 1, 10_000): (198, 282),
        ("advance", 16, 100): (10, 5.8),
        ("advance", 256, 100): (151, 15),
        ("predict", 1, 1): (0.31, 1.5),  # Not measured: taken to cost what 20 questions do.
        ("predict", 1, 20): (0.31, 1.5),
        ("predict", 64, 20): (2.0, 1.7),
        ("predict", 1, 16_000): (28, 5.3),
        ("predict", 100, 1000): (126, 13),
    },
    "qdkt": {
        ("advance", 1, 1): (0.11, 0.49),
        ("advance", 64, 1): (0.27, 0.68),
        ("advance", 1024, 1): (4.1, 2.1),
        ("advance", 1, 10_000): (29, 149),
        ("advance", 16, 100): (4.0, 3.1),
        ("advance", 256, 100): (47, 13),
        ("predict", 1, 1): (0.07, 0.34),
        ("predict", 1, 20): (0.07, 0.34),
        ("predict", 64, 20): (0.30, 0.59),
        ("predict", 1, 16_000): (5.8, 5.5),
        ("predict", 100, 1000): (21, 13),
    },
}


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


class StandIn(Starter):
    """Moves the clock on by the table's time. Every result is the name of its provider."""

    def __init__(self, provider, table, clock):
        super().__init__()
        self.provider, self._table, self._clock = provider, table, clock
        self.slowdown, self.delays, self.error = 1, [], None

    def advance(self, states, histories):
        return self._spend("advance", len(states), len(histories[0]))

    score = advance

    def predict_rows(self, states, asked, lengths, at=None):
        return np.array([self._spend("predict", len(states), lengths[0])])

    def _spend(self, *shape):
        if self.error:
            raise self.error
        self._clock.now += self.slowdown * self._table[shape][self.provider == CUDA] / 1000
        self._clock.now += self.delays.pop(0) if self.delays else 0
        return self.provider


def pass_off_the_cpu_as_cuda(monkeypatch, on_results=lambda results: results):
    """Every graph loads on CUDA, and its results there pass through the given function."""

    class Session(ort.InferenceSession):
        def __init__(self, graph, options, providers, **more):
            super().__init__(graph, options, [CPU], **more)
            self.claimed = [CUDA, CPU] if len(providers) > 1 else [CPU]

        def get_providers(self):
            return self.claimed

    monkeypatch.setattr(ort, "InferenceSession", Session)
    monkeypatch.setattr(ort, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(ort, "preload_dlls", lambda: None)
    monkeypatch.setattr(
        "models.runtime.device.Graph.run_bound",
        lambda graph, inputs, _: on_results(graph._session.run(None, inputs)),
    )
