"""A class follows its LMS."""

import threading
from datetime import timedelta

import pytest
from sqlalchemy import select

from app.learning.worker import Worker
from app.lti import roster, roster_service
from app.settings import Settings
from app.storage.schema import metadata
from tests.lti import school
from tests.lti.school import (
    ADA,
    answer_as,
    classes,
    launch,
    members,
    names,
    path_of,
    register,
    the_class,
)
from tests.support.lms import CLAIM, LEARNER, ROSTER_CLAIM, TEACHER, Lms
from tests.support.requests import learner_path, ok
from tests.support.servers import wait_until

tool = school.tool
ROSTER = "/courses/7a/members"
PUPILS = ["11", "12", "13"]


@pytest.fixture(autouse=True)
def registration(tool, lms, monkeypatch):
    monkeypatch.setattr(roster, "PATIENCE_SECONDS", 60)
    return register(tool, lms)


def everything_stored(database):
    def read(connection):
        return [connection.execute(select(table)).all() for table in metadata.sorted_tables]

    return "\n".join(str(tuple(row)) for rows in database.shared.read(read) for row in rows)


def test_a_class_has_the_active_learners_of_every_page_and_follows_changes(tool, lms):
    course = lms.courses["7a"]
    course.enrol("14", "Left Early", status="Inactive")
    course.enrol("15", "A Parent", roles=["Mentor"])
    course.enrol("16", "An Assistant", roles=[LEARNER, TEACHER])
    launch(tool, lms)
    assert names(tool) == {"11": "Ada Byron", "12": "José Núñez", "13": "İpek Kaya"}
    group_id = the_class(tool)["group_id"]

    del course.members["13"]
    course.enrol("11", "Ada Lovelace")
    course.enrol("12")
    course.enrol("17", "Tom &amp; Co", roles=["Learner"])
    course.title = "Algebra"
    launch(tool, lms)
    assert names(tool, "Algebra") == {"11": "Ada Lovelace", "12": "José Núñez", "17": "Tom & Co"}
    assert [each["group_id"] for each in classes(tool)] == [group_id]
    assert lms.refusals == []


@school.sqlite_only
def test_classes_with_one_title_and_an_admins_group_stay_apart(tool, lms):
    ok(tool.put("/groups/Maths 7A", json={"learner_ids": ["x"]}))
    lms.add_course("7b", "Maths 7A").enrol("2", roles=[TEACHER])
    lms.courses["7b"].enrol("21")
    launch(tool, lms)
    launch(tool, lms, course="7b")
    found = [ok(tool.get(path_of(each)))["learner_ids"] for each in classes(tool)]
    assert sorted(found) == [PUPILS, ["21"], ["x"]]


@school.sqlite_only
def test_a_failing_lms_leaves_the_class_as_it_was_and_says_why(tool, lms, monkeypatch):
    launch(tool, lms)
    fetched_at = the_class(tool)["fetched_at"]
    page = {"members": [{"user_id": "99", "roles": ["Learner"]}]}
    monkeypatch.setattr(roster_service, "MAX_PAGES", 3)
    monkeypatch.setattr(roster_service, "MAX_MEMBERS", 10)
    with Lms() as elsewhere:
        for path, reply, cause in [
            ("/token", ("down", 503), "503"),
            ("/token", {"access_token": "a\nb"}, "no access token"),
            (ROSTER, "<html>", "JSON"),
            (ROSTER, {"members": [7]}, "no roster"),
            (ROSTER, {"members": []}, "nobody"),
            (ROSTER, {"members": [{"roles": ["Learner"]}]}, "user_id"),
            (ROSTER, {"members": page["members"] * 11}, "10 members"),
            (ROSTER, (page, {"Link": f'<{lms.url}{ROSTER}>; rel="next"'}), "3 pages"),
            (ROSTER, (page, {"Link": f'<{lms.url}/missing>; rel="next"'}), "404"),
            (ROSTER, (page, {"Link": f'<{elsewhere.url}/>; rel="next"'}), "not registered"),
        ]:
            lms.replies = {path: lambda reply=reply: reply}
            launch(tool, lms)
            assert cause in the_class(tool)["error"]
            assert (members(tool), the_class(tool)["fetched_at"]) == (PUPILS, fetched_at)
        lms.replies = {}
        lms.claims = {ROSTER_CLAIM: {"context_memberships_url": elsewhere.url}}
        launch(tool, lms)
        assert elsewhere.requests == []
    lms.claims = {}
    launch(tool, lms)
    assert the_class(tool)["error"] is None


