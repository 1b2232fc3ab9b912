"""Listing imports and undoing them."""

import json
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations
from types import SimpleNamespace
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import update

from app.errors import ConflictError
from app.storage import schema
from app.storage.imports import register
from app.transfer import undoing
from app.transfer.importing import pace
from models.errors import UserError
from tests.isolation.school import XAPI, statement, voiding
from tests.support.imports import run, store_file
from tests.support.requests import answer, listed, ok, post, refused

HEADER = "learner_id,question_id,correct,timestamp,event_id,skills"
T = "2025-03-14T09:30:0{}Z".format
SAME = {"overlap": "same"}

on_sqlite = pytest.mark.parametrize("sql_backend", ["sqlite"], indirect=True)


class Course:
    def __init__(self, client, database, path):
        self.client, self.database, self.path = client, database, path

    def load(self, *rows, header=HEADER, **options):
        self.path.write_text("\n".join([header, *rows]))
        self.report = store_file(self.database, self.path, **options)
        return self.report["import_id"]

    def imports(self):
        return {
            each["import_id"]: each for each in ok(self.client.get("/admin/imports"))["imports"]
        }

    def undo(self, import_id):
        """Gives what it took, which the list must have foretold."""
        foretold = self.imports()[import_id]
        undone = ok(self.client.delete(f"/admin/imports/{import_id}"))
        assert undone == foretold | {"status": "undone"}
        return {name: undone[name] for name in undoing.Effects.model_fields if undone[name]}

    def log(self, *fields):
        learners = ok(self.client.get("/learners"))["learners"]
        found = {
            each["learner_id"]: [
                tuple(a[name] for name in fields or ("question_id", "correct"))
                for a in listed(self.client, each["learner_id"])
            ]
            for each in learners
        }
        assert [each["interactions"] for each in learners] == [len(own) for own in found.values()]
        return found

    def tags(self):
        return {
            q["question_id"]: q["skills"] for q in ok(self.client.get("/questions"))["questions"]
        }

    def rows(self, *tables):
        return [
            row
            for t in tables
            for row in self.database.read(lambda c, t=t: c.execute(t.select()).all())
        ]


@pytest.fixture
def course(database, start_replica, tmp_path):
    return Course(start_replica(), database, tmp_path / "log.csv")


def test_an_undo_takes_what_only_the_import_brought_and_the_corrected_file_imports_whole(course):
    post(course.client, answer("old", "known"))
    before = ok(course.client.get("/learners/old/predictions?question_id=known"))
    rows = ["old,known,0,,,Wrong", f"new,q1,0,{T(1)},,Wrong", "stays,q2,0,,e1,Wrong"]
    wrong = course.load(*rows)
    ok(course.client.get("/learners/old/predictions?question_id=known"))
    post(course.client, answer("stays", "q2"))

    assert course.undo(wrong) == {"answers": 3, "learners": 1, "questions": 1}
    assert course.log() == {"old": [("known", True)], "stays": [("q2", True)]}
    assert course.tags() == {"known": [], "q2": []}
    assert ok(course.client.get("/learners/old/predictions?question_id=known")) == before
    assert course.imports() == {}
    assert course.rows(schema.erasures, schema.tombstones, schema.import_edits) == []
    refused(course.client.delete(f"/admin/imports/{wrong}"), 404, "unknown_import", "import_id")
    trail = ok(course.client.get("/admin/audit"))["entries"][:2]
    assert [(e["action"], e["details"]["import_id"], e["details"]["answers"]) for e in trail] == [
        ("import_undone", wrong, 3),
        ("file_imported", wrong, 3),
    ]

    course.load(*(row.replace("Wrong", "Right") for row in rows))
    assert course.report["imported"] == 3
    assert course.tags() == {"known": ["Right"], "q1": ["Right"], "q2": ["Right"]}


@on_sqlite
def test_tags_stay_where_later_answers_came_with_the_same(course):
    import_id = course.load("a,q1,1,,,Sums", "a,q2,1,,,Sums")
    post(
        course.client,
        [answer("b", q, skills=[s], hints=1) for q, s in (("q1", "Sums"), ("q2", "Area"))],
    )
    course.undo(import_id)
    assert course.tags() == {"q1": ["Sums"], "q2": []}


