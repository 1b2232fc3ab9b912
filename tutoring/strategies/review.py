"""`review`: the skills and the flashcards that are due."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import islice

from models.mastery.attempt import DAY
from models.mastery.skill import SkillMastery
from tutoring.deck import Card, Deck
from tutoring.reasons import Reason, percent
from tutoring.search import Scored, Search
from tutoring.strategies.rotation import in_rotation
from tutoring.turn import DEFAULT_RECENT, Advice, Ending, Recommendation, Turn

# A skill that was never mastered has no due date. It comes back once it has been left this long.
_NEGLECTED = 30 * DAY


def review(turn: Turn) -> Search[Advice]:
    """Skills with a due date, then neglected ones, then cards. The longest wait comes first."""
    wish, now = turn.wish, turn.wish.moment
    deck = Deck(turn.memories, turn.catalogue, turn.goal, wish.candidates)
    practised = sorted(
        turn.practised(), key=lambda s: (s.due_at is None, _waiting_since(s), s.skill)
    )

    def reason(name: str, _: float) -> Reason:
        skill = turn.skill(name)
        state = "not been practised" if skill.due_at is None else "been due"
        day = _day(_waiting_since(skill))
        return Reason(
            "neglected" if skill.due_at is None else "due",
            f"Mastery of {name} is {percent(skill.mastery)}. It has {state} since {day}.",
            {"skill": name, "mastery": skill.mastery, "since": day},
        )

    def next_card(skill: str) -> Search[list[Scored]]:
        """In a deck, a new card would test nothing that was learned."""
        own = Deck(turn.memories, turn.catalogue, [skill], wish.candidates)
        return _scored(turn, _first_of(turn, own, 1))

    whole = [
        each.skill
        for each in practised
        if not deck.covers(each.skill) and (each.is_due(now) or _is_neglected(each, now))
    ]
    of_cards = [each.skill for each in practised if deck.covers(each.skill) and each.is_due(now)]
    cards_due = deck.count_due(now)

    found = yield from in_rotation(whole, turn.practice, reason, wish.limit)
    taken = {each.question.id for each in found}
    waiting = (card for card in islice(deck, cards_due) if card.question_id not in taken)
    cards = _first_of(turn, waiting, wish.limit - len(found))
    for card, scored in zip(cards, (yield from _scored(turn, cards)), strict=True):
        skills = turn.catalogue.counted_under(card.question_id)
        skill = next(name for name in skills if not turn.goal or name in turn.goal)
        found.append(Recommendation(*scored, skill, _card_reason(card)))
    if not found:
        found = yield from in_rotation(of_cards, next_card, reason, wish.limit)
    ending: Ending = "no question left" if whole or cards_due or of_cards else "nothing due"
    return Advice(found, [each.skill for each in practised], ending)


def _first_of(turn: Turn, cards: Iterable[Card], limit: int) -> list[Card]:
    """One that was just answered waits while there are others, or it would test no memory."""
    latest = turn.record.recent[-DEFAULT_RECENT:] if turn.wish.recent is None else ()
    just_answered = set(filter(turn.sitting.of_question, latest))
    allowed = (card for card in cards if turn.may_ask(card.question_id))
    first = islice(allowed, limit + len(just_answered))
    return sorted(first, key=lambda card: card.question_id in just_answered)[:limit]


def _scored(turn: Turn, cards: list[Card]) -> Search[list[Scored]]:
    asked = [turn.catalogue.question(card.question_id) for card in cards]
    return list(map(Scored, asked, (yield asked))) if asked else []


def _card_reason(card: Card) -> Reason:
    day = _day(card.due_at)
    if card.failed:
        return Reason("card_failed", f"The last answer to it, on {day}, was wrong.", {"since": day})
    return Reason("card_due", f"It has been due since {day}.", {"since": day})


def _is_neglected(skill: SkillMastery, now: float) -> bool:
    return skill.due_at is None and _waiting_since(skill) + _NEGLECTED <= now


def _waiting_since(skill: SkillMastery) -> float:
    return (skill.practised_at or 0) if skill.due_at is None else skill.due_at


def _day(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d}"
