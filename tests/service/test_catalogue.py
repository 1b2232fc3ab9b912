import pytest

from models.interface import Interaction, Question
from tests.support.requests import answer, chances, ok, post, read, refused, replayed


def put(client, *questions):
    return ok(client.put("/questions", json=list(questions)))


def catalogue(client, **params):
    listed = ok(client.get("/questions", params=params))["questions"]
    return {q["question_id"]: {k: q[k] for k in ("skills", "text", "retired")} for q in listed}


def test_options_and_difficulty_are_kept_until_they_are_cleared(client):
    def stored():
        listed = ok(client.get("/questions", params={"skill": "a"}))["questions"]
        return [(each["options"], each["difficulty"]) for each in listed]

    put(client, {"question_id": "q", "skills": ["a"], "options": 4, "difficulty": 0.3})
    put(client, {"question_id": "q", "text": "Why?"})
    assert stored() == [(4, 0.3)]
    for field, bad in [("options", 1), ("options", "4"), ("difficulty", 30), ("difficulty", 0)]:
        response = client.put("/questions", json=[{"question_id": "q", field: bad}])
        refused(response, 422, "invalid_field", f"[0].{field}")
    put(client, {"question_id": "q", "options": None, "difficulty": None})
    assert stored() == [(None, None)]


def test_an_upsert_keeps_the_fields_left_out(client):
    put(client, {"question_id": "q", "skills": ["b", "a", "a"], "text": "<b>1+1</b>"})
    put(client, {"question_id": "q", "retired": True}, {"question_id": 5})
    assert catalogue(client) == {
        "q": {"skills": ["a", "b"], "text": "<b>1+1</b>", "retired": True},
        "5": {"skills": [], "text": None, "retired": False},
    }
    put(client, {"question_id": "q", "skills": ["c"]}, {"question_id": "q", "text": None})
    assert catalogue(client, skill="c") == {"q": {"skills": ["c"], "text": None, "retired": True}}
    refused(client.get("/questions?skill=a"), 404, "unknown_skill", "skill")


def test_a_bad_question_stores_none(embedded):
    response = embedded.put(
        "/questions", json=[{"question_id": "a"}, {"question_id": "b", "text": 1}]
    )
    refused(response, 422, "invalid_field", "[1].text")
    assert catalogue(embedded) == {}


def test_tags_on_an_answer_only_fill_a_question_that_has_none(client):
    put(client, {"question_id": "tagged", "skills": ["a"]}, {"question_id": "bare"})
    post(client, [answer(question=name, skills=["b"]) for name in ("tagged", "bare", "new")])
    post(client, answer(question="new", skills=["c"]))
    tags = {name: question["skills"] for name, question in catalogue(client).items()}
    assert tags == {"tagged": ["a"], "bare": ["b"], "new": ["b"]}


def test_pages_cover_each_question_once(client):
    put(client, *({"question_id": n, "skills": [f"s{n % 3}", f"s{n % 2}"]} for n in range(25)))
    for skills, expected in (([], range(25)), (["s0", "s2"], [n for n in range(25) if n % 6 != 1])):
        seen, cursor = [], {}
        while cursor is not None:
            page = read(client, skill=skills, limit=5, **cursor)
            seen += [int(p["question_id"]) for p in page["predictions"]]
            cursor = page["next_cursor"] and {"cursor": page["next_cursor"]}
        assert sorted(seen) == list(expected)


def test_a_bundle_brings_its_questions(client, model, course):
    predictions = read(client)["predictions"]
    assert {p["question_id"] for p in predictions} == set(course.questions["question_id"])
    assert all(p["known"] for p in predictions)


@pytest.mark.usefixtures("learning_off")
def test_retagging_reaches_queries_and_never_a_stored_state(client, model, course, start_replica):
    first, last = (tuple(course.questions["skills"][n]) for n in (0, -1))
    put(client, {"question_id": "new", "skills": first})
    post(client, answer(question="new"))
    put(client, {"question_id": "new", "skills": last}, {"question_id": "q1", "skills": last})
    expected = replayed(model, [Interaction("new", first, True)], Question("new", last), "q1")
    for replica in (client, start_replica()):
        assert chances(replica, "l1", "new", "q1") == expected
    assert [p["known"] for p in read(client, "l1", "new", "q1")["predictions"]] == [False, True]
