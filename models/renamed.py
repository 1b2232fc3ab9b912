"""A model under the names that its skills have been given since it was trained."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from models.interface import (
    Interaction,
    LookedUp,
    Model,
    Probabilities,
    Question,
    look_up_and_predict,
)

Tagged = TypeVar("Tagged", Question, Interaction)


class Rename(NamedTuple):
    old: str
    new: str
    merged: bool  # Whether there was a skill of the new name already.


def renamed(model: Model, renames: tuple[Rename, ...]) -> Model:
    """The model with these renames, in order, in place of any that it had."""
    if isinstance(model, _Renamed):
        if model.renames == renames:
            return model
        model = model.trained
    return _Renamed(model, renames) if renames else model


class _Renamed:
    """Meets `Model`. An old name still counts as it did, since stored answers may carry it."""

    def __init__(self, trained: Model, renames: tuple[Rename, ...]) -> None:
        self.trained, self.renames = trained, renames
        self.version, self.granularity = trained.version, trained.granularity
        self.footprint = trained.footprint
        self._trained_name: dict[str, str] = {}
        present = {skill: skill for question in trained.questions() for skill in question.skills}
        for old, new, merged in renames:
            if not (merged or new in present.values()):
                self._trained_name[new] = self._trained_name.get(old, old)
            present = {first: new if now == old else now for first, now in present.items()}
        self._present_name = {first: now for first, now in present.items() if first != now}

    @property
    def provider(self) -> str:
        return self.trained.provider

    def knows(self, question_id: str) -> bool:
        return self.trained.knows(question_id)

    def questions(self) -> Sequence[Question]:
        return _translated(self.trained.questions(), self._present_name)

    def initial_state(self) -> bytes:
        return self.trained.initial_state()

    def advance(
        self, states: Sequence[bytes], histories: Sequence[Sequence[Interaction]]
    ) -> list[bytes]:
        return self.trained.advance(states, [self._as_trained(own) for own in histories])

    def score(
        self, states: Sequence[bytes], histories: Sequence[Sequence[Interaction]]
    ) -> tuple[list[bytes], list[Probabilities]]:
        return self.trained.score(states, [self._as_trained(own) for own in histories])

    predict = look_up_and_predict

    def look_up(self, questions: Sequence[Question]) -> LookedUp:
        return self.trained.look_up(self._as_trained(questions))

    def predict_rows(
        self,
        states: Sequence[bytes],
        asked: LookedUp,
        lengths: Sequence[int],
        at: Sequence[float | None] | None = None,
    ) -> Probabilities:
        return self.trained.predict_rows(states, asked, lengths, at)

    def _as_trained(self, items: Sequence[Tagged]) -> list[Tagged]:
        return _translated(items, self._trained_name)


def _translated(items: Sequence[Tagged], names: dict[str, str]) -> list[Tagged]:
    untouched = names.keys().isdisjoint
    return [
        item
        if untouched(item.skills)
        else item._replace(skills=tuple(sorted({names.get(each, each) for each in item.skills})))
        for item in items
    ]
