"""What the admin's pages are drawn from. The logs are simulated."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from app.monitoring.item_analysis import analyse
from tests.support.imports import run
from tests.support.requests import answer, ok, post, refused


def results(learners, seed=0):
    random = np.random.default_rng(seed)
    strength = random.normal(size=(learners, 1))
    right = random.random((learners, 9)) < 1 / (1 + np.exp(-1.5 * strength))
    return [{f"q{n}": bool(each) for n, each in enumerate(row)} for row in right]


@pytest.mark.parametrize(("learners", "right"), [(270, 0), (270, 5), (12, 0)])
def test_a_question_that_hardly_anyone_gets_right_is_suspect(learners, right):
    log = [own | {"odd": n < right} for n, own in enumerate(results(learners))]
    assert [item.question_id for item in analyse(log) if item.suspect] == ["odd"]


def test_a_hard_question_is_not_suspect():
    hard = [own | {"hard": sum(own.values()) == 9} for own in results(270)]
    assert {(item.suspect, item.checked) for item in analyse(hard)} == {(False, True)}
    assert not any(item.suspect for item in analyse(results(20)))


def test_a_question_is_checked_only_if_an_inverted_key_would_show():
    # Both are unrelated to strength, so only an unusual success rate can give a wrong key away.
    strength = np.random.default_rng(1).normal(size=(200, 1))
    right = np.random.default_rng(2).logistic(size=(200, 20)) < strength + np.linspace(0.5, 2, 20)
    log = [{f"q{k}": bool(each) for k, each in enumerate(row)} for row in right]
    log = [own | {"coin": n % 2 == 0, "easy": n % 7 > 0} for n, own in enumerate(log)]
    items = analyse(log)
    assert not any(item.suspect for item in items)
    assert [item.question_id for item in items if not item.checked] == ["coin"]
    for name, checked in ((item.question_id, item.checked) for item in items):
        inverted = analyse([own | {name: not own[name]} for own in log])
        assert [item.question_id for item in inverted if item.suspect] == [name] * checked


def test_a_hard_exam_is_not_taken_for_wrong_keys():
    strength = np.random.default_rng(1).normal(size=(25, 1))
    right = np.random.default_rng(2).logistic(size=(25, 40)) < strength - 0.8
    items = analyse([{f"q{k}": bool(each) for k, each in enumerate(row)} for row in right])
    assert not any(item.suspect for item in items)


def test_the_analysis_counts_the_suspects_beyond_its_limit(embedded):
    post(embedded, [answer(f"l{n}", f"q{k}", k == 0) for n in range(10) for k in range(15)])
    found = ok(embedded.get("/questions/analysis"))
    assert (found["questions"], found["checked"], found["suspects"]) == (15, 15, 14)
    assert [each["rarely_right"] for each in found["suspect"]] == [True] * 10


def test_live_quality_comes_by_period_in_order_of_time(embedded):
    start = datetime(2025, 1, 1, tzinfo=UTC)
    times = [start + timedelta(minutes=n) for n in range(600)]
    # Two periods that are easy to predict, and then one of coin flips.
    right = [n % 2 == 0 for n in range(400)] + (np.random.default_rng(0).random(200) < 0.5).tolist()
    post(
        embedded,
        [
            answer(f"l{n // 6 % 25}", f"q{n % 6}", right[n], timestamp=times[n].isoformat())
            for n in range(600)
        ],
    )
    quality = ok(embedded.get("/admin/quality"))
    trend = quality["trend"]
    assert [datetime.fromisoformat(each["until"]) for each in trend] == times[199::200]
    assert np.mean([each["log_loss"] for each in trend]) == pytest.approx(quality["log_loss"])
    assert trend[1]["auc"] > 0.9 > 0.7 > trend[2]["auc"]


def test_jobs_can_be_listed_by_status(embedded):
    older, newer = (ok(embedded.post("/admin/retrain"), 202)["job_id"] for _ in range(2))
    ok(embedded.post(f"/admin/jobs/{newer}/cancel"))
    still_open = {"status": ["queued", "running"], "limit": 1}
    (job,) = ok(embedded.get("/admin/jobs", params=still_open))["jobs"]
    assert job["job_id"] == older
    refused(embedded.get("/admin/jobs?status=open"), 422, "invalid_field", "status[0]")


def test_a_bank_that_names_no_answered_question_gets_a_warning(embedded, tmp_path):
    def warning(question_id, *options):
        (bank := tmp_path / "bank.csv").write_text(f"question_id,skills\n{question_id},Sums\n")
        return run("import", bank, *options).get("warning")

    assert warning("Q1") is None
    post(embedded, answer(question="Quiz / Q1"))
    for options in (["--dry-run"], []):
        assert "has 'Q1', and answers have ids like 'Quiz / Q1'" in warning("Q1", *options)
    assert warning("Quiz / Q1") is None


def test_the_catalogue_comes_as_a_bank_that_imports_back_unchanged(embedded, tmp_path):
    names = ["Quiz / Q1", "=1+1", "12.0", "1.2E+15", "NA", " a ", 'a,"b"', "x;@y", "'é", "a\nb"]
    skills = [[], ["Sums"], ["A|B", "C"], ["Area, volume"], ["-1"]] * 2
    sent = [
        {"question_id": name, "skills": own, "text": "=" + "long " * 50}
        for name, own in zip(names, skills, strict=True)
    ]
    ok(embedded.put("/questions", json=sent))
    before = ok(embedded.get("/questions"))
    (bank := tmp_path / "bank.csv").write_bytes(embedded.get("/questions/bank").content)
    assert b"\r\n'=1+1,Sums,'=long" in bank.read_bytes()
    ok(embedded.put("/questions", json=[{"question_id": name, "skills": []} for name in names]))
    assert run("import", bank)["questions"] == len(names)
    assert ok(embedded.get("/questions")) == before
