"""The choice of device, with the CPU standing in for a sound GPU and for broken ones."""

import os

import onnx
import pytest
import torch

from models.errors import DeviceError
from models.runtime.device import CPU, CUDA, PROBE, choose_provider
from tests.support.stand_in_gpu import pass_off_the_cpu_as_cuda
from training.hardware import torch_device

# To change the probe: onnx.save(onnx.parser.parse_model(PROBE_TEXT), PROBE)
PROBE_TEXT = """
<ir_version: 8, opset_import: ["": 18]>
probe (float[3, 2, 2] steps) => (float[1, 2, 2] probability)
<
    float[1, 4, 2] input_weights = {0.5, -0.25, 0.75, 0.5, -0.5, 0.25, 1.0, 0.5},
    float[1, 4, 1] recurrent_weights = {0.5, -0.5, 0.25, 0.75},
    float[1, 2] output_weights = {2.0, -3.0}
>
{
    every, last = LSTM<hidden_size = 1>(steps, input_weights, recurrent_weights)
    logits = MatMul(last, output_weights)
    probability = Sigmoid(logits)
}
"""


def test_the_shipped_probe_is_the_graph_above():
    assert onnx.load(PROBE).graph == onnx.parser.parse_model(PROBE_TEXT).graph


def no_cudnn(*_):
    raise RuntimeError("cuDNN is unavailable")


def test_serving_takes_cuda_that_runs(monkeypatch):
    pass_off_the_cpu_as_cuda(monkeypatch)
    assert choose_provider("auto") == choose_provider("cuda") == CUDA


@pytest.mark.parametrize(
    ("on_results", "cause"),
    [(no_cudnn, "cuDNN is unavailable"), (lambda results: [results[0] * 0], "other results")],
)
def test_serving_leaves_cuda_that_loads_but_does_not_run(monkeypatch, on_results, cause):
    pass_off_the_cpu_as_cuda(monkeypatch, on_results)
    assert choose_provider("auto") == CPU
    with pytest.raises(DeviceError, match=cause):
        choose_provider("cuda")


@pytest.fixture
def listed_gpu(monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.nn.Module, "to", lambda module, _: module)
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, _: tensor)


def test_training_takes_a_gpu_that_runs(listed_gpu):
    assert torch_device("auto").type == torch_device("cuda").type == "cuda"
    assert torch_device("cpu").type == "cpu"


def test_training_leaves_a_gpu_that_is_listed_but_does_not_run(listed_gpu, monkeypatch):
    monkeypatch.setattr(torch.nn.LSTM, "forward", no_cudnn)
    assert torch_device("auto").type == "cpu"
    with pytest.raises(DeviceError, match="cuDNN is unavailable"):
        torch_device("cuda")
