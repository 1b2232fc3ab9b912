import json
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.problems import FileError
from ingest.xapi import Graded, Ignored, StatementError, Voiding, convert

ADL = "http://adlnet.gov/expapi"
QUESTION = {"type": f"{ADL}/activities/cmi.interaction", "description": {"en": " Why?\n"}}
EVALUATED = {"id": "https://w3id.org/xapi/acrossx/verbs/evaluated"}
TIME = datetime(2024, 3, 15, 9, tzinfo=UTC)


def statement(**changes):
    return {
        "id": "AB-1",
        "actor": {"account": {"homePage": "https://lms.example", "name": "007"}},
        "verb": {"id": f"{ADL}/verbs/answered"},
        "object": {"id": "https://lms.example/q?id=1", "definition": QUESTION},
        "result": {"success": True},
        "timestamp": "2024-03-15T10:00:00+01:00",
    } | changes


def voiding(event_id):
    target = {"objectType": "StatementRef", "id": event_id}
    return statement(id="v", verb={"id": f"{ADL}/verbs/voided"}, object=target)


def test_a_graded_statement_is_an_answer_under_its_own_id():
    expected = Graded(
        "007", "https://lms.example/q?id=1", True, "ab-1", TIME, "Why?", "lms.example"
    )
    assert convert(statement()) == convert(statement(verb=EVALUATED)) == expected
    assert convert(statement(actor={"mbox": "mailto:a@x.org"})).learner_id == "a@x.org"
    assert convert(voiding("AB-1")) == Voiding("ab-1")


@pytest.mark.parametrize(
    ("result", "pass_mark", "correct"),
    [
        ({"score": {"raw": 2, "max": 2}}, 1, True),
        ({"score": {"raw": 0.3, "max": 0.1 + 0.2}}, 1, True),
        ({"score": {"raw": 0.3, "max": 0.4}}, 0.75, True),
        ({"score": {"raw": 1, "max": 3, "scaled": 0.33}}, 1, False),
        ({"score": {"raw": 2, "min": 1, "max": 4}}, 0.5, False),
        ({"score": {"scaled": 0.5}}, 0.5, True),
        ({"score": {"scaled": 1}, "success": False}, 1, False),
    ],
)
def test_success_decides_and_without_it_the_score(result, pass_mark, correct):
    assert convert(statement(result=result), pass_mark).correct is correct


@pytest.mark.parametrize(
    "changes",
    [
        {"verb": {"id": f"{ADL}/verbs/completed"}},
        {"result": {"response": "An essay"}},
        {"result": {"score": {"raw": 0, "max": 0}}},
        {"actor": {"objectType": "Group", "mbox": "mailto:team@x.org"}},
        {"object": {"id": "x:1", "definition": {"interactionType": "compound"}}},
        {"verb": EVALUATED, "object": {"id": "x:1", "objectType": "GroupActivity"}},
        {"verb": EVALUATED, "object": {"definition": QUESTION | {"interactionType": "other"}}},
    ],
)
def test_what_is_not_one_learners_graded_answer_to_one_question_is_ignored(changes):
    assert isinstance(convert(statement(**changes)), Ignored)


@pytest.mark.parametrize(
    ("name", "question_id"),
    [
        (".", "h5p:12"),
        (".?subContentId=a", "h5p:12?subContentId=a"),
        ("https://x/1", "https://x/1"),
    ],
)
def test_h5p_content_without_an_address_is_told_by_its_number(name, question_id):
    definition = {"extensions": {"http://h5p.org/x-api/h5p-local-content-id": 12}}
    assert convert(statement(object={"id": name, "definition": definition}))[1] == question_id


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"verb": "answered"}, "verb.id"),
        ({"object": {}}, "object.id"),
        ({"result": {"success": "false"}}, "result.success"),
        ({"result": {"score": {"scaled": "1"}}}, "result.score.scaled"),
        ({"timestamp": "yesterday"}, "timestamp"),
        ({"actor": {"mbox": "mailto:\0"}}, "actor"),
    ],
)
def test_a_malformed_answer_is_refused_with_its_field(changes, field):
    with pytest.raises(StatementError) as caught:
        convert(statement(**changes))
    assert caught.value.field == field


keys = st.sampled_from(["id", "name", "account", "score", "raw", "max", "definition", "success"])
leaves = st.none() | st.booleans() | st.integers(-2, 2) | st.text(max_size=3)
anything = st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(keys, inner))


@settings(max_examples=100)
@given(st.sampled_from(list(statement())), anything)
def test_any_json_is_converted_or_refused(field, value):
    with suppress(StatementError):
        assert isinstance(convert(statement(**{field: value})), Graded | Ignored)


STATEMENTS = [voiding("AB-2"), statement(), statement(id="ab-2"), statement(), voiding("elsewhere")]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(STATEMENTS, indent=2),
        json.dumps({"statements": STATEMENTS, "more": ""}),
        "\n".join(json.dumps({"statement": each}) for each in STATEMENTS),
    ],
    ids=["array", "page", "lines"],
)
def test_a_file_gives_each_statement_once_unless_it_is_voided(read, text):
    reading = read(text)
    assert reading.rows.select("event_id", "correct", "timestamp").rows() == [("ab-1", True, TIME)]
    assert reading.questions["text"].to_list() == ["Why?"]
    assert reading.report.voided > {"elsewhere"}


def test_a_file_may_hold_no_answer_but_no_bad_statement(read):
    assert read(json.dumps(statement(result={}))).report.skipped == {"not graded": 1}
    with pytest.raises(FileError, match="line 2: timestamp is not a time"):
        read(json.dumps([statement(), statement(timestamp="x")]))


def test_a_files_time_without_a_zone_takes_the_given_one(read):
    content = json.dumps(statement(timestamp="2024-03-15T18:00:00"))
    assert read(content, timezone="Asia/Tokyo").rows["timestamp"].to_list() == [TIME]
