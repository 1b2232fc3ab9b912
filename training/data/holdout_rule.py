"""Which learners no bundle ever sees."""

from collections.abc import Iterable
from hashlib import sha256

# Stored in manifests. Bundles compare fairly only under one rule, so a new rule needs a new name.
RULE = "sha256-mod-10"
# To train on. One more is needed to stop early on.
MIN_LEARNERS = 5


def learner_hash(learner_id: str) -> int:
    return int.from_bytes(sha256(learner_id.encode()).digest())


def is_held_out(learner_id: str) -> bool:
    return learner_hash(learner_id) % 10 == 0


def leaves_enough(learner_ids: Iterable[str]) -> bool:
    """Whether a model can be trained on these learners, less those who are set aside."""
    return sum(not is_held_out(each) for each in learner_ids) > MIN_LEARNERS
