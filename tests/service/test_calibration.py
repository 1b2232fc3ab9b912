"""Mastery is a function of one learner's answers and the course's calibration."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from sqlalchemy import update

from app.learning.calibrating import calibrate, follow_answers
from app.learning.upkeep import Upkeep
from app.learning.worker import Worker
from app.storage import schema
from app.storage.control import calibrations, courses
from tests.service.test_mastery import activate, answers, skills
from tests.support.imports import load, run
from tests.support.requests import answer, chances, metric, ok, post
from tests.support.servers import wait_until

START = datetime(2026, 1, 1, tzinfo=UTC)


def simulated_class(size, name="honest", taught="AB", seed=0):
    random = np.random.default_rng(seed)
    questions = [(f"{skill}{n}", skill, np.sin(3 * n) - 1) for skill in taught for n in range(10)]
    return [
        answer(
            f"{name}{learner}",
            question,
            bool(random.logistic() < level - difficulty),
            skills=[skill],
            timestamp=str(START + timedelta(minutes=minute)),
        )
        for learner, level in enumerate(random.normal(size=size))
        for minute, (question, skill, difficulty) in enumerate(questions)
    ]


def refit(client):
    service = client.app_state["service"]
    Upkeep(service.database, service.settings).refit()


def check(client, *, after_the_pause=True):
    """What a worker does for new answers. Gives whether mastery has another calibration."""
    database = courses.open_course(client.app_state["service"].database, "default")
    if after_the_pause:
        database.write(lambda c: c.execute(update(schema.calibrations).values(next_check_at=START)))
    before = database.read(calibrations.read).token
    if database.course in database.shared.read(courses.due_for_calibration):
        follow_answers(database)
    return database.read(calibrations.read).token != before


def replayed_by(client, *reads):
    before = metric(client, "ktserve_replayed_answers_total")
    for read in reads:
        read()
    return metric(client, "ktserve_replayed_answers_total") - before


def test_erased_key_copiers_leave_no_mark_on_honest_learners(database, start_replica):
    client, other_replica = start_replica(), start_replica()
    honest = simulated_class(20)
    ok(client.put("/courses/clean", json={}), 201)
    ok(client.post("/courses/clean/interactions", json=honest))
    ok(client.post("/courses/clean/interactions", json=[answer("passer-by")]))
    ok(client.delete("/courses/clean/learners/passer-by"))

    def mastery(prefix=""):
        return [skills(other_replica, f"honest{n}", prefix) for n in range(20)]

    post(client, [each | {"correct": True} for each in simulated_class(15, "copier", "ABC")])
    check(client)
    post(client, honest)
    check(client)
    tainted = mastery()
    for n in range(15):
        ok(client.delete(f"/learners/copier{n}"))
    refit(client)
    for before, after, clean in zip(tainted, mastery(), mastery("/courses/clean"), strict=True):
        assert before["A"] != after["A"] == clean["A"]
        assert after["B"] == clean["B"]


def test_the_same_answers_give_the_same_mastery_whenever_they_came(embedded):
    post(embedded, answers("RRRRR", learner="early"))
    uncalibrated = skills(embedded, "early")
    post(embedded, [each for n in range(40) for each in answers("WWWWW", learner=f"other{n}")])
    assert check(embedded)
    post(embedded, answers("RRRRR", learner="late"))
    assert skills(embedded, "late") == skills(embedded, "early") != uncalibrated


def test_a_worker_calibrates_a_course_that_is_only_streamed_to(embedded):
    post(embedded, simulated_class(8))
    uncalibrated = skills(embedded, "honest0")
    service = embedded.app_state["service"]
    with Worker(service.database, service.settings).in_background():
        wait_until(lambda: skills(embedded, "honest0") != uncalibrated, "a calibration", 20)


def test_a_new_quiz_brings_a_calibration_and_more_of_the_same_does_not(embedded):
    post(embedded, simulated_class(50))
    assert check(embedded)
    post(embedded, simulated_class(1, "latecomer", seed=1))
    skills(embedded, "honest0")
    assert not check(embedded)
    assert replayed_by(embedded, lambda: skills(embedded, "honest0")) == 0

    post(embedded, [each for n in range(30) for each in answers("WWR", "C", f"honest{n}")])
    assert not check(embedded, after_the_pause=False)
    assert check(embedded)


def test_a_check_that_read_erased_answers_does_not_replace_the_refit(database):
    before = database.read(calibrations.read)
    calibrate(database)
    refitted = database.read(calibrations.read)
    database.write(calibrations.publish, b"from before the erasure", before.number)
    assert database.read(calibrations.read).token == refitted.token


def test_a_calibration_rebuilds_mastery_alone_and_only_if_it_differs(database, embedded):
    post(embedded, simulated_class(5))
    reads = (lambda: chances(embedded, "honest0", "A1"), lambda: skills(embedded, "honest0"))
    replayed_by(embedded, *reads)
    calibrate(database)
    assert [replayed_by(embedded, read) for read in reads] == [0, 20]
    calibrate(database)
    assert replayed_by(embedded, *reads) == 0


def test_a_threshold_rebuilds_only_the_mastery_of_those_who_practised_the_skill(embedded):
    post(embedded, answers("RW" * 5, "A", "l1") + answers("RW" * 4, "B", "l2"))
    reads = [
        lambda: chances(embedded, "l1", "A1"),
        lambda: skills(embedded, "l2"),
        lambda: skills(embedded, "l1"),
    ]
    replayed_by(embedded, *reads)
    ok(embedded.put("/skills", json=[{"skill": "A", "threshold": 0.6}]))
    assert [replayed_by(embedded, read) for read in reads] == [0, 0, 10]


def test_with_learning_off_an_import_calibrates_and_an_export_carries_mastery(embedded, tmp_path):
    post(embedded, answers("RRRRR"))
    uncalibrated = skills(embedded)
    load(tmp_path, [f"other{n},A{q},0,{START},e{q}" for n in range(20) for q in range(5)])
    refit(embedded)
    assert skills(embedded) != uncalibrated

    run("export", tmp_path / "out.csv")
    ok(embedded.put("/courses/copy", json={}), 201)
    for name in ("out.questions.csv", "out.csv"):
        run("import", tmp_path / name, "--course", "copy")
    assert skills(embedded, "l1", "/courses/copy") == skills(embedded)


def test_an_export_that_has_frozen_difficulties_still_imports(embedded, tmp_path):
    file = tmp_path / "old.csv"
    file.write_text(
        "learner_id,question_id,correct,skills,timestamp,event_id,metadata,frozen_skills,"
        "frozen_difficulty,score,duration_seconds,hints\n"
        f"l1,q1,1,A,{START},e1,,,-32768500,,,\nl1,q2,0,A,{START},e2,,,0,,,\n"
    )
    assert run("import", file)["imported"] == 2
    assert [skills(embedded)["A"][name] for name in ("answers", "right")] == [2, 1]


def test_mastery_owes_nothing_to_a_model_whose_answers_may_be_gone(embedded, bundle_of, course):
    names = course.questions["question_id"].to_list()[:6]
    post(embedded, [answer("l1", name, n > 1, skills=["A"]) for n, name in enumerate(names)])
    post(embedded, [answer("passer-by", names[0])])
    ok(embedded.delete("/learners/passer-by"))
    refit(embedded)
    before = skills(embedded)["A"]
    activate(embedded, bundle_of("logistic"))
    refit(embedded)
    assert skills(embedded)["A"] == before


@pytest.mark.parametrize("said", [{"options": 2}, {"difficulty": 0.9}])
def test_what_an_author_says_of_a_question_reaches_the_calibration(said, embedded):
    bank = [{"question_id": f"A{n}", "skills": ["A"]} for n in range(6)]
    post(embedded, [*answers("RRWRR"), answer("passer-by", "A0")])
    ok(embedded.delete("/learners/passer-by"))
    refit(embedded)
    before = skills(embedded)
    ok(embedded.put("/questions", json=[each | said for each in bank]))
    refit(embedded)
    assert skills(embedded) != before


@pytest.mark.parametrize("extra", [{"score": 0.6}, {"hints": 2}])
def test_partial_credit_and_hints_lower_what_a_right_answer_shows(extra, embedded):
    post(embedded, answers("RRRR") + [each | extra for each in answers("RRRR", learner="l2")])
    assert skills(embedded, "l2")["A"]["mastery"] < skills(embedded)["A"]["mastery"]
