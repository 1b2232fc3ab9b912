"""A teacher's reports on a class, a skill and a question."""

import csv
import io

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.reports import class_report, first_attempts, standings
from ingest.cells import escaped
from ingest.containers.table import typed
from tests.support.requests import answer, ok, post, refused

pytestmark = pytest.mark.usefixtures("learning_off")

NAMELESS = {"name": None, "namesake": False}


def practice(learner, skill, results, **more):
    return [
        answer(learner, f"{skill}{n}", result == "1", skills=[skill], **more)
        for n, result in enumerate(results)
    ]


def report(client, kind, key=None, **params):
    return ok(client.get(f"/reports/{kind}", params=params, headers=key))


def download(client, kind, **params):
    response = client.get(f"/reports/{kind}", params=params | {"format": "csv"})
    assert response.headers["content-type"].startswith("text/csv")
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def names(found):
    return [row["learner_id"] for row in found["rows"]]


def test_the_class_report_ranks_and_counts_the_whole_class_on_any_page(client):
    post(client, [each for n in range(12) for each in practice(f"a{n}", "Area", "111111")])
    post(client, practice("y", "Angles", "1000") + practice("z", "Ratio", "0" * 10))
    post(client, practice("old", "Area", "1" * 8, timestamp="2020-01-01T00:00:00Z"))
    members = [*(f"a{n}" for n in range(12)), "y", "z", "old", "absent"]
    ok(client.put("/groups/7b", json={"learner_ids": members}))
    post(client, practice("outsider", "Angles", "0000"))

    first, last = (report(client, "class", group="7b", limit=2, offset=n) for n in (0, 15))
    assert (names(first), names(last)) == (["z", "y"], ["absent"])
    assert first | {"rows": []} == last | {"rows": []}
    assert (first["learners"], first["counted"], first["need_help"]) == (16, 16, 2)
    # As many struggle with each of the first two, so the lower mean leads.
    assert [column["name"] for column in first["columns"]] == ["Ratio", "Angles", "Area"]
    assert first["stuck"] == {
        "total": 1,
        "learners": [{"learner_id": "z", **NAMELESS, "skills": ["Ratio"]}],
    }
    assert first["due"] == {
        "total": 1,
        "learners": [{"learner_id": "old", **NAMELESS, "skills": ["Area"]}],
    }
    (own,) = ok(client.get("/learners/z/skills?skill=Ratio"))["skills"]
    assert first["rows"][0]["cells"][0]["value"] == own["mastery"]
    assert names(report(client, "class", order="id", offset=9, limit=2)) == ["a9", "a10"]
    assert report(client, "class", skill="Angles")["need_help"] == 2
    *cells, absent = download(client, "class", group="7b", limit=1)
    assert len(cells) == 15
    assert {k: v for k, v in absent.items() if v} == {"learner_id": "absent", "answers": "0"}


def test_help_is_for_the_few_furthest_behind_and_what_most_fail_is_retaught(embedded):
    for n in range(30):
        area = "0" * (12 - n) if n < 8 else "110111"
        post(embedded, practice(f"l{n}", "Area", area) + practice(f"l{n}", "Ratio", "0001" * 2))
    found = report(embedded, "class")
    assert [(c["name"], c["reteach"]) for c in found["columns"]] == [
        ("Ratio", True),
        ("Area", False),
    ]
    assert [c["struggling"] for c in found["columns"]] == [30, 8]
    needy = {row["learner_id"] for row in found["rows"] if row["needs_help"]}
    assert needy == set(names(found)[:5]) == {f"l{n}" for n in range(5)}
    assert found["need_help"] == 5
    assert all(each["skills"][0] == "Area" for each in found["behind"]["learners"])


