"""The live part of a state: a learner's latest answers, their cards, and some totals.

It is the same under any estimates. It follows the base model's state: the answers, oldest first,
then the cards, and then the totals, from which its length can be told.
"""

from collections.abc import Sequence
from struct import Struct
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from models.interface import Interaction, Probabilities
from models.live import cards
from models.live.cards import CARD, Deck
from models.live.keys import question_key, tags_key
from models.live.table import Rows
from models.mastery.attempt import DAY
from models.mastery.memory import recall

WINDOW = 88

# 0 is a first attempt. The rest tell repeats apart by how many attempts came before, the last
# one's result, and whether it was the learner's last answer.
_MAX_EARLIER = 4
ATTEMPT_KINDS = 1 + 4 * _MAX_EARLIER

ANSWER = np.dtype(
    [("question", "<u8"), ("tags", "<u8"), ("time", "<u4"), ("correct", "u1"), ("attempt", "u1")]
)
_ANSWER = Struct("<QQI?B")
_MAX_TIME = 2**32 - 1

TOTALS = np.dtype(
    [
        ("answers", "<u4"),
        ("right", "<u4"),
        ("time", "<u4"),  # Of the last answer, as its card has it.
        (
            "lately",
            "<f8",
        ),  # A fading sum over repeats after a night: the result less FSRS's chance.
    ]
)
_TOTALS = Struct("<IIId")
_LATELY_DECAY = 0.97
_LENGTH = Struct("<I")  # Of the live part, before this.

EMPTY = bytes(_TOTALS.size) + _LENGTH.pack(_TOTALS.size)

N = TypeVar("N", int, NDArray[np.int64])


class Parts(NamedTuple):
    """A state, taken apart."""

    base: bytes
    answers: bytes
    cards: memoryview
    totals: bytes

    @classmethod
    def of(cls, state: bytes) -> Self:
        end = len(state) - _LENGTH.size
        start = end - _LENGTH.unpack_from(state, end)[0]
        totals = state[end - _TOTALS.size : end]
        middle = start + min(_TOTALS.unpack(totals)[0], WINDOW) * _ANSWER.size
        packed = memoryview(state)[middle : end - _TOTALS.size]
        return tuple.__new__(cls, (state[:start], state[start:middle], packed, totals))


class Windows(NamedTuple):
    """Some learners at some moments. The latest answer comes last, and zeros pad the front."""

    answers: Rows  # (B, at most WINDOW) of ANSWER; `time` is 0 where there is none
    totals: Rows  # (B,) of TOTALS


def memories(state: bytes) -> Rows:
    """A `CARD` for each question that the learner has answered, in the order of their keys."""
    return np.frombuffer(Parts.of(state).cards, CARD)


def attempt_kind(earlier: N, last_right: N, straight_after: N) -> N:
    """Of a repeat, given at least one earlier attempt."""
    beyond = (earlier - _MAX_EARLIER) * (earlier > _MAX_EARLIER)
    kind: N = 1 + 4 * (earlier - beyond - 1) + 2 * last_right + straight_after
    return kind


def windows(learners: Sequence[Parts]) -> Windows:
    """Each learner now."""
    size = max(_ANSWER.size, *(len(each.answers) for each in learners))
    answers = b"".join([each.answers.rjust(size, b"\0") for each in learners])
    return Windows(
        np.frombuffer(answers, ANSWER).reshape(len(learners), -1),
        np.frombuffer(b"".join([each.totals for each in learners]), TOTALS),
    )


class Walk:
    """One learner's way through a history. `cards` are those before each answer."""

    def __init__(self, start: Parts, history: Sequence[Interaction]) -> None:
        self.start, self.history = start, history
        self.base_chances: Probabilities | None = None  # if the base model's step gave them
        self._deck = deck = Deck(start.cards)
        self.answers = bytearray(start.answers)
        self.cards: list[bytes] = []
        self.totals = [start.totals]
        total, right, time, lately = _TOTALS.unpack(start.totals)
        previous = _ANSWER.unpack(start.answers[-_ANSWER.size :])[0] if total else 0
        for answer in history:
            key, correct, kind = question_key(answer.question_id), bool(answer.correct), 0
            time = min(max(int(answer.time or answer.received or time), 0), _MAX_TIME)
            card, tags = deck.get(key), tags_key(answer.skills)
            if card is not cards.UNSEEN:
                _, last, stability, _, passed, failed, results, _ = cards.PACKED.unpack(card)
                kind = attempt_kind(passed + failed, results & 1, int(key == previous))
                if last and (days := (time - last) / DAY) >= cards.NIGHT:
                    lately = _LATELY_DECAY * lately + correct - recall(stability, days)
            total, right, previous = total + 1, right + correct, key
            deck.changed[key] = cards.reviewed(card, key, time, correct)
            self.answers += _ANSWER.pack(key, tags, time if answer.time else 0, correct, kind)
            self.cards.append(card)
            self.totals.append(_TOTALS.pack(total, right, time, lately))

    def state(self, base: bytes) -> bytes:
        """The whole state at the end, given the base model's."""
        live = [self.answers[-WINDOW * _ANSWER.size :], *self._deck.pieces(), self.totals[-1]]
        return b"".join([base, *live, _LENGTH.pack(sum(map(len, live)))])


class Timeline:
    """Some learners' histories, end to end, from which to take the window before any answer."""

    def __init__(self, walks: Sequence[Walk]) -> None:
        pieces, end, places = [], 0, list[int]()
        for walk in walks:
            length = WINDOW + len(walk.cards)
            pieces.append(walk.answers.rjust(length * _ANSWER.size, b"\0"))
            places += range(end + WINDOW, end + length)
            end += length
        self._padded = np.frombuffer(b"".join(pieces), f"V{_ANSWER.size}")
        self._places = np.array(places, np.int64)
        self._totals, after = (
            np.frombuffer(b"".join([b"".join(each.totals[some]) for each in walks]), TOTALS)
            for some in (slice(-1), slice(1, None))
        )
        self.times = after["time"].astype(np.float64)
        self.cards = np.frombuffer(b"".join([b"".join(each.cards) for each in walks]), CARD)
        self.answers = self._padded.take(self._places).view(ANSWER)

    def before(self, answers: NDArray[np.intp]) -> Windows:
        totals = self._totals[answers]
        width = min(int(totals["answers"].max(initial=1)), WINDOW)
        places = self._places[answers, None] + np.arange(-width, 0)
        return Windows(self._padded.take(places).view(ANSWER), totals)
