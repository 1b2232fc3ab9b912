"""Reviews of skills and of flashcards, through the API."""

from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from tests.support.requests import answer, ok, post, refused

START, DAY = datetime(2024, 1, 1, tzinfo=UTC), timedelta(days=1)


def practise(client, names, when, correct=True, **more):
    """Ten seconds apart. A question's skill is its first letter, if that is a capital."""
    sent = [
        answer("l1", name, correct, skills=[name[0]] if name[0].isupper() else [], **more)
        | ({"timestamp": str(when + timedelta(seconds=10 * n))} if when else {})
        for n, name in enumerate(names)
    ]
    post(client, sent)


def numbered(letter, count):
    return [f"{letter}{n}" for n in range(count)]


def read(client, what, at=None, **params):
    return ok(client.get(f"/learners/l1/{what}", params=params | ({"at": str(at)} if at else {})))


def skill(client, at=None):
    return read(client, "skills", at, skill="A")["skills"][0]


def due_at(found):
    return datetime.fromisoformat(found["due_at"])


def dates(client, **params):
    return {
        each["question_id"]: due_at(each) for each in read(client, "reviews", **params)["questions"]
    }


def review(client, at=None, answered=None, correct=True, **more):
    body = {"strategy": "review", **more} | ({"at": str(at)} if at else {})
    if answered:
        body["answer"] = {"question_id": answered, "correct": correct}
        body["answer"] |= {"timestamp": str(at)} if at else {}
    return ok(client.post("/learners/l1/next", json=body))


def asked(reply):
    return [each["question_id"] for each in reply["recommendations"]]


@pytest.fixture
def mastered(embedded):
    bank = [{"question_id": name, "skills": ["A"]} for name in numbered("A", 30)]
    ok(embedded.put("/questions", json=bank))
    practise(embedded, numbered("A", 16), START)
    assert skill(embedded, START + DAY)["status"] == "mastered"
    return embedded


def test_a_failed_review_goes_on_and_comes_back_in_a_day(mastered):
    due = due_at(skill(mastered))
    assert review(mastered, due - DAY)["done_because"] == "nothing due"
    now = due + DAY
    failed = review(mastered, now, *asked(review(mastered, now)), correct=False)
    assert not failed["done"]
    now += timedelta(minutes=1)
    assert review(mastered, now, *asked(failed))["done_because"] == "nothing due"
    lapsed = skill(mastered, now)
    assert (lapsed["status"], due_at(lapsed)) == ("learning", now + DAY)
    now += DAY
    assert review(mastered, now, *asked(review(mastered, now)))["done_because"] == "nothing due"
    assert skill(mastered, now)["status"] == "mastered"


def test_a_failed_review_goes_on_though_the_learners_clock_is_ahead(mastered):
    practise(mastered, ["A20"], datetime.now(UTC) + timedelta(minutes=2), correct=False)
    assert not review(mastered)["done"]


@pytest.mark.parametrize("letter", ["A", "a"])
def test_cramming_puts_no_review_off_by_more_than_a_month(embedded, letter):
    ok(embedded.put("/courses/default", json={"retention": 0.7}))
    practise(embedded, numbered(letter, 6) * 20, START)
    (own,) = read(embedded, "skills")["skills"]
    assert max([due_at(own), *dates(embedded).values()]) <= START + 30.1 * DAY
    assert not review(embedded, START + 31 * DAY)["done"]


def test_intervals_grow_with_passed_reviews_up_to_a_year(mastered):
    ok(mastered.put("/courses/default", json={"retention": 0.7}))
    now, of_skill, of_card = datetime(2024, 1, 2, tzinfo=UTC), [], []
    for n, wait in enumerate([10, 30, 100, 300, 300]):
        now += wait * DAY
        practise(mastered, [f"A{20 + n}"], now)
        practise(mastered, ["card"], now)
        of_skill.append(due_at(skill(mastered)) - now)
        of_card.append(dates(mastered)["card"] - now)
    for waits in (of_skill, of_card):
        assert waits == sorted(waits)
        assert waits[0] < 40 * DAY < waits[-1] == 365 * DAY


def test_every_route_gives_one_account_of_a_skill_past_its_date(mastered):
    own = skill(mastered)
    assert (own["status"], own["mastered_at"] is None) == ("learning", False)
    for strategy in ("learn", "review", "weakest"):
        reply = review(mastered, strategy=strategy)
        assert (reply["skills"], reply["done"]) == ([own], False)
    table = ok(mastered.post("/predictions", json={"learner_ids": ["l1"]}))
    supposed = {"answers": [{"question_id": "A20", "correct": True}]}
    simulated = ok(mastered.post("/learners/l1/simulate", json=supposed))
    assert table["learners"][0]["skills"] == simulated["before"]["skills"] == [own]
    assert simulated["skills"][0]["status"] == "mastered"
    assert read(mastered, "trajectory")["points"][-1]["mastery"] == {"A": own["mastery"]}
    (cell,) = ok(mastered.get("/reports/class"))["rows"][0]["cells"]
    assert (cell["status"], cell["value"], cell["due"]) == ("learning", own["mastery"], True)