@on_sqlite
@pytest.mark.parametrize("time", [T, lambda _: ""], ids=["timed", "untimed"])
def test_growing_exports_can_be_undone_in_any_order(course, time):
    rows = [f"a,q{n},1,{time(n)},,S{n}" for n in range(3)]
    for order in permutations((1, 2, 3)):
        ids = {size: course.load(*rows[:size]) for size in (1, 2, 3)}
        for size in order:
            before = len(course.log().get("a", []))
            taken = course.undo(ids.pop(size))
            left = range(max(ids, default=0))
            assert course.log().get("a", []) == [(f"q{n}", True) for n in left]
            assert course.tags() == {f"q{n}": [f"S{n}"] for n in left}
            assert taken.get("answers", 0) == taken.get("questions", 0) == before - len(left)


@on_sqlite
def test_the_same_file_again_keeps_nothing_from_the_undo_of_its_first_import(course):
    first, second, third = (course.load("a,q1,1", "b,q1,0") for _ in range(3))
    assert course.undo(second) == {}
    assert course.undo(first) == {"answers": 2, "learners": 2, "questions": 1}
    assert course.log() == course.tags() == {}
    course.load("a,q1,1", "b,q1,0")
    assert course.undo(third) == {}
    assert len(course.log()) == 2


@on_sqlite
def test_a_file_imports_whole_after_its_undo_although_another_holds_a_part(course):
    first = course.load("a,q1,1", "a,q2,1")
    course.load("a,q1,1", **SAME)
    assert course.undo(first) == {"answers": 1, "questions": 1, "shared": 1}
    course.load("a,q1,1", "a,q2,1")
    assert course.log() == {"a": [("q1", True), ("q2", True)]}


def test_regrades_and_times_go_back_unless_the_answer_was_regraded_over_http_since(course):
    header, fields = (
        "learner_id,question_id,score,timestamp,event_id",
        ("correct", "score", "timestamp"),
    )
    post(course.client, answer("live", correct=False, timestamp="2025-03-14T00:30:00Z"))
    rows = [f"a,q{n},0.6,2025-03-14 09:3{n},e{n}" for n in (1, 2)]
    course.load(*rows, header=header)
    before = course.log(*fields)
    rows.append("live,q1,0.6,2025-03-14 09:30,")
    later = course.load(*rows, header=header, pass_mark=0.5, timezone="Asia/Tokyo", **SAME)
    for correct in (False, True):
        ok(course.client.patch("/learners/a/interactions/e2", json={"correct": correct}))
    assert course.undo(later) == {"regraded": 2, "retimed": 2, "shared": 2}
    before["a"][1] = (True, None, before["a"][1][2])
    assert course.log(*fields) == before

    course.load(*rows[:2], header=header, **SAME)
    assert "keep another result than the file's: 1" in course.report["warning"]


@on_sqlite
@settings(max_examples=12)
@given(data=st.data())
def test_after_any_undo_the_log_is_what_the_remaining_imports_say(course, data):
    """Each file gives results to some of four answers. The latest that has an answer decides."""
    name, files = uuid4().hex, {}
    marks = st.dictionaries(st.integers(0, 3), st.booleans(), min_size=1)
    for step in range(data.draw(st.integers(2, 7))):
        if files and data.draw(st.booleans()):
            course.undo(list(files)[at := data.draw(st.integers(0, len(files) - 1))])
            del files[list(files)[at]]
        else:
            own = data.draw(marks)
            rows = (f"{name},q{n},{correct},{T(n)},,s{step}" for n, correct in own.items())
            files[course.load(*rows, **SAME)] = own
        expected = {f"q{n}": correct for own in files.values() for n, correct in own.items()}
        stored = [(each["question_id"], each["correct"]) for each in listed(course.client, name)]
        assert stored == sorted(expected.items())
    for import_id in files:
        course.undo(import_id)
    assert course.log() == course.tags() == {}


def test_banks_and_skill_tables_go_back_in_any_order_and_later_edits_stay(course):
    def state():
        questions = ok(course.client.get("/questions"))["questions"]
        return {q["question_id"]: (q["skills"], q["text"], q["void"]) for q in questions}

    post(course.client, answer("a", "q1", skills=["Old"]))
    bank = "question_id,skills,text,void"
    first = course.load("q1,A,First,1", "q2,A,,", "q3,A,,", "q4,A,,", header=bank)
    second = course.load("q1,B,,", "q2,B,,", header=bank)
    ok(course.client.put("/questions", json=[{"question_id": "q3", "text": "By hand"}]))
    assert course.undo(first) == {"questions": 1, "edits": 2}
    by_hand = {"q3": ([], "By hand", False)}
    assert state() == {"q1": (["B"], None, False), "q2": (["B"], None, False)} | by_hand
    assert course.undo(second) == {"questions": 1, "edits": 1}
    assert state() == {"q1": (["Old"], None, False)} | by_hand
    assert course.log() == {"a": [("q1", True)]}

    ok(course.client.put("/skills", json=[{"skill": "Old", "threshold": 0.9}]))
    before = course.rows(schema.skills)
    table = course.load("Old,X,0.7", "Y,Old,", header="skill,prerequisites,threshold")
    assert course.undo(table) == {"edits": 2}
    assert course.rows(schema.skills) == before


