"""What the training loop and the exporter need of a network."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.networks.adam import AdamW
from models.networks.sequences import Sequences
from models.vocabulary import Indices

# Named parts, each with one row a learner. All zeros is the learner without answers.
State = dict[str, Tensor]


class Answers(NamedTuple):
    """The next T answers of B learners, numbered as in `Vocabulary`."""

    question: Tensor  # (B, T) int64; 0 is unknown
    skills: Tensor  # (B, T, K) int64; 0 is padding
    correct: Tensor  # (B, T) int64
    time: Tensor  # (B, T) float64 epoch seconds; NaN is unknown
    extras: Tensor  # (B, T, 3) score, duration and hints; NaN is unknown

    @classmethod
    def at(cls, sequences: Sequences, places: Indices, device: torch.device | None = None) -> Self:
        items = sequences.items[places]
        arrays = (
            sequences.item_question[items],
            sequences.item_skills.take(items, 0),
            sequences.correct[places].astype("int64"),
            sequences.times[places],
            sequences.extras[places],
        )
        return cls(*(torch.as_tensor(array, device=device) for array in arrays))


class Asked(NamedTuple):
    """Q questions for each of B learners."""

    question: Tensor  # (B, Q)
    skills: Tensor  # (B, Q, K)
    at: Tensor  # (B,) float64 epoch seconds; NaN is straight after the last answer


class Network(nn.Module, ABC):
    """Built as `Network(vocabulary, settings)`; `advance` and `predict` are exported.

    Whatever a model remembers (an LSTM's cell, a window of answers, counters, a clock) is a part
    of its state that `advance` updates, so training and serving share one definition of it.
    Neither method needs a mask: padding only follows a learner's last answer, in training.
    They are traced, so B, T, Q and K must not pass through Python numbers.
    """

    # If so, `advance` is traced again with T = 1, where `is_step` lets it leave out most nodes.
    has_short_step: ClassVar[bool] = False

    @abstractmethod
    def initial_state(self, learners: int) -> State:
        """Zeros, which give each part's shape and type."""

    @abstractmethod
    def advance(self, state: State, answers: Answers) -> tuple[Tensor, State]:
        """The logit (B, T) of success just before each answer, and the state after the last."""

    @abstractmethod
    def predict(self, state: State, asked: Asked) -> Tensor:
        """The logit (B, Q) of success on each question."""

    def prepare(self, training: Sequences, seed: int) -> None:
        """Take what is needed from the training learners, before the first epoch."""

    def finish(self) -> None:
        """Derive what follows from the weights, before they are scored or exported."""

    def loss(self, state: State, answers: Answers, real: Tensor) -> tuple[Tensor, State]:
        """The loss summed over the answers that `real` (B, T) marks, and the next state."""
        logits, state = self.advance(state, answers)
        return cross_entropy(logits, answers, real), state

    @staticmethod
    def interaction_embeddings(weights: dict[str, Tensor]) -> Tensor | None:
        """From a checkpoint, any vectors (N, 2, H) of a wrong and a right answer to N things."""
        return None

    def optimizer(self, learning_rate: float) -> AdamW:
        learned = [weight for weight in self.parameters() if weight.requires_grad]
        return AdamW([(learned, 0)], learning_rate)


class Solved(Network):
    """`prepare` finds all the weights, so it has `NoSettings` and no epochs.

    It is scored on the stopping learners, and then prepared again with them.
    """


class Stacked(Network):
    """Gradient descent over a first stage that is solved outright, and computed only once.

    When its best epoch is known, it is trained a little further, on the stopping learners too.
    """

    @abstractmethod
    def solve(self, everyone: Sequences, training: int, seed: int) -> Tensor:
        """Fit the first stage, and give its features (answers, F) of every answer.

        The learners after the first `training` are the stopping ones. No answer's features may
        come from a fit that saw its learner.
        """

    @abstractmethod
    def second_stage(
        self, state: State, answers: Answers, features: Tensor, real: Tensor
    ) -> tuple[Tensor, Tensor, State]:
        """From features (B, T, F): the logits of `advance`, the loss, and the next state."""

    @abstractmethod
    def ignore_extras(self) -> None:
        """From now on, a learner's scores, durations and hints change no prediction."""


def is_step(values: Tensor) -> bool:
    """Whether `values` (B, T, ...) are of one answer a learner, so that no two need comparing."""
    return bool(values.shape[1] == 1)


def cross_entropy(logits: Tensor, answers: Answers, real: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(
        logits, answers.correct.float(), real.float(), reduction="sum"
    )


def dropout(values: Tensor, rate: float) -> Tensor:
    """For training only. Uniform draws are cheaper on a CPU than `functional.dropout`'s."""
    return values * torch.rand_like(values).ge_(rate).div_(1 - rate)
