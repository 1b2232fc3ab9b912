"""xAPI statements as platforms send them. The specification makes every fault a 400."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import uuid4

from app.answers.answer import Answer, respelt
from app.answers.clock import to_micros
from app.api import problems
from app.api.answers import not_ahead
from app.errors import MalformedError
from app.storage.log.statements import Statements
from ingest import xapi

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class Parsed(NamedTuple):
    ids: list[str]
    content: Statements
    kinds: Counter[str]


def parse_statements(items: Sequence[Any], *, in_array: bool) -> Parsed:
    """A statement without an id is given one: derived if it is a timed answer, or else new."""
    ids, taken = [], set()
    answers, addresses, voided = [], [], set()
    texts: dict[str, str] = {}
    kinds: Counter[str] = Counter()
    for index, item in enumerate(items):
        try:
            statement_id, meaning = _parse(item)
            if item.get("id") and statement_id.lower() in taken:
                raise xapi.StatementError("id", "is also that of an earlier statement here")
        except xapi.StatementError as error:
            place = f"[{index}]." if in_array else ""
            field = problems.field_name([place + error.field])
            raise MalformedError("invalid_statement", f"{place}{error}", field) from None
        ids.append(statement_id)
        taken.add(statement_id.lower())
        if isinstance(meaning, xapi.Graded):
            kinds["answer"] += 1
            addresses.append(meaning.platform)
            answer = _as_answer(meaning, statement_id)
            answers.append(answer)
            if meaning.text:
                texts.setdefault(answer.question_id, meaning.text)
        elif isinstance(meaning, xapi.Voiding):
            kinds["voiding"] += 1
            voided.add(meaning.event_id)
        else:
            kinds["ignored"] += 1
    return Parsed(ids, Statements(answers, addresses, voided, texts), kinds)


def is_uuid(value: object) -> bool:
    return isinstance(value, str) and _UUID.fullmatch(value) is not None


def _as_answer(graded: xapi.Graded, statement_id: str) -> Answer:
    answer = Answer(
        learner_id=graded.learner_id,
        event_id=statement_id.lower(),
        question_id=graded.question_id,
        correct=graded.correct,
        answered_at=None if graded.timestamp is None else to_micros(graded.timestamp),
        score=graded.score,
        duration_seconds=graded.duration_seconds,
        from_statement=True,
    )
    return respelt(answer)


def _parse(item: Any) -> tuple[str, xapi.Graded | xapi.Voiding | xapi.Ignored]:
    for part in ("actor", "verb", "object"):
        if not isinstance(item, dict) or not isinstance(item.get(part), dict):
            raise xapi.StatementError(part, "is missing, or is not an object")
    statement_id = str(uuid4()) if item.get("id") is None else item["id"]
    if not is_uuid(statement_id):
        raise xapi.StatementError("id", "is not a UUID")
    meaning = xapi.convert(item)
    if isinstance(meaning, xapi.Voiding):
        if item["object"].get("objectType") != "StatementRef":
            raise xapi.StatementError("object.objectType", "must be StatementRef in a voiding")
        if not is_uuid(meaning.event_id):
            raise xapi.StatementError("object.id", "is not a UUID")
    elif isinstance(meaning, xapi.Graded) and meaning.timestamp:
        try:
            not_ahead(meaning.timestamp)
        except ValueError as error:
            raise xapi.StatementError("timestamp", f"is refused. {error}") from None
        if item.get("id") is None and meaning.event_id:
            statement_id = meaning.event_id
    return statement_id, meaning
