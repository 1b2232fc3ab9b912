"""An LSTM and a small head, which start at zero and learn what the backbone leaves.

    logit = level + last residual * softplus(slope) - away . softplus(forgetting)

Neither the features nor the LSTM, which runs one answer behind, show the head the last result.
So a right answer leaves every prediction higher than a wrong one, and time only lowers it.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.functional import embedding

from models.networks.adam import AdamW
from models.networks.base import Answers, Asked, Stacked, State, cross_entropy, dropout, is_step
from models.networks.plus import difficulty
from models.networks.plus.affine import Affine, flipped
from models.networks.plus.backbone import MIN_SLOPE, Backbone, out_of_fold, rising
from models.networks.plus.features import (
    AWAY,
    OF_LEARNER,
    TRUST,
    FeatureMaker,
    Features,
)
from models.networks.sequences import Sequences
from models.settings import PlusSettings
from models.vocabulary import Vocabulary

# Only the most answered questions have a vector of their own.
_MAX_OWN_VECTORS = 4096
# In a dense log a new question's features lie far from all others, and their vector would overfit
# the few that training hides. With this many questions met as new, that vector counts half.
_HALF_TRUST_IN_NEW = 1000
_MAX_BACKBONE_ANSWERS = 200_000
_FIRST_FORGETTING = -3.0
# The trace is a slowly fading sum of question vectors, each times the surprise of its result. Its
# product with a question is how much better than expected the learner did on similar ones.
_TRACE_DECAY, _TRACE_IN_LOGIT, _TRACE_IN_GATE = 0.99, 0.01, 0.1
# The softplus flattens the slope's gradient, which this makes up for.
_SLOPE_GAIN = 4.0


class _Memory(NamedTuple):
    """What the head knows of earlier answers, beside the features."""

    hidden: Tensor  # The LSTM's output, from before the last answer
    trace: Tensor  # From before the last answer too
    previous: Tensor  # The vector of the last answer's question


class QDKTPlus(Stacked):
    has_short_step = True
    own_row: Tensor
    longest_away: Tensor
    trust_in_new: Tensor
    gains: Tensor

    def __init__(self, vocabulary: Vocabulary, settings: PlusSettings) -> None:
        super().__init__()
        self.settings, self.tags = settings, vocabulary.tags
        units = settings.units
        width = self.width = units // 2
        self.features = FeatureMaker(vocabulary)
        of_question, _, of_extras, *_ = self.features.widths
        self.backbone = Backbone(of_question, of_extras)
        self.register_buffer("longest_away", torch.zeros(AWAY))
        self.register_buffer("trust_in_new", torch.zeros(1))
        self.register_buffer("gains", torch.tensor([1, _SLOPE_GAIN, *[1] * AWAY]), persistent=False)
        self.register_buffer("own_row", torch.zeros(len(self.tags), dtype=torch.int64))
        self.own = nn.Parameter(torch.zeros(min(len(self.tags), _MAX_OWN_VECTORS), width))
        self.skills = nn.Parameter(0.1 * torch.randn(len(vocabulary.skills) + 1, width))
        self.embed = nn.Linear(of_question, width)
        self.lstm = nn.LSTM(2 * width + 2 + OF_LEARNER, width, batch_first=True)
        self.gate = nn.Linear(2 * width + OF_LEARNER, width + units)
        self.hidden = nn.Linear(width + of_question, units, bias=False)
        self.last = nn.Linear(units, 2 + AWAY)
        nn.init.zeros_(self.last.weight)
        self.last.bias.data = torch.tensor([0, 0, *[_FIRST_FORGETTING] * AWAY])

    def solve(self, everyone: Sequences, training: int, seed: int) -> Tensor:
        packed = out_of_fold(self.features, everyone, training, seed)
        rows = torch.randperm(everyone.starts[training])[:_MAX_BACKBONE_ANSWERS]
        correct = torch.tensor(everyone.correct[rows.numpy()]).float()
        self.backbone.fit(self.features.unpack(packed[rows].float()), correct)
        features = self.features.unpack(packed)
        self.longest_away.copy_(features.away.amax(0))
        new = len(np.unique(everyone.items[features.question[:, TRUST].numpy() == 0]))
        self.trust_in_new.fill_(new / (new + _HALF_TRUST_IN_NEW))
        trust = self.features.questions[:, difficulty.TRUST].numpy()
        owners = np.argsort(-trust, kind="stable")[: len(self.own) - 1]
        self.own_row[owners] = torch.arange(1, len(self.own))
        return packed

    def initial_state(self, learners: int) -> State:
        widths = dict.fromkeys(["h", "c", "trace"], self.width) | {"pending": self.width + 1}
        memory = {name: self.own.new_zeros(learners, 1, width) for name, width in widths.items()}
        return self.features.empty(learners) | memory

    def advance(self, state: State, answers: Answers) -> tuple[Tensor, State]:
        features, skills, counters = self.features.advance_with(state, answers, self.skills)
        own, weight = self._own(answers.question)
        logits, _, memory = self._recur(state, answers, features, skills + own, weight)
        return logits, counters | memory

    def predict(self, state: State, asked: Asked) -> Tensor:
        """`_head` as (B, ·, N), factored so that the learner's part is worked out only once."""
        features, skills = self.features.read(state, asked, self.skills)
        backbone, width = self.backbone, self.width
        question = backbone.scale_question.bounded(features.question)
        learner = backbone.scale_learner.bounded(features.learner)
        memory = torch.cat([state["h"], state["trace"], state["pending"]], -1)
        widths = [width, width, width, 1, OF_LEARNER, 1]
        gate, shift, offsets, trace = Affine(self._of_learner, widths)(
            flipped(memory), learner, features.last
        )
        embedded, linear = Affine(self._of_question, [self.embed.in_features])(question)

        own, weight = map(flipped, self._own(asked.question))
        vectors = skills + own + embedded * weight

        scales = functional.pad(backbone.scale_question.scale, (width, 0), value=1)
        hidden = (self.hidden.weight * scales) @ torch.cat([vectors * gate, question], 1) + shift
        outputs = (self.last.weight * self.gains[:, None]) @ hidden.relu() + linear + offsets
        if backbone.takes_extras:
            scaled = backbone.scaled(Features(*map(flipped, features)))
            outputs = outputs + torch.eye(2 + AWAY, 2) @ flipped(backbone.of_extras(scaled))
        logits, rates = outputs.split_with_sizes([1, 1 + AWAY], 1)
        # Of longer breaks than the log had, and so of any if it had no times, nothing is known.
        away = features.away.minimum(self.longest_away[:, None])
        amounts = flipped(torch.cat([features.last, -away], 1))
        rates = (rates.clamp(max=80).exp() + 1).log()  # ONNX Runtime's softplus is far slower.
        return torch.flatten(logits + amounts @ rates + flipped(trace) @ vectors, 1)

    def _of_learner(self, *parts: Tensor) -> list[Tensor]:
        """The head's gate and shift, and the learner's terms of its outputs and of the logit."""
        hidden, trace, previous, _, learner, last = parts
        learner = self.backbone.scale_learner.standardised(learner)
        gate, shift = self._gate(_Memory(hidden, trace, previous), learner)
        origin = self.backbone.scale_question.standardised(torch.zeros(self.embed.in_features))
        linear = functional.pad(self.backbone.of_learner(learner), (0, AWAY))
        least_rise = functional.pad(MIN_SLOPE * last, (0, 1 + AWAY))
        offsets = linear + self.last.bias * self.gains + least_rise
        # `predict` gives the hidden layer the question's features as they are, without centring.
        shift = shift + self.hidden(functional.pad(origin, (self.width, 0)))
        return [gate, shift, offsets, _TRACE_IN_LOGIT * trace]

    def _of_question(self, question: Tensor) -> list[Tensor]:
        scaled = self.backbone.scale_question.standardised(question)
        return [self.embed(scaled), functional.pad(self.backbone.of_question(scaled), (0, AWAY))]

    def second_stage(
        self, state: State, answers: Answers, features: Tensor, real: Tensor
    ) -> tuple[Tensor, Tensor, State]:
        unpacked = self.features.unpack(features)
        trust = unpacked.question[..., TRUST : TRUST + 1]  # Of the other folds
        own = embedding(self.own_row[answers.question], _padded(self.own), 0) * trust
        tags = answers.skills.float().clamp(max=1).sum(-1, keepdim=True).clamp(min=1)
        skills = embedding(answers.skills.permute(2, 0, 1), _padded(self.skills), 0).sum(0) / tags
        weight = self._weight(trust)
        logits, rates, memory = self._recur(state, answers, unpacked, skills + own, weight)
        # Forgetting is fitted on top of a plain read, which must not depend on the gap.
        later = logits.detach() - (functional.softplus(rates) * unpacked.away).sum(-1)
        loss = cross_entropy(logits, answers, real) + cross_entropy(later, answers, real)
        return logits, loss, memory

    def ignore_extras(self) -> None:
        for weight in self.backbone.of_all.parameters():
            weight.zero_()

    def optimizer(self, learning_rate: float) -> AdamW:
        learned = [weight for weight in self.parameters() if weight.requires_grad]
        matrices = [weight for weight in learned if weight.ndim > 1]
        biases = [weight for weight in learned if weight.ndim == 1]
        return AdamW([(matrices, self.settings.weight_decay), (biases, 0)], learning_rate)

    def _recur(
        self, state: State, answers: Answers, features: Features, vectors: Tensor, weight: Tensor
    ) -> tuple[Tensor, Tensor, State]:
        """Each answer waits in `pending`, and enters the LSTM when the next one comes."""
        scaled = self.backbone.scaled(features)
        # A question is the mean of its skills, its own as answers allow, and its features.
        vectors, linear = vectors + self.embed(scaled.question) * weight, self.backbone(scaled)
        surprise = answers.correct.float().unsqueeze(-1) - rising(linear, features.last).sigmoid()
        earlier, pending = _delayed(state["pending"], torch.cat([vectors, 2 * surprise], -1))
        previous, surprise = earlier.split_with_sizes([self.width, 1], -1)
        signed = previous * surprise
        inputs = torch.cat([previous, signed, surprise, 2 * features.last, scaled.learner], -1)
        after, c = _lstm(self.lstm, inputs, state["h"], state["c"])
        if is_step(signed):
            traces = state["trace"] * _TRACE_DECAY + signed
        else:
            fade = _TRACE_DECAY ** torch.ones_like(surprise).cumsum(1)
            traces = (state["trace"] + (signed / fade).cumsum(1)) * fade
        traces, trace = _delayed(state["trace"], traces)
        hidden, h = _delayed(state["h"], after)
        logits, rates = self._head(vectors, scaled, linear, _Memory(hidden, traces, previous))
        return logits, rates, {"h": h, "c": c, "trace": trace, "pending": pending}

    def _own(self, question: Tensor) -> tuple[Tensor, Tensor]:
        """Its own vector and the weight of its features, from tables that the export folds."""
        trust = self.features.questions[:, difficulty.TRUST]
        owners_trust = torch.zeros_like(self.own[:, 0]).scatter(0, self.own_row, trust)
        own = embedding(self.own_row[question], _padded(self.own) * owners_trust[:, None])
        return own, embedding(question, self._weight(trust)[:, None])

    def _weight(self, trust: Tensor) -> Tensor:
        return trust.sign().maximum(self.trust_in_new)

    def _gate(self, memory: _Memory, learner: Tensor) -> tuple[Tensor, Tensor]:
        """What the head multiplies a question's vector by, and what it adds to its hidden layer."""
        context = torch.cat([memory.hidden, memory.previous, learner], -1)
        gate, shift = self.gate(context).split_with_sizes([self.width, self.settings.units], -1)
        return 1 + gate + _TRACE_IN_GATE * memory.trace, shift

    def _head(
        self, vectors: Tensor, scaled: Features, linear: Tensor, memory: _Memory
    ) -> tuple[Tensor, Tensor]:
        """The logits (B, T) of a plain read, and the rates (B, T, AWAY) of forgetting."""
        memory = memory._replace(hidden=self._dropped(memory.hidden))
        gate, shift = self._gate(memory, scaled.learner)
        hidden = (self.hidden(torch.cat([vectors * gate, scaled.question], -1)) + shift).relu()
        outputs = self.last(self._dropped(hidden)) * self.gains
        correction, rates = outputs.split_with_sizes([2, AWAY], -1)
        outputs = linear + correction
        if self.backbone.takes_extras and not self.training:
            outputs = outputs + self.backbone.of_extras(scaled)
        logits = rising(outputs, scaled.last).flatten(1)
        return logits + _TRACE_IN_LOGIT * (vectors * memory.trace).sum(-1), rates

    def _dropped(self, values: Tensor) -> Tensor:
        return dropout(values, self.settings.dropout) if self.training else values


def _lstm(lstm: nn.LSTM, inputs: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """The outputs (B, T, H), and the last cell (B, 1, H)."""
    if not is_step(inputs):
        outputs, (_, c) = lstm(inputs, (h.transpose(0, 1), c.transpose(0, 1)))
        return outputs, c.transpose(0, 1)
    # Setting up ONNX Runtime's LSTM takes longer than one step of it.
    of_inputs, of_h, *biases = lstm.parameters()
    gates = functional.linear(torch.cat([inputs, h], -1), torch.cat([of_inputs, of_h], 1))
    admit, keep, new, show = (gates + sum(biases)).split_with_sizes([lstm.hidden_size] * 4, -1)
    c = keep.sigmoid() * c + admit.sigmoid() * new.tanh()
    return show.sigmoid() * c.tanh(), c


def _delayed(first: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """Values (B, T, ·) one answer later, after `first` (B, 1, ·), and the last of them."""
    if is_step(values):
        return first, values
    return torch.cat([first, values[:, :-1]], 1), values[:, -1:]


def _padded(table: Tensor) -> Tensor:
    """With zeros in row 0, so that padding adds nothing."""
    return functional.pad(table[1:], (0, 0, 1, 0))
