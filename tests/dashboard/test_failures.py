"""What goes wrong is said in a page's own words, wherever the user is; what goes right is not."""

import ast
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.dashboard.test_admin import card, follow, open_course, press
from tests.support.requests import answer, ok

ROOT = Path(__file__).parents[2]
LOG = "learner_id,question_id,correct,timestamp\nann,q1,1,{}\n"
FOR_PROGRAMS = re.compile(r"`|(GET|PUT|POST|DELETE) /|--[a-z]|\b(day|month|year|\w+est)-first")


@pytest.fixture
def api(shared_api):
    return shared_api


def choose(page, day="2025-01-31T09:00Z"):
    file = {"name": "log.csv", "mimeType": "", "buffer": LOG.format(day).encode()}
    page.locator("[type=file]").set_input_files(file)


def test_a_large_course_is_deleted_and_one_made_again_has_nothing_of_it(page, api):
    open_course(page, api, "again", "Upload")
    page.get_by_text("Options", exact=True).click()
    page.get_by_label("Pass mark").fill("0.5")
    choose(page)
    press(page, "Import")
    expect(card(page, "Imported")).to_be_visible()
    reads = ("reports/class", "questions/analysis", "questions", "skills", "learners")
    ok(api.client.put("/courses/new"), 201)
    answers = [answer(f"l{n}", f"q{k}", n > k, skills=["Sums"]) for n in range(12) for k in (1, 2)]
    ok(api.client.post("/courses/again/interactions", json=answers))
    for path in reads:  # so that the service has them in memory
        before, new = (ok(api.client.get(f"/courses/{each}/{path}")) for each in ("again", "new"))
        assert before != new

    page.on("dialog", lambda dialog: dialog.accept("again"))
    follow(page, "Manage")
    follow(page, "Courses")
    # As the service replies while it is still emptying a course.
    page.route("**/*confirm=*", lambda route: route.fulfill(response=route.fetch(), status=202))
    press(page, "Delete: again")
    expect(page).to_have_url(f"{api.url}/#/courses")
    expect(card(page, "Your courses")).not_to_contain_text("again")

    page.get_by_label("Name", exact=True).fill("again")
    press(page, "Make the course")
    expect(card(page, "Past files")).to_contain_text("None yet.")
    expect(card(page, "Imported")).to_have_count(0)
    expect(page.get_by_label("Pass mark")).to_have_value("")
    for path in reads:
        again, new = (ok(api.client.get(f"/courses/{each}/{path}")) for each in ("again", "new"))
        assert again == new


def test_a_refused_upload_is_seen_from_another_page(page, api):
    open_course(page, api, "refusing", "Upload")
    held = []
    page.route("**/admin/import?*", lambda route: held.append(route), times=1)
    with page.expect_request("**/admin/import?*"):
        choose(page, "01/02/2025")
    follow(page, "Questions")
    expect(card(page, "Past files")).to_have_count(0)
    held[0].continue_()
    expect(page.get_by_role("alert")).to_contain_text("The upload of log.csv failed.")
    follow(page, "See why")
    expect(page.locator(".asked")).to_contain_text("Order of dates")
    expect(page.get_by_role("alert")).to_contain_text(["“Order of dates: Day first”"])
    expect(page.get_by_role("button", name="Dismiss")).to_have_count(0)


def test_cleared_options_do_not_reach_the_next_file_after_a_visit_elsewhere(page, api):
    open_course(page, api, "visiting", "Upload")
    page.get_by_text("Options", exact=True).click()
    page.get_by_label("Pass mark").fill("0.5")
    choose(page)
    expect(card(page, "Dry run: nothing was stored")).to_be_visible()
    press(page, "Clear the options")
    follow(page, "Questions")
    expect(card(page, "Past files")).to_have_count(0)
    follow(page, "Upload")
    with page.expect_request("**/admin/import?*") as sent:
        choose(page)
    assert "pass_mark" not in sent.value.url