@pytest.mark.parametrize("by", ["skill", "quiz", "question"])
def test_missing_some_quizzes_does_not_hide_the_weakest_learner(embedded, by):
    def quizzes(learner, *weeks):
        return [
            answer(learner, f"Week {week} / Q{n}", result == "1", skills=[f"Topic {week}"])
            for week, results in enumerate(weeks)
            for n, result in enumerate(results)
        ]

    post(embedded, [a for n in range(12) for a in quizzes(f"good{n}", *["11111"] * 6)])
    post(embedded, [a for n in range(6) for a in quizzes(f"weak{n}", *["10100"] * 6)])
    post(embedded, quizzes("weakest", *["00000"] * 3))
    found = report(embedded, "class", by=by)
    assert names(found)[0] == found["behind"]["learners"][0]["learner_id"] == "weakest"


def test_nothing_is_retaught_for_one_learner(embedded):
    for n in range(5):
        post(embedded, practice(f"l{n}", "Area", "0000" if n < 3 else "1111"))
    post(embedded, practice("l4", "Ratio", "0" * 8))
    found = report(embedded, "class")
    assert {c["name"]: c["reteach"] for c in found["columns"]} == {"Area": True, "Ratio": False}
    assert {each["learner_id"]: each["skills"] for each in found["behind"]["learners"]}["l4"] == [
        "Ratio"
    ]


def test_last_terms_log_shows_who_had_mastered_what_and_nobody_struggles_for_time(embedded):
    for n in range(6):
        results = "1" * 12 if n < 4 else "1011011"
        post(embedded, practice(f"l{n}", "Area", results, timestamp="2020-01-01T00:00:00Z"))
    found = report(embedded, "class")
    (area,) = found["columns"]
    assert [area[name] for name in ("mastered", "reached", "due", "struggling")] == [0, 4, 4, 0]
    assert found["need_help"] == 0
    for row in found["rows"]:
        path, (cell,) = f"/learners/{row['learner_id']}/skills", row["cells"]
        (own,), (faded,) = (ok(embedded.get(path + q))["skills"] for q in ("", "?at=now"))
        assert cell["status"] == own["status"] == faded["status"] == "learning"
        assert cell["value"] == own["mastery"] > faded["mastery"]
        assert cell["reached"] == (own["mastered_at"] is not None)


def test_questions_without_skills_count_as_one_skill_everywhere(client, monkeypatch):
    name = "(untagged)"
    refused(
        client.get("/learners/ann/skills", params={"skill": name}), 404, "unknown_skill", "skill"
    )
    post(client, [answer(who, f"q{n}", who == "ann") for who in ("ann", "bob") for n in range(12)])
    ok(client.put("/questions", json=[{"question_id": "t", "skills": ["Area"]}]))
    listed = ok(client.get("/skills"))["skills"]
    assert [(each["skill"], each["questions"]) for each in listed] == [(name, 12), ("Area", 1)]
    assert len(ok(client.get("/questions", params={"skill": name}))["questions"]) == 12
    (own,) = ok(client.get("/learners/ann/skills", params={"skill": name}))["skills"]
    assert (own["status"], own["answers"]) == ("mastered", 12)
    last = ok(client.get("/learners/ann/trajectory"))["points"][-1]
    assert last["mastery"] == {name: own["mastery"]}
    assert report(client, "skill", skill=name)["question_count"] == 12
    rows = report(client, "class", by="skill")["rows"]
    assert [row["cells"][0]["status"] for row in rows] == ["struggling", "mastered"]
    assert report(client, "class")["by"] == "question"
    monkeypatch.setattr(class_report, "MAX_COLUMNS", 11)
    assert report(client, "class")["rows"] == rows
    for strategy in ("learn", "weakest"):
        asked = {"strategy": strategy, "question_ids": ["q0", "q1", "q2", "q3"]}
        (first,) = ok(client.post("/learners/cy/next", json=asked))["recommendations"]
        assert (first["skill"], first["skills"]) == (name, [])

    tagged = [{"question_id": f"q{n}", "skills": ["Area"]} for n in range(12)]
    ok(client.put("/questions", json=tagged))
    assert [s["skill"] for s in ok(client.get("/learners/ann/skills"))["skills"]] == ["Area"]


