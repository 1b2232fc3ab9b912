"""The catalogue in memory: snapshots that never change, and share what they have in common."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, repeat
from typing import NamedTuple, Self, TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from models.interface import Interaction, Question
from models.live.keys import Keys, question_key
from models.mastery.attempt import counted_under
from tutoring.entries import UNSET, USUAL_REVIEWING, Reviewing, Skills, StoredQuestion, StoredSkill
from tutoring.graph import Graph

# A change copies only the block of positions and the shard of ids that it falls in.
_BLOCK_POSITIONS = 1024
_SHARDS = 512
_EMPTY_BYTES, _QUESTION_BYTES, _SKILL_BYTES, _SETTING_BYTES = 100_000, 445, 2000, 400

Positions = NDArray[np.int64]  # in rising order
Key = TypeVar("Key", int, str)
Part = TypeVar("Part")


class _Traits(NamedTuple):
    skills: Skills
    retired: bool  # or void


# Questions with the same tags share one object.
_traits = lru_cache(maxsize=65_536)(_Traits)
_UNKNOWN = _Traits((), retired=False)
_NO_POSITIONS: Positions = np.empty(0, np.int64)


class Members(NamedTuple):
    """Some questions in use, by position. It is the same object for as long as they are."""

    positions: Positions
    ids: NDArray[np.object_]
    skills: NDArray[np.object_]
    tags: NDArray[np.int64]  # a hash of each one's skills
    keys: Keys  # by which a learner's state knows them

    def questions(self, places: NDArray[np.intp] | list[int] | slice) -> list[Question]:
        fields = zip(self.ids[places].tolist(), self.skills[places].tolist(), strict=True)
        return list(map(tuple.__new__, repeat(Question), fields))  # thrice as fast as `Question`


_NO_MEMBERS = Members(
    _NO_POSITIONS,
    np.empty(0, object),
    np.empty(0, object),
    np.empty(0, np.int64),
    np.empty(0, np.uint64),
)


@dataclass
class _Block:
    positions: Positions
    ids: Sequence[str]
    members: Members | None = None  # made when it is first asked for

    def by_position(self) -> dict[int, str]:
        return dict(zip(self.positions.tolist(), self.ids, strict=True))


@dataclass
class _Skill:
    positions: Positions  # of its questions in use
    members: Members | None = None  # made when it is first asked for


class Origin:
    """Shared by a catalogue and all that are derived from it."""


class Catalogue:
    """Any thread may read it, while another derives the next one with `changed`."""

    def __init__(
        self,
        stored: Iterable[StoredQuestion],
        settings: Mapping[str, StoredSkill] | None = None,
        reviewing: Reviewing = USUAL_REVIEWING,
    ) -> None:
        self.settings = settings or {}
        self.retention, self.flashcards = reviewing
        self.graph = Graph(self.settings)
        self.origin = Origin()
        self._shards: list[dict[str, _Traits]] = [{}] * _SHARDS
        self._blocks: dict[int, _Block] = {}
        self._skills: dict[str, _Skill] = {}
        self._retired = Counter[str]()  # how many such questions each skill has
        self._members: Members | None = None  # made when it is first asked for
        self._apply((), stored)

    @property
    def skills(self) -> Collection[str]:
        """Those of the questions in use, sorted. Questions without one count as `UNTAGGED`."""
        return self._skills.keys()

    @property
    def footprint(self) -> int:
        """About how many bytes of memory it holds, with its rankings."""
        of_skills = _SKILL_BYTES * len(self._skills) + _SETTING_BYTES * len(self.settings)
        return _EMPTY_BYTES + _QUESTION_BYTES * self._size + of_skills + self.graph.footprint

    def prerequisites(self, skill: str) -> Skills:
        return self.settings.get(skill, UNSET).prerequisites

    def threshold(self, skill: str) -> float | None:
        """Of mastery, where the course has set one."""
        return self.settings.get(skill, UNSET).threshold

    def is_unit(self, skill: str) -> bool:
        """Whether it has prerequisites and never had a question, and so stands for them."""
        own = self.settings.get(skill, UNSET)
        had_questions = skill in self._skills or skill in self._retired or own.emptied
        return bool(own.prerequisites) and not had_questions

    def has_skill(self, skill: str) -> bool:
        return skill in self._skills or skill in self.settings

    def size_of(self, skill: str | None) -> int:
        """How many questions it has in use. For None, how many there are, with the retired."""
        if skill is None:
            return self._size
        tagged = self._skills.get(skill)
        return len(tagged.positions) if tagged else 0

    def skills_of(self, question_id: str) -> Skills:
        return self._traits_of(question_id).skills

    def counted_under(self, question_id: str) -> Skills:
        """Its skills, or `UNTAGGED`."""
        return counted_under(self.skills_of(question_id))

    def is_retired(self, question_id: str) -> bool:
        return self._traits_of(question_id).retired

    def question(self, question_id: str) -> Question:
        return Question(question_id, self.skills_of(question_id))

    def members(self, skill: str | None) -> Members:
        """A skill's questions in use or, for None, all."""
        if skill is None:
            if self._members is None:
                parts = map(self._members_of, self._blocks.values())
                self._members = Members(*map(np.concatenate, zip(_NO_MEMBERS, *parts, strict=True)))
            return self._members
        if (tagged := self._skills.get(skill)) is None:
            return _NO_MEMBERS
        if tagged.members is None:
            ids = [self._id_at(position) for position in tagged.positions.tolist()]
            tagged.members = self._gathered(tagged.positions, ids)
        return tagged.members

    def changed(self, positions: Iterable[int], stored: Iterable[StoredQuestion]) -> Self:
        """A catalogue that has `stored` in place of whatever this has at `positions`."""
        new = copy(self)
        new._apply(positions, stored)
        return new

    def with_settings(self, settings: Mapping[str, StoredSkill], reviewing: Reviewing) -> Self:
        new = copy(self)
        new.settings, new.graph = settings, Graph(settings)
        new.retention, new.flashcards = reviewing
        return new

    def after(self, answers: Sequence[Interaction]) -> Self:
        """As recording would leave it: an answer's tags fill a question that has none."""
        gained = {
            answer.question_id: answer.skills
            for answer in reversed(answers)
            if answer.skills and not self.skills_of(answer.question_id)
        }
        if not gained:
            return self
        present = {name for name in gained if self._traits_of(name) is not _UNKNOWN}
        positions = {
            name: position
            for block in self._blocks.values()
            if present and not present.isdisjoint(block.ids)
            for position, name in block.by_position().items()
            if name in present
        }
        end = (max(self._blocks, default=0) + 1) * _BLOCK_POSITIONS
        positions.update(zip(sorted(gained.keys() - present), count(end)))
        tagged = (
            StoredQuestion(position, name, gained[name], None, self.is_retired(name))
            for name, position in positions.items()
        )
        return self.changed(positions.values(), tagged)

    def _members_of(self, block: _Block) -> Members:
        if block.members is None:
            used = [place for place, name in enumerate(block.ids) if not self.is_retired(name)]
            block.members = self._gathered(block.positions[used], [block.ids[n] for n in used])
        return block.members

    def _gathered(self, positions: Positions, ids: list[str]) -> Members:
        skills = np.fromiter(map(self.skills_of, ids), object, len(ids))
        tags = np.fromiter(map(_hash_of, skills), np.int64, len(ids))
        keys = np.fromiter(map(question_key, ids), np.uint64, len(ids))
        return Members(positions, np.array(ids, object), skills, tags, keys)

    def _traits_of(self, question_id: str) -> _Traits:
        return self._shards[hash(question_id) % _SHARDS].get(question_id, _UNKNOWN)

    def _id_at(self, position: int) -> str:
        block = self._blocks[position // _BLOCK_POSITIONS]
        return block.ids[int(block.positions.searchsorted(position))]

    def _apply(self, positions: Iterable[int], stored: Iterable[StoredQuestion]) -> None:
        """Replaces the parts that change. None is altered, since other catalogues hold them."""
        shards = list(self._shards)
        blocks: dict[int, dict[int, str]] = {}
        left: dict[str, list[int]] = defaultdict(list)
        joined: dict[str, list[int]] = defaultdict(list)
        out_of_use = Counter[str]()

        def shard_of(question_id: str) -> dict[str, _Traits]:
            number = hash(question_id) % _SHARDS
            if shards[number] is self._shards[number]:
                shards[number] = shards[number].copy()
            return shards[number]

        def block_of(position: int) -> dict[int, str]:
            number = position // _BLOCK_POSITIONS
            if number not in blocks:
                old = self._blocks.get(number)
                blocks[number] = old.by_position() if old else {}
            return blocks[number]

        for position in positions:
            if (name := block_of(position).pop(position, None)) is not None:
                old = shard_of(name).pop(name)
                for skill in counted_under(old.skills):
                    left[skill].append(position)
                    out_of_use[skill] -= old.retired
        for position, name, skills, _, retired, void, *_ in stored:
            block_of(position)[position] = name
            shard_of(name)[name] = _traits(skills, retired or void)
            for skill in counted_under(skills):
                if retired or void:
                    out_of_use[skill] += 1
                else:
                    joined[skill].append(position)

        if any(out_of_use.values()):
            self._retired = self._retired + out_of_use
        self._shards = shards
        self._blocks = _with(self._blocks, {n: _block(ids) for n, ids in blocks.items()})
        self._size = sum(len(block.ids) for block in self._blocks.values())
        self._members = None
        touched = {
            name: _skill(self._skills.get(name), left[name], joined[name])
            for name in left.keys() | joined.keys()
        }
        self._skills = _with(self._skills, touched)


@lru_cache(maxsize=65_536)
def _hash_of(skills: Skills) -> int:
    """The same in every process, so that replicas rank questions alike."""
    return crc32("\0".join(skills).encode())


def _block(ids: dict[int, str]) -> _Block | None:
    positions = sorted(ids)
    return _Block(np.array(positions, np.int64), [ids[p] for p in positions]) if ids else None


def _skill(old: _Skill | None, left: list[int], joined: list[int]) -> _Skill | None:
    positions = old.positions if old else _NO_POSITIONS
    if left:
        positions = positions[~np.isin(positions, left)]
    positions = np.sort(np.append(positions, np.array(joined, np.int64)), kind="stable")
    return _Skill(positions) if len(positions) else None


def _with(parts: dict[Key, Part], changes: dict[Key, Part | None]) -> dict[Key, Part]:
    """A copy, in order of its keys, where a change to None removes the key."""
    new = parts | {key: part for key, part in changes.items() if part}
    if len(new) > len(parts):
        new = {key: new[key] for key in sorted(new)}
    for key, part in changes.items():
        if part is None:
            new.pop(key, None)
    return new
