"""Simulated flashcard reviews, from a memory that is not FSRS's: each card has a half-life."""

import numpy as np

from models.interface import Interaction

DAY = 86_400
START = 1_700_000_000


def reviews(seed=0, cards=150, days=60):
    """One learner's. A card comes back after a random share of its half-life."""
    random, found = np.random.default_rng(seed), []
    for card in range(cards):
        day, half_life, chance = random.uniform(0, days / 2), 3.0, 0.3
        while day < days:
            correct = bool(random.random() < chance)
            found.append(Interaction(f"card {card}", (), correct, float(int(START + day * DAY))))
            half_life = half_life * 2.5 if correct else max(half_life / 2, 3)
            wait = max(1, half_life * random.exponential(0.4))
            day, chance = day + wait, 0.5 ** (wait / half_life)
    return sorted(found, key=lambda answer: answer.time)
