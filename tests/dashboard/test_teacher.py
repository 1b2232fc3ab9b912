"""A teacher runs a class from the dashboard."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.processes import Api
from tests.support.requests import answer, ok, post

LIKE, UNLIKE = (
    f"Adding and subtracting fractions with {w} denominators" for w in ("like", "unlike")
)
JONES, JOHNSON = (f"alexandra.{name}@school.example" for name in ("jones", "johnson"))
PUPILS = [f"pupil-{n}" for n in range(90)]


def practice(learner, skill, results, **more):
    return [
        answer(learner, f"{skill[38:42]}{n}", r == "1", skills=[skill], **more)
        for n, r in enumerate(results)
    ]


@pytest.fixture(scope="module")
def api(module_environment):
    with Api("--no-train", **module_environment | {"KTSERVE_LEARN": "off"}) as api:
        client = api.client
        post(client, [a for name in PUPILS for a in practice(name, UNLIKE, "111")])
        post(client, practice("zoe", UNLIKE, "0" * 10, duration_seconds=30))
        post(client, practice(JONES, LIKE, "1000") + practice(JONES, UNLIKE, "1"))
        post(client, practice(JOHNSON, LIKE, "1" * 8, timestamp="2020-01-15T12:00:00Z"))
        post(client, [answer("quizzed", f"Week {n} / Q1", n == 1) for n in (1, 2)])
        classes = {"7a": [*PUPILS, "zoe", JONES, JOHNSON], "7b": ["quizzed"], "7c": PUPILS[:2]}
        for group, members in classes.items():
            ok(client.put(f"/groups/{group}", json={"learner_ids": members}))
        yield api


@pytest.fixture
def page(browser):
    """In a context that can open a second tab, and whose requests may fail."""
    with browser.new_context(locale="en-GB") as context:
        errors = []
        context.set_default_timeout(60_000)
        context.on("weberror", lambda each: errors.append(each.error))
        yield context.new_page()
    assert errors == []


def names(page):
    return page.locator(".heat tbody th")


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).press("Enter")


def test_the_class_page_covers_the_whole_class_and_keeps_the_view(page, sign_in):
    sign_in()
    press(page, "By id")
    expect(names(page).first).to_have_text(JOHNSON)
    expect(card(page, "Stuck").get_by_role("link")).to_have_text(["zoe"])
    expect(card(page, "Who needs help").get_by_role("link")).to_have_text(["zoe", JONES])
    expect(card(page, "Reteach").locator(".nothing")).to_have_text("Nothing for the whole class.")
    expect(card(page, "Due for review").get_by_role("link")).to_have_text([LIKE])
    for learner, mark in {"zoe": "!", JOHNSON: "↻"}.items():
        page.get_by_label("Find a learner").fill(learner)
        expect(names(page)).to_have_text([learner])
        marked = page.locator(".heat [data-mark]")
        assert marked.evaluate("cell => getComputedStyle(cell, '::after').content") == f'"{mark}"'
    page.get_by_label("Find a learner").fill("")
    for first in ("pupil-38", "pupil-78"):
        press(page, "Next")
        expect(names(page).first).to_have_text(first)
        expect(names(page).first).to_be_in_viewport()
    page.reload()
    press(page, "Previous")
    expect(page.get_by_text("41 to 80 of 93")).to_be_visible()

    row = page.get_by_role("link", name="pupil-77")
    for leave in (page.go_back, page.get_by_role("link", name="← 7a").click):
        row.press("Enter")
        expect(card(page, "What to do next")).to_be_visible()
        leave()
        expect(row).to_be_focused()
        expect(row).to_be_in_viewport()
    expect(page.get_by_role("button", name="By id", pressed=True)).to_be_visible()

    page.get_by_label("Class").select_option("7b")
    expect(card(page, "Results by quiz").locator("tbody td")).to_have_text(["1", "100", "0"])
    page.get_by_label("Find a learner").fill("ANDRA.JO")
    expect(names(page)).to_have_text([JOHNSON, JONES])
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        cut = """all => all.filter(n => n.clientWidth && (n.scrollWidth > n.clientWidth + 1
            || n.scrollHeight > n.clientHeight + 2)).map(n => n.textContent)"""
        assert page.locator(".heat th, .heat th *").evaluate_all(cut) == []
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_back_from_a_learner_finds_the_list_unfolded(page, api, sign_in):
    stuck = [a for n in range(7) for a in practice(f"s{n}", LIKE, "0" * 10)]
    others = [a for n in range(8) for a in practice(f"l{n}", LIKE, "1111")]
    ok(api.client.put("/courses/stuck"), 201)
    ok(api.client.post("/courses/stuck/interactions", json=stuck + others))
    sign_in()
    page.get_by_role("combobox", name="Course").select_option("stuck")
    expect(card(page, "Reteach")).to_contain_text(f"The hardest is {LIKE}: 7 of 15 struggling")
    card(page, "Stuck").get_by_text("2 more").click()
    last = card(page, "Stuck").get_by_role("link", name="s6")
    for leave in (page.go_back, page.get_by_role("link", name="← All learners").click):
        last.press("Enter")
        expect(card(page, "What to do next")).to_be_visible()
        leave()
        expect(last).to_be_focused()
        expect(last).to_be_in_viewport()
    expect(card(page, "Who needs help").get_by_role("link")).to_have_count(5)


def test_the_heat_maps_headings_stay_in_view_upright_and_clear_of_the_names(page, api, sign_in):
    skills = [f"{name} {n}" for name in ("分数の計算", "분수", "Sums") for n in range(10)]
    answers = [answer(f"pupil-{n}", f"q{n % 30}", skills=[skills[n % 30]]) for n in range(45)]
    ok(api.client.put("/courses/tall"), 201)
    ok(api.client.post("/courses/tall/interactions", json=answers))
    sign_in()
    page.get_by_role("combobox", name="Course").select_option("tall")
    expect(names(page)).to_have_count(40)
    headings = page.locator(".heat thead th")
    uncovered = """node => {
        const {left, right, bottom} = node.getBoundingClientRect();
        const across = Array.from({length: right - left - 2}, (_, n) => left + 1 + n);
        return across.every(x => document.elementFromPoint(x, bottom - 12) === node);
    }"""
    turned = "all => all.some(node => getComputedStyle(node).rotate != 'none')"
    for width, height in ((1280, 720), (360, 640)):
        page.set_viewport_size({"width": width, "height": height})
        page.locator(".map").evaluate("map => { map.scrollTo(1e4, 1e4); scrollTo(0, 1e4); }")
        expect(names(page).last).to_be_in_viewport()
        expect(headings.last).to_be_in_viewport(ratio=0.9)
        assert headings.first.evaluate(uncovered)
        assert headings.last.bounding_box()["width"] < 50
        assert not headings.locator("span").evaluate_all(turned)


def test_what_is_due_shows_among_more_skills_than_a_report_holds(page, api, sign_in):
    weak = [
        answer("ann", f"{group}-{n}", False, skills=[f"{group}-{k}" for k in range(10)])
        for group in range(20)
        for n in range(3)
    ]
    faded = practice("bo", LIKE, "1" * 8, timestamp="2020-01-15T12:00:00Z")
    ok(api.client.put("/courses/wide"), 201)
    ok(api.client.post("/courses/wide/interactions", json=weak + faded))
    sign_in()
    page.get_by_role("combobox", name="Course").select_option("wide")
    expect(card(page, "Due for review").get_by_role("listitem")).to_have_text([f"bo{LIKE}"])


def test_a_large_course_is_counted_whole_on_request(page, api, sign_in):
    def tile(label):
        return page.locator(".tiles > div", has_text=label).locator(".value")

    ok(api.client.put("/courses/large"), 201)
    later = [a for n in range(1000) for a in practice(f"l{n}", LIKE, "1")]
    for answers in (practice("zoe", LIKE, "0" * 10), later):
        ok(api.client.post("/courses/large/interactions", json=answers))
    sign_in()
    page.get_by_role("combobox", name="Course").select_option("large")
    expect(page.get_by_text("of the 1,000 learners who answered last")).to_be_visible()
    expect(card(page, "Stuck")).to_contain_text("Nobody is stuck.")
    with page.expect_download() as saved:
        press(page, "Download as CSV")
    assert "zoe," in saved.value.path().read_text("utf-8")

    counts = []
    page.on("request", lambda request: "everyone=true" in request.url and counts.append(request))
    press(page, "Count all 1,001")
    expect(page.get_by_role("button", name="Count again")).to_be_focused()
    expect(names(page).first).to_have_text("zoe")
    press(page, "Next")
    expect(page.get_by_text("41 to 80 of 1,001")).to_be_visible()
    card(page, "Stuck").get_by_role("link", name="zoe").click()
    page.get_by_role("link", name="← All learners").click()
    expect(tile("Need help")).to_have_text("1")
    assert len(counts) == 1

    page.locator(".heat").get_by_role("link", name=LIKE).click()
    expect(tile("Stuck")).to_have_text("1")
    press(page, "Follow new answers")
    expect(tile("Stuck")).to_have_text("0")


def test_a_question_leads_back_to_the_view_of_a_course_without_classes(page, api, sign_in):
    ok(api.client.put("/courses/plain"), 201)
    ok(api.client.post("/courses/plain/interactions", json=answer("ann", "Q1")))
    sign_in()
    page.get_by_role("combobox", name="Course").select_option("plain")
    expect(names(page)).to_have_text(["ann"])
    press(page, "By id")
    expect(page.get_by_role("button", name="By id", pressed=True)).to_be_visible()
    column = page.locator(".heat").get_by_role("link", name="Q1")
    column.press("Enter")
    page.get_by_role("link", name="← All learners").click()
    expect(column).to_be_focused()
    expect(page.get_by_role("button", name="By id", pressed=True)).to_be_visible()


def test_a_learner_leads_to_a_skill_and_a_question(page, api, sign_in):
    sign_in()
    card(page, "Who needs help").get_by_role("link", name=JONES).click()
    expect(page.get_by_role("region").first).to_contain_text(f"Go over {LIKE}")
    expect(card(page, "Skills")).to_contain_text("1 right of 4 answers, on 4 different questions")
    expect(card(page, "Skills")).to_contain_text(re.compile(r"\d+ to \d+%"))
    expect(card(page, "Recent answers").get_by_text("received")).to_have_count(5)
    page.get_by_text("Why mastery is not the share").press("Enter")
    expect(page.get_by_text("The latest answers count most.")).to_be_visible()
    expect(page.get_by_role("button", pressed=True)).to_have_text("Next to learn")
    press(page, "Review")
    expect(page.get_by_text("Nothing is due for review.")).to_be_visible()
    page.get_by_role("checkbox", name=LIKE).press("Space")
    press(page, "Right level")
    expect(page.get_by_role("button", pressed=True)).to_have_text("Right level")
    page.reload()
    expect(page.get_by_role("button", pressed=True)).to_have_text("Right level")
    expect(page.get_by_role("checkbox", checked=True)).to_have_accessible_name(f"Plot {UNLIKE}")

    card(page, "Skills").get_by_role("link", name=UNLIKE).click()
    # Only zoe went beyond three questions.
    curve = page.get_by_role("img", name="Learning curve: 99% right")
    expect(curve.locator("circle")).to_have_count(3)
    page.get_by_label("Add a prerequisite").select_option(LIKE)
    page.get_by_label("Mastered from").fill("85")
    press(page, "Save")
    expect(page.get_by_text("Saved.")).to_be_visible()
    stored = ok(api.client.get("/skills"))["skills"][-1]
    assert (stored["prerequisites"], stored["threshold"]) == ([LIKE], 0.85)
    page.get_by_role("link", name="unli0").click()
    expect(page.locator(".value")).to_have_text(["99%", re.compile(r"^.\d\.\d$"), "30 s"])
    with page.expect_download() as saved:
        press(page, "Download as CSV")
    same = api.client.get("/reports/question?question_id=unli0&group=7a&format=csv")
    assert saved.value.path().read_bytes() == same.content

    with page.context.new_page() as tab:
        tab.goto(f"{api.url}/#/learner?id={JOHNSON}")
        expect(card(tab, "Skills")).to_contain_text("Mastered on 15 Jan 2020, due for review")
        tab.goto(f"{api.url}/#/learner?id=alexandra.jnoes")
        expect(tab.get_by_role("region")).to_have_accessible_name("No answers under this id")
        press(tab, "Sign out")
        expect(page.get_by_role("heading")).to_have_text("Sign in")


def test_a_deck_shows_its_cards_and_an_old_mastery_is_due_on_every_page(page, api, sign_in):
    ok(api.client.put("/courses/deck"), 201)
    old = [answer("ann", f"c{n}", timestamp="2020-01-15T12:00:00Z") for n in range(12)]
    ok(api.client.post("/courses/deck/interactions", json=old))
    sign_in()
    page.goto(f"{api.url}/?course=deck#/class?by=skill")
    expect(page.locator(".heat .was-mastered")).to_have_attribute("data-mark", "↻")
    names(page).get_by_role("link").click()
    expect(card(page, "What to do next")).to_contain_text("Review 12 of 12 answered questions")
    expect(card(page, "What to do next")).not_to_contain_text("Every skill is mastered")
    expect(card(page, "Skills")).to_contain_text("(untagged) Was mastered")

    page.goto(f"{api.url}/?course=deck#/courses")
    page.get_by_label("Retention, in per cent: deck").fill("85")
    page.keyboard.press("Tab")
    expect(page.get_by_text("falls to 85%")).to_be_visible()
    assert ok(api.client.get("/courses/deck"))["retention"] == 0.85


def test_no_page_passes_off_old_data_as_current(page, api, sign_in):
    asked = {"role": "read", "courses": ["default"], "groups": ["7c", "7b"]}
    page.clock.install()
    sign_in(ok(api.client.post("/admin/keys", json=asked), 201)["key"])
    alert = page.get_by_role("alert")
    expect(names(page)).to_have_text(["quizzed"])

    page.context.set_offline(True)
    page.clock.fast_forward(30_000)
    expect(alert).to_contain_text("cannot be reached. What you see is from")
    page.get_by_label("Class").select_option("7c")
    expect(alert).to_have_text("The service cannot be reached.")
    expect(names(page)).to_have_count(0)
    page.context.set_offline(False)
    page.clock.fast_forward(30_000)
    expect(names(page)).to_have_count(2)

    held = []
    page.route("**/reports/class*", lambda route: held.append(route), times=1)
    with page.expect_request("**/reports/class*"):
        page.clock.fast_forward(30_000)
    page.clock.fast_forward(20_000)
    expect(alert).to_contain_text("slow to answer")
    held[0].continue_()
    expect(alert).to_have_count(0)

    assert api.client.delete("/groups/7c").is_success
    page.clock.fast_forward(30_000)
    expect(alert).to_contain_text("no longer yours")
    expect(names(page)).to_have_count(0)

    page.route("**/session", lambda _: None)  # never answered
    page.reload()
    press(page, "Sign out")
    expect(page.get_by_role("heading")).to_have_text("Sign in")