@school.sqlite_only
def test_a_launch_does_not_wait_for_a_slow_roster(tool, lms, monkeypatch):
    monkeypatch.setattr(roster, "PATIENCE_SECONDS", 0.05)
    release = threading.Event()
    lms.replies[ROSTER] = lambda: release.wait(10) and None
    launch(tool, lms)
    assert members(tool) == []
    release.set()
    wait_until(lambda: members(tool) == PUPILS, "the roster")


def test_a_worker_fetches_rosters_that_are_due(tool, lms, database, registration, monkeypatch):
    launch(tool, lms)
    del lms.courses["7a"].members["13"]
    assert not roster.refresh_next(database.shared)
    monkeypatch.setattr(roster, "REFRESH_EVERY", timedelta(0))
    with Worker(database.shared, Settings()).in_background():
        wait_until(lambda: members(tool) == ["11", "12"], "the roster")
    assert tool.delete(f"/admin/lti/{registration}").status_code == 204
    assert not roster.refresh_next(database.shared)


def test_a_deleted_class_stays_away_until_a_teacher_launches(tool, lms, database, monkeypatch):
    launch(tool, lms)
    deleted = the_class(tool)
    assert tool.delete(path_of(deleted)).status_code == 204
    assert ADA not in everything_stored(database)
    monkeypatch.setattr(roster, "REFRESH_EVERY", timedelta(0))
    assert not roster.refresh_next(database.shared)
    launch(tool, lms, "11")
    assert classes(tool) == []
    launch(tool, lms)
    assert members(tool) == PUPILS
    assert the_class(tool)["group_id"] != deleted["group_id"]


def test_without_a_roster_service_learners_join_as_they_launch(tool, lms):
    lms.claims = {ROSTER_CLAIM: None}
    for user in ("11", "2", "12", "11"):
        launch(tool, lms, user)
    assert names(tool) == {"11": "Ada Byron", "12": "José Núñez"}
    assert "/token" not in lms.requests


@school.sqlite_only
def test_a_teacher_outside_any_context_gets_no_class(tool, lms):
    lms.claims = {f"{CLAIM}context": None}
    assert lms.launch(tool, "7a", "2").is_client_error
    assert classes(tool) == []


@pytest.mark.parametrize(
    ("answered", "erased"), [((), "11"), (("11",), "11"), ((ADA,), ADA), ((), ADA)]
)
def test_an_erased_learner_stays_away_until_they_answer(tool, lms, database, answered, erased):
    launch(tool, lms)
    answer_as(tool, "12", *answered)
    assert ok(tool.delete(f"/admin{learner_path(erased)}"))["courses"] == ["default"]
    assert ADA not in everything_stored(database)
    launch(tool, lms)
    assert members(tool) == ["12", "13"]
    stored = everything_stored(database)
    assert "José" in stored
    assert not [each for each in (ADA, "Ada Byron", "'11'") if each in stored]
    answer_as(tool, erased)
    launch(tool, lms)
    assert names(tool)["11"] == "Ada Byron"


@school.sqlite_only
def test_an_erased_learners_own_launch_stores_nothing(tool, lms, database):
    launch(tool, lms)
    ok(tool.delete("/learners/11"))
    launch(tool, lms, "11")
    assert members(tool) == ["12", "13"]
    assert "Ada Byron" not in everything_stored(database)
