"""A course that starts as a copy of another, and difficulties that are given before any answer."""

import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from app.inference.estimates import caught_up
from app.learning.upkeep import Upkeep
from app.settings import Settings
from app.storage.control import courses, estimates, registry
from models.kinds import DEFAULT_MODEL
from tests.service.test_skills import needs, stated
from tests.support.bundles import bundles_of
from tests.support.requests import answer, chances, ok, post, refused
from tests.support.servers import wait_until


def copy(client, name="spring", source="default", **options):
    return client.put(f"/courses/{name}", json={"copy_from": source}, **options)


def predicted(client, course_id, *questions):
    path = f"/courses/{course_id}/learners/newcomer/predictions"
    reply = ok(client.get(path, params={"question_id": questions}))
    return reply["model_version"], [each["probability"] for each in reply["predictions"]]


def give(client, **difficulties):
    sent = [{"question_id": name, "difficulty": share} for name, share in difficulties.items()]
    ok(client.put("/questions", json=sent))


def learn_from(client, database, answers):
    post(client, answers)
    wait_until(lambda: database.read(caught_up).estimates.answers >= len(answers), "the estimates")


def refit(database):
    database.write(estimates.outdate)
    Upkeep(database.shared, Settings()).refit()


@pytest.mark.parametrize("trained", [False, True])
def test_a_given_difficulty_shows_at_once_and_answers_move_it(
    trained, database, start_replica, request
):
    if trained:
        request.getfixturevalue("model")
    client, other = start_replica(), start_replica()
    plain = chances(other, "newcomer", "plain")
    give(client, hard=0.85, easy=0.1, plain=0.99)
    give(client, plain=None)
    first = chances(other, "newcomer", "hard", "easy", "plain")
    assert first[:2] == pytest.approx([0.15, 0.9], abs=0.03)
    assert first[2:] == plain
    refit(database)
    assert chances(other, "newcomer", "hard", "easy", "plain") == pytest.approx(first, abs=1e-4)
    learn_from(client, database, [answer(f"l{n}", "hard", n % 10 > 0) for n in range(50)])
    assert chances(other, "newcomer", "hard")[0] > 0.7


def test_next_term_has_questions_skills_and_difficulties_and_no_learners(database, start_replica):
    client = start_replica()
    authored = {"skills": ["B"], "text": "Why?", "options": 4, "difficulty": 0.4, "retired": True}
    ok(client.put("/questions", json=[{"question_id": "unasked", **authored}]))
    ok(client.put("/skills", json=[needs("B", "A", threshold=0.9)]))
    ok(client.put("/groups/g", json={"learner_ids": ["l1"]}))
    results = {"hard": lambda n: n % 5 == 0, "easy": lambda n: n % 7 > 0}
    log = [answer(f"l{n}", q, by(n), skills=["A"]) for n in range(60) for q, by in results.items()]
    learn_from(client, database, log)
    ok(copy(client), 201)
    spring = courses.open_course(database.shared, "spring")
    for _ in range(2):
        assert predicted(client, "spring", "hard", "easy")[1] == pytest.approx(
            [0.2, 0.85], abs=0.07
        )
        refit(spring)
    old, new = (ok(client.get(f"{p}/questions"))["questions"] for p in ("", "/courses/spring"))
    assert [each["question_id"] for each in new] == [each["question_id"] for each in old]
    assert new[0] == old[0]
    assert stated(client, "/courses/spring") == stated(client)
    assert ok(client.get("/courses/spring/learners"))["learners"] == []
    assert ok(client.get("/courses/spring/groups"))["groups"] == []
    entry = ok(client.get("/courses/spring/admin/audit"))["entries"][0]
    assert (entry["action"], entry["details"]) == ("course_copied", {"copy_from": "default"})
    assert client.delete("/courses/spring/questions/hard").is_success


@pytest.mark.parametrize("in_store", [False, True])
def test_the_model_outlasts_its_source(
    in_store, database, start_replica, bundle_of, course, monkeypatch, tmp_path
):
    if in_store:
        monkeypatch.setenv("KTSERVE_BUNDLE_URL", (tmp_path / "store").as_uri())
    client = start_replica()
    ok(client.put("/courses/autumn"), 201)
    bundles = bundles_of(client, "autumn")
    bundles.activate(bundles.add(bundle_of(DEFAULT_MODEL)).version)
    question, (skill, *_) = course.questions.select("question_id", "skills").row(0)
    ok(client.post("/courses/autumn/skills/rename", json={"from": skill, "to": "Renamed"}))
    before = predicted(client, "autumn", question)
    ok(copy(client, source="autumn"), 201)
    assert client.delete("/courses/autumn", params={"confirm": "autumn"}).status_code == 204
    spring = courses.open_course(database.shared, "spring")
    ok(client.post("/courses/spring/interactions", json=answer("gone", question)))
    ok(client.delete("/courses/spring/learners/gone"))
    refit(spring)
    assert predicted(start_replica(), "spring", question) == before
    assert spring.read(registry.deployed) == (before[0], False)