def test_statements_can_come_again_and_voided_answers_count_again(course):
    def send(*statements):
        ok(course.client.post("/xapi/statements", json=statements, headers=XAPI))

    send(statement(1, result={"success": True, "score": {"scaled": 1}}), statement(2))
    fields = ("event_id", "correct", "score", "regraded")
    (first, _) = course.log(*fields)["l1"]
    sent = [statement(3, "l2"), voiding(7, target=1), voiding(8, target=2), voiding(9, target=4)]
    import_id = course.load(header=json.dumps(sent))
    send(voiding(6, target=2))
    assert course.undo(import_id) == {"answers": 1, "learners": 1, "withdrawn": 1}
    assert course.log(*fields) == {"l1": [first]}
    send(statement(3, "l3"), statement(4, "l3"))
    assert len(course.log()["l3"]) == 2


def test_an_import_that_died_goes_on_under_its_id_and_one_that_is_undone_stops(course, monkeypatch):
    monkeypatch.setattr(pace, "BULK_ROWS", 1)
    monkeypatch.setattr(pace, "CHUNK_ROWS", 1)
    monkeypatch.setattr(pace, "BULK_WRITES", 0)
    rows = [f"l{n},q{n},1" for n in range(3)]

    def die(stage, *_):
        if stage == "Storing":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        course.load(*rows, progress=die)
    ((import_id, half),) = course.imports().items()
    assert (half["status"], half["answers"]) == ("unfinished", 1)
    assert course.load(*rows) == import_id
    assert course.undo(import_id)["answers"] == 3

    with pytest.raises(ConflictError, match="undone while it ran"):
        course.load(
            *rows, progress=lambda stage, *_: stage == "Storing" and course.undo(*course.imports())
        )
    assert course.log() == course.tags() == course.imports() == {}


@on_sqlite
def test_an_undo_that_died_is_listed_and_ends_when_it_is_run_again(course, monkeypatch):
    import_id = course.load("a,q1,1", "b,q2,1")
    with monkeypatch.context() as patch:
        patch.setattr(undoing, "CHUNK", 1)
        patch.setattr(undoing, "time", SimpleNamespace(monotonic=float, sleep=lambda _: 1 / 0))
        with pytest.raises(ZeroDivisionError):
            run("imports", "undo", import_id)
    (half,) = run("imports", "list")
    assert (half["status"], half["answers"]) == ("undoing", 1)
    assert run("imports", "undo", import_id)["status"] == "undone"
    assert course.log() == course.tags() == {}


def test_answers_that_arrive_during_an_undo_stay(course, monkeypatch):
    monkeypatch.setattr(undoing, "CHUNK", 20)
    import_id = course.load(*(f"l{n % 20},q{n // 20},1,,,S" for n in range(200)))
    with ThreadPoolExecutor() as pool:
        undone = pool.submit(course.client.delete, f"/admin/imports/{import_id}")
        sent = 0
        while not undone.done() or sent < 20:
            post(course.client, answer(f"l{sent % 20}", f"q{sent % 10}", False))
            sent += 1
    ok(undone.result())
    assert [correct for own in course.log().values() for _, correct in own] == [False] * sent
    assert len(course.tags()) == 10


def test_nothing_for_an_undo_outlives_an_erasure_and_the_undo_does_not_lift_it(course):
    course.path = course.path.with_name("lovelace.csv")
    first = course.load(f"lovelace,q1,1,{T(1)}")
    second = course.load(f"lovelace,q1,0,{T(1)}", **SAME)
    ok(course.client.delete("/learners/lovelace"))
    assert "lovelace" not in str(course.rows(*schema.metadata.sorted_tables))
    assert [row.fingerprint for row in course.rows(schema.imports)] == [None, None]
    assert course.undo(first) == course.undo(second) == {}
    course.load(f"lovelace,q1,0,{T(1)}")
    assert course.log() == {}


