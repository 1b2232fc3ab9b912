"""A learner's memory of each question that they have answered, however long ago.

A card is FSRS's memory under its default weights, and a few facts. The live weights learn how
much it says about a course's learners.
"""

from bisect import bisect_left
from collections.abc import Sequence
from struct import Struct

import numpy as np
from numpy.typing import NDArray

from models.live.keys import Keys
from models.live.table import Rows
from models.mastery import memory
from models.mastery.attempt import DAY
from models.mastery.numbers import FLOATS

CARD = np.dtype(
    [
        ("key", "<u8"),
        ("time", "<u4"),  # Of its last answer, or else of that one's receipt. 0 is unknown.
        ("stability", "<f4"),
        ("difficulty", "<f4"),
        ("right", "u1"),
        ("wrong", "u1"),
        ("results", "u1"),  # The last eight as bits, the latest lowest.
        ("lapses", "u1"),  # Wrong answers after a night.
    ]
)
PACKED = Struct("<QIffBBBB")
UNSEEN = bytes(PACKED.size)
_OPAQUE = np.dtype(f"V{PACKED.size}")  # numpy copies records slowly.

# In days. Less than one, since daily practice is not always at the same hour.
NIGHT = 0.5
_ENDINGS = 1 << 16
_MAX_COUNT = 255
_MAX_STABILITY = 36_500
_FIRST = [memory.first(passed, xp=FLOATS) for passed in (False, True)]


def reviewed(card: bytes, key: int, time: int, correct: bool) -> bytes:
    seen, last, stability, difficulty, right, wrong, results, lapses = PACKED.unpack(card)
    if not seen:
        return PACKED.pack(key, time, *_FIRST[correct], correct, not correct, correct, 0)
    days = (time - last) / DAY if last else 0
    spaced, before = days >= NIGHT, memory.Memory(stability, difficulty)
    after = memory.reviewed(before, max(days, 1) if spaced else 0, correct, xp=FLOATS)
    return PACKED.pack(
        key,
        max(time, last),
        min(after.stability, _MAX_STABILITY),
        after.difficulty,
        min(right + correct, _MAX_COUNT),
        min(wrong + (not correct), _MAX_COUNT),
        (results << 1 | correct) & 0xFF,
        min(lapses + (spaced and not correct), _MAX_COUNT),
    )


def find(cards: Rows, keys: Keys) -> Rows:
    """Each key's card, or zeros, from cards in the order of their keys."""
    places, own = find_each([cards.view(np.uint8).data], np.zeros(len(keys), np.intp), keys)
    found = np.zeros(len(keys), _OPAQUE)
    found.put(places, own.view(_OPAQUE))
    return found.view(CARD)


def find_each(
    decks: Sequence[memoryview], deck: NDArray[np.intp], keys: Keys
) -> tuple[NDArray[np.intp], Rows]:
    """The places of the keys that have a card in their `deck`, and those cards."""
    cards = np.frombuffer(b"".join([*decks, UNSEEN]), CARD)
    held, bits = cards["key"], len(decks).bit_length()
    holder = np.arange(len(decks), dtype=np.uint64).repeat([len(d) // PACKED.size for d in decks])
    # A deck's number and the leading bits of a key put all decks in one order.
    order = holder << 64 - bits | held[:-1] >> bits
    # Most keys have no card, which their last bits mostly show without a search.
    endings = np.zeros(_ENDINGS, np.bool_)
    endings[held.view(np.int64) & _ENDINGS - 1] = True
    (places,) = endings.take(keys.view(np.int64) & _ENDINGS - 1).nonzero()
    keys = keys.take(places)
    sought = deck.take(places).astype(np.uint64) << 64 - bits | keys >> bits
    near = order.searchsorted(sought)
    (some,) = (held.take(near) == keys).nonzero()
    some = some[order.take(near.take(some)) == sought.take(some)]
    return places.take(some), cards.view(_OPAQUE).take(near.take(some)).view(CARD)


class Deck:
    """Packed cards in the order of their keys. A change reads only the cards that it touches."""

    def __init__(self, packed: memoryview) -> None:
        self._packed = packed
        self._keys = packed.cast("Q")[:: PACKED.size // 8]
        self.changed: dict[int, bytes] = {}

    def get(self, key: int) -> bytes:
        if card := self.changed.get(key):
            return card
        start, end = self._span(key)
        return bytes(self._packed[start:end]) or UNSEEN

    def pieces(self) -> list[bytes | memoryview]:
        """The cards with their changes, to be joined."""
        pieces: list[bytes | memoryview] = []
        done = 0
        for key in sorted(self.changed):
            start, end = self._span(key)
            pieces += self._packed[done:start], self.changed[key]
            done = end
        return [*pieces, self._packed[done:]]

    def _span(self, key: int) -> tuple[int, int]:
        """Where the key's card lies, or would."""
        place = bisect_left(self._keys, key)
        there = place < len(self._keys) and self._keys[place] == key
        return place * PACKED.size, (place + there) * PACKED.size
