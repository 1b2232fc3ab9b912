"""Deleting questions, unknown skills, and how replicas follow the catalogue."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.storage.catalogue import catalogue_changes, questions
from app.tutoring.catalogues import Catalogues
from tests.service.test_catalogue import catalogue, put
from tests.support.requests import answer, ok, post, refused
from tutoring.catalogue import Catalogue
from tutoring.entries import StoredQuestion


@pytest.fixture
def api(database, start_replica):
    return start_replica()


def recommended(client):
    reply = ok(client.get("/learners/new/recommendations?limit=100"))
    return {each["question_id"]: each["skills"] for each in reply["recommendations"]}


def test_only_a_question_that_has_no_answers_is_deleted(api, start_replica):
    other = start_replica()
    put(api, *({"question_id": name, "skills": [name]} for name in ("kept", "a/b")))
    post(api, answer(question="made by an answer"))
    post(api, [answer(question="kept"), answer(question="a/b", event_id="e")])
    ok(api.delete("/learners/l1/interactions/e"))
    assert "a/b" in recommended(other)

    assert api.delete("/questions/a%2Fb").status_code == 204
    refused(api.delete("/questions/a%2Fb"), 404, "unknown_question", "question_id")
    for name in ("kept", "made by an answer"):
        refused(api.delete(f"/questions/{name}"), 409, "question_answered", "question_id")
    put(api, {"question_id": "next"})  # On SQLite it takes the deleted one's position.
    assert set(recommended(other)) == set(catalogue(api)) == {"kept", "made by an answer", "next"}


def test_an_answer_that_races_a_deletion_keeps_its_question(api, start_replica):
    other, names, together = start_replica(), [f"q{n}" for n in range(20)], Barrier(2)
    post(api, answer(question=names[0]))
    put(api, *({"question_id": name} for name in names))

    def delete(name):
        together.wait()
        return other.delete(f"/questions/{name}").status_code

    with ThreadPoolExecutor(1) as pool:
        for name in names:
            deleting = pool.submit(delete, name)
            together.wait()
            post(api, answer(question=name))
            assert deleting.result() in (204, 409)
    assert set(catalogue(api)) == set(names)


def test_an_unknown_skill_is_refused_on_every_route(api):
    put(api, {"question_id": 1, "skills": ["a"]}, {"question_id": 2, "skills": ["old"]})
    put(api, {"question_id": 2, "retired": True})
    routes = ("predictions", "skills", "recommendations", "trajectory")
    for path in ("/questions", *(f"/learners/l1/{route}" for route in routes)):
        ok(api.get(path, params={"skill": ["a", "old"]}))
        response = api.get(path, params={"skill": ["a", "typo"]})
        assert "'typo'" in refused(response, 404, "unknown_skill", "skill")
    supposed = {"answers": [{"question_id": 3, "correct": True, "skills": ["new"]}]}
    for path, body, known in (
        ("/predictions", {"learner_ids": ["l1"]}, ["a", "old"]),
        ("/learners/l1/simulate", supposed, ["a", "old", "new"]),
    ):
        ok(api.post(path, json=body | {"skills": known}))
        refused(api.post(path, json=body | {"skills": ["typo"]}), 404, "unknown_skill", "skills")


def test_a_replica_reads_only_what_changed_unless_it_is_far_behind(api, database, monkeypatch):
    bank = [{"question_id": f"q{n}", "skills": ["a"]} for n in range(5)]
    put(api, *bank)
    replica = Catalogues()
    first = replica.current(database)
    with monkeypatch.context() as patch:
        patch.delattr(questions, "all_without_text")
        put(api, *bank)
        put(api, {"question_id": "q0", "text": "Texts are not held in memory."})
        post(api, answer(question="q0"))
        assert replica.current(database) is first

        put(api, {"question_id": "q1", "retired": True}, {"question_id": "q2", "skills": ["b"]})
        post(api, answer(question="new", skills=["b"]))
        api.delete("/questions/q3")
        assert replica.current(database).members("a").ids.tolist() == ["q0", "q4"]
        assert replica.current(database).members("b").ids.tolist() == ["q2", "new"]

    monkeypatch.setattr(catalogue_changes, "KEPT", 2)
    for name in "xyz":
        put(api, {"question_id": name, "skills": ["c"]})
    assert replica.current(database).members("c").ids.tolist() == list("xyz")


POSITIONS = [1, 2, 3, 1023, 1024, 5000]
TRAITS = st.tuples(st.sets(st.sampled_from("abc")).map(sorted).map(tuple), st.booleans())


def seen(held):
    traits = [(held.skills_of(str(n)), held.is_retired(str(n))) for n in POSITIONS]
    members = [[part.tolist() for part in held.members(s)] for s in (None, *"abc")]
    return members, list(held.skills), traits


@given(st.lists(st.dictionaries(st.sampled_from(POSITIONS), st.none() | TRAITS), max_size=8))
def test_changes_give_the_same_as_a_fresh_read_and_leave_earlier_snapshots_alone(changes):
    rows, snapshots = {}, [(Catalogue([]), [])]
    for change in changes:
        new = {n: to and StoredQuestion(n, str(n), to[0], None, to[1]) for n, to in change.items()}
        rows |= new
        before = snapshots[-1][0]
        if len(change) % 2:
            seen(before)  # Fills its caches.
        after = before.changed(change, filter(None, new.values()))
        snapshots.append((after, sorted(filter(None, rows.values()))))
    for held, stored in snapshots:
        assert seen(held) == seen(Catalogue(stored))
        assert list(held.members(None).ids) == [q.question_id for q in stored if not q.retired]
