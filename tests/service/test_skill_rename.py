"""Renaming and merging skills, in one call or by retagging their questions."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from app.cli.main import cli
from app.inference.estimates import caught_up
from app.learning.upkeep import Upkeep
from app.settings import Settings
from app.storage.control import estimates
from models.interface import Question
from models.kinds import DEFAULT_MODEL
from models.renamed import Rename, renamed
from models.runtime.bundle_model import load_model
from tests.service.test_skills import needs, stated
from tests.support.requests import answer, chances, ok, post, refused
from tests.support.servers import wait_until


def rename(client, old, new, **options):
    return client.post("/skills/rename", json={"from": old, "to": new}, **options)


def tag(client, **skills):
    ok(
        client.put(
            "/questions", json=[{"question_id": q, "skills": [*s]} for q, s in skills.items()]
        )
    )


def tags(client):
    listed = ok(client.get("/questions"))["questions"]
    return {each["question_id"]: "".join(each["skills"]) for each in listed}


@pytest.fixture
def chain(sql_backend, start_replica):
    """C needs B, which needs A."""
    client = start_replica()
    tag(client, q1="A", q2="B", q3="BC", q4="D")
    ok(client.put("/skills", json=[needs("B", "A", threshold=0.9), needs("C", "B")]))
    return client


def test_a_rename_takes_prerequisites_and_threshold_along(chain, start_replica):
    other = start_replica()
    assert "B" in stated(other)
    assert ok(rename(chain, "B", "E")) == {"skill": "E", "merged": False, "questions": 2}
    assert stated(other) == {
        "A": ([], None),
        "C": (["E"], None),
        "D": ([], None),
        "E": (["A"], 0.9),
    }
    assert tags(other) == {"q1": "A", "q2": "E", "q3": "CE", "q4": "D"}
    entry = ok(chain.get("/admin/audit"))["entries"][0]
    assert (entry["action"], entry["actor"]) == ("skill_renamed", "key:KTSERVE_ADMIN_KEY")
    assert entry["details"] == {"from": "B", "to": "E", "merged": False, "questions": 2}


@pytest.mark.parametrize(("own", "kept"), [(None, 0.9), (0.7, 0.7)])
def test_a_merge_joins_prerequisites_and_no_skill_needs_itself(chain, own, kept):
    ok(chain.put("/skills", json=[needs("C", "B", "D", threshold=own)]))
    assert ok(rename(chain, "B", "C"))["merged"]
    assert stated(chain) == {"A": ([], None), "C": (["A", "D"], kept), "D": ([], None)}
    assert tags(chain) == {"q1": "A", "q2": "C", "q3": "C", "q4": "D"}


def test_a_refused_rename_changes_nothing(chain):
    before = stated(chain), tags(chain)
    assert "'B'" in refused(rename(chain, "A", "C"), 422, "prerequisite_cycle", "prerequisites")
    refused(rename(chain, "Z", "A"), 404, "unknown_skill", "from")
    refused(rename(chain, "A", "A"), 422, "invalid_field", "to")
    refused(rename(chain, "A", ""), 422, "invalid_field", "to")
    refused(rename(chain, "A", "(untagged)"), 422, "invalid_field", "to")
    for role in ("read", "send"):
        key = ok(chain.post("/admin/keys", json={"role": role}), 201)["key"]
        assert (
            rename(chain, "A", "Z", headers={"Authorization": f"Bearer {key}"}).status_code == 403
        )
    assert (stated(chain), tags(chain)) == before


def test_the_command_renames_a_skill_that_has_no_questions(embedded):
    ok(embedded.put("/skills", json=[needs("B", "A")]))
    result = CliRunner().invoke(cli, ["skills", "rename", "A", "Z"], catch_exceptions=False)
    assert "Renamed A to Z" in result.stderr
    assert stated(embedded) == {"B": (["Z"], None), "Z": ([], None)}


def test_retagging_the_last_question_of_a_skill_hands_its_settings_over(chain):
    tag(chain, q2="E")
    assert stated(chain)["B"] == (["A"], 0.9)
    tag(chain, q3="CE")
    assert stated(chain) == {
        "A": ([], None),
        "C": (["E"], None),
        "D": ([], None),
        "E": (["A"], 0.9),
    }
    tag(chain, q2="F", q3="CG")
    after = stated(chain)
    assert [after[name] for name in "CFG"] == [(["F", "G"], None), (["A"], 0.9), (["A"], 0.9)]


def test_undoing_a_bank_that_replaced_a_skill_gives_its_settings_back(chain):
    before, bank = stated(chain), "question_id,skills\nq2,E\nq3,C|E\n"
    done = ok(chain.post("/admin/import", params={"name": "bank.csv"}, content=bank))
    assert stated(chain)["E"] == (["A"], 0.9)
    ok(chain.delete(f"/admin/imports/{done['import_id']}"))
    assert stated(chain) == before


def test_a_retagging_makes_no_cycle(chain):
    tag(chain, q1="C")
    assert stated(chain)["B"] == (["A"], 0.9)
    assert tags(chain)["q1"] == "C"


@pytest.mark.parametrize("learns", [False, True])
@pytest.mark.parametrize("trained", [False, True])
def test_predictions_and_mastery_are_what_they_were(
    trained, learns, database, start_replica, request, course
):
    if not learns:
        request.getfixturevalue("learning_off")
    if trained:
        request.getfixturevalue("model")
    client, upkeep = start_replica(), Upkeep(database.shared, Settings())
    old = course.questions["skills"][0][0]
    bank = dict(course.questions.select("question_id", "skills").head(12).rows()) | {"new": [old]}
    post(
        client,
        [
            answer(f"l{learner}", name, old not in skills or (n + learner) % 4 == 0, skills=skills)
            for learner in range(10)
            for n, (name, skills) in enumerate(bank.items())
        ],
    )
    if learns:
        wait_until(lambda: database.read(caught_up).estimates.answers >= 130, "the estimates")
    tag(client, unanswered=[old])

    def seen(skill):
        (own,) = ok(client.get("/learners/l1/skills", params={"skill": skill}))["skills"]
        return [*chances(client, "l1", *bank, "unanswered"), own["mastery"]]

    database.write(estimates.outdate)
    upkeep.refit()
    before = pytest.approx(seen(old), abs=1e-3)
    for former, name in ((old, "Second"), ("Second", "Third")):
        ok(rename(client, former, name))
        assert seen(name) == before
        upkeep.refit()
        assert seen(name) == before
    assert chances(start_replica(), "l1", *bank) == pytest.approx(seen(name)[:-2], abs=1e-4)


def test_a_version_that_was_trained_before_a_rename_is_added_under_the_new_name(
    bundles, bundle_of, course, start_replica
):
    path, client, old = bundle_of(DEFAULT_MODEL), start_replica(), course.questions["skills"][0][0]
    tag(client, own=[old])
    ok(rename(client, old, "Renamed"))
    bundles.activate(bundles.add(path).version)
    assert "Renamed" in stated(client)
    assert old not in stated(client)


def test_any_renames_leave_a_model_as_it_was(bundle_of):
    model = load_model(bundle_of(DEFAULT_MODEL))
    skills = sorted({skill for question in model.questions() for skill in question.skills})

    def predicted(by, names):
        asked = [Question("new", (name,)) for name in names]
        return by.predict([by.initial_state()], [asked])[0].tolist()

    @given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from([*skills[:3], "X", "Y"]))))
    def check(steps):
        names, renames = list(skills), []
        for place, new in steps:
            if new not in names:
                renames.append(Rename(names[place], new, merged=False))
                names[place] = new
        after, now = renamed(model, tuple(renames)), dict(zip(skills, names, strict=True))
        assert predicted(after, names) == predicted(model, skills)
        expected = [{now[skill] for skill in question.skills} for question in model.questions()]
        assert [set(question.skills) for question in after.questions()] == expected

    check()
