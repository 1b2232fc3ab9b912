"""A question's answers: listed, regraded, voided, and gone."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from random import Random

import pytest
from typer.testing import CliRunner

from app.answers.admission import Submission
from app.answers.answer import Answer
from app.answers.clock import now_micros
from app.cli.main import cli
from app.learning.upkeep import Upkeep
from app.settings import Settings
from app.storage.catalogue import unanswered
from app.storage.log import interactions
from app.storage.log.stored_log import read_log
from ingest.files import read_log as read_file_log
from models.errors import UserError
from tests.service.test_catalogue import catalogue, put
from tests.support.imports import run
from tests.support.requests import answer, chances, listed, ok, post, read, refused
from training.data.shaping import shaped


@pytest.fixture
def api(database, start_replica):
    return start_replica()


def void(client, question="q1", to=True):
    put(client, {"question_id": question, "void": to})


def answers_to(client, question="q1", **params):
    return ok(client.get(f"/questions/{question}/interactions", params=params))["interactions"]


def results(client, question="q1"):
    return {a["event_id"]: (a["correct"], a["score"]) for a in answers_to(client, question)}


def regrade(client, body, question="q1"):
    return client.post(f"/questions/{question}/regrade", json=body)


def upload(client, text, **params):
    return ok(client.post("/admin/import", params={"name": "log.csv", **params}, content=text))


def trail(client):
    entries = ok(client.get("/admin/audit"))["entries"]
    return [(e["action"], e["details"]) for e in reversed(entries) if "question" in e["action"]]


def ktserve(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


def standing(client, learner):
    skills = ok(client.get(f"/learners/{learner}/skills"))["skills"]
    counts = [(each["skill"], each["answers"]) for each in skills if each["answers"]]
    return read(client, learner, "q1")["interactions"], counts


@pytest.mark.usefixtures("learning_off")
def test_a_learner_always_equals_one_who_gave_only_the_answers_that_count(client):
    random, sent, voided = Random(1), [], set()
    put(client, *({"question_id": f"q{n}"} for n in (1, 2, 3)))
    for step in range(20):
        question = random.choice(["q1", "q2", "q3"])
        move = random.choice(["answer", "answer", "late", "void", "invert"])
        if move == "void":
            voided ^= {question}
            void(client, question, question in voided)
        elif move == "invert":
            ok(regrade(client, {"to": "inverted"}, question))
            sent = [a | {"correct": a["correct"] != (a["question_id"] == question)} for a in sent]
        else:
            at = f"2026-01-01T00:{step:02}:00Z" if move == "answer" else f"2025-01-01T00:{step:02}Z"
            sent.append(answer("l1", question, random.random() < 0.5, timestamp=at))
            receipt = post(client, sent[-1])
            assert receipt["interactions"] == sum(a["question_id"] not in voided for a in sent)
        twin = [a | {"learner_id": f"t{step}"} for a in sent if a["question_id"] not in voided]
        post(client, twin)
        assert standing(client, "l1") == standing(client, f"t{step}")
        expected = pytest.approx(chances(client, f"t{step}", "q1", "q2", "q3"), abs=1e-4)
        assert chances(client, "l1", "q1", "q2", "q3") == expected
    assert len(listed(client)) == len(sent)


def test_void_answers_are_in_no_report_or_training_and_stay_the_learners(api, database):
    post(api, [answer("l1", name, skills=["s"], event_id=name) for name in ("q1", "q2")])
    void(api)
    post(api, answer("l2", event_id="live"))
    upload(api, "learner_id,question_id,correct\nl3,q1,1\nl3,q2,0\n")

    assert set(database.snapshot(read_log).answers["question_id"]) == {"q2"}
    assert [read(api, name)["interactions"] for name in ("l1", "l2", "l3")] == [1, 0, 1]
    report = ok(api.get("/reports/question", params={"question_id": "q1"}))
    assert (report["void"], report["retired"], report["attempts"]) == (True, False, 0)
    advice = ok(api.get("/learners/new/recommendations"))["recommendations"]
    assert [each["question_id"] for each in advice] == ["q2"]
    assert list(catalogue(api, status="void", skill="s", limit=1)) == ["q1"]
    assert catalogue(api, status="retired") == {}
    assert [each["void"] for each in listed(api)] == [True, False]
    assert post(api, answer("l2", event_id="live"))["status"] == "duplicate"
    refused(api.delete("/questions/q1"), 409, "question_answered", "question_id")

    assert ok(api.delete("/learners/l1/interactions/q1"))["interactions"] == 1
    assert ok(api.delete("/learners/l2"))["erased"] == 1
    void(api, to=False)
    void(api, to=False)
    assert [read(api, name)["interactions"] for name in ("l1", "l2", "l3")] == [1, 0, 2]
    assert trail(api) == [
        ("questions_voided", {"question_ids": ["q1"], "answers": 1}),
        ("questions_restored", {"question_ids": ["q1"], "answers": 1}),
    ]


def test_an_export_has_void_answers_and_they_are_void_where_it_is_imported(embedded, tmp_path):
    post(embedded, [answer(question="q1"), answer(question="q2")])
    void(embedded)
    ktserve("export", tmp_path / "log.csv")
    ktserve("courses", "create", "copy")
    for name in ("log.csv", "log.questions.csv"):
        ktserve("import", tmp_path / name, "--course", "copy")
    copied = ok(embedded.get("/courses/copy/learners/l1/interactions"))["interactions"]
    assert [(a["question_id"], a["void"]) for a in copied] == [("q1", True), ("q2", False)]


@pytest.mark.parametrize("change", ["void", "delete"])
def test_a_write_that_was_planned_before_a_voiding_or_a_deletion_is_not_stored(
    change, api, database
):
    if database.embedded:
        pytest.skip("SQLite plans and stores under one lock")
    post(api, answer(event_id="first"))
    post(api, answer("l2", "q2"))
    ok(api.delete("/learners/l1/interactions/first"))
    batch = {database.course: [Submission([Answer("l2", "e", "q1", True)])]}
    planned = database.shared.read(interactions.plan, batch, now_micros())
    assert planned
    commit = partial(database.shared.write_once, interactions.commit_if_unchanged, planned)
    assert not database.write_alone(lambda _: commit())
    void(api) if change == "void" else api.delete("/questions/q1")
    assert not commit()


def test_a_planned_write_outlives_a_new_question_and_not_a_retagging(api, database):
    if database.embedded:
        pytest.skip("SQLite plans and stores under one lock")
    post(api, answer(skills=["A"]))

    def commits_after(event_id, question):
        batch = {database.course: [Submission([Answer("l1", event_id, "q1", True)])]}
        planned = database.shared.read(interactions.plan, batch, now_micros())
        ok(api.put("/questions", json=[{"question_id": question, "skills": ["B"]}]))
        return database.shared.write_once(interactions.commit_if_unchanged, planned)

    assert commits_after("e1", "new")
    assert not commits_after("e2", "q1")


def test_no_concurrent_answer_slips_past_a_voiding(api, start_replica):
    other, names = start_replica(), [f"q{n}" for n in range(8)]
    post(api, [answer(f"l{n}", name) for n in range(3) for name in names])

    def keep_answering(learner):
        for _ in range(12):
            post(other, [answer(learner, name) for name in names])

    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(keep_answering, f"l{n}") for n in range(3)]
        for name in names:
            void(api, name)
        for writer in writers:
            writer.result()
    for learner in ("l0", "l1", "l2"):
        assert [each["void"] for each in listed(api, learner)] == [True] * 13 * 8
        assert read(api, learner)["interactions"] == 0


def test_pages_give_each_answer_once_and_a_teacher_only_their_own(api):
    sent = [answer(f"l{n % 4}", "a/b" if n % 3 else "q2", event_id=f"e{n}") for n in range(18)]
    post(api, sent)
    ok(api.delete("/learners/l1/interactions/e1"))
    seen, cursor = [], {}
    while cursor is not None:
        page = ok(api.get("/questions/a%2Fb/interactions", params={"limit": 2, **cursor}))
        seen += [(each["learner_id"], each["event_id"]) for each in page["interactions"]]
        cursor = page["next_cursor"] and {"cursor": page["next_cursor"]}
    assert sorted(seen) == sorted((f"l{n % 4}", f"e{n}") for n in range(2, 18) if n % 3)

    ok(api.put("/groups/g", json={"learner_ids": ["l2"]}))
    key = ok(api.post("/admin/keys", json={"role": "read", "groups": ["g"]}), 201)["key"]
    teacher = {"Authorization": f"Bearer {key}"}
    own = ok(api.get("/questions/q2/interactions", headers=teacher))["interactions"]
    assert [each["event_id"] for each in own] == ["e6"]
    assert own == answers_to(api, "q2", group="g")
    assert api.post("/questions/q2/regrade", json={"to": "right"}, headers=teacher).is_client_error
    refused(api.get("/questions/nope/interactions"), 404, "unknown_question", "question_id")
    refused(api.get("/questions/q2/interactions?cursor=1"), 422, "invalid_field", "cursor")


def test_a_regrade_keeps_scores_consistent_and_a_repeat_undoes_nothing(api):
    sent = [
        answer("l1", correct=True, score=1, event_id="full"),
        answer("l2", correct=False, score=0.3, event_id="part"),
        answer("l2", correct=False, event_id="bare"),
        answer("l3", correct=False, event_id="withdrawn"),
        answer("l3", "q2", correct=False, event_id="other"),
    ]
    post(api, sent)
    ok(api.delete("/learners/l3/interactions/withdrawn"))
    first = results(api)

    reply = ok(regrade(api, {"to": "inverted"}))
    assert reply == {"question_id": "q1", "regraded": 3, "learners": 2}
    assert {each["status"] for each in post(api, sent)} == {"duplicate"}
    assert results(api) == {"full": (False, 0), "part": (True, 0.7), "bare": (True, None)}
    ok(regrade(api, {"to": "inverted"}))
    assert results(api) == first
    assert [ok(regrade(api, {"to": "right"}))["regraded"] for _ in range(2)] == [2, 0]
    assert results(api) == {"full": (True, 1), "part": (True, None), "bare": (True, None)}
    assert ok(regrade(api, {"to": "wrong"}))["regraded"] == 3
    ok(regrade(api, {"to": "original"}))
    assert results(api) == first
    assert results(api, "q2") == {"other": (False, None)}
    assert trail(api)[0] == (
        "question_regraded",
        {"question_id": "q1", "to": "inverted", "answers": 3},
    )


@pytest.mark.usefixtures("learning_off")
def test_a_list_of_results_is_stored_whole_or_not_at_all(api):
    post(api, [answer(correct=False, event_id=name) for name in ("a", "b", "gone")])
    post(api, answer(question="q2", event_id="other"))
    ok(api.delete("/learners/l1/interactions/gone"))
    good = {"learner_id": "l1", "event_id": "a", "score": 1}
    for bad, *refusal in [
        ({"event_id": "other"}, 404, "unknown_answer", "[1].event_id"),
        ({"learner_id": "nobody"}, 404, "unknown_answer", "[1].event_id"),
        ({"event_id": "gone"}, 409, "answer_withdrawn", "[1].event_id"),
        ({"score": 0}, 422, "invalid_field", "[1].event_id"),
        ({"score": 2}, 422, "invalid_field", "[1].score"),
    ]:
        refused(regrade(api, [good, good | bad]), *refusal)
    refused(regrade(api, {"to": "maybe"}), 422, "invalid_field", "to")
    refused(regrade(api, [good], "nope"), 404, "unknown_question", "question_id")
    assert results(api) == {"a": (False, None), "b": (False, None)}
    assert len(ok(api.get("/learners"))["learners"]) == 1

    before, unchanged = chances(api, "l1", "q1"), good | {"event_id": "b", "score": None}
    assert ok(regrade(api, [good, good, unchanged | {"correct": False}]))["regraded"] == 1
    assert results(api) == {"a": (True, 1), "b": (False, None)}
    assert chances(api, "l1", "q1") > before
    assert ok(regrade(api, []))["regraded"] == 0


def test_questions_that_only_erased_answers_brought_go_with_them(api, database):
    put(api, {"question_id": "authored"})
    post(api, [answer("bot", name) for name in ("authored", "shared", "junk", "tagged later")])
    upload(api, "learner_id,question_id,correct\nfiled,filed junk,1\n")
    post(api, answer("real", "shared"))
    put(api, {"question_id": "tagged later", "skills": ["s"]})
    unanswered.sweep(database)
    assert len(catalogue(api)) == 5

    for learner in ("bot", "filed"):
        ok(api.delete(f"/learners/{learner}"))
    Upkeep(database.shared, Settings()).refit()
    assert set(catalogue(api)) == {"authored", "shared", "tagged later"}
    assert api.delete("/questions/authored").status_code == 204
    assert trail(api) == [("question_deleted", {"question_id": "authored"})]
    post(api, answer("real", "junk"))
    assert set(catalogue(api)) == {"junk", "shared", "tagged later"}


def test_an_imported_answers_old_tags_do_not_tag_its_question(embedded):
    upload(embedded, "learner_id,question_id,correct,skills,frozen_skills\nl1,q1,1,,old\n")
    assert listed(embedded)[0]["skills"] == ["old"]
    assert catalogue(embedded)["q1"]["skills"] == []


def test_the_command_line_does_the_same(embedded):
    post(embedded, answer(event_id="e"))
    assert "regraded: 1" in ktserve("question", "regrade", "q1", "--to", "wrong").output
    ktserve("question", "void", "q1")
    (shown,) = json.loads(ktserve("question", "answers", "q1", "--json").stdout)
    assert shown.items() >= {"learner_id": "l1", "correct": False, "void": True}.items()
    ktserve("question", "restore", "q1")
    assert read(embedded)["interactions"] == 1
    for command, name, fault in [("delete", "q1", "has answers"), ("void", "q9", "no such")]:
        with pytest.raises(UserError, match=fault):
            ktserve("question", command, name)
    ok(embedded.delete("/learners/l1"))
    ktserve("question", "delete", "q1")
    assert catalogue(embedded) == {}


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_void_answers_count_nowhere_after_an_export(suffix, embedded, tmp_path):
    post(embedded, [answer(question=name) for name in ("q1", "q2", "q1")])
    void(embedded)
    files = run("export", tmp_path / f"log{suffix}")
    assert read_file_log(Path(files["log"])).answers["question_id"].to_list() == ["q2"]
    (plain := tmp_path / "plain.csv").write_text("learner_id,question_id,correct\na,q1,1\na,q2,0")
    banked = shaped(read_file_log(plain), Path(files["catalogue"]), None, first_attempts=False)
    assert banked.answers["question_id"].to_list() == ["q2"]

    ok(embedded.put("/courses/new"), 201)

    def counted():
        return ok(embedded.get("/courses/new/learners"))["learners"][0]["interactions"]

    run("import", files["log"], "--course", "new")
    assert counted() == 1
    ok(embedded.put("/courses/new/questions", json=[{"question_id": "q1", "void": False}]))
    run("import", files["log"], "--course", "new")
    assert counted() == 3


@pytest.mark.parametrize("sql_backend", ["postgresql"], indirect=True)
def test_answers_outwait_a_long_correction_and_hold_up_no_other_course(api, database):
    ok(api.put("/courses/other"), 201)
    post(api, answer("l0"))

    def correct_slowly(_):
        waiting = [pool.submit(post, api, answer(f"l{n}")) for n in range(8)]
        until = time.monotonic() + 3.5  # A lock is waited for three seconds.
        for n in takewhile(lambda _: time.monotonic() < until, count()):
            ok(api.post("/courses/other/interactions", json=answer(f"l{n}")))
            time.sleep(0.2)
        assert not any(each.done() for each in waiting)
        return waiting

    with ThreadPoolExecutor(8) as pool:
        waiting = database.write_alone(correct_slowly)
        assert {each.result()["status"] for each in waiting} == {"recorded"}
