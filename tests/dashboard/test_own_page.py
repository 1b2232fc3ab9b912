"""What a pupil sees who comes from the LMS."""

import pytest
from playwright.sync_api import expect

from tests.support.lms import TEACHER, Lms
from tests.support.processes import Api
from tests.support.requests import answer, ok, post

ANGLES = "<b>Angles</b>"


@pytest.fixture(scope="module")
def api(module_environment):
    with Api("--no-train", **module_environment) as api:
        questions = [
            {"question_id": f"{name}{n}", "skills": [skill], "text": f"<i>{name}</i> number {n}"}
            for name, skill in (("angle", ANGLES), ("sum", "Sums"), ("ratio", "Ratios"))
            for n in range(20)
        ]
        ok(api.client.put("/questions", json=questions))
        post(api.client, [answer("11", f"sum{n}") for n in range(12)])
        post(api.client, [answer("11", f"angle{n}", False) for n in range(6)])
        post(api.client, [answer("classmate", f"ratio{n}") for n in range(6)])
        ok(api.client.put("/courses/other", json={}), 201)
        yield api


@pytest.fixture(scope="module")
def lms(api):
    with Lms() as lms:
        course = lms.add_course("7a", "Maths 7A")
        course.enrol("2", roles=[TEACHER])
        course.enrol("11", "Ada Byron")
        course.enrol("12", "José Núñez")
        lms.add_tool(api.client)
        ok(api.client.post("/admin/lti", json=lms.registration() | {"id_claim": "sub"}), 201)
        lms.launch(api.client, "7a", "2")
        yield lms


@pytest.fixture
def come_as(page, api, lms):
    def by_launch(user_id):
        page.goto(str(lms.launch(api.client, "7a", user_id).next_request.url))
        expect(page.get_by_role("heading", level=1)).to_have_text("Your progress")

    return by_launch


def test_a_pupil_sees_their_mastery_and_what_to_practise_as_text(page, api, come_as):
    come_as("11")
    expect(page.get_by_text("Signed in as Ada Byron")).to_be_visible()
    skills = {each["skill"]: each for each in ok(api.client.get("/learners/11/skills"))["skills"]}
    rows = page.get_by_role("region", name="Your skills").locator("tbody tr")
    expect(rows).to_have_count(2)
    expect(rows.first).to_contain_text(f"{ANGLES} Needs practice0 right of 6 answers")
    expect(rows.last).to_contain_text("Sums Mastered12 right of 12 answers")
    expect(rows.last).to_contain_text(f"{int(skills['Sums']['mastery'] * 100)}%")

    asked = {"strategy": "learn", "limit": 3}
    advice = ok(api.client.get("/learners/11/recommendations", params=asked))["recommendations"]
    steps = page.get_by_role("region", name="What to do next")
    expect(steps.get_by_role("list", name="To practise").get_by_role("listitem")).to_have_text(
        list(dict.fromkeys(each["skill"] for each in advice))
    )


def test_every_address_shows_that_page_alone_and_nothing_is_refused(page, api, come_as):
    refused = []
    page.on("response", lambda reply: reply.status >= 400 and refused.append(reply.url))
    come_as("11")
    for address in ("#/class?all=1", "#/learner?id=classmate", "#/keys", "?course=other#/lms"):
        page.goto(f"{api.url}/{address}")
        page.reload()
        expect(page.get_by_role("main")).to_contain_text("12 right of 12 answers")
        expect(page.get_by_role("link")).to_have_text(["ktserve"])
        expect(page.get_by_role("button")).to_have_text(["Skip to the content", "Sign out"])
        expect(page.get_by_role("combobox")).to_have_count(0)
        for word in ("classmate", "Maths 7A", "key"):
            expect(page.locator("body")).not_to_contain_text(word)
    assert refused == []


def test_a_pupil_without_answers_is_told_where_to_start_on_a_phone(page, come_as):
    page.set_viewport_size({"width": 360, "height": 700})
    come_as("12")
    expect(page.get_by_role("region", name="What to do next")).to_contain_text("Practise next")
    expect(page.get_by_role("region", name="Your skills")).to_contain_text("once your answers")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
