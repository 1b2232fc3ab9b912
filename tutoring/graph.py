"""The prerequisite graph, with its skills numbered so that each comes after its prerequisites."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from tutoring.entries import StoredSkill

Mask = NDArray[np.bool_]  # by number
Links = list[tuple[int, ...]]

_REMEMBERED_WALKS = 16
_SKILL_BYTES, _LINK_BYTES = 160, 8


class Graph:
    """It has the skills that have a prerequisite or are one. It never changes."""

    def __init__(self, settings: Mapping[str, StoredSkill]) -> None:
        needs = {name: each.prerequisites for name, each in settings.items() if each.prerequisites}
        self.names = _in_order(needs)
        self.numbers = {name: number for number, name in enumerate(self.names)}
        number_of = self.numbers.__getitem__
        self.below: Links = [tuple(map(number_of, needs.get(name, ()))) for name in self.names]
        self.size = len(self.names) + sum(map(len, self.below))  # its skills and links
        self.height = [0] * len(self.names)  # the longest chain of skills that need each one
        for number in reversed(range(len(self.names))):
            for each in self.below[number]:
                self.height[each] = max(self.height[each], self.height[number] + 1)
        self._beneath: Callable[[frozenset[int]], Mask] = lru_cache(_REMEMBERED_WALKS)(
            partial(_beneath, self.below)
        )

    @property
    def footprint(self) -> int:
        """About how many bytes of memory it holds."""
        return _SKILL_BYTES * len(self.names) + _LINK_BYTES * self.size

    def numbered(self, names: Iterable[str]) -> list[int]:
        """Leaves out those that are not in the graph."""
        return [self.numbers[name] for name in names if name in self.numbers]

    def beneath(self, numbers: Iterable[int]) -> Mask:
        """These skills, their prerequisites, theirs, and so on. It is read-only."""
        return self._beneath(frozenset(numbers))

    def highest(self, names: Iterable[str]) -> set[str]:
        """Those in the graph that none of the others needs."""
        numbers = self.numbered(names)
        needed = self.beneath(each for number in numbers for each in self.below[number])
        return {self.names[number] for number in numbers if not needed[number]}

    def around(self, numbers: Iterable[int], most: int) -> list[int]:
        """As `beneath`, in order, but only the nearest, with about `most` skills and links."""
        found, unvisited = set[int](), list(numbers)
        for number in unvisited:
            if number not in found:
                found.add(number)
                unvisited += self.below[number]
                if (most := most - 1 - len(self.below[number])) <= 0:
                    break
        return sorted(found)


def _beneath(below: Links, numbers: Collection[int]) -> Mask:
    found, unvisited = bytearray(len(below)), list(numbers)
    for number in unvisited:
        if not found[number]:
            found[number] = True
            unvisited += below[number]
    return np.frombuffer(bytes(found), np.bool_)


def _in_order(needs: Mapping[str, tuple[str, ...]]) -> list[str]:
    """Depth first, so that a skill comes soon after its prerequisites."""
    order, seen, path = list[str](), set[str](), list[str]()
    unvisited = [iter(needs)]
    while unvisited:
        if (name := next(unvisited[-1], None)) is None:
            unvisited.pop()
            if path:
                order.append(path.pop())
        elif name not in seen:
            seen.add(name)
            path.append(name)
            unvisited.append(iter(needs.get(name, ())))
    return order