def test_a_large_course_says_how_many_were_counted(embedded, monkeypatch):
    monkeypatch.setattr(class_report, "MAX_LEARNERS", 2)
    monkeypatch.setattr(first_attempts, "MAX_LEARNERS", 2)
    for name in "abc":
        post(embedded, practice(name, "Area", "1"))
    assert names(report(embedded, "class")) == ["b", "c"]
    assert names(report(embedded, "class", search="a")) == ["a"]
    asked = {"class": {}, "skill": {"skill": "Area"}, "question": {"question_id": "Area0"}}
    for kind, params in asked.items():
        found = report(embedded, kind, **params)
        assert (found["learners"], found["counted"]) == (3, 2)


@pytest.mark.parametrize("by", ["skill", "question"])
@pytest.mark.parametrize("order", ["need", "id"])
def test_counting_everyone_in_parts_gives_the_figures_of_one_count(
    embedded, monkeypatch, by, order
):
    post(embedded, practice("first", "Ratio", "0" * 10))
    post(embedded, practice("old", "Area", "1" * 8, timestamp="2020-01-01T00:00:00Z"))
    for n in range(9):
        post(embedded, practice(f"l{n}", "Area", f"{n:04b}"))
    whole = report(embedded, "class", by=by, order=order)
    cells = download(embedded, "class", by=by)
    assert whole["counted"] == 11

    monkeypatch.setattr(class_report, "MAX_LEARNERS", 3)
    monkeypatch.setattr(standings, "_MAX_ANSWERS", 5)  # so a part leaves learners to the next
    assert report(embedded, "class", by=by)["counted"] <= 3
    in_parts = report(embedded, "class", by=by, order=order, everyone=True)
    assert in_parts.pop("columns") == [pytest.approx(c, abs=2e-6) for c in whole.pop("columns")]
    for found in (in_parts, whole):  # Each compares learners with its first part.
        assert found.pop("need_help") == found.pop("behind")["total"] > 0
    assert len(in_parts["rows"]) == 3
    if order == "id":
        assert names(in_parts) == names(whole)[:3]
    assert all(row["cells"] in [r["cells"] for r in whole["rows"]] for row in in_parts["rows"])
    assert in_parts | {"rows": []} == whole | {"rows": []}
    assert sorted(download(embedded, "class", by=by), key=str) == sorted(cells, key=str)


def test_a_search_finds_any_part_of_an_id_in_any_case(client):
    ids = ["Alexandra.Jones@x.org", "ÉLODIE", "Иванов", "100%", "jo"]
    post(client, [answer(name) for name in ids])
    ok(client.put("/groups/7b", json={"learner_ids": ["Jo Absent", "jo"]}))
    for text, expected in {
        "JO": ["Alexandra.Jones@x.org", "jo", "Jo Absent"],
        "élo": ["ÉLODIE"],
        "иВАН": ["Иванов"],
        "%": ["100%"],
        "_": [],
        "".join(map(chr, range(0x100, 0x200))): [],
    }.items():
        assert names(report(client, "class", search=text, order="id")) == expected


def test_without_skills_results_come_by_quiz_or_by_question(embedded):
    results = {"ann": "110", "bob": "001"}
    for name, own in results.items():
        post(embedded, [answer(name, f"Week 1 / Q{n}", r == "1") for n, r in enumerate(own)])
    found = report(embedded, "class")
    assert (found["by"], found["need_help"], names(found)) == ("question", 1, ["bob", "ann"])
    post(embedded, [answer("ann", "Week 2 / Q1", False), answer("ann", "Week 2 / Q1", True)])
    found = report(embedded, "class")
    assert found["by"] == "quiz"
    assert [(c["name"], c["mean"]) for c in found["columns"]] == [("Week 1", 0.5), ("Week 2", 1)]


