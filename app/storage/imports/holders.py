"""Which imports hold an answer, and what each replaced. No SQL here.

An import holds the answers that it added, those that it changed, and those of other imports that
it repeated. An answer goes with its last holder, so imports can be undone in any order. All this
lies on the answer's own row, and so follows a merge and goes with an erasure.
"""

from functools import lru_cache
from typing import Any, NamedTuple, Self

import orjson

# The first holder of an answer that came over HTTP, or that an earlier release imported.
NO_IMPORT = 0

Values = dict[str, Any]  # by column of the log


def mark(number: int) -> str:
    """The column `imports` of an answer that only this import holds. It is part of any other."""
    return f",{number},"


@lru_cache(maxsize=1024)
def holder_numbers(imports: str | None) -> tuple[int, ...]:
    return tuple(map(int, imports[1:-1].split(","))) if imports else (NO_IMPORT,)


class Holders(NamedTuple):
    numbers: tuple[int, ...]  # in the order in which they came
    replaced: dict[int, Values]

    @classmethod
    def decode(cls, imports: str | None, replaced: str | None) -> Self:
        return cls(holder_numbers(imports), dict(orjson.loads(replaced)) if replaced else {})

    def encode(self) -> tuple[str | None, str | None]:
        imports = f",{','.join(map(str, self.numbers))},"
        replaced = orjson.dumps(list(self.replaced.items())).decode() if self.replaced else None
        return None if self.numbers == (NO_IMPORT,) else imports, replaced

    def joined_by(self, number: int, before: Values) -> "Holders":
        """`before` has the values that the import replaces."""
        numbers = self.numbers if number in self.numbers else (*self.numbers, number)
        own = {number: before | self.replaced.get(number, {})} if before else {}
        return Holders(numbers, self.replaced | own)

    def without(self, number: int) -> tuple["Holders", Values]:
        """Also gives the values to restore. A later holder's word stands, and so it has none."""
        place, replaced = self.numbers.index(number), dict(self.replaced)
        before = replaced.pop(number, {})
        rest = self.numbers[:place] + self.numbers[place + 1 :]
        if place == len(rest):
            return Holders(rest, replaced), before
        heir = rest[place]
        inherited = replaced.pop(heir, {}) | before
        return Holders(rest, replaced | ({heir: inherited} if place and inherited else {})), {}
