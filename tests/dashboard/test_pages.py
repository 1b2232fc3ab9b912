"""A small school on `starter`, as its admin and its teachers see it."""

from inspect import signature

import pytest
from playwright.sync_api import expect

from app.api.routes.upload import Upload
from app.cli.import_ import import_
from tests.support.processes import ADMIN_KEY, Api, ktserve
from tests.support.requests import answer, ok, post

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
ODD_IDS = [MARKUP, "https://lms.example/u/7?a=1&b=%2F#c+d", "__proto__", "تلميذ " + "x" * 500]
PUPILS = [f"pupil-{n}" for n in range(40)]


@pytest.fixture(scope="module")
def api(module_environment):
    with Api("--no-train", **module_environment) as api:
        client = api.client
        ok(client.put("/questions", json=[{"question_id": "odd", "text": MARKUP}]))
        ok(client.put("/questions", json=[{"question_id": "unasked", "skills": [MARKUP]}]))
        # The even pupils get everything right, but for the question "odd".
        for n, pupil in enumerate(PUPILS):
            sums = [answer(pupil, f"q{k}", n % 2 == 0, skills=["Sums"]) for k in range(10)]
            post(client, [*sums, answer(pupil, "odd", n % 2 == 1, skills=[MARKUP])])
        post(client, [answer(name, "odd") for name in ODD_IDS])
        post(client, [answer("keen", f"k{n}", skills=[f"Skill {n}"]) for n in range(30)])
        for group, members in {"7a": PUPILS[:4], "7b": PUPILS[4:6], "odd": ODD_IDS}.items():
            ok(client.put(f"/groups/{group}", json={"learner_ids": members}))
        yield api


def new_key(environment, *options):
    return ktserve("keys", "create", "--role", "read", *options, **environment).stdout.strip()


def names(page):
    return page.locator(".heat tbody th")


def card(page, title):
    return page.get_by_role("region", name=title)


def test_signing_in_takes_a_good_key_and_signing_out_forgets_it(page, api):
    page.goto(api.url)
    for wrong in ("wrong", "ключ"):
        page.get_by_label("Key").fill(wrong)
        page.keyboard.press("Enter")
        expect(page.get_by_label("Key")).to_be_empty()
        expect(page.get_by_role("alert")).to_have_text("That key is unknown or revoked.")
    page.get_by_label("Key").fill(f" {ADMIN_KEY} ")
    page.keyboard.press("Enter")
    expect(names(page)).to_have_count(4)
    page.get_by_role("button", name="Sign out").click()
    page.reload()
    expect(page.get_by_role("heading")).to_have_text("Sign in")


def test_a_link_signs_in_and_leaves_no_key_in_the_address_or_the_history(page, api, sign_in):
    sign_in()
    expect(page).to_have_url(f"{api.url}/#/class?group=7a")
    page.reload()
    expect(names(page)).to_have_count(4)
    page.go_back()
    assert page.url == "about:blank"


def test_the_heat_map_puts_those_who_struggle_first_and_marks_thin_evidence(page, sign_in):
    sign_in()
    expect(names(page)).to_have_text(["pupil-1", "pupil-3", "pupil-0", "pupil-2"])
    expect(page.locator(".heat thead th")).to_have_text(
        ["Learner", "Struggling in", MARKUP, "Sums"]
    )
    expect(page.get_by_role("cell", name="struggling, 10 answers")).to_have_count(2)
    expect(page.get_by_role("cell", name="too little evidence, 1 answer")).to_have_text([""] * 4)
    page.get_by_role("button", name="By id").click()
    expect(names(page)).to_have_text(PUPILS[:4])


def test_all_learners_can_be_paged_through_and_searched(page, sign_in):
    sign_in()
    page.get_by_label("Class").select_option("All learners")
    expect(names(page)).to_have_count(40)
    first = names(page).all_inner_texts()
    expect(page.get_by_text("24 of 32 skills")).to_be_visible()
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".heat thead th")).to_have_count(2 + 32)
    page.get_by_role("button", name="Next").click()
    expect(names(page)).to_have_count(5)
    assert sorted(first + names(page).all_inner_texts()) == sorted([*PUPILS, *ODD_IDS, "keen"])
    page.get_by_label("Find a learner").fill("pupil-39")
    expect(names(page)).to_have_text(["pupil-39"])


