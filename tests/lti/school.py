"""Short ways to launch from a test LMS, and to see what ktserve made of it."""

from urllib.parse import quote

import pytest

from tests.support.requests import answer, ok, post

ADA, JOSE = "ada@school.example", "jose@school.example"
TEACHER_ID = "2"
# For what runs no SQL that the other tests do not.
sqlite_only = pytest.mark.parametrize("sql_backend", ["sqlite"], indirect=True)


@pytest.fixture
def tool(sql_backend, start_replica, learning_off):
    client = start_replica()
    client.base_url = "https://kt.example"
    return client


def register(tool, lms, **more):
    lms.add_tool(tool)
    ids = {name: getattr(lms, name) for name in ("issuer", "client_id", "deployment_id")}
    urls = {"login_url": lms.auth_url, "keys_url": lms.jwks_url, "token_url": lms.token_url}
    return ok(tool.post("/admin/lti", json=ids | urls | more), 201)["registration_id"]


def launch(tool, lms, user=TEACHER_ID, course="7a"):
    reply = lms.launch(tool, course, user)
    assert reply.status_code == 303, reply.text


def classes(tool):
    return ok(tool.get("/groups"))["groups"]


def the_class(tool, title="Maths 7A"):
    (found,) = (each for each in classes(tool) if each.get("title") == title)
    return found


def path_of(group):
    return f"/groups/{quote(group['group_id'], safe='')}"


def members(tool, title="Maths 7A"):
    return ok(tool.get(path_of(the_class(tool, title))))["learner_ids"]


def names(tool, title="Maths 7A"):
    listed = ok(tool.get("/learners", params={"group": the_class(tool, title)["group_id"]}))
    return {each["learner_id"]: each["name"] for each in listed["learners"]}


def answer_as(tool, *learner_ids):
    post(tool, [answer(learner_id) for learner_id in learner_ids])
