"""A roster's member is the learner under whose id the answers are stored."""

import json

import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from app.lti import roster
from tests.isolation.school import XAPI, statement
from tests.lti import school
from tests.lti.school import ADA, JOSE, answer_as, launch, members, names, register, the_class
from tests.support.lms import ROSTER_CLAIM, TEACHER, Lms
from tests.support.requests import learner_path, listed, ok, refused

tool = school.tool


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(roster, "PATIENCE_SECONDS", 60)


def pairs(tool):
    found = ok(tool.get("/admin/pairs"))["pairs"]
    return [(pair["learner"]["learner_id"], pair["other"]["learner_id"]) for pair in found]


def merge(tool, *chosen):
    sent = [{"learner_id": own, "other_id": other} for own, other in chosen]
    return tool.post("/admin/pairs/merge", json={"pairs": sent})


def unmerged(tool):
    return ok(tool.get("/roster", params={"group": the_class(tool)["group_id"]}))["unmerged"]


def session_of(tool, lms, user):
    ticket = lms.launch(tool, "7a", user).headers["location"].partition("#ticket=")[2]
    made = ok(tool.post("/session", headers={"Authorization": f"Bearer {ticket}"}))
    return {"Authorization": f"Bearer {made['token']}"}


@pytest.mark.parametrize("first", ["11", school.TEACHER_ID])
def test_a_number_from_elsewhere_opens_nothing_until_it_is_merged(tool, lms, first):
    answer_as(tool, "11", JOSE, "S-13")
    ok(tool.put("/learners", json=[{"learner_id": "11", "name": "Somebody Else"}]))
    lms.courses["7a"].enrol("13", "İpek", lis_person_sourcedid="S-13")
    register(tool, lms)
    launch(tool, lms, first)
    launch(tool, lms)
    ada, jose, ipek = members(tool)
    own = session_of(tool, lms, "11")
    refused(tool.get("/learners/11/skills", headers=own), 403, "other_learner", "learner_id")
    assert ok(tool.get("/learners/11/interactions"))["name"] == "Somebody Else"
    assert pairs(tool) == [(ada, "11"), (jose, JOSE), (ipek, "S-13")]

    actor = {"account": {"homePage": lms.url, "name": "11"}}
    ok(tool.post("/xapi/statements", json=statement(1) | {"actor": actor}, headers=XAPI))
    assert [len(listed(tool, each)) for each in (ada, "11")] == [1, 1]
    ok(merge(tool, (ada, "11")))
    assert len(listed(tool, ada)) == 2


@school.sqlite_only
def test_a_registration_may_say_that_the_numbers_are_the_lmss(tool, lms):
    answer_as(tool, "11")
    register(tool, lms, id_claim="sub")
    launch(tool, lms)
    assert (members(tool), pairs(tool)) == (["11", "12", "13"], [])


@school.sqlite_only
def test_a_pupils_session_follows_the_undoing_of_a_wrong_merge(tool, lms, monkeypatch):
    monkeypatch.setattr("app.courses.recent.TRUST_SECONDS", 0)
    register(tool, lms)
    launch(tool, lms)
    answer_as(tool, "11", "12")
    ok(tool.post("/learners/11/merge", json={"into": "12"}))
    own = session_of(tool, lms, "11")
    ok(tool.get("/learners/12/skills", headers=own))
    ok(tool.post("/learners/11/unmerge"))
    refused(tool.get("/learners/12/skills", headers=own), 403, "other_learner", "learner_id")
    ok(tool.get("/learners/11/skills", headers=own))


def test_a_learners_data_has_the_ids_that_a_roster_gave(tool, lms):
    register(tool, lms)
    lms.courses["7a"].enrol("11", "Ada", ADA, lis_person_sourcedid="S-11")
    launch(tool, lms)
    assert ok(tool.get("/learners/11/interactions"))["roster_ids"] == ["S-11", ADA]


@school.sqlite_only
def test_two_lmss_keep_their_users_apart_and_agree_with_xapi(tool, lms):
    with Lms() as second:
        second.add_course("7a", "Physics").enrol("2", roles=[TEACHER])
        second.courses["7a"].enrol("11", "Somebody Else")
        for number, each in enumerate((lms, second), 1):
            register(tool, each)
            launch(tool, each)
            actor = {"account": {"homePage": f"{each.url}/", "name": "11"}}
            ok(
                tool.post(
                    "/xapi/statements", json=statement(number) | {"actor": actor}, headers=XAPI
                )
            )
    (other,) = members(tool, "Physics")
    assert names(tool)["11"] == "Ada Byron"
    assert [len(listed(tool, each)) for each in ("11", other)] == [1, 1]
    assert pairs(tool) == []