@pytest.mark.parametrize("learn", [True, False])
def test_a_copy_has_the_difficulties_of_the_corrected_log(learn, database, start_replica):
    client = start_replica()
    learn_from(client, database, [answer(f"l{n}", "q", n % 10 == 0) for n in range(40)])
    ok(client.put("/courses/default", json={"learn": learn}))
    ok(client.post("/questions/q/regrade", json={"to": "inverted"}))
    ok(copy(client), 201)
    assert ok(client.get("/courses/spring/questions"))["questions"][0]["difficulty"] < 0.2


def test_mastery_counts_a_given_difficulty(database, start_replica):
    client = start_replica()
    bank = [
        {"question_id": f"q{n}", "skills": ["A"], "difficulty": 0.1 + 0.8 * (n % 2)}
        for n in range(8)
    ]
    ok(client.put("/questions", json=bank))
    post(client, [answer(f"l{n % 2}", f"q{n}") for n in range(8)])
    refit(database)
    easy, hard = (ok(client.get(f"/learners/l{n}/skills"))["skills"][0]["mastery"] for n in (0, 1))
    assert hard > easy + 0.05


def test_a_copy_is_made_once_and_only_by_a_key_that_reaches_all(embedded):
    give(embedded, q=0.5)
    ok(copy(embedded), 201)
    give(embedded, later=0.5)
    ok(copy(embedded), 200)
    assert len(ok(embedded.get("/courses/spring/questions"))["questions"]) == 1
    refused(copy(embedded, "default", "spring"), 409, "course_exists", "copy_from")
    refused(copy(embedded, "summer", "winter"), 404, "unknown_course", "copy_from")
    key = ok(embedded.post("/admin/keys", json={"role": "admin", "courses": ["spring"]}), 201)[
        "key"
    ]
    limited = {"Authorization": f"Bearer {key}"}
    for source in ("default", "winter"):
        refused(copy(embedded, source=source, headers=limited), 403, "outside_courses", "copy_from")
    assert len(ok(embedded.get("/courses"))["courses"]) == 2


def test_a_copy_that_fails_leaves_no_course(start_replica, bundle_of, monkeypatch, tmp_path):
    monkeypatch.setenv("KTSERVE_BUNDLE_URL", (tmp_path / "store").as_uri())
    client = start_replica()
    bundles = bundles_of(client)
    bundles.activate(bundles.add(bundle_of(DEFAULT_MODEL)).version)
    next((tmp_path / "store").rglob("predict.onnx")).write_bytes(b"damaged")
    refused(copy(client), 409, "bundle_unusable", "version")
    assert client.get("/courses/spring").status_code == 404


def test_the_command_copies(embedded):
    give(embedded, hard=0.8)
    arguments = ["courses", "create", "spring", "--copy-from", "default"]
    assert "Created" in CliRunner().invoke(cli, arguments, catch_exceptions=False).stderr
    assert predicted(embedded, "spring", "hard")[1] == pytest.approx([0.2], abs=0.03)


def test_options_and_difficulty_survive_an_export(embedded, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(cli, [*map(str, arguments)])

    bank = tmp_path / "bank.csv"
    bank.write_text(
        "question_id;option_count;prior_difficulty;difficulty\na;4;0,25;hard\nb;;80%;3\n"
    )
    ok(embedded.put("/courses/other"), 201)
    assert run("import", bank).exit_code == run("export", tmp_path / "log.csv").exit_code == 0
    assert run("import", tmp_path / "log.questions.csv", "--course", "other").exit_code == 0
    listed = ok(embedded.get("/courses/other/questions"))["questions"]
    assert [(each["options"], each["difficulty"]) for each in listed] == [(4, 0.25), (None, 0.8)]
    bank.write_text("question_id,prior_difficulty\na,30\n")
    assert "above 0 and below 1" in str(run("import", bank).exception)