def test_a_skill_and_a_question_are_judged_by_first_attempts(client):
    for name, results, seconds in [("a", "011", 10), ("b", "001", 20), ("c", "1", 60)]:
        post(client, practice(name, "Area", results, duration_seconds=seconds))
    post(client, [answer("a", "Area0", duration_seconds=1), answer("a", "other")])
    ok(client.put("/skills", json=[{"skill": "Area", "prerequisites": ["Sums"]}]))
    skill = report(client, "skill", skill="Area")
    assert [(at["right"], at["attempts"]) for at in skill["curve"]] == [(1, 3), (1, 2), (2, 2)]
    assert [each["question_id"] for each in skill["questions"]] == ["Area0", "Area1", "Area2"]
    assert (skill["prerequisites"], skill["threshold"]) == (["Sums"], 0.8)
    assert report(client, "skill", skill="Sums")["curve"] == []
    question = report(client, "question", question_id="Area0")
    assert (question["right"], question["attempts"], question["median_seconds"]) == (1, 3, 20)
    assert question["difficulty_low"] < 0 < question["difficulty"] < question["difficulty_high"]
    (row,) = download(client, "question", question_id="Area0")
    assert float(row["difficulty"]) == question["difficulty"]
    curve = download(client, "skill", skill="Area")
    assert [float(row["low"]) for row in curve] == [at["low"] for at in skill["curve"]]
    refused(client.get("/reports/skill?skill=x"), 404, "unknown_skill", "skill")
    refused(client.get("/reports/question?question_id=x"), 404, "unknown_question", "question_id")


def test_a_teachers_key_counts_its_own_classes_alone(embedded):
    post(embedded, practice("mine", "Area", "111") + practice("theirs", "Area", "0" * 10))
    for name in ("mine", "theirs"):
        ok(embedded.put(f"/groups/{name}", json={"learner_ids": [name]}))
    asked = {"role": "read", "courses": ["default"], "groups": ["mine"]}
    key = {"Authorization": f"Bearer {ok(embedded.post('/admin/keys', json=asked), 201)['key']}"}
    for kind, params in [
        ("class", {}),
        ("class", {"by": "question"}),
        ("class", {"everyone": True}),
        ("class", {"search": "e"}),
        ("skill", {"skill": "Area"}),
        ("question", {"question_id": "Area0"}),
    ]:
        found = report(embedded, kind, key, **params)
        assert found == report(embedded, kind, group="mine", **params)
        assert (found["learners"], "theirs" in str(found)) == (1, False)
        for group in ("theirs", "none"):
            other = embedded.get(f"/reports/{kind}", params=params | {"group": group}, headers=key)
            refused(other, 403, "outside_groups", "group")
    assert found["success_rate"] == 1


def test_no_download_holds_a_formula(embedded):
    post(embedded, practice("=1+1", "@A", "1"))
    ok(embedded.put("/questions", json=[{"question_id": "@A0", "text": "a;-2"}]))
    (row,) = download(embedded, "class")
    assert (row["learner_id"], row["skill"]) == ("'=1+1", "'@A")
    for (row,) in (
        download(embedded, "skill", skill="@A", table="questions"),
        download(embedded, "question", question_id="@A0"),
    ):
        assert (row["question_id"], row["text"]) == ("'@A0", "a;'-2")
    assert float(row["difficulty"]) < 0


@given(st.lists(st.text("=+-@;\t\n\r '\"NAa", max_size=6), min_size=1))
def test_a_download_escapes_text_as_an_export_does(texts):
    exported = pl.DataFrame({"text": texts}).select(typed(pl.col("text")))["text"]
    assert list(map(escaped, texts)) == exported.to_list()


def test_intervals_cover_nine_in_ten_simulated_questions():
    random, covered = np.random.default_rng(0), []
    for truth in random.normal(0, 1, 300):
        abilities = random.normal(0.8, 1, 40)  # as when only the strong are asked
        chances = 1 / (1 + np.exp(truth - abilities))
        _, low, high = first_attempts.difficulty(random.random(40) < chances, abilities)
        rate = first_attempts.rate((random.random(40) < chances.mean()).tolist())
        covered.append([low < truth < high, rate.low < chances.mean() < rate.high])
    assert np.mean(covered, 0) == pytest.approx([0.9, 0.9], abs=0.05)
