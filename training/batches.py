"""From a log to batches of windows, for backpropagation truncated at each window's start."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
import torch
from torch import Tensor

from ingest.log import Log
from models.interface import Question
from models.networks.base import Answers
from models.networks.sequences import Sequences
from models.vocabulary import Indices, Vocabulary

_MIN_WITH_EXTRAS = 200


def answered_questions(log: Log) -> list[Question]:
    """The questions that have answers, with the catalogue's tags, in order of id."""
    answered = log.answers.select(pl.col("question_id").unique().sort())
    tagged = answered.join(log.questions, on="question_id", how="left", maintain_order="left")
    rows = tagged.select("question_id", pl.col("skills").fill_null([])).iter_rows()
    return [Question(question_id, tuple(skills)) for question_id, skills in rows]


def has_extras(log: Log) -> bool:
    """Whether enough answers have partial credit, a duration or a hint to learn from."""
    score, duration, hints = log.extras()
    telling = score.is_between(0, 1, "none") | (duration > 0) | (hints > 0)
    return bool(log.answers.select(telling.sum()).item() >= _MIN_WITH_EXTRAS)


def to_sequences(log: Log, vocabulary: Vocabulary) -> Sequences:
    answers, items = log.answers, answered_questions(log)
    lengths = answers["learner_id"].rle().struct.field("len").to_numpy()
    numbered = answers["question_id"].cast(pl.Enum([str(item.id) for item in items]))
    item_question, item_skills = vocabulary.encode(items)
    extras = np.empty((len(answers), 0), np.float32)
    if vocabulary.extras:
        extras = answers.select(log.extras()).cast(pl.Float32).to_numpy(order="c")
    return Sequences(
        starts=np.concatenate([[0], lengths.cumsum(dtype=np.int64)]),
        items=numbered.to_physical().cast(pl.UInt32).to_numpy(),
        correct=answers["correct"].to_numpy(),
        times=(answers["timestamp"].dt.epoch("us") / 1e6).to_numpy(),
        extras=extras,
        item_question=item_question,
        item_skills=item_skills,
    )


class Batch(NamedTuple):
    answers: Answers
    real: Tensor  # (B, T) False on the padding after a learner's last answer
    fresh: Tensor  # (B,) True where a lane starts on a new learner
    places: Indices  # (B, T) each answer's place in the sequences


class Lanes:
    """One pass over the learners, in lanes that each work through learners one after another.

    A lane takes its next learner at once, so only a learner's last window has padding. Row b of a
    batch continues row b of the batch before; the lanes that end first are the last rows.
    """

    def __init__(
        self,
        sequences: Sequences,
        lanes: int,
        window: int,
        random: np.random.Generator,
        visits: Indices | int = 1,
    ) -> None:
        """`visits` is how often the pass takes each learner."""
        self._sequences, self._window = sequences, window
        windows = -(-np.diff(sequences.starts) // window)
        queue = np.arange(len(windows)).repeat(visits)
        dealt = [queue[lane] for lane in _deal(windows[queue], min(lanes, len(queue)), random)]
        self.count = len(dealt)
        # For each step and lane: the learner, or -1, and which of the learner's windows.
        self._learner = np.full((windows[dealt[0]].sum(), self.count), -1)
        self._nth = np.zeros_like(self._learner)
        for lane, learners in enumerate(dealt):
            counts = windows[learners]
            steps = np.arange(counts.sum())
            self._learner[steps, lane] = learners.repeat(counts)
            self._nth[steps, lane] = steps - (counts.cumsum() - counts).repeat(counts)

    def __len__(self) -> int:
        return len(self._learner)

    def batches(self, device: torch.device) -> Iterator[Batch]:
        sequences = self._sequences
        for learner, nth in zip(self._learner, self._nth, strict=True):
            busy = learner >= 0
            first = sequences.starts[learner[busy]] + nth[busy] * self._window
            end = sequences.starts[learner[busy] + 1]
            places = first[:, None] + np.arange(min(self._window, (end - first).max()))
            real = places < end[:, None]
            places = np.minimum(places, end[:, None] - 1)
            yield Batch(
                Answers.at(sequences, places, device),
                torch.from_numpy(real).to(device),
                torch.from_numpy(nth[busy] == 0).to(device),
                places,
            )


def _deal(windows: Indices, lanes: int, random: np.random.Generator) -> list[Indices]:
    """Learners by lane, the fullest lane first. Dealing the longest first evens the lanes out."""
    shuffled = random.permutation(len(windows))
    loads = [(0, lane) for lane in range(lanes)]
    dealt: list[list[int]] = [[] for _ in range(lanes)]
    for learner in shuffled[np.argsort(-windows[shuffled], kind="stable")].tolist():
        load, lane = loads[0]
        dealt[lane].append(learner)
        heapq.heapreplace(loads, (load + int(windows[learner]), lane))
    return [random.permutation(dealt[lane]) for _, lane in sorted(loads, reverse=True)]
