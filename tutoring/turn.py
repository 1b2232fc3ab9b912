"""What a strategy is given, and what it gives back."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from itertools import chain
from random import Random
from typing import Literal, NamedTuple
from zlib import crc32

from models.interface import Question
from models.live.table import Rows
from models.mastery.attempt import counted_under
from models.mastery.record import MasteryRecord
from models.mastery.skill import SkillMastery
from tutoring.catalogue import Catalogue
from tutoring.deck import NO_MEMORIES
from tutoring.inference import SURE_TO_BUILD_ON, Inference
from tutoring.limits import Limits
from tutoring.ranking import Ranking
from tutoring.reasons import Reason
from tutoring.search import (
    MAX_SCORED,
    NEAR,
    TOLERANCE,
    Admit,
    Aim,
    Scored,
    Search,
    along,
    among,
    together,
)

Strategy = Literal["learn", "placement", "review", "target", "weakest"]
Ending = Literal[
    "goal mastered",
    "precision reached",
    "length reached",
    "nothing due",
    "enough for now",
    "no question left",
]

DEFAULT_TARGET = 0.7
DEFAULT_RECENT = 10
DEFAULT_PRECISION = 0.2
DEFAULT_LENGTH = 20
MAX_IN_PLAY = 200
# Up to this many questions are scored without a ranking.
_FEW = 48
_SKILLS_SEARCHED_APART = 3
# A question with a lower chance is out of the learner's reach.
_LEAST_CHANCE = 0.2
# Little is known of a new learner, so at first this much further from the target is still near.
_NEAR_AT_FIRST = 0.1


class Wish(NamedTuple):
    learner_id: str
    strategy: Strategy = "learn"
    goal: Sequence[str] = ()  # without one, every skill
    limit: int = 1
    target: float = DEFAULT_TARGET
    candidates: Sequence[str] = ()  # without any, every question in use
    # Without it, the last `DEFAULT_RECENT` answers' questions come only if no other is left.
    recent: int | None = None
    skip: Sequence[str] = ()
    precision: float = DEFAULT_PRECISION
    length: int = DEFAULT_LENGTH
    since: int | None = None  # the learner's count of answers when the placement began
    at: float | None = None  # without it, mastery and chances are as the last answer left them
    now: float = -math.inf
    answering: bool = False  # The request brings an answer, so its sitting goes on at any moment.

    @property
    def moment(self) -> float:
        """By when a review must be due."""
        return self.now if self.at is None else self.at

    @property
    def predicted_for(self) -> float | None:
        """A review is about what has been forgotten since the last answer."""
        return self.moment if self.strategy == "review" and self.now > -math.inf else self.at


class Recommendation(NamedTuple):
    question: Question
    probability: float
    skill: str | None  # that it was chosen for
    reason: Reason


class Advice(NamedTuple):
    recommendations: list[Recommendation]  # none when the strategy is done
    in_play: Sequence[str] = ()
    ending: Ending = "no question left"  # why, if there are none
    avoid: Collection[str] = ()  # skills that a question is better without


class Turn:
    """One learner's request. `latest` are the questions of their last answers, in order."""

    def __init__(
        self,
        wish: Wish,
        catalogue: Catalogue,
        record: MasteryRecord,
        latest: Sequence[str],
        ranking: Callable[[str | None], Ranking],
        memories: Rows = NO_MEMORIES,
    ) -> None:
        self.memories = memories  # of each question that the learner has answered
        self.wish, self.catalogue, self.record = wish, catalogue, record
        # A retry draws the same lots, and another learner or the next turn draws others.
        self.seed = crc32(f"{record.answers} {wish.learner_id}".encode())
        widest = max(min(wish.target, 1 - wish.target) / 3, TOLERANCE)
        self.near = min(NEAR + _NEAR_AT_FIRST / (1 + record.answers), widest)
        self.sitting = record.sitting if wish.answering else record.sitting.at(wish.moment)
        refused = {*wish.skip, *latest[max(0, len(latest) - (wish.recent or 0)) :]}
        # After a break, the last question may be the very one that is due.
        follows_on = latest and (self.sitting.answers or wish.strategy != "review")
        self.limits = Limits(self.sitting, refused, latest[-1] if follows_on else None)
        self.may_ask = self.limits.allow
        self._resting = set(latest[-DEFAULT_RECENT:] if wish.recent is None else ())
        self._just_answered = latest[-DEFAULT_RECENT:]
        self.inference = Inference(record, catalogue)
        self._ranking = ranking
        self._read: dict[str, SkillMastery] = {}

    def skill(self, name: str) -> SkillMastery:
        if name not in self._read:
            skill = self.record.skill(name, self.catalogue, self.wish.at)
            self._read[name] = skill.as_of(self.wish.moment)
        return self._read[name]

    def is_mastered(self, name: str) -> bool:
        return name in self.record.practised and self.skill(name).status == "mastered"

    def is_passed(self, name: str) -> bool:
        """Mastered or inferred. The goal's highest skills must be mastered, as it names them."""
        return self.is_mastered(name) or (
            self.inference.is_inferred(name, SURE_TO_BUILD_ON) and name not in self._highest
        )

    @cached_property
    def _highest(self) -> Collection[str]:
        return self.catalogue.graph.highest(self.goal)

    def size_of(self, skill: str | None) -> int:
        """How many questions there are to choose from."""
        if self.wish.candidates:
            return len(self._candidates.get(skill, ()))
        return self.catalogue.size_of(skill)

    @cached_property
    def goal(self) -> Collection[str]:
        """A unit stands for its prerequisites."""
        found, seen, unvisited = dict[str, None](), set[str](), list(reversed(self.wish.goal))
        while unvisited:
            if (name := unvisited.pop()) not in seen:
                seen.add(name)
                if self.catalogue.is_unit(name):
                    unvisited += reversed(self.catalogue.prerequisites(name))
                else:
                    found[name] = None
        return found.keys()

    def skills(self) -> Collection[str]:
        """Those of the goal that have questions to choose from."""
        if self.goal:
            return [name for name in self.goal if self.size_of(name)]
        if self.wish.candidates:
            return sorted(name for name in self._candidates if name is not None)
        return self.catalogue.skills

    def some_skills(self) -> list[str]:
        """As `skills`, but of thousands only a random sample, which is as good to search."""
        names = list(self.skills())
        return names if len(names) <= MAX_IN_PLAY else Random(self.seed).sample(names, MAX_IN_PLAY)

    def has_new_candidate(self, skill: str) -> bool:
        names = [str(each.id) for each in self._candidates.get(skill, ())]
        return not self.record.answered(names).all()

    def practised(self) -> list[SkillMastery]:
        """Those of `skills` that the learner has answered."""
        names = self.goal or self.record.practised
        return [self.skill(n) for n in names if n in self.record.practised and self.size_of(n)]

    def nearest(
        self,
        skill: str | None,
        target: float | None = None,
        limit: int | None = None,
        *,
        new: bool = False,
        effort: int = MAX_SCORED,
        beat: float = 1.0,
        fits: Callable[[Question], bool] | None = None,
    ) -> Search[list[Scored]]:
        """Of a skill's questions, or of all. `new` leaves out those that were ever answered."""

        def admit(questions: list[Question]) -> list[bool]:
            resting, may_ask = self._resting, self.may_ask
            names = [str(each.id) for each in questions]
            old = self.record.answered(names).tolist() if new else [False] * len(names)
            return [
                name not in resting and (not fits or fits(each)) and may_ask(name) and not seen
                for each, name, seen in zip(questions, names, old, strict=True)
            ]

        target, limit = target or self.wish.target, limit or self.wish.limit
        aim = Aim(target, limit, self.seed, self.near, effort, beat)
        return (yield from self._search(skill, admit, aim))

    def nearest_in_goal(
        self, fits: Callable[[Question], bool] | None = None
    ) -> Search[list[Scored]]:
        skills: Collection[str | None] = self.some_skills() if self.goal else [None]
        found = yield from together([self.nearest(skill, fits=fits) for skill in skills])
        aim = Aim(self.wish.target, self.wish.limit, self.seed, self.near)
        best = aim.best(list(chain.from_iterable(found)))
        ranked = not (self.goal or self.wish.candidates) and self.size_of(None) > _FEW
        if ranked and (bar := aim.bar(best)) > self.near:
            skills = yield from self._moved_toward_target(best)
            found = yield from together([self.nearest(s, fits=fits, beat=bar) for s in skills])
            best = aim.best([*best, *chain.from_iterable(found)])
        return best

    def practice(
        self,
        skill: str,
        target: float | None = None,
        avoid: Collection[str] = (),
        fits: Callable[[Question], bool] = lambda _: True,
    ) -> Search[list[Scored]]:
        """Best are new questions without a skill to `avoid`, since only new ones are evidence."""
        others = set(avoid)

        def is_clear(question: Question) -> bool:
            return others.isdisjoint(question.skills) and fits(question)

        def has_rested(question: Question) -> bool:
            return question.id not in self._just_answered and fits(question)

        return self.within_reach(
            *([self.nearest(skill, target, new=True, fits=is_clear)] if others else []),
            self.nearest(skill, target, new=True, fits=fits),
            # Repeats go round the questions whatever `recent` allows, since one alone adds nothing.
            self.nearest(skill, target, fits=has_rested),
            self.longest_ago([skill], fits),
        )

    def within_reach(self, *searches: Search[list[Scored]]) -> Search[list[Scored]]:
        """The first of these to find a question that the learner has a fair chance on.

        If none does, a harder question will do, but only once in a sitting.
        """
        hard: list[Scored] = []
        for search in searches:
            found = list(filter(self._is_bearable, (yield from search)))
            if found and self.is_within_reach(found[0]):
                return found
            hard = hard or found
        return hard

    def is_within_reach(self, scored: Scored) -> bool:
        return scored.probability >= min(_LEAST_CHANCE, self.wish.target / 2)

    def longest_ago(
        self, skills: Collection[str], fits: Callable[[Question], bool] = lambda _: True
    ) -> Search[list[Scored]]:
        """Of the questions just answered, for when no other is left. No skills stand for all."""
        latest_first = map(self.catalogue.question, dict.fromkeys(reversed(self._just_answered)))
        asked = [
            question
            for question in latest_first
            if (not skills or any(skill in skills for skill in counted_under(question.skills)))
            and not self.catalogue.is_retired(str(question.id))
            and (not self.wish.candidates or question.id in self.wish.candidates)
            and fits(question)
            and self.may_ask(str(question.id))
        ][::-1]
        found = filter(self._is_bearable, map(Scored, asked, (yield asked) if asked else ()))
        return sorted(found, key=lambda each: not self.is_within_reach(each))[: self.wish.limit]

    def drawn(self, skill: str | None, dice: Random) -> Question:
        """Any of a skill's questions, or of all. There must be one."""
        if self.wish.candidates:
            return dice.choice(self._candidates[skill])
        members = self.catalogue.members(skill)
        return members.questions([dice.randrange(len(members.ids))])[0]

    def _is_bearable(self, scored: Scored) -> bool:
        if self.is_within_reach(scored) or not self.sitting.of_question(str(scored.question.id)):
            return True
        self.limits.withheld_until_later = True
        return False

    def _moved_toward_target(self, best: Sequence[Scored]) -> Search[list[str]]:
        """Practice can move a skill far from its place in the ranking of all questions."""
        asked = [self.catalogue.question(name) for name in dict.fromkeys(self.record.recent)]
        chances = (yield asked) if asked else []
        up = not best or best[-1].probability < self.wish.target
        probes = sorted(zip(chances, asked, strict=True), reverse=up)
        skills = dict.fromkeys(skill for _, question in probes for skill in question.skills)
        return list(skills)[:_SKILLS_SEARCHED_APART]

    def _search(self, skill: str | None, admit: Admit, aim: Aim) -> Search[list[Scored]]:
        if self.wish.candidates:
            return among(self._candidates.get(skill, []), admit, aim)
        if self.size_of(skill) <= _FEW:
            return among(self.catalogue.members(skill).questions(slice(None)), admit, aim)
        return along(self._ranking(skill), admit, aim, self.record.level.mean)

    @cached_property
    def _candidates(self) -> dict[str | None, list[Question]]:
        """By skill, and all under None."""
        by_skill: dict[str | None, list[Question]] = {}
        for name in dict.fromkeys(self.wish.candidates):
            if not self.catalogue.is_retired(name):
                question = self.catalogue.question(name)
                for skill in (None, *counted_under(question.skills)):
                    by_skill.setdefault(skill, []).append(question)
        return by_skill
