"""Runs any bundle on ONNX Runtime. It knows the graphs' inputs and outputs, and no model."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from models.bundle import ADVANCE, PREDICT, SCORE, read_manifest, read_vocabulary
from models.errors import BundleError, DeviceError
from models.interface import (
    EXTRAS,
    Device,
    Interaction,
    LookedUp,
    Model,
    Probabilities,
    Question,
    look_up_and_predict,
    split,
)
from models.runtime.blocks import exact_blocks, padded_blocks
from models.runtime.device import CPU, CUDA, Arrays, Graph, choose_provider
from models.runtime.routing import routed
from models.vocabulary import Indices

# The graphs take each part of the state as `state.PART`; those that move it give `next.PART`.
STATE = "state."
NEXT = "next."

# One call of a graph holds at most this many learners, and skill tags over all its questions.
_MAX_ROWS = {CPU: 256, CUDA: 4096}
_MAX_TAGS_ASKED = {CPU: 16_384, CUDA: 524_288}
_MAX_TAGS_ANSWERED = {CPU: 2048, CUDA: 524_288}
# A network may compare each answer of a call with every other.
_MAX_STEPS = 128

# Measured: a session holds its weights, and this for its nodes.
_SESSION_BYTES, _QUESTION_BYTES = 5 << 19, 250

# A server seldom scores, so only the models that did so last have a session for it.
_scoring_graph = lru_cache(maxsize=2)(Graph)

_DTYPES = {
    "tensor(float16)": "<f2",
    "tensor(float)": "<f4",
    "tensor(double)": "<f8",
    "tensor(int16)": "<i2",
    "tensor(int32)": "<i4",
    "tensor(int64)": "<i8",
}


def load_model(path: Path, device: Device = "cpu", threads: int = 1) -> Model:
    """Check a bundle and load it. `threads` is the most that one call will use."""
    provider = choose_provider(device)
    if device == "auto" and provider == CUDA:
        return routed(BundleModel(path, CPU, threads), lambda: BundleModel(path, CUDA, threads))
    return BundleModel(path, provider, threads)


class BundleModel:
    """Meets `Model`. A state is the parts that the graphs name, packed as one record."""

    def __init__(self, path: Path, provider: str, threads: int) -> None:
        manifest = read_manifest(path)
        self.version = manifest.version
        self.granularity = manifest.granularity
        self._vocabulary = read_vocabulary(path)
        stored = {name: (path / name).read_bytes() for name in (ADVANCE, PREDICT, SCORE)}
        self._stored_score, self._threads = stored[SCORE], threads
        try:
            self._advance = Graph(stored[ADVANCE], provider, threads)
            self._predict = Graph(stored[PREDICT], provider, threads)
        except DeviceError:
            raise
        except Exception as error:  # ONNX Runtime's errors have no base class of their own.
            raise BundleError(f"ONNX Runtime cannot load the bundle {path}: {error}") from error
        self.provider = self._advance.provider
        self.footprint = (
            2 * _SESSION_BYTES
            + sum(map(len, stored.values()))
            + _QUESTION_BYTES * len(self._vocabulary.questions)
            + self._vocabulary.tags.nbytes
        )
        parts = [
            (STATE + name.removeprefix(NEXT), _DTYPES[node.type], tuple(node.shape[1:]))
            for name, node in self._advance.outputs.items()
        ]
        self._record = np.dtype(parts)
        self._parts = [name for name, _, _ in parts]
        self._read_parts = [name for name in self._parts if name in self._predict.inputs]
        self._whole = np.dtype((np.void, self._record.itemsize))

    def knows(self, question_id: str) -> bool:
        return question_id in self._vocabulary

    def questions(self) -> Sequence[Question]:
        return self._vocabulary.canonical_questions()

    def initial_state(self) -> bytes:
        return bytes(self._record.itemsize)

    def advance(
        self, states: Sequence[bytes], histories: Sequence[Sequence[Interaction]]
    ) -> list[bytes]:
        return self._run(self._advance, states, histories)[0]

    def score(
        self, states: Sequence[bytes], histories: Sequence[Sequence[Interaction]]
    ) -> tuple[list[bytes], list[Probabilities]]:
        graph = _scoring_graph(self._stored_score, self.provider, self._threads)
        advanced, probabilities = self._run(graph, states, histories)
        return advanced, split(probabilities, [len(history) for history in histories])

    predict = look_up_and_predict

    def look_up(self, questions: Sequence[Question]) -> LookedUp:
        return self._vocabulary.look_up(questions)

    def predict_rows(
        self,
        states: Sequence[bytes],
        asked: LookedUp,
        lengths: Sequence[int],
        at: Sequence[float | None] | None = None,
    ) -> Probabilities:
        self._check(states, lengths)
        questions, skills = self._vocabulary.inputs(asked)
        max_cells = _MAX_TAGS_ASKED[self.provider] // skills.shape[1]
        moments = np.array(at or [None] * len(states), np.float64)  # None becomes NaN.
        probabilities = np.empty(len(questions), np.float32)
        order = _one_skill_first(skills, lengths) if len(questions) > max_cells else None
        for rows, places in padded_blocks(lengths, _MAX_ROWS[self.provider], max_cells):
            places = places if order is None else order[places]
            tags = skills.take(places, 0)
            if order is not None and not tags[..., 1:2].any():
                tags = tags[..., :1].copy()
            inputs = self._unpack(states, rows.tolist(), self._read_parts)
            inputs |= {"question": questions[places], "skills": tags, "at": moments[rows]}
            probabilities[places] = _call(self._predict, inputs)[0]
        return probabilities

    def _run(
        self, graph: Graph, states: Sequence[bytes], histories: Sequence[Sequence[Interaction]]
    ) -> tuple[list[bytes], Probabilities]:
        """The new states and, if the graph gives them after those, the probabilities."""
        states, lengths = list(states), list(map(len, histories))
        self._check(states, lengths)
        answers = list(chain.from_iterable(histories))
        questions, skills = self._vocabulary.encode(answers)
        by_item: dict[str, NDArray[Any]] = {"question": questions, "skills": skills}
        by_item["correct"] = np.array([answer.correct for answer in answers], np.int64)
        if "time" in graph.inputs:
            by_item["time"] = np.array([answer.time for answer in answers], np.float64)
        if "extras" in graph.inputs:
            by_item["extras"] = extras_of(answers)
        max_cells = _MAX_TAGS_ANSWERED[self.provider] // skills.shape[1]
        probabilities = np.empty(len(answers), np.float32)
        for block, places in exact_blocks(lengths, _MAX_ROWS[self.provider], _MAX_STEPS, max_cells):
            rows = block.tolist()
            inputs = self._unpack(states, rows, self._parts)
            for name, values in by_item.items():
                inputs[name] = values.take(places, 0)
            outputs = _call(graph, inputs)
            for row, state in zip(rows, self._pack(outputs[: len(self._parts)]), strict=True):
                states[row] = state
            if graph is not self._advance:
                probabilities[places] = outputs[-1]
        return states, probabilities

    def _check(self, states: Sequence[bytes], lengths: Sequence[int]) -> None:
        if len(states) != len(lengths) or set(map(len, states)) - {self._record.itemsize}:
            raise ValueError(f"Expected {len(lengths)} states of {self._record.itemsize} bytes.")

    def _unpack(
        self, states: Sequence[bytes], rows: list[int], parts: list[str]
    ) -> dict[str, NDArray[Any]]:
        """A block at a time, so that its states stay in the processor's cache."""
        records = np.frombuffer(b"".join([states[row] for row in rows]), self._record)
        return {name: records[name].copy() for name in parts}

    def _pack(self, parts: list[NDArray[Any]]) -> list[bytes]:
        if len(parts[0]) == 1:
            return [b"".join(parts)]  # type: ignore[arg-type]
        records = np.empty(len(parts[0]), self._record)
        for name, part in zip(self._parts, parts, strict=True):
            records[name] = part
        return cast(list[bytes], records.view(self._whole).tolist())


def extras_of(answers: Sequence[Interaction]) -> NDArray[np.float64]:
    """The graphs' input `extras` (answers, 3), with NaN for what is missing."""
    return np.array(list(map(attrgetter(*EXTRAS), answers)), np.float64)


def _one_skill_first(skills: Indices, lengths: Sequence[int]) -> Indices:
    """An order of each row's questions in which most blocks need no padding of their skills."""
    keys = np.arange(0, 2 * len(lengths), 2, dtype=np.min_scalar_type(2 * len(lengths)))
    return np.argsort(keys.repeat(lengths) + skills[:, 1:2].any(1), kind="stable")


def _call(graph: Graph, inputs: Arrays) -> list[NDArray[Any]]:
    """Run a graph with only those inputs that it has."""
    return graph.run({name: inputs[name] for name in graph.inputs})
