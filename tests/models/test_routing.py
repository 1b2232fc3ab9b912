"""`auto` with a GPU, whose stand-in takes the times that an H100 took, on a clock of its own."""

import gc
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.kinds import DEFAULT_MODEL
from models.runtime.bundle_model import BundleModel, load_model
from models.runtime.device import CPU, CUDA
from models.runtime.routing import RoutedModel, routed, shapes_on_gpu
from tests.support.stand_in_gpu import MEASURED, Clock, StandIn, pass_off_the_cpu_as_cuda
from training.data.holdout import held_out
from training.evaluation.evaluate import predict_log

LONE, WIDE, LONG = ("advance", 1, 1), ("advance", 256, 100), ("advance", 1, 10_000)


class Machine:
    def __init__(self, kind="qdkt-plus", first_on_gpu=()):
        self.clock = Clock()
        self.cpu, self.gpu = (StandIn(each, MEASURED[kind], self.clock) for each in (CPU, CUDA))
        self.gpu.delays = list(first_on_gpu)
        self.model = RoutedModel(self.cpu, self.gpu, self.clock)
        self.clock.now = 0

    def call(self, shape):
        """Gives the provider that ran it."""
        call, learners, length = shape
        if call == "predict":
            return self.model.predict_rows([b""] * learners, None, [length] * learners)[0]
        return getattr(self.model, call)([b""] * learners, [range(length)] * learners)

    def calls(self, shape, count):
        return Counter(self.call(shape) for _ in range(count))


@pytest.mark.parametrize("kind", MEASURED)
def test_each_shape_of_a_mixed_load_takes_little_more_than_on_its_faster_device(kind):
    machine, spent = Machine(kind), Counter()
    for shape in list(MEASURED[kind]) * 500:
        began = machine.clock()
        machine.call(shape)
        spent[shape] += machine.clock() - began
    for shape, milliseconds in MEASURED[kind].items():
        assert spent[shape] * 1000 / 500 < 1.06 * min(milliseconds), shape


def test_the_choice_follows_the_machine_and_not_the_shape():
    machine = Machine()
    machine.cpu.slowdown = 10
    assert machine.calls(LONE, 100)[CUDA] > 90
    machine = Machine()
    machine.gpu.slowdown = 20
    assert machine.calls(WIDE, 100)[CPU] > 90


@pytest.mark.parametrize("shape", [LONE, ("advance", 64, 1), ("predict", 1, 20)])
def test_small_calls_never_pay_for_a_trial_even_after_a_slow_first_one(shape):
    machine = Machine()
    machine.cpu.delays = [1]
    assert machine.calls(shape, 2000) == {CPU: 2000}


def test_a_warm_up_does_not_count():
    machine = Machine(first_on_gpu=[5])
    machine.gpu.delays = [5]
    assert machine.calls(WIDE, 100) == {CPU: 2, CUDA: 98}


@given(st.sampled_from([(WIDE, CUDA), (LONG, CPU)]), st.integers(0, 20), st.floats(0, 60))
def test_one_noisy_timing_changes_nothing(case, place, delay):
    (shape, faster), machine = case, Machine()
    for device in (machine.cpu, machine.gpu):
        device.delays = [0] * place + [delay]
    assert machine.calls(shape, 40)[faster] == 38


def test_a_gpu_that_is_busy_for_a_while_is_left_and_then_taken_again():
    machine = Machine()
    machine.calls(WIDE, 20)
    machine.gpu.slowdown = 30
    assert machine.calls(WIDE, 100)[CPU] > 90
    machine.gpu.slowdown = 1
    machine.calls(WIDE, 150)
    assert machine.calls(WIDE, 100)[CUDA] > 95


def test_scoring_is_timed_apart_from_advancing():
    machine = Machine()
    machine.calls(WIDE, 10)
    assert machine.calls(("score", 256, 100), 10) == {CPU: 2, CUDA: 8}


def test_a_call_that_fails_on_the_gpu_is_answered_and_the_gpu_copy_is_freed(caplog):
    machine = Machine()
    machine.calls(WIDE, 10)
    assert machine.model.provider == CUDA
    assert "advance: 256+ learners, 16384+ answers" in shapes_on_gpu()
    machine.gpu.error = RuntimeError("out of memory")
    copy, machine.gpu = weakref.ref(machine.gpu), None
    assert machine.calls(WIDE, 10) == {CPU: 10}
    assert machine.model.provider == CPU
    assert caplog.text.count("out of memory") == 1
    gc.collect()
    assert copy() is None
    assert not shapes_on_gpu()


def test_a_call_that_fails_on_both_devices_is_not_held_against_the_gpu():
    machine = Machine()
    machine.calls(WIDE, 10)
    machine.cpu.error = machine.gpu.error = ValueError("a state of another size")
    with pytest.raises(ValueError, match="another size"):
        machine.call(WIDE)
    machine.cpu.error = machine.gpu.error = None
    assert machine.call(WIDE) == CUDA


def test_a_model_that_the_gpu_has_no_room_for_is_served_by_the_cpu(caplog):
    machine = Machine()
    machine.gpu.error = RuntimeError("out of memory")
    assert routed(machine.cpu, lambda: machine.gpu) is machine.cpu
    assert "out of memory" in caplog.text


def test_only_auto_with_a_gpu_routes(bundle_of, monkeypatch):
    bundle = bundle_of(DEFAULT_MODEL)
    monkeypatch.setattr("models.runtime.device.ort.get_available_providers", lambda: [CPU])
    plain = load_model(bundle, "auto")
    pass_off_the_cpu_as_cuda(monkeypatch)
    always, both = load_model(bundle, "cuda"), load_model(bundle, "auto")
    assert (type(plain), plain.provider) == (BundleModel, CPU)
    assert (type(always), always.provider) == (BundleModel, CUDA)
    assert (type(both), both.footprint) == (RoutedModel, plain.footprint)


def test_threads_get_the_cpus_results_while_the_gpu_runs_and_when_it_fails(
    bundle_of, course, monkeypatch
):
    bundle, log, runs = bundle_of(DEFAULT_MODEL), held_out(course), []
    expected = predict_log(load_model(bundle), log)

    def soon_out_of_memory(results):
        runs.append(None)
        if len(runs) > 60:
            raise RuntimeError("out of memory")
        return results

    pass_off_the_cpu_as_cuda(monkeypatch, soon_out_of_memory)
    # By this clock, each run on the GPU takes less than no time.
    model = RoutedModel(load_model(bundle), load_model(bundle, "cuda"), lambda: -len(runs))
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda _: predict_log(model, log), range(60)):
            np.testing.assert_allclose(found, expected, atol=1e-6)
    assert model.provider == CPU
