"""Whole launches from an LMS on another site, with ktserve behind a TLS proxy as it is deployed."""

from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.support.lms import TEACHER, school
from tests.support.processes import ADMIN_KEY, Api
from tests.support.requests import ok
from tests.support.servers import wait_until
from tests.support.tls import tls_proxy

CLASS = ["Ada Byron", "İpek Kaya", "José Núñez"]
TESS, ADA, JOSE, IPEK = "2", "11", "12", "13"


@pytest.fixture(scope="module")
def api(module_environment):
    with Api("--no-train", **module_environment | {"KTSERVE_LEARN": "off"}) as api:
        yield api


@pytest.fixture(scope="module")
def public_url(api, tmp_path_factory):
    with tls_proxy(api.port, tmp_path_factory.mktemp("tls")) as url:
        yield url


@pytest.fixture
def course(api):
    """The path of a new course."""
    course = f"/courses/{uuid4().hex}"
    ok(api.client.put(course), 201)
    return course


@pytest.fixture
def unregistered(api, public_url, course):
    """It has sent answers by xAPI: Ada is good at fractions, and José poor at decimals."""
    with school() as lms:
        lms.client_id = uuid4().hex  # Its port may have been that of an earlier test's LMS.
        lms.add_tool(api.client, public_url)
        for user, skill, correct in ((ADA, "Fractions", True), (JOSE, "Decimals", False)):
            ids = [f"{lms.url}/{skill}/{n}" for n in range(8)]
            tags = [{"question_id": each, "skills": [skill]} for each in ids]
            ok(api.client.put(f"{course}/questions", json=tags))
            send_answers(api, course, lms, user, ids, correct)
        yield lms
    assert lms.refusals == []


@pytest.fixture
def lms(api, unregistered, course):
    ok(api.client.post(f"{course}/admin/lti", json=unregistered.registration()), 201)
    return unregistered


@pytest.fixture
def computer(browser):
    """Gives a browser with its own cookies and storage. A script's error fails the test."""
    contexts, errors = [], []

    def start():
        contexts.append(context := browser.new_context(locale="en-GB", ignore_https_errors=True))
        context.set_default_timeout(60_000)
        context.on("weberror", lambda each: errors.append(each.error))
        return context

    yield start
    for context in contexts:
        context.close()
    assert errors == []


def send_answers(api, course, lms, user, question_ids, correct):
    statement = {
        "actor": {"account": {"homePage": lms.url, "name": user}},
        "verb": {"id": "http://adlnet.gov/expapi/verbs/answered"},
        "result": {"success": correct},
    }
    statements = [statement | {"object": {"id": each}} for each in question_ids]
    version = {"X-Experience-API-Version": "1.0.3"}
    ok(api.client.post(f"{course}/xapi/statements", json=statements, headers=version))


def follow(holder, page):
    with page.expect_popup() as opened:
        holder.get_by_role("link", name="Open in a new window").click()
    return opened.value


def in_new_window(context, lms, user, lms_course="7a"):
    page = context.new_page()
    page.goto(lms.page(lms_course, user))
    return follow(page, page)


def in_same_tab(page, lms, user):
    page.goto(lms.page("7a", user))
    page.get_by_role("link", name="Open here").click()
    return page


def as_admin(context, public_url, course):
    page = context.new_page()
    page.goto(f"{public_url}/?course={course.rpartition('/')[2]}#key={ADMIN_KEY}")
    for link in ("Manage", "LMS"):
        page.get_by_role("link", name=link, exact=True).click()
    return page


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def shows_class(page, pupils=CLASS):
    rows = page.locator(".heat tbody th")
    expect(rows).to_have_count(len(pupils))
    for name in pupils:
        expect(rows.filter(has_text=name)).to_have_count(1)


def shows_only_ada(page):
    expect(card(page, "Your skills")).to_contain_text("8 right of 8 answers")
    assert [word for word in ("José", "İpek", "Maths 7A") if word in page.content()] == []


def shows_nobody(page):
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()
    assert [name for name in CLASS if name in page.content()] == []


def test_an_admin_registers_the_lms_and_a_teacher_is_on_their_class(
    computer, unregistered, public_url, course
):
    lms, teachers = unregistered, computer()
    refused = in_new_window(teachers, lms, TESS)
    expect(refused.get_by_text("This LMS is not registered")).to_be_visible()

    admin = as_admin(computer(), public_url, course)
    admin.get_by_role("combobox", name="LMS").select_option("Moodle")
    admin.get_by_label("Site address").fill(lms.url)
    admin.get_by_label("Client ID").fill(lms.client_id)
    admin.get_by_label("Deployment ID").fill(lms.deployment_id)
    admin.get_by_role("button", name="Register").click()
    expect(card(admin, "Registrations")).to_contain_text(lms.url)

    page = in_new_window(teachers, lms, TESS)
    shows_class(page)
    expect(card(page, "Who needs help").get_by_role("link")).to_have_text(["José Núñez"])
    expect(page.get_by_label("Class").locator(":checked")).to_have_text("Maths 7A")
    expect(page.get_by_role("link", name="Manage")).to_have_count(0)
    assert "ticket" not in page.url
    assert teachers.cookies() == []
    page.reload()
    page.get_by_label("Find a learner").fill("ipek")
    shows_class(page, ["İpek Kaya"])

    admin.on("dialog", lambda dialog: dialog.accept())
    admin.get_by_role("button", name=f"Remove: {lms.url}").click()
    expect(admin.get_by_text(f"Removed {lms.url}")).to_be_visible()
    page.reload()
    shows_nobody(page)


