"""ONNX Runtime sessions on the device that was asked for, and never silently on another."""

from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from models.errors import DeviceError
from models.interface import Device

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"

# An LSTM, a matrix product and a sigmoid, which need cuDNN, cuBLAS and a kernel for the card.
# tests/models/test_cuda_probe.py has it as text.
PROBE = Path(__file__).with_name("probe.onnx")

Arrays = Mapping[str, NDArray[Any]]


class Graph:
    """One loaded ONNX graph. Its weights go to the device once, when it is loaded."""

    def __init__(self, stored: bytes, provider: str, threads: int) -> None:
        options = ort.SessionOptions()
        # An arena never shrinks, and is no faster than the process's own heap.
        options.enable_cpu_mem_arena = False
        # Left alone, the pool is sized to the host and not to the container.
        options.intra_op_num_threads = threads
        options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # A memory plan is kept for every input shape, and ours hardly repeat.
        options.enable_mem_pattern = False
        # TF32 keeps ten bits of a product, too few for replicas to agree within 1e-4.
        providers = [(CUDA, {"use_tf32": "0"}), CPU] if provider == CUDA else [CPU]
        # From bytes, a graph cannot pull in other files as external data.
        self._session = ort.InferenceSession(stored, options, providers, enable_fallback=False)
        self._session._model_bytes = None  # A copy of the file, kept only for a fallback.
        self.provider: str = self._session.get_providers()[0]
        if self.provider != provider:
            raise DeviceError(
                "CUDA did not load. Check the NVIDIA driver, and that the CUDA and cuDNN "
                "libraries are the versions that onnxruntime-gpu was built for."
            )
        self.inputs: list[str] = [node.name for node in self._session.get_inputs()]
        self.outputs: dict[str, Any] = {node.name: node for node in self._session.get_outputs()}
        self._output_names = list(self.outputs)

    def run(self, inputs: Arrays) -> list[NDArray[Any]]:
        if self.provider == CUDA:
            return self.run_bound(inputs, "cuda")
        outputs: list[NDArray[Any]] = self._session.run(self._output_names, inputs)
        return outputs

    def run_bound(self, inputs: Arrays, device: str) -> list[NDArray[Any]]:
        """Run through I/O binding: one copy of each input to `device`, and one back."""
        binding = self._session.io_binding()  # One a call, as calls come from several threads.
        values = {
            name: ort.OrtValue.ortvalue_from_numpy(array, device) for name, array in inputs.items()
        }
        for name, value in values.items():
            binding.bind_ortvalue_input(name, value)
        for name in self._output_names:
            binding.bind_output(name, device)
        self._session.run_with_iobinding(binding)
        outputs: list[NDArray[Any]] = binding.copy_outputs_to_cpu()
        return outputs


def check_device(device: Device) -> None:
    """Raise `DeviceError` if `cuda` is asked for and a graph does not really run on it."""
    if device != "cuda":
        return
    if CUDA not in ort.get_available_providers():
        raise DeviceError(f"CUDA cannot be used: {_why_no_cuda_build()}")
    ort.preload_dlls()
    try:
        # Loading proves little: cuDNN and the card's kernels are looked for at the first run.
        found, expected = _run_probe(CUDA), _run_probe(CPU)
    except DeviceError:
        raise
    except Exception as error:  # ONNX Runtime's errors have no base class of their own.
        raise DeviceError(f"CUDA cannot run a model: {error}") from error
    if not np.allclose(found, expected, rtol=0, atol=1e-4):
        raise DeviceError("CUDA computes other results than the CPU. Check the NVIDIA driver.")


def choose_provider(device: Device) -> str:
    if device == "cpu":
        return CPU
    try:
        check_device("cuda")
    except DeviceError:
        if device == "cuda":
            raise
        return CPU
    return CUDA


def _run_probe(provider: str) -> NDArray[Any]:
    steps = np.linspace(-1, 1, 12, dtype=np.float32).reshape(3, 2, 2)
    return Graph(PROBE.read_bytes(), provider, threads=1).run({"steps": steps})[0]


def _why_no_cuda_build() -> str:
    if all(list(distributions(name=name)) for name in ("onnxruntime", "onnxruntime-gpu")):
        return (
            "onnxruntime and onnxruntime-gpu are both installed, and the CPU build hides the "
            "other. Uninstall both, then install onnxruntime-gpu alone."
        )
    return (
        "this build of ONNX Runtime has no CUDA provider. Uninstall onnxruntime and install "
        "onnxruntime-gpu, or set KTSERVE_DEVICE to cpu or auto."
    )
