"""The demo's courses: each has a simulated term, classes, and a question keyed wrongly."""

from collections.abc import Generator
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from app.storage.connection.course import DEFAULT_COURSE
from ingest.log import Log
from ingest.skill_change import SkillChange
from training.data.simulate import Simulation

_DATABASE_SKILLS = (
    "Tables and keys",
    "Filtering rows",
    "Sorting",
    "Joins",
    "Grouping",
    "Subqueries",
    "Indexes",
    "Transactions",
)
# Every pupil is named after an animal, so that nobody takes one for a real child.
_FIRST_NAMES = (
    "Amara Ben Chloé Dev Elif Finn Grace Hugo Inés Jamal Kenji Lena Mateo Nia Omar Priya Rosa Sam"
    " Tomás Yuna"
)
_ANIMALS = (
    "Otter Puffin Badger Gecko Heron Koala Lemur Walrus Marmot Newt Ocelot Panda Quokka Toucan"
    " Tapir Wombat Yak Zebra Alpaca Beaver"
)
_CLASS_SIZE = 20
_SITTING = 4
_MISKEYED_SKILL = 3


class Course:
    def __init__(
        self, course_id: str, name: str, simulation: Simulation, classes: list[str]
    ) -> None:
        self.course_id = course_id
        self.name = name
        self._simulation = simulation
        self._dice = np.random.default_rng(0)
        questions = self._simulation.questions
        skill = self._simulation.skill_names[_MISKEYED_SKILL]
        # Of middling difficulty, where strong and weak learners differ most.
        self.miskeyed: str = (
            questions.with_columns(difficulty=self._simulation.difficulty)
            .filter(pl.col("skills").list.contains(skill))
            .sort(pl.col("difficulty").abs())["question_id"][0]
        )
        learners = simulation.learner_ids
        first, last = _FIRST_NAMES.split(), _ANIMALS.split()
        self.names = {
            learner_id: f"{first[n % len(first)]} {last[(n + n // len(first)) % len(last)]}"
            for n, learner_id in enumerate(learners)
        }
        # The dashboard says that its data is simulated when a group's name ends so.
        self.classes = {
            f"{group} (simulated)": learners.slice(n * _CLASS_SIZE, _CLASS_SIZE).to_list()
            for n, group in enumerate(classes)
        }

    def term(self, end: datetime) -> Log:
        log = self._simulation.run_term(end=end)
        marked = pl.col("correct") != (pl.col("question_id") == self.miskeyed)
        return Log(log.answers.with_columns(marked), log.questions)

    def skills(self) -> list[SkillChange]:
        """Each needs the one before it."""
        pairs = pairwise(self._simulation.skill_names)
        return [{"skill": later, "prerequisites": [earlier]} for earlier, later in pairs]

    def sitting(self) -> Generator[tuple[str, dict[str, object]], Any, None]:
        """A member of a class answers a few questions.

        It yields their id with a body for `POST /learners/{id}/next`, and is sent the reply.
        """
        learner = int(self._dice.integers(len(self.classes) * _CLASS_SIZE))
        learner_id: str = self._simulation.learner_ids[learner]
        question_ids = self._simulation.questions["question_id"].to_list()
        reply = yield learner_id, {}
        for _ in range(_SITTING):
            if reply["done"]:
                return
            name, now = reply["recommendations"][0]["question_id"], datetime.now(UTC)
            if name not in question_ids:  # A visitor has added it.
                return
            right = bool(self._simulation.step(learner, question_ids.index(name), now.timestamp()))
            answer = {
                "question_id": name,
                "correct": right != (name == self.miskeyed),
                "timestamp": now.isoformat(),
                "metadata": {"simulated": True},
            }
            reply = yield learner_id, {"answer": answer}


def mathematics() -> Course:
    # examples/adaptive_practice.py relies on the questions of these defaults.
    simulation = Simulation(ability_sd=1.5)
    # As in a real class, most get most questions right, and one topic has not gone well.
    hard = simulation.questions["skills"].list.contains("Adding fractions").to_numpy()
    simulation.difficulty += np.where(hard, 1.3, -1.0)
    return Course(DEFAULT_COURSE, "Mathematics", simulation, [f"Class {n}" for n in "ABCD"])


def databases() -> Course:
    """A small course. Its learners and questions have ids that `mathematics` has too."""
    simulation = Simulation(60, 48, len(_DATABASE_SKILLS), seed=1, names=_DATABASE_SKILLS)
    return Course("databases", "Databases", simulation, [f"Lab {n}" for n in "123"])
