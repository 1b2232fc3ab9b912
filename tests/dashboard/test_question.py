"""Correcting a question from its page."""

from playwright.sync_api import expect

from tests.dashboard.test_admin import card, follow, press
from tests.support.requests import answer, listed, ok, post


def test_an_admin_regrades_voids_retires_and_deletes(page, api, sign_in):
    post(api.client, [answer(n, "a/b", correct=n == 0, skills=["Sums"]) for n in range(4)])
    post(api.client, answer(0, "kept", skills=["Sums"]))
    ok(api.client.put("/questions", json=[{"question_id": "unused", "retired": True}]))
    page.on("dialog", lambda dialog: dialog.accept())
    sign_in()
    page.goto(f"{api.url}/#/question?id=a%2Fb")

    press(page, "Regrade")
    expect(page.get_by_text("Regraded 4 answers of 4 learners.")).to_be_visible()
    expect(page.get_by_text("3 of 4 right")).to_be_visible()
    press(page, "Void")
    expect(card(page, "The question").get_by_text("Void", exact=True)).to_be_visible()
    assert listed(api.client, "1")[0]["void"]
    page.goto(f"{api.url}/#/learner?id=0")
    expect(page.get_by_role("row", name="a/b").get_by_text("Void", exact=True)).to_be_visible()

    follow(page, "Questions")
    out_of_use = card(page, "Void and retired")
    expect(out_of_use.get_by_role("row", name="unused")).to_contain_text("Retired")
    follow(out_of_use, "a/b")
    press(page, "Count it again")
    expect(page.get_by_text("3 of 4 right")).to_be_visible()
    press(page, "Retire")
    expect(card(page, "The question").get_by_text("Retired", exact=True)).to_be_visible()
    follow(page, "Sums")
    expect(page.get_by_role("row", name="a/b")).to_contain_text("Retired")
    page.goto(f"{api.url}/#/class?by=question")
    expect(page.get_by_role("columnheader", name="a/b")).to_contain_text("Retired")

    page.goto(f"{api.url}/#/question?id=unused")
    press(page, "Delete")
    expect(out_of_use.get_by_role("link")).to_have_text(["a/b"])


def test_a_suspect_says_why_until_it_is_regraded(page, api, sign_in):
    sound = [answer(n, f"q{k}", n > k) for n in range(20) for k in range(2, 12)]
    post(api.client, sound + [answer(n, "odd", n < 4) for n in range(20)])
    page.on("dialog", lambda dialog: dialog.accept())
    sign_in(tab="Questions")
    suspects = card(page, "May be keyed wrongly")
    expect(suspects).to_contain_text("a wrong key can go unnoticed")
    follow(suspects, "odd")

    why = card(page, "It may be keyed wrongly")
    expect(why).to_contain_text("Stronger learners do worse on it")
    expect(why).to_contain_text("20% of 20 learners were marked right")
    expect(why).to_contain_text("On a typical question here, 60% are")
    expect(why).to_contain_text("0% were marked right, and of the weaker ones 44%")
    press(page, "Regrade")
    expect(page.get_by_text("16 of 20 right")).to_be_visible()
    expect(why).to_have_count(0)
    follow(page, "← Questions")
    expect(suspects).to_contain_text("None of the")


def test_a_reader_is_offered_no_correction(page, api, sign_in):
    post(api.client, answer())
    sign_in(ok(api.client.post("/admin/keys", json={"role": "read"}), 201)["key"])
    page.goto(f"{api.url}/#/question?id=q1")
    expect(card(page, "The question")).to_be_visible()
    expect(card(page, "Correct it")).to_have_count(0)