@school.sqlite_only
def test_canvas_learners_have_the_ids_of_its_reports(tool, lms):
    lms.issuer = "https://canvas.instructure.com"
    register(tool, lms, site_url=lms.url)
    course = lms.courses["7a"]
    for user, value in [("11", 511), ("12", "512"), ("13", "$Canvas.user.id")]:
        course.enrol(user, custom={"canvas_user_id": value})
    launch(tool, lms)
    assert members(tool) == ["511", "512"]
    reply = lms.launch(tool, "7a", "13")
    assert reply.is_client_error
    assert "canvas_user_id" in reply.text
    course.enrol("13", custom={"canvas_user_id": "512"})
    launch(tool, lms)
    assert "the same" in the_class(tool)["error"]
    course.enrol("13", custom={"canvas_user_id": "513"})
    launch(tool, lms, "13")
    assert members(tool) == ["511", "512", "513"]


@school.sqlite_only
def test_a_registration_may_take_the_sis_id(tool, lms):
    register(tool, lms, id_claim="lis_person_sourcedid")
    lms.courses["7a"].enrol("11", lis_person_sourcedid="2027001")
    launch(tool, lms)
    assert members(tool) == ["2027001"]


@school.sqlite_only
def test_neither_an_address_nor_an_unasked_parameter_opens_another_record(tool, lms):
    register(tool, lms)
    answer_as(tool, JOSE)
    lms.claims = {ROSTER_CLAIM: None}
    lms.courses["7a"].enrol("11", "Ada", JOSE, custom={"canvas_user_id": JOSE, "learner_id": JOSE})
    launch(tool, lms, "11")
    assert (members(tool), listed(tool, "11")) == (["11"], [])


def test_an_admin_merges_the_pairs_and_an_undone_one_is_not_offered_again(tool, lms):
    register(tool, lms)
    lms.courses["7a"].enrol("12", "José", "Jose@School.example")
    lms.courses["7a"].enrol("13", "İpek", lis_person_sourcedid="S-13")
    launch(tool, lms)
    answer_as(tool, "11", ADA, ADA, JOSE, "S-13")
    assert ok(tool.get("/admin/pairs"))["pairs"][0] == {
        "learner": {"learner_id": "11", "name": "Ada Byron", "interactions": 1},
        "other": {"learner_id": ADA, "name": None, "interactions": 2},
        "matched_by": "email",
    }
    shown = pairs(tool)
    assert (shown, unmerged(tool)) == ([("11", ADA), ("12", JOSE), ("13", "S-13")], 3)
    refused(merge(tool, ("11", ADA), ("13", JOSE)), 409, "unknown_pair", "pairs")
    assert [ok(merge(tool, *shown))["merged"] for _ in range(2)] == [3, 0]
    assert (len(listed(tool, "11")), pairs(tool), unmerged(tool)) == (3, [], 0)

    ok(tool.post(learner_path(ADA, "/unmerge")))
    launch(tool, lms)
    assert (len(listed(tool, "11")), pairs(tool), unmerged(tool)) == (1, [], 0)
    assert members(tool) == ["11", "12", "13"]


@school.sqlite_only
def test_nothing_is_paired_on_a_guess(tool, lms):
    register(tool, lms)
    course = lms.courses["7a"]
    course.enrol("13", "İpek Kaya", "Ada@school.example")  # Ada has it too.
    course.enrol("14", email="tess@school.example")  # The teacher's.
    course.enrol("15", lis_person_sourcedid="77")  # Perhaps the LMS's user 77.
    course.enrol("16", lis_person_sourcedid="S-21")
    course.enrol("17", lis_person_sourcedid="S-17")
    other = lms.add_course("7b", "Maths 7B")
    other.enrol("2", roles=[TEACHER])
    other.enrol("S-21", email=JOSE)
    other.enrol("17", lis_person_sourcedid="S-17")
    launch(tool, lms)
    answer_as(tool, ADA, JOSE, "tess@school.example", "77", "S-21", "S-17", "İpek Kaya")
    launch(tool, lms, course="7b")
    assert pairs(tool) == [("17", "S-17")]


@school.sqlite_only
def test_a_key_for_another_group_does_not_see_a_roster(tool, lms):
    register(tool, lms)
    launch(tool, lms)
    ok(tool.put("/groups/own", json={"learner_ids": []}))
    key = ok(tool.post("/admin/keys", json={"role": "read", "groups": ["own"]}), 201)["key"]
    asked = {"group": the_class(tool)["group_id"]}
    reply = tool.get("/roster", params=asked, headers={"Authorization": f"Bearer {key}"})
    refused(reply, 403, "outside_groups", "group")


@school.sqlite_only
def test_the_command_shows_the_pairs_and_merges_them_when_told_to(tool, lms):
    register(tool, lms)
    launch(tool, lms)
    answer_as(tool, ADA)
    (shown,) = json.loads(CliRunner().invoke(cli, ["learners", "pairs", "--json"]).stdout)
    assert (shown["name"], shown["other_id"], shown["other_interactions"]) == ("Ada Byron", ADA, 1)
    for reply, count in [("n\n", 0), ("y\n", 1)]:
        CliRunner().invoke(cli, ["learners", "pairs", "--merge"], input=reply)
        assert len(listed(tool, "11")) == count
