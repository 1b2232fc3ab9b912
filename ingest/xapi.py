"""What an xAPI statement says of a learner's answers, alike in a file and over HTTP.

This takes what Moodle, H5P and Open edX really send, and so checks only the parts that it reads.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from math import inf, isfinite
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from ingest.derived_ids import derived_id
from ingest.ids import shortened
from ingest.limits import EARLIEST_TIME, MAX_DURATION_SECONDS, MAX_TEXT_LENGTH
from ingest.platforms import address_of
from models.errors import UserError
from models.spelling import MAX_ID_LENGTH, canonical, canonical_learner

_ANSWERED = (
    "http://adlnet.gov/expapi/verbs/answered",
    "http://adlnet.gov/expapi/verbs/responded",
)
_EVALUATED = "https://w3id.org/xapi/acrossx/verbs/evaluated"
_VOIDED = "http://adlnet.gov/expapi/verbs/voided"
_INTERACTION = "http://adlnet.gov/expapi/activities/cmi.interaction"
_WHOLES = tuple(f"http://adlnet.gov/expapi/activities/{kind}" for kind in ("assessment", "attempt"))
_SCORES = ("scaled", "raw", "min", "max")
_H5P_CONTENT = "http://h5p.org/x-api/h5p-local-content-id"
_OVERFLOWING = re.compile(r"[A-Z][1-9][0-9]{6}|[0-9][eE]\+?[1-9]")
_DURATION = TypeAdapter(timedelta)
# By how much floating point may leave a share below the pass mark that it equals.
ROUNDING = 1e-9


class StatementError(UserError):
    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f"{field} {cause}.")
        self.field = field


class Graded(NamedTuple):
    learner_id: str  # on its platform; see `ingest.platforms`
    question_id: str
    correct: bool
    event_id: str | None  # the statement's id or, if it has a time, a derived one
    timestamp: datetime | None
    text: str | None  # the question's
    platform: str | None  # the address of an account's home page
    score: float | None = None  # from 0 to 1
    duration_seconds: float | None = None


class Voiding(NamedTuple):
    """Its actor may be a teacher, so it does not tell whose answer is voided."""

    event_id: str


class Ignored(NamedTuple):
    reason: str


def convert(
    statement: object, pass_mark: float = 1.0, zone: tzinfo = UTC
) -> Graded | Voiding | Ignored:
    """The platform's `success` decides; without it, a score of `pass_mark` of the maximum."""
    verb = _text(statement, "verb", "id")
    if verb is None:
        raise StatementError("verb.id", "is missing")
    if verb == _VOIDED:
        return Voiding(canonical(_id("object.id", _text(statement, "object", "id")).lower()))
    if verb not in (*_ANSWERED, _EVALUATED):
        return Ignored("not an answer")
    if not _is_one_question(statement, verb):
        return Ignored("not about one question")
    correct = _correct(statement, pass_mark - ROUNDING)
    if correct is None:
        return Ignored("not graded")
    learner_id = actor_id(_at(statement, "actor"))
    if learner_id is None:
        return Ignored("not by one known learner")
    event_id = _text(statement, "id")
    graded = Graded(
        learner_id,
        _question_id(statement),
        correct,
        # A UUID is the same in either letter case.
        canonical(_id("id", event_id).lower()) if event_id else None,
        _timestamp(statement, zone),
        _question_text(_at(statement, "object", "definition")),
        _platform(_at(statement, "actor", "account")),
        _bounded_share(statement),
        _duration(statement),
    )
    if graded.event_id or not graded.timestamp:
        return graded
    return graded._replace(event_id=_derived_id(statement, graded))


def actor_id(actor: object) -> str | None:
    """The id by which the platform knows the learner: an account's name, or an e-mail address."""
    if _at(actor, "objectType") == "Group":
        return None
    for path in (("account", "name"), ("mbox",), ("openid",), ("mbox_sha1sum",)):
        if name := _text(actor, *path):
            return _id("actor", name.removeprefix("mailto:"))
    return None


def _platform(account: object) -> str | None:
    home_page = _at(account, "homePage")
    if isinstance(home_page, str) and _text(account, "name"):
        return address_of(home_page) or None
    return None


