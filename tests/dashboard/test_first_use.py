"""From an empty service to a trained model, by the dashboard alone."""

import pytest
from playwright.sync_api import expect

from tests.support.processes import Api
from tests.support.requests import answer, ok, post, post_log


@pytest.fixture
def api(own_environment):
    with Api("--train", KTSERVE_AUTH="off") as running:  # It is the default on SQLite only.
        yield running


def test_an_empty_service_leads_to_an_upload_whose_questions_can_be_answered(page, api, tmp_path):
    log = tmp_path / "term 1.csv"
    log.write_text("learner_id,question_id,correct,skills,timestamp\nl1,q1,1,Sums,01/02/2025\n")
    page.goto(api.url)
    expect(page.get_by_role("heading", name="No answers yet")).to_be_visible()
    expect(page.get_by_role("button", name="Sign out")).to_have_count(0)
    page.get_by_role("link", name="Upload a log").click()
    page.locator("[type=file]").set_input_files(log)
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("alert")).to_contain_text(
        "Say which with “Order of dates: Day first”, “Month first” or “Year first”."
    )
    page.locator(".asked select").select_option("Day first")
    page.get_by_label("Time zone").select_option("Europe/Paris")

    page.get_by_role("button", name="Dry run").click()
    summary = page.get_by_role("region", name="Dry run: nothing was stored")
    expect(summary.locator(".value")).to_have_text(["1", "0", "1", "1", "1"])
    assert ok(api.client.get("/learners"))["learners"] == []
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("link", name="See the learners")).to_be_visible()
    page.locator("[type=file]").set_input_files({"name": "b", "mimeType": "", "buffer": b"b"})
    expect(page.get_by_label("Time zone")).to_have_value("Europe/Paris")
    page.get_by_role("link", name="Learners", exact=True).click()
    expect(page.locator(".heat tbody th")).to_have_text(["l1"])
    (stored,) = ok(api.client.get("/learners/l1/interactions"))["interactions"]
    assert stored["timestamp"] == "2025-01-31T23:00:00Z"

    post(api.client, answer("l2"))
    expect(page.locator(".heat tbody th")).to_have_text(["l1", "l2"])


@pytest.mark.usefixtures("learning_off")
def test_retraining_shows_its_progress_and_can_be_rolled_back(page, api, course):
    post_log(api.client, course)
    page.goto(f"{api.url}/#/models")
    page.get_by_role("button", name="Retrain").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.get_by_role("region", name="Retraining")).to_contain_text(
        "Activated.", timeout=240_000
    )
    trained = ok(api.client.get("/admin/models"))["active"]
    auc = ok(api.client.get(f"/admin/models/{trained}/quality"))["auc"]
    expect(page.get_by_role("row", name=trained)).to_contain_text(f"{auc:.3f}")
    expect(page.get_by_role("img", name="Calibration")).to_be_visible()
    first = page.get_by_role("region", name="How good the predictions are")
    expect(first).to_contain_text(f"{auc:.3f}")
    expect(first).to_contain_text("Always guessing")

    page.get_by_role("button", name="Roll back: starter").click()
    expect(page.get_by_role("row", name="starter")).to_contain_text("Active, pinned")
    expect(page.get_by_role("region", name="Retraining")).to_contain_text("Activated.")
    page.set_viewport_size({"width": 360, "height": 740})
    versions = page.get_by_role("group", name="Model versions")
    assert versions.evaluate("box => box.scrollWidth <= box.clientWidth")
    assert versions.get_by_text(trained).bounding_box()["height"] < 25
    page.get_by_role("button", name="Unpin").click()
    expect(page.get_by_text("Active, pinned")).to_have_count(0)
    page.get_by_role("button", name=f"Activate: {trained}").click()
    expect(page.get_by_role("row", name=trained)).to_contain_text("Active")
    assert ok(api.client.get("/admin/models"))["active"] == trained
