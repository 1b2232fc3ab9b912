"""The pages call learners by their names."""

from playwright.sync_api import expect

from tests.support.requests import answer, ok, post

MARKUP = "<img src=x onerror=alert(1)>"
NAMES = {"11": "Zoë Ray", "12": "José Díaz", "13": "Zoë Ray", "14": MARKUP}


def test_a_teacher_sees_sorts_and_finds_pupils_by_name(page, api, sign_in):
    for pupil in (*NAMES, "15"):
        post(
            api.client, [answer(pupil, f"q{n}", pupil != "12", skills=["Sums"]) for n in range(10)]
        )
    ok(api.client.put("/learners", json=[{"learner_id": i, "name": n} for i, n in NAMES.items()]))
    sign_in()
    rows, behind = page.locator(".heat tbody th"), page.get_by_role("region", name="Who needs help")
    expect(behind.get_by_role("link")).to_have_text(["José Díaz"])
    page.get_by_role("button", name="By name").click()
    expect(rows).to_have_text(["15", MARKUP, "José Díaz", "Zoë Ray 11", "Zoë Ray 13"])

    page.get_by_label("Find a learner").fill("jose")
    expect(rows).to_have_text(["José Díaz"])
    rows.get_by_role("link").click()
    expect(page.locator(".heading h1, .heading p")).to_have_text(["José Díaz", "12"])
    page.get_by_role("link", name="Sums").first.click()
    expect(behind.get_by_role("link")).to_have_text(["José Díaz"])
