"""What has been learned live about a course: an immutable value, and the changes to it.

Terms are logits of a right answer. A question's easiness is drawn around its skills' easiness,
or around what its author or an earlier term says of it, and a skill's around the course's. What
answers say of a term is kept apart from its prior, as a `precision` and a `weighted` mean (the mean
times the precision), both of which add up.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from io import BytesIO
from itertools import pairwise
from threading import Lock
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from models.interface import Question
from models.live.keys import Keys, keys_of, question_key, split_tags
from models.live.state import ATTEMPT_KINDS
from models.live.table import Rows, Table
from models.live.weights import Floats, Weights, sigmoid

# Format 1 had no weights for the features of memory.
FORMAT = 2
# numpy reads an array's header with `ast`, which early releases of Python 3.11 and 3.12 cannot run
# in two threads at once (CPython gh-106905).
_PARSING = Lock()

COURSE_MEAN = 0.5
COURSE_VARIANCE = 1.0
SKILL_VARIANCE = 0.5
QUESTION_VARIANCE = 0.8
_DEGREES_OF_FREEDOM = 3
GIVEN_VARIANCE = 0.2  # Of a question's easiness, around the difficulty that was given for it.
# A newcomer's level and skill are unknown, which draws their chance towards one half.
_NEWCOMER_SCALE = 1 / np.sqrt(1 + np.pi / 8 * (1 + GIVEN_VARIANCE))
_LEAST_SHARE = 0.01

# After this many answers the blend is half established.
_ESTABLISHED = 1000

# A term that is drawn around zero is a pair: its mean, and the precision that answers have added.
TERM = np.dtype(("<f4", (2,)))
QUESTION = np.dtype(
    [
        ("key", "<u8"),
        ("tags", "<u8"),  # The skills whose terms this question counts in.
        ("precision", "<f4"),
        ("weighted", "<f4"),
        ("easiness", "<f4"),  # With the prior, as of when the row was written.
        ("trend", "<f4"),  # The decayed mean of its residuals.
        ("slope", TERM),  # How much more than others it depends on the learner's ability.
        ("carry", TERM),  # The same, of the learner's last result.
        ("repeat", TERM),  # How much more than others it gains from being repeated.
    ]
)
# What the blend misses of a question that the base model knows.
OFFSET = np.dtype([("key", "<u8"), ("offset", TERM)])
SKILL = np.dtype([("key", "<u8"), ("precision", "<f8"), ("weighted", "<f8")])
# The easiness that was given for a question. With a variance of 0, there is none.
PRIOR = np.dtype([("key", "<u8"), ("easiness", "<f4"), ("variance", "<f4")])
NO_PRIORS = Table.of(np.zeros(0, PRIOR))


class Course(NamedTuple):
    """The terms whose number is fixed."""

    easiness: Floats  # (2,) precision and weighted mean
    attempts: Floats  # (ATTEMPT_KINDS,) of TERM: what each kind of repeat adds
    weights: Weights

    def mean(self) -> float:
        """The easiness of a typical question."""
        precision, weighted = self.easiness.tolist()
        return float(COURSE_MEAN / COURSE_VARIANCE + weighted) / float(
            1 / COURSE_VARIANCE + precision
        )


class Difficulty(NamedTuple):
    """In logits: an average learner's first attempt is right with chance 1 / (1 + exp(mean))."""

    mean: Floats
    deviation: Floats


