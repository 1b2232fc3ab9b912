"""What the dashboard says of the prerequisite graph."""

from playwright.sync_api import expect

from tests.support.requests import ok


def test_the_questions_page_names_thin_skills_and_unmatched_prerequisites(page, api, sign_in):
    bank = [{"question_id": f"q{n}", "skills": ["Area" if n else "Sums"]} for n in range(4)]
    ok(api.client.put("/questions", json=bank))
    ok(api.client.put("/skills", json=[{"skill": "Area", "prerequisites": ["<b>Sum"]}]))
    sign_in(tab="Questions")
    unmatched = page.get_by_role("region", name="Prerequisites that match no skill")
    expect(unmatched.locator("tbody tr > *")).to_have_text(["<b>Sum", "Area"])
    thin = page.get_by_role("region", name="Skills too thin to practise")
    expect(thin.locator("tbody tr > *")).to_have_text(["Sums", "1"])