def _derived_id(statement: object, graded: Graded) -> str:
    """From the statement alone: a file's pass mark and time zone must not change it."""
    result = _at(statement, "result", "success")
    if result is None:
        scores = (_score(statement, name) for name in _SCORES)
        result = [None if score is None else float(score) for score in scores]
    time = _timestamp(statement, UTC)
    response = _at(statement, "result", "response")
    ids = (graded.platform, canonical_learner(graded.learner_id), canonical(graded.question_id))
    facts = (*ids, time, result)
    return derived_id(facts, response if isinstance(response, str) else None)


def _is_one_question(statement: object, verb: str) -> bool:
    definition = _at(statement, "object", "definition")
    kind, interaction = _at(definition, "type"), _at(definition, "interactionType")
    if _at(statement, "object", "objectType") not in (None, "Activity"):
        return False
    if verb == _EVALUATED:
        # Open edX sums up a problem of several parts in a statement that has no response.
        summary = interaction == "other" and _at(statement, "result", "response") is None
        return kind == _INTERACTION and not summary
    return kind not in _WHOLES and interaction != "compound"


def _correct(statement: object, pass_mark: float) -> bool | None:
    success = _at(statement, "result", "success")
    if isinstance(success, bool):
        return success
    if success is not None:
        raise StatementError("result.success", "is not true or false")
    share = _share(statement)
    return None if share is None else share >= pass_mark


def _share(statement: object) -> float | None:
    scaled, raw, low, high = (_score(statement, name) for name in _SCORES)
    low = low or 0
    if raw is not None and high is not None:
        return (raw - low) / (high - low) if high > low else None
    return scaled


def _bounded_share(statement: object) -> float | None:
    """Beside `success`, a malformed score is no reason to lose the answer."""
    with suppress(StatementError, OverflowError):
        if (share := _share(statement)) is not None and isfinite(share):
            return min(max(0.0, float(share)), 1.0)
    return None


def _duration(statement: object) -> float | None:
    """From ISO 8601, such as `PT1M30.5S`. Any other value counts as none."""
    text = _at(statement, "result", "duration")
    if not isinstance(text, str) or not text.startswith("P"):
        return None
    try:
        seconds: float | None = _DURATION.validate_python(text).total_seconds()
    except ValidationError:
        seconds = inf if _OVERFLOWING.search(text) else None
    if seconds is not None and seconds > MAX_DURATION_SECONDS:
        raise StatementError("result.duration", "is over ten years")
    return seconds


def _score(statement: object, name: str) -> float | None:
    value = _at(statement, "result", "score", name)
    if value is not None and type(value) not in (int, float):
        raise StatementError(f"result.score.{name}", "is not a number")
    number: float | None = value
    return number


def _question_id(statement: object) -> str:
    name = _text(statement, "object", "id") or ""
    content = _at(statement, "object", "definition", "extensions", _H5P_CONTENT)
    # Outside an LMS, H5P calls every piece of content ".", and its parts ".?subContentId=...".
    page, mark, part = name.partition("?")
    if content is not None and ":" not in page:
        name = f"h5p:{content}{mark}{part}"
    return _id("object.id", shortened(name))


def _timestamp(statement: object, zone: tzinfo) -> datetime | None:
    text = _text(statement, "timestamp")
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
        moment = moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
    except (ValueError, OverflowError):
        raise StatementError("timestamp", "is not a time such as 2024-03-15T09:30:00Z") from None
    if moment < EARLIEST_TIME:
        raise StatementError("timestamp", "is before 1970")
    return moment


def _question_text(definition: object) -> str | None:
    for field in ("description", "name"):
        languages = _at(definition, field)
        for text in languages.values() if isinstance(languages, dict) else ():
            if isinstance(text, str) and (text := text.replace("\0", "").strip()):
                return text[:MAX_TEXT_LENGTH]
    return None


def _id(field: str, value: str | None) -> str:
    if not value or len(canonical(value)) > MAX_ID_LENGTH or "\0" in value:
        raise StatementError(field, f"must be 1 to {MAX_ID_LENGTH} characters, none of them NUL")
    return value


def _text(value: object, *path: str) -> str | None:
    found = _at(value, *path)
    if found is not None and type(found) not in (str, int):
        raise StatementError(".".join(path), "is not text")
    return None if found is None else str(found)


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
