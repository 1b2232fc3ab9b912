"""Tagging questions, renaming skills, and starting a course from another."""

import pytest
from playwright.sync_api import expect

from tests.support.processes import ADMIN_KEY, Api
from tests.support.requests import ok

BANK = {"Quiz 1 / Q1": [], "Quiz 10 / Q1": ["Fractions"], "Quiz 11 / Q1": ["Fractions", "Sums"]}


@pytest.fixture(scope="module")
def api(module_environment):
    with Api("--no-train", **module_environment) as api:
        sent = [{"question_id": name, "skills": skills} for name, skills in BANK.items()]
        ok(api.client.put("/questions", json=sent))
        yield api


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def tags(api, course_id):
    listed = ok(api.client.get(f"/courses/{course_id}/questions"))["questions"]
    return [each["skills"] for each in listed]


def open_copy(page, api, course_id, place):
    ok(api.client.put(f"/courses/{course_id}", json={"copy_from": "default"}), 201)
    page.goto(f"{api.url}/?course={course_id}#key={ADMIN_KEY}")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    page.goto(f"{api.url}/?course={course_id}#/{place}")


def test_tagging_takes_one_quiz_asks_about_a_near_name_and_removes_from_all(page, api):
    open_copy(page, api, "tagging", "tags")
    page.get_by_label("Find a question").fill("quiz 1")
    page.get_by_label("A skill for the 1 question").fill("fractions")
    press(page, "Add to all")
    page.once("dialog", lambda dialog: dialog.dismiss())
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Write “Fractions” in place of “fractions”")
    assert tags(api, "tagging") == [*BANK.values()]
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Save")
    expect(page.get_by_text("Saved the skills of 1 question")).to_be_visible()

    page.get_by_label("Find a question").fill("")
    page.get_by_role("combobox", name="Quiz", exact=True).select_option("Quiz 11")
    page.get_by_label("A skill for the 1 question").fill("Fractions")
    press(page, "Remove from all")
    press(page, "Save")
    expect(page.get_by_text("Saved the skills of 1 question")).to_be_visible()
    assert tags(api, "tagging") == [["fractions"], ["Fractions"], ["Sums"]]

    page.get_by_label("Skill to rename").select_option("fractions")
    page.get_by_label("New name").fill("Fractions")
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Rename or merge")
    expect(page.get_by_text("Merged into Fractions, on 1 question.")).to_be_visible()
    assert tags(api, "tagging") == [["Fractions"], ["Fractions"], ["Sums"]]


def test_a_skills_page_renames_it_and_follows(page, api):
    open_copy(page, api, "renaming", "skill?id=Sums")
    page.get_by_label("New name").fill("<b>Adding</b>")
    press(page, "Rename or merge")
    expect(page.get_by_role("heading", name="<b>Adding</b>")).to_be_visible()
    assert tags(api, "renaming")[2] == ["<b>Adding</b>", "Fractions"]


def test_a_new_course_starts_from_another(page, api, sign_in):
    sign_in(tab="Manage")
    page.get_by_role("link", name="Courses", exact=True).click()
    expect(page.get_by_role("region", name="New course")).to_be_visible()  # Classes has a Name too.
    page.get_by_label("Name", exact=True).fill("Spring")
    page.get_by_label("Start from").select_option("default")
    press(page, "Make the course")
    expect(page).to_have_url(f"{api.url}/?course=spring#/upload")
    assert tags(api, "spring") == [*BANK.values()]