def test_an_untagged_deck_is_reviewed_card_by_card_from_its_first_day(embedded):
    practise(embedded, numbered("c", 20), START)
    practise(embedded, ["hard"], START + timedelta(minutes=5), correct=False)
    now = START + DAY
    assert asked(review(embedded, now, limit=5)) == ["hard"]
    assert review(embedded, now, "hard")["done_because"] == "nothing due"
    found = dates(embedded)
    assert found.pop("hard") == now + DAY
    assert all(START + 2 * DAY < date < START + 3 * DAY for date in found.values())

    ok(embedded.put("/questions", json=[{"question_id": "c0", "retired": True}]))
    now += 3 * DAY
    assert read(embedded, "reviews", now)["due"] == 20
    assert list(dates(embedded, question_id=["c5", "c0", "unseen"])) == ["c5"]
    assert asked(review(embedded, now, limit=5, question_ids=["c7", "c5"])) == ["c5", "c7"]
    reply, seen = review(embedded, now), []
    while not reply["done"] and len(seen) < 30:
        seen += asked(reply)
        now += timedelta(seconds=10)
        reply = review(embedded, now, seen[-1], correct=len(seen) != 3)
    assert sorted(seen) == sorted([*numbered("c", 20)[1:], "hard", seen[2]])
    assert reply["done_because"] == "nothing due"


def test_cards_without_timestamps_are_dated_by_their_receipt(embedded):
    practise(embedded, ["right"], None)
    practise(embedded, ["wrong"], None, correct=False)
    now = datetime.now(UTC)
    assert read(embedded, "reviews")["due"] == 1
    assert now + 2 * DAY < dates(embedded)["right"] < now + 3 * DAY


def test_tagged_questions_become_cards_once_the_learner_comes_back_to_them(client):
    deck = numbered("A", 12) + numbered("B", 12)
    practise(client, deck, START)
    assert read(client, "reviews")["scheduled"] == 0
    assert review(client, START + 4 * DAY)["done_because"] == "nothing due"
    for day in (4, 20):
        practise(client, deck, START + day * DAY)
    practise(client, ["C0"], START + 21 * DAY)
    assert len(dates(client)) == 25
    assert set(dates(client, skill=["B", "C"])) == {*deck[12:], "C0"}
    (first,) = review(client, START + 25 * DAY, limit=5)["recommendations"]
    assert (first["question_id"], first["skill"], first["reason_code"]) == ("C0", "C", "card_due")
    assert review(client, START + 25 * DAY, skills=["A"])["done_because"] == "nothing due"

    # However well a card was known, a lapse brings it back in a day.
    lapse = START + 200 * DAY
    practise(client, ["A0"], lapse, correct=False)
    assert next(iter(dates(client).items())) == ("A0", lapse)
    practise(client, ["A0"], lapse + timedelta(minutes=1))
    assert dates(client)["A0"] == lapse + timedelta(minutes=1) + DAY


def test_a_forgotten_question_comes_back_though_most_were_never_repeated(embedded):
    practise(embedded, numbered("A", 40), START)
    lapse = START + 3 * DAY
    practise(embedded, ["A0"], lapse, correct=False)
    assert dates(embedded) == {"A0": lapse}
    found = asked(review(embedded, lapse + DAY, limit=100))
    assert ("A0" in found, len(found)) == (True, len(set(found)))
    practise(embedded, ["A0"], lapse + DAY)
    assert dates(embedded, skill=["A"]) == {"A0": lapse + 2 * DAY}


def test_a_course_can_say_whether_it_is_flashcards(client):
    practise(client, ["A0", "A1", "plain"], START)
    for flashcards, cards in [(True, ["A0", "A1", "plain"]), (False, []), (None, ["plain"])]:
        course = ok(client.put("/courses/default", json={"flashcards": flashcards}))
        assert (course["flashcards"], course["retention"]) == (flashcards, 0.9)
        assert list(dates(client)) == asked(review(client, START + 3 * DAY, limit=5)) == cards
        copy = client.put(f"/courses/{flashcards}", json={"copy_from": "default"})
        assert ok(copy, 201)["flashcards"] is flashcards


def test_a_higher_retention_brings_reviews_forward_at_once(client):
    practise(client, [*numbered("A", 16), "card"], START)
    before = due_at(skill(client)), dates(client)["card"]
    assert ok(client.get("/courses/default"))["retention"] == 0.9
    assert ok(client.put("/courses/default", json={"retention": 0.95}))["retention"] == 0.95
    assert due_at(skill(client)) < before[0] - DAY
    assert dates(client)["card"] < before[1] - DAY
    for bad in (0.69, 1, 90, "0.9", True, None):
        sent = client.put("/courses/default", json={"retention": bad})
        refused(sent, 422, "invalid_field", "retention")
    for name, given, kept in [("a", {}, 0.95), ("b", {"retention": 0.8}, 0.8)]:
        copy = client.put(f"/courses/{name}", json={"copy_from": "default", **given})
        assert ok(copy, 201)["retention"] == kept


def test_the_command_line_sets_how_a_course_reviews(embedded):
    def create(retention):
        return CliRunner().invoke(cli, ["courses", "create", "deck", "--retention", retention])

    assert create("0.85").exit_code == 0
    for bad in ("90", "nan"):
        assert create(bad).exit_code != 0
    assert CliRunner().invoke(cli, ["courses", "create", "deck", "--flashcards"]).exit_code == 0
    course = ok(embedded.get("/courses/deck"))
    assert (course["retention"], course["flashcards"]) == (0.85, True)
