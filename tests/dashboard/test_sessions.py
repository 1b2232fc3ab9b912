"""Signing in and out on a computer that several people use."""

import pytest
from playwright.sync_api import expect

from app.settings import Settings
from app.storage.connection.migrate import open_database
from app.storage.control import courses, sessions
from tests.support.processes import ADMIN_KEY, Api
from tests.support.requests import answer, ok, post
from tests.support.servers import wait_until


@pytest.fixture(scope="module")
def api(module_environment):
    with Api("--no-train", **module_environment | {"KTSERVE_LEARN": "off"}) as api:
        post(api.client, [answer(name, skills=["Sums"]) for name in ("ann", "bob")])
        ok(api.client.put("/groups/7a", json={"learner_ids": ["ann", "bob"]}))
        yield api


@pytest.fixture
def launch(api, module_environment):
    """Gives the address at which a launch ends."""
    database = open_database(Settings(database_url=module_environment["KTSERVE_DATABASE_URL"]))
    write = courses.open_course(database, "default").write
    yield lambda **who: f"{api.url}/#ticket={write(sessions.add_ticket, 'lms', 'read', **who)}"
    database.close()


def shows_class(page):
    expect(page.locator(".heat tbody th")).to_have_count(2)


def is_signed_out(page):
    expect(page.get_by_role("heading")).to_have_text("Sign in")
    assert page.evaluate("sessionStorage.getItem('ktserve session')") is None


def token_of(page):
    return page.evaluate("JSON.parse(sessionStorage.getItem('ktserve session')).token")


def wait_until_ended(api, token):
    headers = {"Authorization": f"Bearer {token}"}
    wait_until(lambda: api.client.get("/session", headers=headers).status_code == 401, "the end")


def test_a_tab_that_was_away_during_a_sign_out_shows_nothing_and_signs_no_tab_in(
    page, api, sign_in
):
    sign_in()
    shows_class(page)
    token = token_of(page)
    assert ADMIN_KEY not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    assert token not in page.evaluate("JSON.stringify(localStorage)")
    other = page.context.new_page()
    other.goto(api.url)
    shows_class(other)
    page.goto("about:blank")
    other.get_by_role("button", name="Sign out").click()
    wait_until_ended(api, token)

    page.go_back()
    is_signed_out(page)
    other.reload()
    is_signed_out(other)


def test_a_second_launch_ends_the_first_persons_session_in_every_tab(page, api, launch):
    page.goto(launch(groups=["7a"]))
    shows_class(page)
    teachers, away, pupil = token_of(page), page.context.new_page(), page.context.new_page()
    away.goto(api.url)
    shows_class(away)
    away.goto("about:blank")

    pupil.goto(link := launch(learner_id="ann"))
    expect(pupil.get_by_role("heading", level=1)).to_have_text("Your progress")
    is_signed_out(page)
    wait_until_ended(api, teachers)
    away.go_back()
    is_signed_out(away)
    pupil.goto(f"{api.url}/#/class?group=7a")
    expect(pupil.get_by_role("region", name="Your skills")).to_contain_text("Sums")
    expect(pupil.get_by_text("bob")).to_have_count(0)

    # From the browser's history. It does not fall back to whoever is signed in.
    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("used already")
    is_signed_out(pupil)


def test_a_page_that_does_not_poll_clears_when_its_key_is_revoked(page, api, sign_in):
    made = ok(api.client.post("/admin/keys", json={"role": "admin"}), 201)
    page.clock.install()
    sign_in(made["key"])
    page.goto(f"{api.url}/#/keys")
    expect(page.get_by_role("region", name="New key")).to_be_visible()
    assert api.client.delete(f"/admin/keys/{made['key_id']}").is_success
    page.clock.fast_forward(10_000)
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended")
    is_signed_out(page)


def test_a_page_clears_at_the_end_of_its_session_without_the_service(page, sign_in):
    page.clock.install()
    sign_in()
    shows_class(page)
    page.context.set_offline(True)
    page.clock.fast_forward("08:01:00")
    is_signed_out(page)
