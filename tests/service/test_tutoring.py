from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.tutoring.trajectory import trajectory
from models.kinds import KINDS
from models.mastery.attempt import Attempt
from models.mastery.calibration import Calibration
from tests.support.bundles import bundles_of
from tests.support.requests import answer, chances, ok, post, read, refused
from tutoring.catalogue import Catalogue
from tutoring.entries import StoredQuestion

pytestmark = pytest.mark.usefixtures("learning_off")

START = datetime(2026, 1, 1, tzinfo=UTC)
SKILLS = {"a": ["a1", "a2", "a3"], "b": ["b1", "b2"], "c": ["c1"]}


def get(client, route, learner="l1", **params):
    return ok(client.get(f"/learners/{learner}/{route}", params=params))


def recommended(client, **params):
    return [r["question_id"] for r in get(client, "recommendations", **params)["recommendations"]]


def fill(client):
    questions = [
        {"question_id": q, "skills": [s], "text": q * 2} for s in SKILLS for q in SKILLS[s]
    ]
    ok(client.put("/questions", json=questions))


def practise(client):
    """Under `starter`: overall 1/2, then a at 1/5, b at 4/5 and c at 1/2."""
    fill(client)
    post(client, [answer(question="a1", correct=False)] * 3 + [answer(question="b1")] * 3)


def test_each_skill_has_mastery_evidence_and_a_status(client):
    practise(client)
    post(client, [answer(question=name, correct=False) for name in ("a2", "a3")])
    fields = ("skill", "answers", "questions", "right", "status")
    assert [tuple(map(skill.get, fields)) for skill in get(client, "skills")["skills"]] == [
        ("a", 5, 3, 0, "struggling"),
        ("b", 3, 1, 3, "too little evidence"),
        ("c", 0, 0, 0, "too little evidence"),
    ]
    ok(client.put("/questions", json=[{"question_id": "a1", "skills": ["d"]}]))
    answers = {skill["skill"]: skill["answers"] for skill in get(client, "skills")["skills"]}
    assert answers == {"a": 2, "b": 3, "c": 0, "d": 3}
    ok(client.put("/questions", json=[{"question_id": "a1", "skills": []}]))
    assert get(client, "skills", skill="a")["skills"][0]["answers"] == 2
    assert get(client, "skills", "nobody", skill="c")["skills"][0]["mastery"] == 0.5


def test_recommendations_follow_their_strategy_and_filters(embedded):
    practise(embedded)

    def skills(**params):
        """`starter` cannot tell apart the questions of a skill."""
        return "".join(name[0] for name in recommended(embedded, **params))

    assert sorted(recommended(embedded)) == ["a2", "a3", "b2", "c1"]
    assert skills() == "bcaa"
    assert skills(target=0.1, recent=0, limit=3) == "aaa"
    assert skills(strategy="weakest") == "abac"
    assert skills(strategy="review") == ""
    assert skills(skill=["a", "c"], recent=3) == "caaa"
    assert recommended(embedded, question_id=["a2", "b1", "new", "a2"]) == ["new", "a2"]
    ok(embedded.put("/questions", json=[{"question_id": "b2", "retired": True}]))
    assert (
        recommended(embedded, question_id=["b2", "c1"]) == recommended(embedded, limit=1) == ["c1"]
    )
    (first,) = get(embedded, "recommendations", strategy="weakest", limit=1)["recommendations"]
    assert (first["probability"], first["text"]) == (0.2, first["question_id"] * 2)
    level = get(embedded, "skills", skill="a")["skills"][0]["mastery"]
    assert first["reason"] == f"Mastery of a is {int(level * 100)}%, on too little evidence."
    assert recommended(embedded, learner="nobody", strategy="review") == []
    refused(embedded.get("/learners/l1/recommendations?target=1"), 422, "invalid_field", "target")


def test_what_was_just_answered_goes_by_the_order_of_the_log(client):
    fill(client)
    minutes = {"a1": 3, "a2": 1, "a3": 4, "b1": 2}
    post(
        client,
        [
            answer(question=name, event_id=name, timestamp=str(START + timedelta(minutes=minute)))
            for name, minute in minutes.items()
        ],
    )
    assert set(recommended(client, recent=2)) == {"a2", "b1", "b2", "c1"}
    ok(client.delete("/learners/l1/interactions/a3"))
    assert set(recommended(client, recent=2)) == {"a2", "a3", "b2", "c1"}
    assert set(recommended(client, recent=10**30)) == {"a3", "b2", "c1"}
    assert get(client, "recommendations", recent=1)["interactions"] == 3