@dataclass(frozen=True)
class Delta:
    """New values for the terms that some answers touched. It fits the estimates it came from.

    One with no `answers` changes only priors, and fits any estimates.
    """

    model: str
    answers: int
    course: Course
    questions: Rows
    skills: Rows
    offsets: Rows
    priors: Rows = field(default_factory=NO_PRIORS.rows)

    @classmethod
    def of_priors(cls, priors: Rows) -> "Delta":
        return replace(Estimates.empty("").whole(), priors=priors)

    def to_bytes(self) -> bytes:
        stored = BytesIO()
        head = np.array([FORMAT, self.answers]), np.array(self.model)
        easiness, attempts, weights = self.course
        tables = self.questions, self.skills, self.offsets, self.priors
        for array in (*head, easiness, attempts, *weights, *tables):
            np.save(stored, array, allow_pickle=False)
        return stored.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Raises `ValueError` if the content is cut short or of a later format."""
        stored = BytesIO(content)

        def read() -> NDArray[Any]:
            with _PARSING:
                return np.lib.format.read_array(stored, allow_pickle=False)

        found, answers = read().tolist()
        if found > FORMAT:
            raise ValueError(f"The estimates have format {found}, and this release reads {FORMAT}.")
        model = read().item()
        course = Course(read(), read(), Weights.of(read(), read()))
        tables = read(), read(), read()
        priors = read() if stored.tell() < len(content) else NO_PRIORS.rows()  # 0.2.0 stored none.
        return cls(model, answers, course, *tables, priors)


@dataclass(frozen=True)
class Estimates:
    """`model` is the version of the base model for which the weights and offsets were learned.

    All else holds for any base model. `answers` counts those that were learned from.
    """

    model: str
    answers: int
    course: Course
    questions: Table
    skills: Table
    offsets: Table
    priors: Table

    @classmethod
    def empty(cls, model: str, priors: Table = NO_PRIORS) -> Self:
        course = Course(np.zeros(2), np.zeros(ATTEMPT_KINDS, TERM), Weights.prior())
        tables = (Table.of(np.zeros(0, row)) for row in (QUESTION, SKILL, OFFSET))
        return cls(model, 0, course, *(*tables, priors))

    @property
    def footprint(self) -> int:
        """About how many bytes of memory they hold."""
        tables = self.questions, self.skills, self.offsets, self.priors
        return self.course.weights.precision.nbytes + sum(table.nbytes for table in tables)

    def updated(self, delta: Delta) -> Self:
        if not delta.answers:
            return replace(self, priors=self.priors.updated(delta.priors))
        return replace(
            self,
            answers=delta.answers,
            course=delta.course,
            questions=self.questions.updated(delta.questions),
            skills=self.skills.updated(delta.skills),
            offsets=self.offsets.updated(delta.offsets),
        )

    def for_model(self, model: str) -> Self:
        """These estimates over another base model, at no cost: only what was its own is reset."""
        if model == self.model:
            return self
        weights = self.course.weights.for_another_model(
            self.answers / (self.answers + _ESTABLISHED)
        )
        course = self.course._replace(weights=weights)
        return replace(self, model=model, course=course, offsets=Table.of(np.zeros(0, OFFSET)))

    def retagged(self, questions: Sequence[Question]) -> Self:
        """With these questions' present tags, and each skill's term pooled again."""
        keys, tags = keys_of(questions)
        order = keys.argsort()
        old = self.questions.get(keys[order])
        new = old.copy()
        new["tags"] = tags[order]
        old, new = old[old["key"] > 0], new[new["key"] > 0]
        skills = self.skills.updated(self.pooled(old, new)[1])
        return replace(self, questions=self.questions.updated(new), skills=skills)

    def pooled(self, old: Rows, new: Rows) -> tuple[Floats, Rows]:
        """The course's and the skills' terms, with these questions' new rows for their old ones."""
        precision, weighted, tags = (
            np.concatenate([old[name], new[name]]) for name in ("precision", "weighted", "tags")
        )
        # However well a question is known, it is only one draw around its skills' easiness.
        share = np.repeat([-1, 1], len(old)) / (
            1 + QUESTION_VARIANCE * precision.astype(np.float64)
        )
        said = np.array([share * precision, share * weighted])
        skills, shares = skill_shares(tags)
        keys, skill = np.unique(skills.ravel(), return_inverse=True)
        rows = self.skills.get(keys)
        rows["key"] = keys
        for name, values in zip(("precision", "weighted"), said, strict=True):
            rows[name] += np.bincount(skill, (values * shares).ravel(), len(keys))
        return self.course.easiness + said.sum(1), rows

    def whole(self) -> Delta:
        rows = self.questions.rows(), self.skills.rows(), self.offsets.rows(), self.priors.rows()
        return Delta(self.model, self.answers, self.course, *rows)

    def to_bytes(self) -> bytes:
        return self.whole().to_bytes()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        whole = Delta.from_bytes(content)
        tables = map(Table.of, (whole.questions, whole.skills, whole.offsets, whole.priors))
        return cls(whole.model, whole.answers, whole.course, *tables)

    def difficulty(self, questions: Sequence[Question]) -> Difficulty:
        """A question without answers has the difficulty that was given, or that of its skills."""
        keys, tags = keys_of(questions)
        mean, variance = posterior(self.questions.get(keys), *self.given(keys, *self.prior(tags)))
        return Difficulty(-mean, np.sqrt(variance))

    def shares_failing(self, questions: Sequence[Question]) -> dict[str, float]:
        """Of newcomers, on those that have answers. `prior_rows` is its inverse."""
        answered = self.questions.get(keys_of(questions)[0])["precision"] > 0
        shares = sigmoid(self.difficulty(questions).mean * _NEWCOMER_SCALE)
        found = zip(questions, shares.clip(_LEAST_SHARE, 1 - _LEAST_SHARE), answered, strict=True)
        return {str(each.id): round(float(share), 3) for each, share, known in found if known}

    def given(self, keys: Keys, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """These questions' priors: what was given for each, or else this one from its skills."""
        return Several([self], [len(keys)]).given(keys, mean, variance)

    def prior(self, tags: Keys) -> tuple[Floats, Floats]:
        """The mean and variance of the easiness of a new question with these tags."""
        return Several([self], [len(tags)]).prior(tags)


class Several:
    """The estimates of some courses, each for a run of items, which share all arithmetic."""

    def __init__(self, each: Sequence[Estimates], ends: Sequence[int] | NDArray[np.intp]) -> None:
        self.each, self._ends = each, np.asarray(ends)

    def among(self, items: NDArray[np.intp]) -> "Several":
        """For these of the items, in order, of which any may come several times."""
        return Several(self.each, items.searchsorted(self._ends))

    def spans(self, width: int = 1) -> list[slice]:
        return [slice(a * width, b * width) for a, b in pairwise([0, *self._ends.tolist()])]

    def courses(self) -> NDArray[np.intp]:
        """Each item's place in `each`."""
        return np.arange(len(self.each)).repeat([s.stop - s.start for s in self.spans()])

    def means(self) -> Floats:
        """`Course.mean`, for each item."""
        return np.array([each.course.mean() for each in self.each]).take(self.courses())

    def get(self, table: str, keys: Keys) -> Rows:
        """From the table of that name. `keys` are (items,) or (items, N)."""
        tables = [getattr(each, table) for each in self.each]
        spans = self.spans(keys.shape[1] if keys.ndim > 1 else 1)
        return Table.get_each(tables, keys.ravel(), spans).reshape(keys.shape)

    def given(self, keys: Keys, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        if all(each.priors.is_empty for each in self.each):
            return mean, variance
        rows = self.get("priors", keys)
        some = rows["variance"] > 0
        return np.where(some, rows["easiness"], mean), np.where(some, rows["variance"], variance)

    def prior(self, tags: Keys) -> tuple[Floats, Floats]:
        skills, shares = skill_shares(tags)
        rows = self.get("skills", skills.T).T
        precision, weighted = rows["precision"].copy(), rows["weighted"].copy()
        variance = 1 / (1 / SKILL_VARIANCE + precision) * shares
        mean = (self.means() / SKILL_VARIANCE + weighted) * variance
        return mean.sum(0), QUESTION_VARIANCE + variance.sum(0)


def prior_rows(shares_failing: Mapping[str, float | None]) -> Rows:
    """From the share of newcomers expected to fail each question. None takes its prior away."""
    shares = np.array(list(shares_failing.values()), np.float64)  # None becomes NaN.
    shares = shares.clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
    rows = np.zeros(len(shares), PRIOR)
    rows["key"] = np.fromiter(map(question_key, shares_failing), np.uint64, len(shares))
    rows["easiness"] = np.nan_to_num(np.log((1 - shares) / shares) / _NEWCOMER_SCALE)
    rows["variance"] = GIVEN_VARIANCE * ~np.isnan(shares)
    return rows[rows["key"].argsort()]


def posterior(questions: Rows, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of each question's easiness, given those of its prior.

    The prior has the heavy tails of Student's t, by one EM step: a question that is far easier or
    harder than its skills is soon believed to be.
    """
    precision = questions["precision"]
    pull = questions["weighted"] - precision * mean
    narrowed = 1 / (1 / variance + precision)
    spread = (pull * narrowed) ** 2 + narrowed
    narrowed = 1 / (
        (_DEGREES_OF_FREEDOM + 1) / (_DEGREES_OF_FREEDOM * variance + spread) + precision
    )
    return mean + pull * narrowed, narrowed


def skill_shares(tags: Keys) -> tuple[Keys, Floats]:
    """Each question's skills (K, N), and their shares in it. Having none is the skill 0."""
    skills = split_tags(tags).astype(np.uint64)
    counts = skills > 0
    counts[0] = True
    return skills, counts / counts.sum(0)
