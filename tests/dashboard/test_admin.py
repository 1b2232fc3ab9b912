"""Setting a school up, uploading and retraining, by the dashboard alone. The logs are simulated."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.support.processes import ADMIN_KEY, Api
from tests.support.requests import answer, ok, post

PUPILS = [f"pupil{n}@school.example" for n in range(6)]


@pytest.fixture(scope="module")
def api(module_environment):
    with Api("--no-train", **module_environment) as api:
        yield api


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def open_course(page, api, course_id, tab):
    ok(api.client.put(f"/courses/{course_id}"), 201)
    page.goto(f"{api.url}/?course={course_id}#key={ADMIN_KEY}")
    follow(page, tab)


def moodle_export():
    """The even pupils get everything right."""
    marks = ",".join(f"Q. {n} /1.00" for n in range(1, 9))
    rows = [f"{name},1 March 2021  3:35 PM" + f",{1 - n % 2}" * 8 for n, name in enumerate(PUPILS)]
    text = "\n".join([f"Email address,Completed,{marks}", *rows])
    return {"name": "Fractions quiz-grades.csv", "mimeType": "text/csv", "buffer": text.encode()}


def test_a_newcomer_gets_from_a_moodle_export_to_a_teachers_class_page(page, api, sign_in):
    sign_in(tab="Manage")
    follow(page, "Courses")
    expect(page.get_by_role("region", name="New course")).to_be_visible()  # Classes has a Name too.
    page.get_by_label("Name", exact=True).fill("Maths 7")
    page.keyboard.press("Enter")
    page.locator("[type=file]").set_input_files(moodle_export())
    press(page, "Import")

    follow(page, "Tag the questions")
    page.get_by_label("A skill for the 8 questions").fill("Fractions")
    page.keyboard.press("Enter")
    page.get_by_label("Skills of Fractions quiz / Q8").fill("Fractions | Decimals")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Saved the skills of 8 questions")).to_be_visible()
    with page.expect_download() as download:
        press(page, "Download the questions")
    assert "quiz / Q8,Decimals|Fractions," in download.value.path().read_text("utf-8")

    follow(page, "Make a class")
    page.get_by_label("Name", exact=True).fill("7/b")
    pasted = ["Name\tEmail address", *(f"Pupil {n}\t{PUPILS[n]}" for n in range(3)), "X <x@y.org>;"]
    page.get_by_role("textbox", name="Learners").fill("\n".join(pasted))
    press(page, "Make the class")
    expect(page.get_by_text("No answers yet from x@y.org.")).to_be_visible()
    page.get_by_role("textbox", name="Learners").fill("another")
    page.get_by_label("Name", exact=True).fill("7/b")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("There is a class 7/b already")

    follow(page, "Teacher's key: 7/b")
    page.get_by_label("Whose it is").fill("Ms Okafor")
    page.get_by_role("button", name="Make the key").dblclick()
    link = page.get_by_label("Sign-in link").input_value()
    expect(page.get_by_role("button", name="Revoke: Ms Okafor")).to_have_count(1)
    press(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()

    page.goto(link)
    members = page.locator(".heat tbody th")
    expect(members).to_have_count(4)
    expect(members.first).to_contain_text("Pupil 1")
    expect(page.locator(".heat thead")).to_contain_text("Fractions")
    expect(page.get_by_role("link", name="Manage")).to_have_count(0)


def test_classes_keys_and_courses_can_be_changed_and_removed(page, api):
    def members():
        return ok(api.client.get("/courses/old/groups/7a"))["learner_ids"]

    open_course(page, api, "old", "Questions")
    ok(api.client.put("/courses/old/groups/7a", json={"learner_ids": [" Smith, Ann"]}))
    ok(
        api.client.post("/admin/keys", json={"role": "read", "name": "Mr Li", "all_courses": True}),
        201,
    )
    page.on("dialog", lambda dialog: dialog.accept("old"))
    follow(page, "Manage")
    press(page, "Edit: 7a")
    listed = card(page, "Edit a class").get_by_role("textbox", name="Learners")
    for pasted, ids in {
        listed.input_value(): [" Smith, Ann"],
        "a, b; c": ["a", "b", "c"],
        "Name\tUsername\nAnn\tann\n\nBo\t bo \n": ["ann", "bo"],
        'Name,Username\n"Smith, Cy",cy\nDi,"di"\nEd,ed\nFay,fay': ["cy", "di", "ed", "fay"],
    }.items():
        listed.fill(pasted)
        press(page, "Save the class")
        expect(page.get_by_text(f"Saved 7a, with {len(ids)} learner")).to_be_visible()
        assert members() == ids
    press(page, "Delete: 7a")
    expect(card(page, "This course's classes")).to_contain_text("None yet.")

    follow(page, "Keys")
    press(page, "Revoke: Mr Li")
    expect(page.get_by_role("row", name="Mr Li")).to_contain_text("Revoked")
    follow(page, "Courses")
    press(page, "Delete: old")
    expect(page).to_have_url(f"{api.url}/#/courses")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    assert api.client.get("/courses/old").status_code == 404


def test_an_import_is_undone_after_the_page_has_said_what_will_go(page, api, tmp_path):
    open_course(page, api, "undoing", "Upload")
    (log := tmp_path / "<b>wrong.csv").write_text(
        "learner_id,question_id,correct\na,q1,1\nb,q1,0\n"
    )
    page.locator("[type=file]").set_input_files(log)
    first = card(page, "Dry run: nothing was stored").locator("tbody tr")
    expect(first).to_contain_text(["aq1Right", "bq1Wrong"])
    press(page, "Import")
    past = card(page, "Past files")
    expect(past).to_contain_text("2 answers, 2 learners, 1 question")
    ok(api.client.post("/courses/undoing/interactions", json=answer("a")))
    for reply, left in (("dismiss", "<b>wrong.csv"), ("accept", "None yet.")):
        page.once("dialog", lambda dialog, reply=reply: getattr(dialog, reply)())
        with page.expect_event("dialog") as asked:
            past.get_by_role("button").click()
        assert "takes back 2 answers, 1 learner." in asked.value.message
        expect(past).to_contain_text(left)
    expect(card(page, "Imported")).to_have_count(0)
    assert len(ok(api.client.get("/courses/undoing/learners"))["learners"]) == 1


def test_options_that_were_cleared_stay_cleared(page, api):
    open_course(page, api, "clearing", "Upload")
    page.get_by_text("Options", exact=True).click()
    page.get_by_label("Pass mark").fill("0.5")
    page.locator("[type=file]").set_input_files(moodle_export())
    expect(card(page, "Dry run: nothing was stored")).to_contain_text("Pass mark: 0.5")
    press(page, "Clear the options")
    page.reload()
    expect(card(page, "Dry run: nothing was stored")).to_be_visible()
    expect(page.get_by_label("Pass mark")).to_have_value("")


def test_uploads_keep_their_options_and_results_and_wait_for_each_other(page, api, tmp_path):
    open_course(page, api, "uploads", "Upload")
    ok(api.client.post("/courses/uploads/interactions", json=answer(question="Quiz / Q1")))
    chooser, mark = page.locator("[type=file]"), page.get_by_label("Pass mark")
    (log := tmp_path / "log.csv").write_text("learner_id,question_id,score\n")
    (bank := tmp_path / "bank.csv").write_text("question_id,skills\nQ1,Sums\n")

    chooser.set_input_files(log)
    expect(page.get_by_role("alert")).to_contain_text("no answers in it")
    page.get_by_text("Options", exact=True).click()
    page.get_by_label("Quiz's name").fill("Quiz")
    mark.fill("50")
    page.get_by_text("Options", exact=True).click()
    press(page, "Import")
    expect(page.get_by_role("alert").first).to_contain_text("“Pass mark”")
    expect(mark).to_be_focused()
    mark.fill("0.5")
    page.get_by_label("A bad row").select_option("Is left out")

    log.write_text("learner_id,question_id,score\nl2,q1,0.6\nl2,q2,\n")
    press(page, "Import")
    expect(page.get_by_role("alert")).to_contain_text("log.csv has changed")

    held = []
    page.route("**/admin/import?*", lambda route: held.append(route), times=1)
    with page.expect_request("**/admin/import?*"):
        chooser.set_input_files(log)
    chooser.set_input_files(bank)
    expect(page.get_by_text("meant for log.csv: Quiz's name: Quiz")).to_be_visible()
    expect(mark).to_have_value("0.5")
    page.get_by_role("button", name="Import").dblclick()
    expect(card(page, "Waiting")).to_have_count(1)
    follow(page, "Questions")
    expect(card(page, "Too few answers yet")).to_be_visible()
    held[0].continue_()
    follow(page, "Upload")
    expect(card(page, "Imported")).to_contain_text("answers have ids like 'Quiz / Q1'")
    page.reload()
    dry_run = card(page, "Dry run: nothing was stored")
    expect(dry_run).to_contain_text("1 answer in the file, 1 right")
    expect(dry_run).to_contain_text("Would skip 1 row")
    expect(
        page.get_by_text("Options in use. A bad row: Is left out; Pass mark: 0.5")
    ).to_be_visible()


def test_the_models_page_says_when_a_course_is_catching_up_or_its_model_is_stale(page, api):
    open_course(page, api, "corrected", "Models")
    learned = card(page, "What is being learned")
    expect(learned).to_contain_text("Answers")
    expect(learned).not_to_contain_text("Catching up")
    ok(api.client.post("/courses/corrected/interactions", json=[answer(), answer(correct=False)]))

    def behind(route):
        route.fulfill(json=route.fetch().json() | {"up_to_date": False, "stale_model": True})

    page.route("**/admin/learning*", behind)
    page.reload()
    expect(card(page, "How good the predictions are")).to_contain_text("which is 198 more")
    expect(card(page, "Versions")).not_to_contain_text("0.")
    expect(learned).to_contain_text("Catching up")
    expect(learned).to_contain_text("have since been removed or regraded")


def test_every_open_job_shows_and_messages_end_when_they_are_false(page, api):
    open_course(page, api, "jobs", "Models")
    expect(card(page, "What is being learned")).to_contain_text("Answers")
    retrain, cancel = (page.get_by_role("button", name=name) for name in ("Retrain", "Cancel"))
    page.route("**/admin/retrain", lambda route: route.fulfill(body='{"cut off'), times=1)
    retrain.click()
    expect(page.get_by_role("alert")).to_have_text("The service cannot be reached.")
    expect(page.get_by_role("alert")).to_have_count(0)

    # From here on the queue is the test's own, as a worker would take the jobs.
    now, posted = datetime.now(UTC).isoformat(), []
    job = {"status": "running", "request": {"model": "qdkt"}, "attempts": 1, "finished_at": now}
    running, ended = [], []

    def start(route):
        posted.append("retrain")
        progress = {"stage": "training", "epoch": 1, "fraction": 0.9}
        running.extend(job | {"job_id": name, "progress": progress} for name in ("new", "old"))
        route.fulfill(json={})

    def stop(route):
        posted.append(route.request.url.split("/")[-2])
        running.pop()
        route.fulfill(json={})

    def listing(route):
        route.fulfill(json={"jobs": running if "running" in route.request.url else ended})

    page.route("**/admin/retrain", start)
    page.route("**/cancel", stop)
    page.route("**/admin/jobs?*", listing)
    retrain.dblclick(delay=150)
    expect(cancel).to_have_count(2)
    bar = page.get_by_role("progressbar").last
    before = bar.evaluate("bar => bar.value")
    running[0]["progress"] = {"stage": "training", "epoch": 2, "fraction": 0.1}
    expect(card(page, "Retraining")).to_contain_text("Epoch 2")
    assert bar.evaluate("bar => bar.value") > before
    cancel.first.dblclick(delay=150)
    expect(cancel).to_have_count(1)
    assert posted == ["retrain", "old"]

    outcome = {"status": "succeeded", "activated": True, "reason": "Activated."}
    ended.append(job | outcome | {"model_version": "v2"})
    expect(card(page, "Retraining")).to_contain_text("made v2. Activated.")
    ended.append(job | {"status": "failed", "reason": "Too little data. Or try another `rate`."})
    page.get_by_text("Earlier jobs").click()
    expect(card(page, "Retraining").get_by_role("listitem")).to_contain_text("Too little data.")
    expect(card(page, "Retraining")).to_contain_text("Activated.")
    expect(card(page, "Retraining")).not_to_contain_text("try another")


def test_questions_say_what_cannot_be_told_and_how_many_are_suspect(page, api, sign_in):
    post(api.client, [answer(f"l{n}", "q4", n > 4) for n in range(12)])
    sign_in(tab="Questions")
    suspects = card(page, "May be keyed wrongly")
    expect(suspects).to_contain_text("Too few learners have tried these questions to tell")
    others = [k for k in range(9) if k != 4]
    post(api.client, [answer(f"l{n}", f"q{k}", n > k) for n in range(12) for k in others])
    page.reload()
    expect(suspects).to_contain_text("Not checked: 1 other question")
    ranked = card(page, "From hardest to easiest").locator("tbody td:first-child")
    expect(ranked).to_have_text([f"q{k}" for k in reversed(range(9))])

    post(api.client, [answer(f"l{n}", f"odd{k}", False) for n in range(12) for k in range(14)])
    page.reload()
    expect(suspects).to_contain_text("These are 10 of 14 suspects.")
    follow(page, "Show all suspects")
    expect(suspects.get_by_text("Nobody is right")).to_have_count(14)
