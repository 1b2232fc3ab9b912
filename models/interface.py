"""The one interface through which streaming, replay and evaluation use every model."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Probabilities = NDArray[np.float32]
Device = Literal["auto", "cpu", "cuda"]
Granularity = Literal["question", "skill"]


class Question(NamedTuple):
    """Something to predict. Without an id it stands for a typical question of its skills.

    A model that knows the id uses the tags that it was trained with, and ignores `skills`.
    """

    id: str | None
    skills: tuple[str, ...] = ()


class Interaction(NamedTuple):
    """One answer. `skills` counts as it does in `Question`; `time` is in epoch seconds.

    The three fields after `time` are its extras. They give its result away, so a model may use them
    only to predict later answers.
    """

    question_id: str
    skills: tuple[str, ...]
    correct: bool
    time: float | None = None
    score: float | None = None  # from 0 to 1
    duration_seconds: float | None = None
    hints: int | None = None
    received: float | None = None  # by the service. Without `time`, its card is dated by this.


EXTRAS = ("score", "duration_seconds", "hints")


class LookedUp(NamedTuple):
    """Questions in the form that one model predicts from. They hold for that model only."""

    rows: NDArray[np.void]  # Records whose field `number` is 0 if the model was not trained on it.
    new_skills: Sequence[tuple[str, ...]]  # Of the questions with that number, in order.

    def known(self) -> list[bool]:
        known: list[bool] = (self.rows["number"] > 0).tolist()
        return known


NUMBERED = np.dtype([("number", "<i8")])


class Model(Protocol):
    """A knowledge-tracing model. A state is bytes, and does not grow with repeated answers.

    A model never changes once it is loaded, and may be called from several threads at once.
    Advancing by a history in pieces gives the same predictions as advancing by it whole.
    """

    @property
    def version(self) -> str:
        """Tells this model from every other: a state is valid for one version only."""

    @property
    def granularity(self) -> Granularity:
        """`skill` if the model cannot tell apart the questions of one skill."""

    @property
    def provider(self) -> str:
        """The execution provider that the loaded model runs on."""

    @property
    def footprint(self) -> int:
        """About how many bytes of memory it holds."""

    def knows(self, question_id: str) -> bool:
        """Whether the model was trained on this question."""

    def questions(self) -> Sequence[Question]:
        """The questions that the model was trained on, with the tags that they had."""

    def initial_state(self) -> bytes:
        """The state of a learner without answers."""

    def advance(
        self, states: Sequence[bytes], histories: Sequence[Sequence[Interaction]]
    ) -> list[bytes]:
        """Move each state on by its own answers, of which there may be none."""

    def score(
        self, states: Sequence[bytes], histories: Sequence[Sequence[Interaction]]
    ) -> tuple[list[bytes], list[Probabilities]]:
        """Like `advance`, and give what `predict` without `at` says just before each answer."""

    def predict(
        self,
        states: Sequence[bytes],
        questions: Sequence[Sequence[Question]],
        at: Sequence[float | None] | None = None,
    ) -> list[Probabilities]:
        """Each state's chance of success on its own questions, of which there may be none.

        `at` gives each state a moment in epoch seconds. Without one, the prediction is for
        straight after the learner's last answer, and so depends on the state alone.
        """

    def look_up(self, questions: Sequence[Question]) -> LookedUp:
        """The first half of `predict`, whose result a caller may keep."""

    def predict_rows(
        self,
        states: Sequence[bytes],
        asked: LookedUp,
        lengths: Sequence[int],
        at: Sequence[float | None] | None = None,
    ) -> Probabilities:
        """The second half. Each state has its length of the questions, which lie end to end."""


def look_up_and_predict(
    model: Model,
    states: Sequence[bytes],
    questions: Sequence[Sequence[Question]],
    at: Sequence[float | None] | None = None,
) -> list[Probabilities]:
    """Every model's `predict`."""
    lengths = [len(own) for own in questions]
    asked = model.look_up(list(chain.from_iterable(questions)))
    return split(model.predict_rows(states, asked, lengths, at), lengths)


def split(values: Probabilities, lengths: Sequence[int]) -> list[Probabilities]:
    ends = accumulate(lengths)
    return [values[end - length : end] for end, length in zip(ends, lengths, strict=True)]