def test_supposed_answers_bring_their_tags_as_recorded_ones_do(embedded):
    practise(embedded)
    ok(embedded.put("/questions", json=[{"question_id": "untagged"}]))
    tags = [("new", []), ("new", ["a", "z"]), ("new", ["c"]), ("untagged", ["a"]), ("b2", ["z"])]
    answers = [{"question_id": name, "correct": True, "skills": skills} for name, skills in tags]
    simulated = ok(embedded.post("/learners/l1/simulate", json={"answers": answers}))
    assert len(ok(embedded.get("/questions"))["questions"]) == 7
    post(embedded, [each | {"learner_id": "l1"} for each in answers])
    assert simulated["predictions"] == read(embedded, "l1", "new", "untagged", "b2")["predictions"]
    assert simulated["skills"] == get(embedded, "skills", skill=["a", "b", "z"])["skills"]


def test_skills_that_share_their_questions_still_fill_the_list(embedded):
    tags = {"shared": ["a", "b", "c"], "own": ["d"]}
    ok(embedded.put("/questions", json=[{"question_id": q, "skills": tags[q]} for q in tags]))
    post(embedded, [answer(question="shared", correct=False), answer(question="own")])
    post(embedded, [answer(question="last")])
    ok(embedded.put("/questions", json=[{"question_id": "last", "retired": True}]))
    later = {"limit": 2, "recent": 0, "at": "2100-01-01T00:00:00Z"}
    for strategy in ("weakest", "review"):
        assert sorted(recommended(embedded, strategy=strategy, **later)) == sorted(tags)
    found = get(embedded, "recommendations", strategy="weakest", recent=0)["recommendations"]
    level = get(embedded, "skills", skill="d")["skills"][0]["mastery"]
    assert found[-1]["reason"] == f"Mastery of d is {int(level * 100)}%, after 1 answer."


@given(st.lists(st.booleans(), max_size=40), st.integers(1, 12))
def test_a_thinned_trajectory_is_part_of_the_whole_and_ends_with_it(results, most):
    history = [Attempt("q", correct, 0) for correct in results]
    bank = Catalogue([StoredQuestion(0, "q", ("s",), None, False)])
    whole, thinned = (
        trajectory(history, bank, Calibration(), ["s"], points, None) for points in (100, most)
    )
    assert [point.interactions for point in whole] == list(range(1, len(results) + 1))
    assert len({point.interactions for point in thinned}) == min(most, len(results))
    assert all(point in whole for point in thinned)
    assert thinned[-1:] == whole[-1:]


@pytest.mark.parametrize("name", ["starter", *KINDS])
def test_every_route_agrees_with_plain_predictions(name, embedded, bundle_of, course):
    ok(embedded.put("/questions", json=course.questions.to_dicts()))
    if name != "starter":
        bundles = bundles_of(embedded)
        bundles.activate(bundles.add(bundle_of(name)).version)
    (skill,) = course.questions["skills"][0]
    times = [str(START + timedelta(minutes=n)) for n in range(6)]
    answers = [answer(question=f"q{n + 1}", correct=n != 2, timestamp=times[n]) for n in range(6)]
    post(embedded, answers[:4])
    at = {"at": str(START + timedelta(days=9))}

    supposed = [
        {field: each[field] for field in each if field != "learner_id"} for each in answers[4:]
    ]
    body = {"answers": supposed, "question_ids": ["q7", "new"], "skills": [skill], **at}
    simulated = ok(embedded.post("/learners/l1/simulate", json=body))
    before = get(embedded, "skills", skill=skill, **at)["skills"]
    assert (simulated["before"]["skills"], read(embedded)["interactions"]) == (before, 4)
    post(embedded, answers[4:])

    expected = pytest.approx(chances(embedded, "l1", "q7", "new", **at), abs=1e-4)
    level = get(embedded, "skills", skill=skill, **at)["skills"][0]["mastery"]
    del body["answers"]
    row = ok(embedded.post("/predictions", json={"learner_ids": ["x", "l1"], **body}))["learners"][
        1
    ]
    for outlook in (simulated, row):
        assert [p["probability"] for p in outlook["predictions"]] == expected
        assert (outlook["skills"][0]["mastery"], outlook["interactions"]) == (level, 6)
    points = get(embedded, "trajectory", points=3, **at)["points"]
    assert [point["interactions"] for point in points] == [2, 4, 6, 6]
    assert points[-1]["mastery"][skill] == level

    nearest = min(chances(embedded, **at)[6:], key=lambda chance: abs(chance - 0.6))
    best = get(embedded, "recommendations", target=0.6, **at)["recommendations"][0]
    assert best["probability"] == pytest.approx(nearest, abs=0.02)
    for strategy in ("learn", "placement", "weakest", "review"):
        assert recommended(embedded, strategy=strategy)