def test_a_download_that_fails_during_a_refresh_says_so_until_the_user_signs_out(page, api):
    open_course(page, api, "saving", "Learners")
    ok(api.client.post("/courses/saving/interactions", json=answer("ann", skills=["Sums"])))
    held = []
    page.route("**/*format=csv*", lambda route: held.append(route))
    with page.expect_request("**/*format=csv*"):
        press(page, "Download as CSV")
    ok(api.client.post("/courses/saving/interactions", json=answer("bob")))
    expect(page.locator(".heat tbody th")).to_have_count(2)
    held[0].abort("internetdisconnected")
    expect(page.get_by_role("alert")).to_contain_text(
        "The download of learners.csv failed. The service cannot be reached."
    )
    expect(page.get_by_role("alert")).to_be_in_viewport()
    press(page, "Sign out")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_query_that_names_no_course_opens_the_keys_own(page, api):
    ok(api.client.put("/courses/mailed"), 201)
    key = ok(api.client.post("/admin/keys", json={"role": "read", "courses": ["mailed"]}), 201)
    page.goto(f"{api.url}/?utm_source=mail#key={key['key']}")
    expect(page.get_by_role("main")).to_contain_text("/courses/mailed/interactions")


def on_a_page(page, api, problems):
    page.goto(api.url)
    return page.evaluate(
        """async (problems) => {
            const { Problem } = await import("./dashboard/api.js");
            const { reworded } = await import("./dashboard/import/options.js");
            return problems.map((problem) => reworded(new Problem(problem).message).text);
        }""",
        problems,
    )


def test_a_refusal_is_given_in_the_words_of_the_page(page, api):
    problems = [
        api.client.get("/courses/none/learners").json(),
        api.client.put("/courses/copy", json={"copy_from": "no. `such`"}).json(),
        api.client.put("/courses/long", json={"name": "x" * 600}).json(),
        {"detail": "If it was a mistake, give --restore-erased. Leave out --encoding."},
        {"detail": "Give --language pl for May or --language cs for June."},
        {"detail": "'--quiz' is odd (--column timestamp= leaves it out); give --quiz 'A --column'"},
        {"detail": "Give --column question_id=Übung+Teil, or --skill-separator ','."},
    ]
    assert on_a_page(page, api, problems) == [
        "There is no such course.",
        "There is no course 'no. `such`'.",
        "What you entered should have at most 512 characters.",
        "If it was a mistake, use “Erased learners' answers: Are stored again”. Clear “Encoding”.",
        "Use “Language of months: pl” for May or “Language of months: cs” for June.",
        "'--quiz' is odd (“Columns: timestamp=” leaves it out); use “Quiz's name: A --column”",
        "Use “Columns: question_id=Übung+Teil”, or “Skill separator: ,”.",
    ]


def test_a_refused_input_goes_by_its_label(page, api):
    open_course(page, api, "labelled", "Manage")
    follow(page, "LMS")
    page.get_by_role("combobox", name="LMS").select_option("Moodle")
    page.get_by_label("Site address").fill("https://127.0.0.1")
    page.get_by_label("Client ID").fill("x" * 5000)
    page.get_by_label("Deployment ID").fill("1")
    press(page, "Register")
    expect(page.get_by_role("alert")).to_contain_text("“Client ID”: It should have at most")


def sentences_in(node):
    """A module's strings, but for docstrings, with `x` for what is filled in."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "x" for part in node.values)
    elif isinstance(node, ast.Constant):
        yield str(node.value)
    elif not isinstance(node, ast.Expr | ast.keyword):
        for child in ast.iter_child_nodes(node):
            yield from sentences_in(child)


def test_no_message_of_an_import_or_a_course_leaves_a_flag_route_or_command_on_a_page(page, api):
    sources = ("ingest/**/*.py", "app/transfer/importing/*.py", "app/courses/*.py", "app/errors.py")
    messages = [
        text
        for pattern in sources
        for path in ROOT.glob(pattern)
        for text in sentences_in(ast.parse(path.read_text("utf-8")))
        # A page sends one file, so it never meets the options for a second.
        if " " in text and FOR_PROGRAMS.search(text) and "--questions" not in text
    ]
    assert len(messages) > 40
    shown = on_a_page(page, api, [{"detail": text} for text in messages])
    assert [text for text in shown if FOR_PROGRAMS.search(text)] == []


def test_the_end_of_a_session_is_still_said_after_a_step_back(page, api):
    open_course(page, api, "ending", "Manage")
    expect(card(page, "This course's classes")).to_be_visible()
    page.route("**/session", lambda route: route.fulfill(status=401, json={}))
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended")
    shown = page.get_by_label("Key").element_handle()
    page.go_back()
    shown.wait_for_element_state("hidden")
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended")