def test_each_class_follows_its_roster_while_the_lms_rotates_its_keys(computer, lms):
    page = in_same_tab(computer().new_page(), lms, TESS)
    shows_class(page)
    del lms.courses["7a"].members[JOSE]
    lms.courses["7a"].enrol(ADA, "Ada Lovelace")
    lms.courses["7a"].enrol("14", "<b>Bo</b> 李")
    lms.rotate_keys()
    shows_class(in_same_tab(page, lms, TESS), ["Ada Lovelace", "İpek Kaya", "<b>Bo</b> 李"])

    other = lms.add_course("7b", "Maths 7B")
    other.enrol(TESS, roles=[TEACHER])
    other.enrol(JOSE, "José Núñez")
    shows_class(in_new_window(page.context, lms, TESS, "7b"), ["José Núñez"])

    lms.forged = True
    expect(in_same_tab(page, lms, TESS).get_by_text("bad_signature")).to_be_visible()


def test_a_pupil_sees_their_own_mastery_and_what_to_do_next_and_nothing_else(computer, lms, course):
    page = in_new_window(computer(), lms, ADA)
    shows_only_ada(page)
    expect(card(page, "Your skills").locator("tbody tr")).to_contain_text(["Fractions"])
    expect(card(page, "What to do next").get_by_role("listitem").first).to_be_visible()
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_count(0)

    with page.expect_request("**/learners/**") as own:
        page.goto(f"{page.url}#/learner?id={JOSE}")
    shows_only_ada(page)
    headers = {"Authorization": own.value.headers["authorization"]}
    paths = [f"learners/{ADA}/skills", f"learners/{JOSE}/skills", "reports/class", "learners"]
    statuses = [page.request.get(f"{lms.tool_url}{course}/{p}", headers=headers) for p in paths]
    assert [reply.status for reply in statuses] == [200, 403, 403, 403]


def test_a_pupil_after_a_teacher_on_one_computer_sees_nothing_of_the_class(computer, lms):
    shared = computer()
    page = in_same_tab(shared.new_page(), lms, TESS)
    shows_class(page)
    left_open, gone_away = shared.new_page(), shared.new_page()
    for tab in (left_open, gone_away):
        tab.goto(page.url)
        shows_class(tab)
    gone_away.goto(lms.page("7a", TESS))
    with page.expect_request("**/learners/**") as teachers:
        page.get_by_role("link", name="José Núñez").first.click()
    expect(card(page, "What to do next")).to_be_visible()

    shows_only_ada(in_same_tab(page, lms, ADA))
    shows_nobody(left_open)
    gone_away.go_back()
    shows_nobody(gone_away)
    page.go_back()
    assert page.url == lms.page("7a", ADA)
    for _teachers_page in ("José's", "the class's"):
        page.go_back()
        shows_only_ada(page)
    headers = {"Authorization": teachers.value.headers["authorization"]}
    wait_until(lambda: page.request.get(teachers.value.url, headers=headers).status == 401, "401")


def test_a_launch_that_began_in_another_browser_is_refused(computer, lms):
    first, second = computer().new_page(), computer().new_page()
    lms.replies["/auth"] = lambda: "Please wait"
    in_same_tab(first, lms, TESS).wait_for_url(f"{lms.auth_url}?*")
    lms.replies.clear()
    second.goto(first.url, wait_until="commit")
    expect(second.get_by_text("other_browser")).to_be_visible()
    second.goto(lms.tool_url)
    shows_nobody(second)
    first.reload(wait_until="commit")
    shows_class(first)


def test_a_launch_in_a_frame_offers_a_new_window(computer, lms):
    page = computer().new_page()
    page.goto(lms.page("7a", TESS))
    page.get_by_role("link", name="Open in a frame").click()
    shows_class(follow(page.frame_locator("iframe"), page))


def test_a_launch_works_without_tls_on_the_developers_own_machine(computer, api, lms):
    lms.add_tool(api.client)
    shows_class(in_new_window(computer(), lms, TESS))


def test_a_pupil_who_came_by_xapi_and_by_a_grade_export_is_merged(
    computer, api, lms, public_url, course
):
    send_answers(api, course, lms, IPEK, [f"{lms.url}/question/1"], True)
    grades = "Email address,Completed,Q. 1 /1.00,Q. 2 /1.00\n"
    grades += "ipek@school.example,1 March 2021  3:35 PM,1.00,0.00\n"
    named = {"name": "grades.csv", "quiz": "Week1"}
    ok(api.client.post(f"{course}/admin/import", params=named, content=grades))

    teacher = in_new_window(computer(), lms, TESS)
    expect(teacher.get_by_text("1 learner has answers under another id")).to_be_visible()
    admin = as_admin(computer(), public_url, course)
    pairs = card(admin, "One person, two ids").locator("tbody tr")
    expect(pairs).to_contain_text(["İpek Kaya13 · 1 answeripek@school.example2 answers"])
    admin.get_by_role("button", name="Merge 1 pair").click()
    expect(admin.get_by_text("Merged 1 pair.")).to_be_visible()

    teacher.reload()
    shows_class(teacher)
    expect(teacher.get_by_text("under another id")).to_have_count(0)
    pupil = in_new_window(computer(), lms, IPEK)
    expect(card(pupil, "Your skills")).to_contain_text("2 right of 3 answers")
