"""A network as ONNX graphs, and the check that they compute what it does."""

import warnings
from collections.abc import Mapping, Sequence
from io import BytesIO

import numpy as np
import onnx
import torch
from onnx import helper
from torch import Tensor, nn

from models.bundle import ADVANCE, FORMAT_VERSION, FORMAT_WITHOUT_EXTRAS, PREDICT, SCORE
from models.errors import UserError
from models.interface import Interaction, Model, Question
from models.networks.base import Answers, Asked, Network, State
from models.runtime.bundle_model import NEXT, STATE, extras_of
from models.vocabulary import Vocabulary

_OPSET = 18
_AXES = ("learners", "items", "skills")
# No prediction is certain: a log loss stays finite.
_MARGIN = 1e-6
_TOLERANCE = 5e-5
# Learners, answers and questions: ones, twos, and more than the traced example or one call has.
_CHECKED_SIZES = ((1, 1, 1), (2, 2, 2), (1, 7, 40), (9, 1, 1), (6, 150, 11))
_EXAMPLE_TIME = 1_700_000_000.0
_LARGE_BYTES = 1024


class _Score(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network, self.parts = network, list(network.initial_state(1))

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        state = dict(zip(self.parts, inputs, strict=False))
        logits, state = self.network.advance(state, Answers(*inputs[len(state) :]))
        return *(state[part] for part in self.parts), _probability(logits)


class _Predict(_Score):
    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        state = dict(zip(self.parts, inputs, strict=False))
        return (_probability(self.network.predict(state, Asked(*inputs[len(state) :]))),)


def export(network: Network) -> dict[str, bytes]:
    """The graphs, by file name. A graph has no input that the network does not use."""
    state = network.initial_state(3)
    question, skills = torch.ones(3, 5, dtype=torch.int64), torch.zeros(3, 5, 4, dtype=torch.int64)
    time = torch.full((3, 5), _EXAMPLE_TIME, dtype=torch.float64)
    parts = {STATE + name: part for name, part in state.items()}
    answers = Answers(question, skills, question.clone(), time, torch.ones(3, 5, 3).double())
    asked = Asked(question, skills, time[:, 0])
    advanced = {NEXT + name: part for name, part in state.items()}
    probability = {"probability": question}
    score = _trace(_Score(network), parts | answers._asdict(), advanced | probability)
    graphs = {ADVANCE: _without_probability(score), SCORE: score}
    if network.has_short_step:
        first = Answers(*(each[:, :1] for each in answers))
        step = _trace(_Score(network), parts | first._asdict(), advanced | probability)
        steps = {ADVANCE: _without_probability(step), SCORE: step}
        graphs = {name: _with_step(graph, steps[name]) for name, graph in graphs.items()}
    graphs[PREDICT] = _trace(_Predict(network), parts | asked._asdict(), probability)
    return {name: graph.SerializeToString() for name, graph in graphs.items()}


def format_of(graphs: Mapping[str, bytes]) -> int:
    """The oldest format whose runtime feeds every input of these graphs."""
    inputs = {each.name for each in onnx.load_from_string(graphs[SCORE]).graph.input}
    return FORMAT_VERSION if "extras" in inputs else FORMAT_WITHOUT_EXTRAS


def _trace(module: nn.Module, inputs: State, outputs: State) -> onnx.ModelProto:
    """The tensors are examples, of which the outputs give only their shapes."""
    axes = {
        name: dict(enumerate(_AXES[: 1 if name.startswith((STATE, NEXT)) else example.ndim]))
        for name, example in (inputs | outputs).items()
    }
    axes.get("extras", {}).pop(2, None)  # Its last axis is fixed, and is not one of skills.
    stored = BytesIO()
    # The tracing exporter is deprecated, but its successor (dynamo=True) does not serve in torch
    # 2.13 with onnxscript 0.7. It freezes an LSTM's length from the second export of a process on.
    # With a process for each graph it takes 12 CPU seconds for dkt and 39 for qdkt-plus, against
    # 0.1 and 0.7, and fails on the predicting graphs of qdkt-plus (a clamp) and bertkt (a size
    # that depends on the data).
    # The tracer warns of whatever might be frozen; `check_export` finds out whether anything was.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            stored,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=_OPSET,
            dynamo=False,
        )
    graph = onnx.load_from_string(stored.getvalue())
    # The runtime lays out a state by these shapes, of which the tracer can infer only some.
    for output in graph.graph.output:
        if output.name.startswith(NEXT):
            sizes = outputs[output.name].shape[1:]
            for axis, size in zip(output.type.tensor_type.shape.dim[1:], sizes, strict=True):
                axis.dim_value = size
    return graph


def _without_probability(score: onnx.ModelProto) -> onnx.ModelProto:
    """Only what the next state needs, which is all that a write or a replay does."""
    graph, outputs = score.graph, score.graph.output[:-1]
    nodes, needed = [], {output.name for output in outputs}
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            nodes.append(node)
            needed.update(filter(None, node.input))
            for attribute in node.attribute:  # A branch may use any value around it.
                needed.update(name for inner in attribute.g.node for name in inner.input)
    inputs = [each for each in graph.input if each.name in needed]
    weights = [each for each in graph.initializer if each.name in needed]
    return _like(score, helper.make_graph(nodes[::-1], graph.name, inputs, outputs, weights))


