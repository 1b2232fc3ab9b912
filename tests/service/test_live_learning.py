"""A service with no settings learns from the first answer, and stays exact while it does."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.inference.estimates import caught_up
from app.learning.upkeep import Upkeep
from app.settings import Settings
from app.storage.control import estimates
from models.interface import Question
from models.live.keys import keys_of
from models.live.model import Live
from models.starter import Starter
from tests.support.imports import load
from tests.support.requests import (
    answer,
    chances,
    metric,
    ok,
    post,
    read,
    replayed,
    stored_history,
)
from tests.support.servers import wait_until

HARD = [answer(f"l{n}", "hard", n == 7) for n in range(30)]
EASY = [answer(f"l{n}", "easy", n != 11) for n in range(30)]


def learned(database, answers):
    """Wait until the published estimates rest on this many answers."""
    wait_until(lambda: database.read(caught_up).estimates.answers >= answers, "the estimates")
    return database.read(caught_up)


def first_chances(client, *questions):
    return chances(client, "newcomer", *questions)


@pytest.mark.parametrize("trained", [False, True])
def test_a_new_question_gets_its_difficulty_on_every_replica(
    trained, database, start_replica, request
):
    version = request.getfixturevalue("model").version if trained else "starter"
    one, other = start_replica(), start_replica()
    assert read(other, "newcomer", "hard")["estimates"] == 0
    for each in (each for pair in zip(HARD, EASY, strict=True) for each in pair):
        post(one, each)
    number = learned(database, 60).number
    hard, easy = first_chances(other, "hard", "easy")
    assert hard < 0.3
    assert easy > 0.8
    reply = read(other, "newcomer", "hard")
    assert (reply["model_version"], reply["estimates"]) == (version, number)


def test_publishing_replays_nothing(start_replica, database):
    client = start_replica()
    post(client, HARD)
    before = metric(client, "ktserve_replayed_answers_total")
    learned(database, 30)
    chances(client, "l1", "hard")
    assert metric(client, "ktserve_replayed_answers_total") == before


def test_one_learner_who_repeats_a_question_does_not_move_it(start_replica, database):
    one, other = start_replica(), start_replica()
    post(one, [*EASY, answer("stuck", "easy", False)])

    def what_is_known(answers):
        rows = learned(database, answers).estimates.questions
        return rows.get(keys_of([Question("easy")])[0])[["precision", "weighted"]].tolist()

    before = what_is_known(31)
    for turn in range(4):
        # Further apart than the window, on two replicas, and withdrawn.
        client = (one, other)[turn % 2]
        post(client, [answer("stuck", f"filler {turn} {n}") for n in range(100)])
        event_id = post(client, [answer("stuck", "easy", False)] * 5)[0]["event_id"]
        ok(client.delete(f"/learners/stuck/interactions/{event_id}"))
    assert what_is_known(31 + 400 + 16) == before


def test_a_repeat_that_is_dated_before_the_first_attempt_does_not_pass_for_one(
    start_replica, database
):
    client = start_replica()
    post(client, answer("stuck", "q", False, timestamp="2024-06-01T00:00:00Z"))
    post(client, [answer("stuck", f"filler {n}") for n in range(250)])

    def what_is_known(answers):
        rows = learned(database, answers).estimates.questions
        return rows.get(keys_of([Question("q")])[0])[["precision", "weighted"]].tolist()

    before = what_is_known(251)
    for month in (5, 4, 7):
        post(client, answer("stuck", "q", False, timestamp=f"2024-0{month}-01T00:00:00Z"))
    assert what_is_known(254) == before


def test_a_prediction_is_the_model_with_the_named_estimates_over_the_whole_log(
    model, database, start_replica
):
    replicas, learners = (start_replica(), start_replica()), iter(range(10**6))
    steps = st.tuples(
        st.sampled_from(["answer", "answer", "answer", "retag", "withdraw", "read"]),
        st.sampled_from(replicas),
        st.sampled_from(["q1", "q2", "new 1", "new 2"]),
        st.sampled_from([[], ["A"], ["A", "B"]]),
        st.booleans(),
    )

    def exact(client, name):
        held, reply = database.read(caught_up), read(client, name, "q1", "new 1")
        if reply["estimates"] != held.number:
            return False
        tags = {
            q["question_id"]: tuple(q["skills"]) for q in ok(client.get("/questions"))["questions"]
        }
        history = [a._replace(skills=tags[a.question_id]) for a in stored_history(client, name)]
        asked = [Question(each, tags.get(each, ())) for each in ("q1", "new 1")]
        found = [each["probability"] for each in reply["predictions"]]
        assert found == replayed(Live(model, held.estimates), history, *asked)
        return True

    @settings(max_examples=15)
    @given(st.lists(steps, max_size=12))
    def check(changes):
        name, last = f"learner {next(learners)}", None
        for change, client, question, skills, correct in changes:
            if change == "retag":
                ok(client.put("/questions", json=[{"question_id": question, "skills": skills}]))
            elif change == "withdraw" and last:
                ok(client.delete(f"/learners/{name}/interactions/{last}"))
            elif change == "read":
                read(client, name, question)
            else:
                last = post(client, answer(name, question, correct, skills=skills))["event_id"]
        for client in replicas:
            wait_until(lambda client=client: exact(client, name), "a moment without publishing")

    check()


def test_an_import_is_learned_from_before_it_returns(sql_backend, start_replica, tmp_path):
    client = start_replica()
    load(tmp_path, [f"{a['learner_id']},{a['question_id']},{a['correct']:d}" for a in HARD + EASY])
    hard, easy = first_chances(client, "hard", "easy")
    assert hard < 0.3
    assert easy > 0.8


def test_a_second_import_learns_from_its_own_answers_alone(database, tmp_path):
    rows = [f"l{n},q{n % 3},{n % 2},,first" for n in range(12)]
    load(tmp_path, rows)
    load(tmp_path, [*rows, "l1,q9,1,,second"])
    assert database.read(caught_up).estimates.answers == 13


def test_a_question_bank_that_comes_after_the_answers_tells_the_skills_apart(embedded):
    draw = random.Random(0)
    others = [answer(f"l{n}", q, draw.random() < 0.5) for n in range(20) for q in "abcdefgh"]
    post(embedded, [*others, *(answer("ada", q, q in "abc") for q in "abcefg")])
    wait_until(lambda: read(embedded)["estimates"], "estimates that then stay as they are")

    def lead_on_d():
        """How much more of a lead over a newcomer she has on `d` than on `h`."""
        (d, h), (new_d, new_h) = (chances(embedded, n, "d", "h") for n in ("ada", "newcomer"))
        return (d - new_d) - (h - new_h)

    assert lead_on_d() == pytest.approx(0, abs=0.02)
    bank = [{"question_id": q, "skills": ["Known" if q in "abcd" else "Not"]} for q in "abcdefgh"]
    ok(embedded.put("/questions", json=bank))
    assert lead_on_d() > 0.04


@pytest.mark.parametrize("change", ["regrade", "withdraw", "erase"])
def test_changed_answers_leave_the_estimates(change, database, start_replica):
    client = start_replica()
    post(client, [each | {"event_id": "e"} for each in HARD])
    learned(database, 30)
    for path in (f"/learners/{each['learner_id']}" for each in HARD):
        if change == "regrade":
            ok(client.patch(f"{path}/interactions/e", json={"correct": True}))
        else:
            ok(client.delete(path if change == "erase" else f"{path}/interactions/e"))
    Upkeep(database.shared, Settings()).refit()
    hard, unseen = first_chances(client, "hard", "unseen")
    assert hard > 0.8 if change == "regrade" else hard == unseen
    assert database.read(estimates.status).outdated_at is None


def test_old_estimates_are_not_kept(database, start_replica):
    client = start_replica()
    for count, each in enumerate(HARD[:6], 1):
        post(client, each)
        learned(database, count)
    assert len(database.read(estimates.after, 0)) <= 3


@pytest.mark.parametrize("switch", ["setting", "course"])
def test_with_learning_off_predictions_stay_fixed(switch, database, start_replica, monkeypatch):
    if switch == "setting":
        monkeypatch.setenv("KTSERVE_LEARN", "off")
    with_switch = start_replica()
    if switch == "course":
        ok(with_switch.put("/courses/default", json={"learn": False}))
    post(with_switch, HARD)
    assert read(with_switch, "l1", "hard")["estimates"] is None
    assert chances(with_switch, "l1", "easy") == replayed(
        Starter(), stored_history(with_switch), "easy"
    )
    assert ok(with_switch.get("/readyz"))["learning"].startswith("Nothing is learned")
    assert ok(with_switch.get("/admin/learning"))["next_retraining"] is None


def test_a_course_that_starts_to_learn_again_learns_what_it_missed(database, start_replica):
    client = start_replica()
    ok(client.put("/courses/default", json={"learn": False}))
    post(client, HARD)
    ok(client.put("/courses/default", json={"learn": True}))
    Upkeep(database.shared, Settings()).refit()
    assert first_chances(client, "hard")[0] < 0.3
