"""An answer on its way into the log, and how a repeat of it is recognised."""

import re
from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

import orjson

from app.answers.randomness import random_bits
from app.answers.tags import Skills, tidy
from ingest.derived_ids import is_derived
from models.spelling import MAX_ID_LENGTH, canonical, canonical_learner, is_plain

# How the event ids start that the service makes, for a request and for a row of a file.
_MADE_UP = "auto:"
FILE_PREFIX = "file:"
# A platform's own ids may have the same prefix, so ours are recognised by the full pattern.
_OF_A_REQUEST = re.compile(_MADE_UP + "[0-9a-f]{24}")
_OF_A_ROW = re.compile(rf"({FILE_PREFIX}(?:timed|[0-9a-f]{{16}})):[0-9a-f]{{16}}:[0-9]+\+?")
_DISPLACEMENT = re.compile("~[0-9a-f]{16}$")
_HASHER = blake2b(digest_size=8)


class Spelling(NamedTuple):
    learner_id: str
    event_id: str
    question_id: str
    skills: Skills = ()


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
    # From an export: the answer's own tags, as stored JSON, if they differ from the catalogue's.
    frozen_skills: str | None = None
    # The ids as sent, if they were not canonical; see `app.storage.log.former_spellings`.
    as_sent: Spelling | None = None
    score: float | None = None
    duration_seconds: float | None = None
    hints: int | None = None
    from_statement: bool = False
    # Of the import that adds it; see `app.storage.imports.holders`.
    imports: str | None = None

    @property
    def key(self) -> tuple[str, str]:
        """What identifies it in its course."""
        return self.learner_id, self.event_id

    def under(self, learner_id: str) -> "Answer":
        """As if it had been sent under another id of its learner."""
        if learner_id == self.learner_id:
            return self
        as_sent = self.as_sent and self.as_sent._replace(learner_id=learner_id)
        return self._replace(learner_id=learner_id, as_sent=as_sent)

    def spelling(self) -> Spelling:
        return Spelling(self.learner_id, self.event_id, self.question_id, self.skills)

    def spelt(self, spelling: Spelling) -> "Answer":
        return self._replace(**spelling._asdict())


class Digest(NamedTuple):
    """Of an answer as first sent. Digests are stored, so their definition must never change.

    `extras` covers skills and metadata, and the score, duration and hints if there are any. A
    file's rows have none, because an export does not hold these as they were sent.
    """

    core: int
    extras: int | None

    def agrees_with(self, other: "Digest") -> bool:
        return self.core == other.core and (
            self.extras == other.extras or self.extras is None or other.extras is None
        )


def respelt(answer: Answer) -> Answer:
    """The answer with its ids and skills in canonical form."""
    if is_plain("".join((answer.learner_id, answer.event_id, answer.question_id, *answer.skills))):
        return answer
    sent = answer.spelling()
    kept = Spelling(
        canonical_learner(sent.learner_id),
        canonical(sent.event_id),
        canonical(sent.question_id),
        sent.skills and tidy(map(canonical, sent.skills)),
    )
    return answer if kept == sent else answer.spelt(kept)._replace(as_sent=sent)


def displaced_id(event_id: str, core: int) -> str:
    """The id given to an answer whose own id collided when two learners were merged."""
    end = f"~{core % 2**64:016x}"
    return event_id[: MAX_ID_LENGTH - len(end)] + end


def undisplaced_id(event_id: str) -> str:
    return _DISPLACEMENT.sub("", event_id)


def made_up_id() -> str:
    """An event id for an answer that came without one."""
    return f"{_MADE_UP}{random_bits(96):024x}"


def file_source(event_id: str) -> str | None:
    """The part of an imported row's id that names its file; see `app.transfer.importing.rows`."""
    match = _OF_A_ROW.fullmatch(event_id)
    return match[1] if match else None


def is_ours(event_id: str) -> bool:
    """Whether the service generated this id. Two ids that a platform sent never mean one answer."""
    made = _OF_A_REQUEST.fullmatch(event_id) or _OF_A_ROW.fullmatch(event_id)
    return bool(made) or is_derived(event_id)


def core_digest(question_id: str, correct: bool, answered_at: int | None) -> int:
    return _hash((question_id, correct, answered_at))


def core_digests(
    question_ids: Iterable[str], results: Iterable[bool], times: Iterable[int | None]
) -> bytes:
    """`core_digest` of many answers, each as eight bytes of a big-endian signed integer."""
    return b"".join(map(_hash_bytes, zip(question_ids, results, times, strict=True)))


def digest(answer: Answer) -> Digest:
    core = core_digest(answer.question_id, answer.correct, answer.answered_at)
    if answer.from_file:
        return Digest(core, None)
    measures = (answer.score, answer.duration_seconds, answer.hints)
    if measures != (None, None, None):
        return Digest(core, _hash((answer.skills, answer.metadata, *measures)))
    has_extras = answer.skills or answer.metadata
    return Digest(core, _hash((answer.skills, answer.metadata)) if has_extras else 0)


def _hash(values: tuple[object, ...]) -> int:
    return int.from_bytes(_hash_bytes(values), signed=True)


def _hash_bytes(values: tuple[object, ...]) -> bytes:
    hasher = _HASHER.copy()  # Quicker than making one.
    hasher.update(orjson.dumps(values))
    return hasher.digest()