def _like(model: onnx.ModelProto, graph: onnx.GraphProto) -> onnx.ModelProto:
    return helper.make_model(graph, ir_version=model.ir_version, opset_imports=model.opset_import)


def _with_step(advance: onnx.ModelProto, step: onnx.ModelProto) -> onnx.ModelProto:
    """One graph, which runs `step` if each learner has one answer. The two share their weights."""
    weights: dict[bytes, onnx.TensorProto] = {}
    branches = {}
    for name, model in {"then_branch": step, "else_branch": advance}.items():
        graph = onnx.compose.add_prefix_graph(model.graph, f"{name}/", rename_inputs=False)
        nodes, shared = [], {}
        for node in graph.node:
            if node.op_type == "Constant" and node.attribute[0].t.ByteSize() > _LARGE_BYTES:
                node.attribute[0].t.name = node.output[0]
                graph.initializer.append(node.attribute[0].t)
            else:
                nodes.append(node)
        for weight in graph.initializer:
            own, weight.name = weight.name, ""
            first = weights.setdefault(weight.SerializeToString(), weight)
            shared[own] = first.name = first.name or own
        for node in nodes:
            node.input[:] = [shared.get(each, each) for each in node.input]
        branches[name] = helper.make_graph(nodes, name, [], graph.output)
    inputs, outputs = advance.graph.input, advance.graph.output
    nodes = [
        helper.make_node("Shape", ["question"], ["length"], start=1),
        helper.make_node("Constant", [], ["one"], value_ints=[1]),
        helper.make_node("Equal", ["length", "one"], ["is_step"]),
        helper.make_node("If", ["is_step"], [each.name for each in outputs], **branches),
    ]
    graph = helper.make_graph(nodes, advance.graph.name, inputs, outputs, list(weights.values()))
    return _like(advance, graph)


@torch.no_grad()
def check_export(network: Network, vocabulary: Vocabulary, model: Model) -> None:
    """Raise unless `model`, loaded from the export, agrees with `network` at several sizes."""
    random = np.random.default_rng(0)
    for learners, steps, count in _CHECKED_SIZES:
        histories = [_random_history(vocabulary, steps, random) for _ in range(learners)]
        asked = [_random_questions(vocabulary, count, random) for _ in range(learners)]
        at = [_EXAMPLE_TIME + 1e7 if row % 2 else None for row in range(learners)]
        initial = [model.initial_state()] * learners
        scored, scores = model.score(initial, histories)
        states = scored, model.advance(initial, histories)
        found = np.hstack([scores, *(model.predict(each, asked, at) for each in states)])

        answers = Answers(
            *_encoded(vocabulary, histories),
            torch.tensor([[answer.correct for answer in row] for row in histories]).long(),
            torch.tensor(np.array([[answer.time for answer in row] for row in histories], float)),
            torch.tensor(np.array([extras_of(row) for row in histories])),
        )
        before, state = network.advance(network.initial_state(learners), answers)
        moments = torch.tensor(np.array(at, float))
        after = network.predict(state, Asked(*_encoded(vocabulary, asked), moments))
        gap = np.abs(found - _probability(torch.hstack([before, after, after])).numpy()).max()
        if not gap <= _TOLERANCE:
            raise UserError(
                f"The ONNX export differs from the trained network by {gap:.1g} for {learners} "
                f"learners with {steps} answers each, so no bundle was written."
            )


def _probability(logits: Tensor) -> Tensor:
    return logits.sigmoid().clamp(_MARGIN, 1 - _MARGIN)


def _encoded(
    vocabulary: Vocabulary, rows: Sequence[Sequence[Question | Interaction]]
) -> tuple[Tensor, Tensor]:
    question, skills = vocabulary.encode([item for row in rows for item in row])
    shape = (len(rows), len(rows[0]))
    return torch.tensor(question).view(shape), torch.tensor(skills).view(*shape, -1)


def _random_questions(
    vocabulary: Vocabulary, count: int, random: np.random.Generator
) -> list[Question]:
    """Known questions, and a quarter of unknown ones with from none to six skills."""
    known, skills = vocabulary.questions, vocabulary.skills or ["unknown"]
    return [
        known[random.integers(len(known))]
        if random.random() < 0.75
        else Question(None, tuple(skills[i] for i in random.integers(len(skills), size=nth % 7)))
        for nth in range(count)
    ]


def _random_history(
    vocabulary: Vocabulary, count: int, random: np.random.Generator
) -> list[Interaction]:
    times = _EXAMPLE_TIME + random.exponential(3600, count).cumsum()
    extras = random.random(count), random.lognormal(2, 2, count), random.integers(4, size=count)
    optional = np.column_stack([times, *extras]).astype(object)
    optional[random.random(optional.shape) < 0.2] = None
    return [
        Interaction(id_ or "", skills, random.random() < 0.6, *rest)
        for (id_, skills), rest in zip(
            _random_questions(vocabulary, count, random), optional.tolist(), strict=True
        )
    ]
