"""Whether a right answer leaves a model more hopeful about the same skills than a wrong one."""

from collections import defaultdict
from itertools import count
from typing import NamedTuple

import numpy as np
import polars as pl

from ingest.log import Log
from models.interface import Interaction, Model, Question

_MAX_LEARNERS = 400
_MAX_PROBES = 2000


class Probe(NamedTuple):
    """The place of an answer in its history, and what to ask after either result of it."""

    step: int
    asked: Question


def direction(model: Model, training: Log, test: Log, seed: int) -> dict[str, float | None]:
    """The share of probes that score higher after a right answer, and the median of the gap."""
    random = np.random.default_rng(seed)
    learners = test.answers["learner_id"].unique(maintain_order=True)
    chosen = learners.gather(random.permutation(len(learners))[:_MAX_LEARNERS])
    histories = list(test.filter(pl.col("learner_id").is_in(chosen.implode())).histories())
    gaps = _gaps(model, histories, _probes(histories, training, random))
    if not gaps:
        return {"direction": None, "direction_gap": None}
    return {
        "direction": float(np.mean(np.greater(gaps, 0))),
        "direction_gap": float(np.median(gaps)),
    }


def _probes(
    histories: list[list[Interaction]], training: Log, random: np.random.Generator
) -> dict[int, list[Probe]]:
    """Some answers of each history, in order. They depend on no model, so all get the same."""
    trained = training.answers.unique("question_id", keep="first", maintain_order=True)
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for question, skills in trained.select("question_id", "skills").iter_rows():
        if skills:
            groups[tuple(skills)].append(question)
    # Where no two questions have the same skills, a question is its skills, and is asked itself.
    shared = {skills: group for skills, group in groups.items() if len(group) > 1}
    places = [
        (row, step)
        for row, history in enumerate(histories)
        for step, answer in enumerate(history)
        if answer.skills in (shared or groups)
    ]
    probes = defaultdict(list)
    for place in np.sort(random.permutation(len(places))[:_MAX_PROBES]):
        row, step = places[place]
        answer = histories[row][step]
        group = groups[answer.skills]
        pair = random.choice(len(group), min(2, len(group)), replace=False)
        asked = group[pair[-1] if group[pair[0]] == answer.question_id else pair[0]]
        probes[row].append(Probe(step, Question(asked, answer.skills)))
    return probes


def _gaps(
    model: Model, histories: list[list[Interaction]], probes: dict[int, list[Probe]]
) -> list[float]:
    """Walks all histories side by side, from each probe to the next, so none is run twice."""
    states = dict.fromkeys(probes, model.initial_state())
    gaps: list[float] = []
    for nth in count():
        due = {row: own[nth] for row, own in probes.items() if nth < len(own)}
        if not due:
            break
        between = [
            histories[row][probes[row][nth - 1].step if nth else 0 : probe.step]
            for row, probe in due.items()
        ]
        before = model.advance([states[row] for row in due], between)
        states = dict(zip(due, before, strict=True))
        answers = [histories[row][probe.step] for row, probe in due.items()]
        either = [[each._replace(correct=result)] for result in (False, True) for each in answers]
        asked = [[probe.asked] for probe in due.values()]
        chances = model.predict(model.advance(before * 2, either), asked * 2)
        wrong, right = np.reshape(chances, (2, -1))
        gaps += (right - wrong).tolist()
    return gaps
