"""Names from an upload and from a pasted class list."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.test_admin import card, follow, open_course, press
from tests.support.requests import ok


@pytest.fixture
def api(shared_api):
    return shared_api


def test_the_preview_offers_a_files_names(page, api, tmp_path):
    open_course(page, api, "offered", "Upload")
    box = page.get_by_label("Store the learners' names")
    expect(box).to_be_hidden()
    (log := tmp_path / "log.csv").write_text("user,Name,question,correct\na,Ann Lee,q1,1\n")
    page.locator("[type=file]").set_input_files(log)
    expect(card(page, "Dry run: nothing was stored")).to_contain_text("Would leave out 1 name")
    box.check()
    expect(card(page, "Dry run: nothing was stored")).to_contain_text("Would store 1 name")
    press(page, "Import")
    expect(card(page, "Past files")).to_contain_text("1 learner, 1 name")


def test_a_doubtful_list_is_asked_about_and_unsaved_edits_stay(page, api):
    open_course(page, api, "pasted", "Manage")
    ok(api.client.put("/courses/pasted/groups/7a", json={"learner_ids": ["x"]}))
    pasted = "Name\tUsername\tEmail\nAnn Lee\tann\ta@x.org"
    listed = page.get_by_role("textbox", name="Learners")
    page.get_by_label("Name", exact=True).fill("7b")
    listed.fill(pasted)
    press(page, "Make the class")
    expect(page.get_by_role("alert")).to_contain_text("Choose where its ids are")
    page.get_by_label("The ids are in").select_option("2")
    expect(page.get_by_text("1 learner: ann (Ann Lee)")).to_be_visible()

    follow(page, "Questions")
    expect(listed).to_have_count(0)
    follow(page, "Manage")
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog"):
        press(page, "Edit: 7a")
    expect(listed).to_have_value(pasted)
    press(page, "Make the class")
    expect(page.get_by_text("Saved 7b, with 1 learner and 1 name.")).to_be_visible()
    assert ok(api.client.get("/courses/pasted/groups/7b"))["learner_ids"] == ["ann"]
