"""What the dashboard says of the prerequisite graph."""

from playwright.sync_api import expect

from tests.support.requests import answer, ok, post


def test_the_questions_page_names_thin_skills_and_unmatched_prerequisites(page, api, sign_in):
    bank = [{"question_id": f"q{n}", "skills": ["Area" if n else "Sums"]} for n in range(4)]
    ok(api.client.put("/questions", json=bank))
    ok(api.client.put("/skills", json=[{"skill": "Area", "prerequisites": ["<b>Sum"]}]))
    sign_in(tab="Questions")
    unmatched = page.get_by_role("region", name="Prerequisites that match no skill")
    expect(unmatched.locator("tbody tr > *")).to_have_text(["<b>Sum", "Area"])
    thin = page.get_by_role("region", name="Skills too thin to practise")
    expect(thin.locator("tbody tr > *")).to_have_text(["Sums", "1"])


def test_a_learners_page_shows_what_was_inferred(page, api, sign_in):
    ok(api.client.put("/questions", json=[{"question_id": "a", "skills": ["A"]}]))
    chain = [{"skill": skill, "prerequisites": [below]} for skill, below in ("BA", "CB")]
    ok(api.client.put("/skills", json=chain))
    post(api.client, [answer("l", f"b{n}", True, skills=["B"]) for n in range(4)])
    post(api.client, [answer("l", "c", False, skills=["C"])])
    sign_in()
    page.goto(f"{api.url}/#/learner?id=l")
    expect(page.get_by_role("region", name="Passed over").get_by_role("link")).to_have_text(["A"])
    expect(page.get_by_role("row").filter(has_text="Inferred").get_by_role("link")).to_have_text(
        "B"
    )
