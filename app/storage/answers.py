"""An answer on its way into the log, and how a repeat of it is recognised."""

from hashlib import blake2b
from typing import NamedTuple

import orjson

from app.randomness import random_bits
from app.storage.tags import Skills

# How the event ids start that the service makes, for a request and for a row of a file.
MADE_UP = "auto:"
FILE_PREFIX = "file:"


class Answer(NamedTuple):
    learner_id: str
    event_id: str
    question_id: str
    correct: bool
    answered_at: int | None = None  # microseconds
    skills: Skills = ()
    metadata: str | None = None  # JSON with sorted keys
    # A file's row without a time takes its place from the rows around it.
    order_key: int | None = None
    from_file: bool = False
    # In an export, the tags that the answer counts with if not the catalogue's, as they are stored.
    frozen_skills: str | None = None


class Digest(NamedTuple):
    """Of an answer as first sent. Digests are stored, so their definition must never change.

    `extras` covers skills and metadata. A file's rows have none, because an export does not
    hold these as they were sent.
    """

    core: int
    extras: int | None

    def agrees_with(self, other: "Digest") -> bool:
        return self.core == other.core and (
            self.extras == other.extras or self.extras is None or other.extras is None
        )


def made_up_id() -> str:
    """An event id for an answer that came without one."""
    return f"{MADE_UP}{random_bits(96):024x}"


def digest(answer: Answer) -> Digest:
    core = _hash((answer.question_id, answer.correct, answer.answered_at))
    if answer.from_file:
        return Digest(core, None)
    has_extras = answer.skills or answer.metadata
    return Digest(core, _hash((answer.skills, answer.metadata)) if has_extras else 0)


def _hash(values: tuple[object, ...]) -> int:
    return int.from_bytes(blake2b(orjson.dumps(values), digest_size=8).digest(), signed=True)
