"""The admin's page for LMSs, and what a roster adds to the class page."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.lms import TEACHER, Lms
from tests.support.processes import Api
from tests.support.requests import answer, listed, ok, post

DOCS = (Path(__file__).parents[2] / "docs/lti.md").read_text()


@pytest.fixture(scope="module")
def api(module_environment):
    with Api("--no-train", **module_environment) as api:
        ok(api.client.put("/courses/sql", json={}), 201)
        yield api


@pytest.fixture(scope="module")
def lms(api):
    with Lms() as lms:
        course = lms.add_course("7a", "<b>Maths</b> 7A")
        course.enrol("2", "Ms Okafor", roles=[TEACHER])
        course.enrol("11", "Ada Byron", "ada@school.example")
        course.enrol("12", "José Núñez", "jose@school.example")
        ids = ("11", "12", "ada@school.example", "jose@school.example")
        post(api.client, [answer(each, f"q{n}") for n, each in enumerate(ids)])
        lms.add_tool(api.client)
        ok(api.client.post("/admin/lti", json=lms.registration() | {"id_claim": "sub"}), 201)
        yield lms


def register(page, kind, site, client="c1"):
    page.get_by_role("combobox", name="LMS").select_option(kind)
    page.get_by_label("Site address").fill(site)
    page.get_by_label("Client ID").fill(f" {client} ")
    page.get_by_label("Deployment ID").fill("4")
    page.get_by_role("button", name="Register").click()


def registered(api, *fields):
    found = ok(api.client.get("/courses/sql/admin/lti"))["registrations"]
    return [[each[field] for field in fields] for each in found]


def test_an_lms_is_registered_from_its_sites_address_and_removed(page, api, sign_in):
    sign_in()
    page.goto(f"{api.url}/?course=sql#/classes")
    page.get_by_role("link", name="LMS").click()
    expect(page.get_by_label("Initiate login URL")).to_have_value(f"{api.url}/lti/login")

    moodle = "https://school.example/moodle"
    register(page, "Moodle", " school.example/moodle/course/view.php?id=3")
    expect(page.get_by_text(f"Registered {moodle}.")).to_be_visible()
    page.get_by_role("button", name="Register").click()
    expect(page.get_by_role("alert")).to_contain_text("registered already")

    canvas = "https://school.instructure.com"
    register(page, "Canvas", f"{canvas}/courses/7", "c2")
    expect(page.get_by_text(f"Registered {canvas}.")).to_be_visible()
    assert registered(api, "site_url", "client_id") == [[moodle, "c1"], [f"{canvas}/", "c2"]]

    # The page and the docs give the same addresses, and the same key for Canvas.
    options = ("issuer", "login-url", "keys-url", "token-url")
    documented = [
        [re.search(rf"`--{option}` \| `(.+?)`", part)[1] for option in options]
        for part in DOCS.replace("`SITE", f"`{moodle}").split("## Canvas")
    ]
    assert registered(api, "issuer", "login_url", "keys_url", "token_url") == documented
    key = re.search(r"```json(.+?)```", DOCS, re.DOTALL)[1].replace("https://HOST", api.url)
    assert json.loads(page.get_by_label("LTI 1.3 Configuration").input_value()) == json.loads(key)

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name=f"Remove: {moodle}").click()
    expect(page.get_by_text(f"Removed {moodle}.")).to_be_visible()
    assert registered(api, "site_url") == [[f"{canvas}/"]]


def test_the_ticked_pairs_are_merged_in_one_step_and_separated_again(page, api, lms, sign_in):
    lms.launch(api.client, "7a", "2")
    sign_in()
    expect(page.get_by_role("option", selected=True, name="7A")).to_have_text("<b>Maths</b> 7A")
    expect(page.get_by_role("main")).to_contain_text("2 learners have answers under another id")
    page.get_by_role("link", name="Merge them").click()
    classes = page.get_by_role("region", name="Classes from the LMS")
    expect(classes).to_contain_text("<b>Maths</b> 7ARoster of ")

    pairs = page.get_by_role("region", name="One person, two ids")
    pairs.get_by_label("José Núñez").uncheck()
    pairs.get_by_role("button", name="Merge 1 pair").click()
    expect(page.get_by_text("Merged 1 pair.")).to_be_visible()
    expect(pairs.get_by_role("checkbox")).to_have_count(1)
    assert [len(listed(api.client, each)) for each in ("11", "12")] == [2, 1]

    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Separated 1 pair")).to_be_visible()
    assert len(listed(api.client, "11")) == 1


def test_a_roster_that_cannot_be_fetched_is_shown_to_teacher_and_admin(page, api, lms, sign_in):
    lms.add_course("7b", "Maths 7B").enrol("2", roles=[TEACHER])
    lms.replies["/courses/7b/members"] = lambda: ("down", 503)
    page.goto(str(lms.launch(api.client, "7b", "2").next_request.url))
    expect(page.get_by_role("main")).to_contain_text(re.compile("roster could not be fetched.*503"))

    page.get_by_role("button", name="Sign out").click()
    sign_in(tab="Manage")
    expect(page.get_by_role("row", name="Maths 7B")).to_contain_text("Follows the LMS")
    page.get_by_role("link", name="LMS").click()
    expect(page.get_by_role("row", name="Maths 7B")).to_contain_text(re.compile("No roster.*503"))
