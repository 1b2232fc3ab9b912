"""The service under `auto`, with the CPU passed off as a GPU."""

import gc
from functools import partial

import pytest

from models.runtime import routing
from models.runtime.device import CPU, CUDA
from tests.support.requests import answer, chances, metric, ok, post
from tests.support.stand_in_gpu import pass_off_the_cpu_as_cuda


def test_it_says_what_runs_where_and_outlives_the_gpu(model, start_replica, monkeypatch):
    runs, broken = [], []

    def on_results(results):
        if broken:
            raise RuntimeError("out of memory")
        runs.append(None)
        return results

    pass_off_the_cpu_as_cuda(monkeypatch, on_results)
    # By this clock, each run on the GPU takes less than no time.
    timed = partial(routing.RoutedModel, clock=lambda: -len(runs))
    monkeypatch.setattr(routing, "RoutedModel", timed)
    monkeypatch.setenv("KTSERVE_LEARN", "off")
    gc.collect()
    client = start_replica()
    ready = ok(client.get("/readyz"))
    assert (ready["provider"], ready["routed_to_gpu"]) == (CUDA, [])

    post(client, answer("ada"))
    calls = partial(metric, client, "ktserve_model_call_seconds_count", call="predict")
    on_cpu, on_gpu = calls(device="cpu"), calls(device="cuda")
    first, *later = (chances(client, "ada", "q1", "q2", "q3", "q4") for _ in range(6))
    assert later == [pytest.approx(first, abs=1e-4)] * 5
    assert (calls(device="cpu") - on_cpu, calls(device="cuda") - on_gpu) == (2, 4)
    assert "predict: 1+ learners, 4+ questions" in ok(client.get("/readyz"))["routed_to_gpu"]

    broken.append(True)
    assert chances(client, "ada", "q1", "q2", "q3", "q4") == pytest.approx(first, abs=1e-4)
    ready = ok(client.get("/readyz"))
    assert (ready["provider"], ready["routed_to_gpu"]) == (CPU, [])
