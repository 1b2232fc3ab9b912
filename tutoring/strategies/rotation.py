"""One question from each of some skills in turn."""

from collections.abc import Callable, Iterable
from itertools import islice, zip_longest

from models.interface import Question
from tutoring.reasons import Reason
from tutoring.search import Scored, Search, together
from tutoring.turn import Recommendation


def in_rotation(
    skills: Iterable[str],
    search: Callable[[str], Search[list[Scored]]],
    reason: Callable[[str, float], Reason],
    limit: int,
) -> Search[list[Recommendation]]:
    """The first choice of each skill, then the second, and so on."""
    rest, choices, firsts = iter(skills), [], set[Question]()
    # Skills may have no question left, or share their first, so it can take more than `limit`.
    while some := list(islice(rest, limit - len(firsts))):
        found = yield from together([search(skill) for skill in some])
        for skill, scored in zip(some, found, strict=True):
            choices.append([(skill, each) for each in scored])
            firsts.update(each.question for each in scored[:1])
    chosen: dict[Question, tuple[str, Scored]] = {}
    for row in zip_longest(*choices):
        for skill, each in filter(None, row):
            chosen.setdefault(each.question, (skill, each))
    return [
        Recommendation(*each, skill, reason(skill, each.probability))
        for skill, each in islice(chosen.values(), limit)
    ]