def test_the_keyboard_reaches_a_learner_and_keeps_its_place_there(page, sign_in):
    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(30):
            page.keyboard.press("Tab")
            if target.evaluate("node => node === document.activeElement"):
                return
        pytest.fail(f"Tab does not reach {target}")

    sign_in()
    tab_to(card(page, "Stuck").get_by_role("link", name="pupil-1"))
    page.keyboard.press("Enter")
    expect(page.locator(".chart polyline")).to_have_count(2)
    expect(card(page, "Recent answers").locator(".badge")).to_have_text(
        ["✓ Right"] + ["✕ Wrong"] * 7
    )
    tab_to(page.get_by_role("button", name="Weakest skills"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", pressed=True)).to_have_text("Weakest skills")
    # Every question of Sums is out of this learner's reach, so the next weakest skill comes first.
    first = card(page, "What to do next").locator("tbody tr").first
    expect(first).to_contain_text(f"Mastery of {MARKUP} is")
    tab_to(sums := page.get_by_role("checkbox", name="Sums"))
    page.keyboard.press("Space")
    expect(page.locator(".chart polyline")).to_have_count(1)
    expect(sums).to_be_focused()


def test_ids_and_question_text_stay_text_and_fit_a_phone(page, sign_in):
    def check():
        expect(page.locator("main img, main b")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.set_viewport_size({"width": 360, "height": 740})
    sign_in()
    page.get_by_label("Class").select_option("odd")
    for name in ODD_IDS:
        names(page).get_by_role("link", name=name, exact=True).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        expect(card(page, "Recent answers").locator("div.clamp")).to_have_text(MARKUP)
        check()
        page.go_back()
        expect(names(page)).to_have_count(len(ODD_IDS))
        check()
    page.get_by_role("link", name="Questions").click()
    expect(card(page, "May be keyed wrongly").locator("div.clamp")).to_have_text([MARKUP])
    check()


def test_an_admins_tables_fit_a_phone(page, api, sign_in):
    assert api.client.post("/admin/keys", json={"role": "read", "name": "Ms Okafor"}).is_success
    page.set_viewport_size({"width": 360, "height": 740})
    sign_in()
    for name in ("classes", "keys", "courses"):
        page.goto(f"{api.url}/#/{name}")
        expect(page.get_by_role("heading", level=1)).to_have_text(name.title())
        assert page.locator(".list td").first.bounding_box()["width"] > 60, name
        assert page.locator(".list").bounding_box()["width"] < 310, name


def test_the_browser_is_told_to_take_no_string_for_markup(api):
    for path in ("/", "/dashboard/index.html", "/dashboard/pages/class.js"):
        policy = api.client.get(path).headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'")
        assert "require-trusted-types-for 'script'" in policy


def test_the_upload_offers_every_option_that_an_import_may_ask_for(page, sign_in):
    options = {*signature(import_).parameters} - {"file", "as_json", "course"}
    assert {*Upload.model_fields} - {"name"} == options
    sign_in(tab="Upload")
    expect(page.get_by_role("button", name="Import")).to_be_visible()
    assert {*page.locator("form [name]").evaluate_all("all => all.map(c => c.name)")} == options


def test_a_read_key_has_no_admin_controls_and_ends_when_revoked(
    page, api, sign_in, module_environment
):
    sign_in(key := new_key(module_environment))
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(
        ["Learners", "Questions"]
    )
    for name in ("models", "upload"):
        page.goto(f"{api.url}/#/{name}")
        expect(page.get_by_role("main")).to_have_text(
            f"{name.title()}This page needs an admin key."
        )
    ktserve("keys", "revoke", key, **module_environment)
    page.get_by_role("link", name="Questions").click()
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended")


def test_a_teacher_sees_only_their_own_class(page, api, sign_in, module_environment):
    sign_in(new_key(module_environment, "--group", "7b"))
    expect(page.get_by_label("Class").locator("option")).to_have_text(["7b", "All my classes"])
    page.goto(f"{api.url}/#/learner?id=pupil-1")
    expect(page.get_by_role("alert")).to_contain_text("No learner in your classes")
    page.get_by_role("link", name="All my classes").click()
    expect(names(page)).to_have_text(["pupil-5", "pupil-4"])