@on_sqlite
@pytest.mark.parametrize("time", [T(1), ""])
def test_an_import_says_that_its_learners_were_erased_and_its_advice_works(course, time):
    course.load(f"a,q1,0,{time}", f"b,q1,0,{time}")
    for learner in "ab":
        ok(course.client.delete(f"/learners/{learner}"))
    corrected = f"a,q1,1,{time}", f"b,q1,1,{time}"
    course.load(*corrected)
    assert (course.report["imported"], course.report["erased"]) == (0, 2)
    assert "--restore-erased" in course.report["warning"]
    course.load(*corrected, restore_erased=True)
    assert course.log() == {"a": [("q1", True)], "b": [("q1", True)]}


def test_an_import_and_its_undo_follow_a_merge(course):
    rows = ["guest,q1,1", f"guest,q2,0,{T(1)}", "other,q1,1"]
    first = course.load(*rows)
    post(course.client, answer("ada", "q3"))
    ok(course.client.post("/learners/guest/merge", json={"into": "ada"}))
    course.load(*rows)
    assert course.report["imported"] == 0
    second = course.load(f"guest,q2,1,{T(1)}", f"guest,q4,1,{T(2)}", **SAME)
    assert (course.report["imported"], course.report["regraded"]) == (1, 1)
    assert course.undo(second) == {"answers": 1, "questions": 1, "regraded": 1, "shared": 1}
    assert course.undo(first) == {"answers": 3, "learners": 1, "questions": 2}
    assert course.log() == {"ada": [("q3", True)]}


@on_sqlite
def test_what_an_earlier_release_imported_is_listed_and_cannot_be_undone(course):
    begun = course.database.read(register.find, course.load("a,q1,1", "a,q2,1"))
    course.database.write(register.remove, begun)
    course.database.write(lambda c: c.execute(update(schema.interactions).values(imports=None)))
    assert course.undo(course.load("a,q1,1", "a,q2,0", **SAME)) == {"regraded": 1, "shared": 1}
    assert course.undo(course.load("a,q1,1", "a,q2,1", "a,q3,1")) == {"answers": 1, "questions": 1}
    ((import_id, earlier),) = course.imports().items()
    assert (earlier["undoable"], earlier["answers"]) == (False, 2)
    refused(course.client.delete(f"/admin/imports/{import_id}"), 409, "not_undoable", "import_id")


SCORED = "learner_id,question_id,score,timestamp"


def test_a_corrected_file_replaces_partial_credit_and_outlasts_the_wrong_one(course):
    wrong = course.load(f"a,q,0.2,{T(1)}", f"b,q,0.3333,{T(2)}", header=SCORED)
    rows = f"a,q,0.8,{T(1)}", f"b,q,0.33,{T(2)}"
    with pytest.raises(UserError, match="makes a regrade: 1"):
        course.load(*rows, header=SCORED)
    assert course.undo(course.load(*rows, header=SCORED, **SAME)) == {"regraded": 1, "shared": 2}
    assert course.log("score") == {"a": [(0.2,)], "b": [(0.3333,)]}
    course.load(*rows, header=SCORED, **SAME)
    course.undo(wrong)
    assert course.log("score") == {"a": [(0.8,)], "b": [(0.3333,)]}


def test_the_original_result_is_never_that_of_an_undone_file_and_is_open_to_the_next(course):
    def regrade(to):
        ok(course.client.post("/questions/q/regrade", json={"to": to}))

    course.load(f"a,q,0.4,{T(1)}", header=SCORED)
    mistake = course.load(f"a,q,1,{T(1)}", header=SCORED, **SAME)
    regrade("wrong")
    course.undo(mistake)
    assert course.log("correct", "score") == {"a": [(False, None)]}
    regrade("original")
    assert course.log("correct", "score") == {"a": [(False, 0.4)]}
    course.load(f"a,q,1,{T(1)}", header=SCORED, **SAME)
    assert course.log("correct", "score") == {"a": [(True, 1)]}


@pytest.mark.parametrize("mark", ["void", "retired"])
def test_voiding_or_retiring_a_question_does_not_keep_it_from_an_undo(course, mark):
    post(course.client, answer("bot", "live"))
    wrong = course.load(f"a,void,1,{T(1)},,A", f"a,restored,1,{T(2)},,A")
    for name, void in [("live", True), ("void", True), ("restored", True), ("restored", False)]:
        ok(course.client.put("/questions", json=[{"question_id": name, mark: void}]))
    ok(course.client.delete("/learners/bot"))
    assert course.undo(wrong) == {"answers": 2, "learners": 1, "questions": 2}
    left = ok(course.client.get("/questions"))["questions"]
    assert [(each["question_id"], each[mark]) for each in left] == [("live", True)]
