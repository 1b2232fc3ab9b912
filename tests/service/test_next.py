"""POST /next: an answer, mastery and the next question in one call."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.requests import answer, chances, listed, ok, post, refused


def fill(client, skills="ABC", size=20):
    bank = [
        {"question_id": f"{skill}{n}", "skills": [skill], "text": f"Text of {skill}{n}"}
        for skill in skills
        for n in range(size)
    ]
    ok(client.put("/questions", json=bank))


def step(client, learner="l1", **body):
    return ok(client.post(f"/learners/{learner}/next", json=body))


def given(question="A0", correct=True, **more):
    return {"question_id": question, "correct": correct, **more}


def test_a_learner_is_led_through_the_prerequisites_to_the_goal(client):
    fill(client)
    ok(client.put("/skills", json=[{"skill": "A", "prerequisites": ["C"]}]))
    reply, asked = step(client, skills=["A"]), []
    assert (reply["recorded"], reply["strategy"]) == (None, "learn")
    while not reply["done"]:
        (first,) = reply["recommendations"]
        asked.append(name := first["question_id"])
        assert (first["text"], first["skill"]) == (f"Text of {name}", name[0])
        reply = step(client, skills=["A"], answer=given(name))
        assert reply["recorded"]["interactions"] == reply["interactions"] == len(asked) < 40
    order = "".join(name[0] for name in asked)
    assert order == "C" * order.count("C") + "A" * order.count("A")
    assert len(set(asked)) == len(asked)
    mastery = ok(client.get("/learners/l1/skills?skill=A&skill=C"))["skills"]
    assert [each["status"] for each in mastery] == ["mastered"] * 2
    assert (reply["skills"][0], reply["recommendations"]) == (mastery[0], [])


def test_a_retry_records_once_and_gets_the_same_question(embedded):
    embedded.put("/courses/default", json={"learn": False})
    fill(embedded)
    first, again = (step(embedded, answer=given(event_id="e1")) for _ in range(2))
    assert [r.pop("recorded")["status"] for r in (first, again)] == ["recorded", "duplicate"]
    assert first == again
    assert post(embedded, answer(question="A0", event_id="e1"))["status"] == "duplicate"
    changed = {"answer": given(correct=False, event_id="e1")}
    reply = embedded.post("/learners/l1/next", json=changed)
    refused(reply, 409, "event_conflict", "answer.event_id")
    assert len(listed(embedded)) == 1


def test_a_refused_request_stores_nothing(embedded):
    fill(embedded)
    for body, status, field in [
        ({"skills": ["typo"]}, 404, "skills"),
        ({"strategy": "best"}, 422, "strategy"),
        ({"limit": 101}, 422, "limit"),
        ({"skill": ["A"]}, 422, "skill"),
        ({"answer": {"question_id": "A0"}}, 422, "answer.correct"),
        ({"answer": given(learner_id="l2")}, 422, "answer.learner_id"),
        ({"answer": [given()]}, 422, "answer"),
    ]:
        reply = embedded.post("/learners/l1/next", json={"answer": given()} | body)
        assert ok(reply, status)["field"] == field
    ok(embedded.post("/learners/l1/next", json={"skills": ["typo"]}), 404)
    ok(embedded.post("/learners/l1/next?limit=2", json={"answer": given()}), 422)
    assert listed(embedded) == []
    assert ok(embedded.post("/learners/l1/next"))["recommendations"]
    reply = step(embedded, skills=["new"], answer=given("N0", skills=["new"], learner_id="l1"))
    assert [(each["skill"], each["answers"]) for each in reply["skills"]] == [("new", 1)]


@pytest.mark.parametrize(
    ("role", "statuses"), [("send", [403, 403]), ("read", [200, 403]), ("write", [200, 200])]
)
def test_it_needs_the_role_write_only_with_an_answer(embedded, role, statuses):
    key = ok(embedded.post("/admin/keys", json={"role": role}), 201)["key"]
    headers = {"Authorization": f"Bearer {key}"}
    bodies = ({}, {"answer": given()})
    replies = [embedded.post("/learners/l1/next", json=b, headers=headers) for b in bodies]
    assert [reply.status_code for reply in replies] == statuses
    assert len(listed(embedded)) == (role == "write")


def test_requests_in_one_batch_each_get_their_own_exact_reply(embedded, model, course):
    embedded.put("/courses/default", json={"learn": False})
    ok(embedded.put("/questions", json=course.questions.to_dicts()))
    strategies = ["learn", "placement", "target", "weakest"]

    def send(n):
        body = {"answer": given(f"q{n + 1}", n % 3 > 0), "strategy": strategies[n % 4]}
        return step(embedded, f"l{n}", limit=3, **body)

    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(send, range(16)))
    for n, reply in enumerate(replies):
        found = reply["recommendations"]
        exact = chances(embedded, f"l{n}", *(each["question_id"] for each in found))
        assert [each["probability"] for each in found] == pytest.approx(exact, abs=1e-4)
        query = {"strategy": strategies[n % 4], "limit": 3}
        alone = ok(embedded.get(f"/learners/l{n}/recommendations", params=query))["recommendations"]
        assert [each["question_id"] for each in alone] == [each["question_id"] for each in found]


def test_a_sitting_ends_whether_answers_are_untimed_or_dated_long_ago(embedded):
    fill(embedded, "A", 2)
    for learner, more in {"l1": {}, "l2": {"timestamp": "2020-01-01T00:00:00Z"}}.items():
        reply = step(embedded, learner)
        while not reply["done"]:
            name = reply["recommendations"][0]["question_id"]
            reply = step(embedded, learner, answer=given(name, False, **more))
            assert reply["interactions"] <= 8
        assert reply["done_because"] == "enough for now"
    assert [step(embedded, learner)["done"] for learner in ("l1", "l2")] == [True, False]


@pytest.mark.parametrize("change", [{"retired": True}, {"void": True}, {"skills": []}])
def test_a_goal_that_lost_its_questions_is_not_mastered_as_a_unit_is(client, change):
    fill(client, "AB")
    needs = [{"skill": name, "prerequisites": ["A"]} for name in ("B", "Unit")]
    ok(client.put("/skills", json=needs))
    post(client, [answer(question=f"A{n}") for n in range(16)])
    assert not step(client, skills=["B"])["done"]
    ok(client.put("/questions", json=[{"question_id": f"B{n}", **change} for n in range(20)]))
    ok(client.put("/skills", json=needs))
    endings = [step(client, skills=[goal])["done_because"] for goal in ("B", "Unit")]
    assert endings == ["no question left", "goal mastered"]


def test_a_learner_can_skip_and_an_app_can_word_the_reason(embedded):
    fill(embedded, "AB", 2)
    ok(embedded.put("/skills", json=[{"skill": "B", "prerequisites": ["A"]}]))
    (first,) = step(embedded, skills=["B"], skip=["A0"])["recommendations"]
    assert (first["question_id"], first["reason_code"]) == ("A1", "prerequisite")
    assert first["reason_values"].items() >= {"skill": "A", "needed_by": "B", "answers": 0}.items()
    (later,) = step(embedded, skills=["B"], skip=["A0", "A1"])["recommendations"]
    assert (later["skill"], later["reason_code"]) == ("B", "moving_on")
    left = ok(embedded.get("/learners/l1/recommendations?skill=A&skip=A1"))["recommendations"]
    assert [each["question_id"] for each in left] == ["A0"]


@pytest.mark.parametrize("strategy", ["learn", "placement", "review"])
def test_a_bank_without_tags_is_practised(embedded, strategy):
    ok(embedded.put("/questions", json=[{"question_id": f"q{n}"} for n in range(30)]))
    options = {"strategy": strategy}
    if strategy == "review":
        post(embedded, [answer(question=f"q{n}") for n in range(16)])
        options["at"] = "2100-01-01T00:00:00Z"
    assert not step(embedded, **options)["done"]


def test_a_large_skill_and_a_long_log_are_served_too_and_follow_the_catalogue(embedded):
    fill(embedded, "A", 2100)
    for _ in range(2):
        post(embedded, [answer(question=f"A{n}", correct=n % 2) for n in range(600)])
    another_day = {"limit": 100, "at": "2100-01-01T00:00:00Z"}
    first = step(embedded, **another_day)
    names = {each["question_id"] for each in first["recommendations"]}
    assert (first["interactions"], len(names)) == (1200, 100)
    assert min(int(name[1:]) for name in names) >= 600
    ok(embedded.put("/questions", json=[{"question_id": name, "retired": True} for name in names]))
    later = {each["question_id"] for each in step(embedded, **another_day)["recommendations"]}
    assert len(later - names) == 100


def test_placement_passes_over_known_skills_and_the_routes_say_so(client):
    bank = [{"question_id": f"{s}{n}", "skills": [s]} for s in "VWXYZ" for n in range(9)]
    ok(client.put("/courses/chain", json={}), 201)
    ok(client.put("/courses/chain/questions", json=bank))
    needs = [{"skill": s, "prerequisites": [below]} for s, below in ("WV", "XW", "YX", "ZY")]
    ok(client.put("/courses/chain/skills", json=needs))
    learner, step = "/courses/chain/learners/l", {"strategy": "placement", "since": 0}
    while not (reply := ok(client.post(f"{learner}/next", json=step)))["done"]:
        name = reply["recommendations"][0]["question_id"]
        step["answer"] = {"question_id": name, "correct": name < "Y"}
    for shown in (reply, ok(client.get(f"{learner}/skills"))):
        assert sorted(each["skill"] for each in shown["skills"] if each["inferred"]) == list("VWX")
    assert ok(client.post(f"{learner}/next"))["recommendations"][0]["skill"] == "Y"


@pytest.mark.usefixtures("learning_off")
def test_learn_checks_an_inferred_skill_until_it_is_sure_enough_to_build_on(embedded):
    fill(embedded)
    ok(embedded.put("/skills", json=[{"skill": "B", "prerequisites": ["A"]}]))
    post(embedded, [answer(question="B0"), answer(question="B1")])
    reply = step(embedded, skills=["B"])
    assert {each["skill"]: each["inferred"] for each in reply["skills"]}["A"]
    assert reply["recommendations"][0]["skill"] == "A"
