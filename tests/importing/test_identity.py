"""Answers that come again with another time, result or id."""

import json
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from app.transfer.importing.options import OverlapError
from app.transfer.importing.plan import EventConflictError
from tests.support.imports import load, run
from tests.support.requests import answer, listed, ok, post

SENT = "2025-03-14T09:30:21.7Z"
WRITTEN = [
    "2025-03-14T09:30:22Z",
    "3/14/2025 9:30",
    "2025-03-14",
    "2025-03-14 10:30:21",
    "2025-03-14 15:15",
    "2025-03-13 23:30:22",
    "45730.396084491",
]
SAME = ("--overlap", "same")

pytestmark = pytest.mark.usefixtures("database")


def results(client, learner="l1"):
    return [each["correct"] for each in listed(client, learner)]


def test_a_coarser_or_shifted_time_neither_doubles_an_answer_nor_undoes_an_erasure(
    embedded, tmp_path
):
    for n, time in enumerate(WRITTEN):
        post(embedded, [answer(f"{kind}{n}", timestamp=SENT) for kind in ("kept", "erased")])
        ok(embedded.delete(f"/learners/erased{n}"))
        for kind in ("kept", "erased"):
            rows = [f"{kind}{n},q1,1,{time}", f"{kind}{n},q2,1,{time}"]
            with pytest.raises(OverlapError, match="already: 1, the first on line 2"):
                load(tmp_path, rows, "--timezone=UTC")
            assert load(tmp_path, rows, "--timezone=UTC", *SAME) == (1, 1)


@pytest.mark.parametrize("coarse", ["2025-03-14 00:30", "2025-03-14"])
def test_a_finer_time_than_an_earlier_files_is_asked_about(tmp_path, coarse):
    zone = ("--timezone", "Europe/Paris")
    load(tmp_path, [f"a,q1,1,{coarse}"], *zone)
    with pytest.raises(OverlapError):
        load(tmp_path, ["a,q1,1,2025-03-14 00:30:21"], *zone)
    assert load(tmp_path, ["a,q1,1,2025-03-15 00:31:21"], *zone) == (1, 0)


def test_a_file_read_in_another_zone_is_known_in_summer_and_winter(tmp_path):
    rows = [f"l{n % 3},q{n % 2},1,2024-{n + 1:02}-15 09:{n:02}" for n in range(12)]
    load(tmp_path, rows)
    zone = ("--timezone", "America/New_York")
    with pytest.raises(OverlapError, match=r"already: 12, .* 5 h later, so check --timezone"):
        load(tmp_path, rows, *zone)
    assert load(tmp_path, [*rows, "l0,q0,1,2024-01-15 09:07"], *zone, *SAME) == (1, 12)


def test_a_retry_beside_another_files_answer_does_not_hide_the_wrong_zone(tmp_path):
    rows = [f"a,q{n},1,2024-01-15 09:0{n}" for n in range(3)]
    load(tmp_path, rows)
    load(tmp_path, ["a,q9,1,2024-01-15 11:01"])
    longer = [*rows, "a,q9,1,2024-01-15 11:09"]
    assert load(tmp_path, longer, "--timezone", "Asia/Tokyo", *SAME) == (1, 3)


def test_retries_that_lie_whole_hours_apart_by_chance_are_new(embedded, tmp_path):
    load(tmp_path, [f"l{n},q1,1,2025-03-14 09:00" for n in range(9)])
    assert load(tmp_path, [f"l{n},q1,1,2025-03-14 10:0{n}" for n in range(9)]) == (9, 0)
    post(embedded, answer("a", timestamp="2025-03-14T09:00:00Z"))
    assert load(tmp_path, ["a,q1,1,2025-03-14T10:00:00Z", "a,q1,0,2025-03-14T09:00:30Z"]) == (2, 0)


def test_an_answer_from_after_the_erasure_is_new_unless_its_clock_may_be_ahead(embedded, tmp_path):
    post(embedded, answer(timestamp=SENT))
    ok(embedded.delete("/learners/l1"))
    later = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    with pytest.raises(OverlapError, match="erased"):
        load(tmp_path, [f"l1,q1,1,{later.removesuffix('+00:00')}"], "--timezone=UTC")
    assert load(tmp_path, [f"l1,q1,1,{later}"]) == (1, 0)


def test_another_result_at_the_same_time_is_asked_about_and_regraded_either_way(embedded, tmp_path):
    path = tmp_path / "marks.csv"
    path.write_text(f"user,item,score,timestamp\nl1,q1,0.6,{SENT}\nl1,q2,1,{SENT}")
    run("import", path)
    lenient = ("import", path, "--pass-mark", "0.5")
    with pytest.raises(OverlapError, match="makes a regrade: 1"):
        run(*lenient)
    for options, expected in ((["--dry-run"], [False, True]), ([], [True, True])):
        summary = run(*lenient, *SAME, *options)
        assert [summary[name] for name in ("imported", "duplicates", "regraded")] == [0, 1, 1]
        assert results(embedded) == expected
    assert run(*lenient)["duplicates"] == 2
    assert run("import", path, *SAME)["regraded"] == 1
    assert results(embedded) == [False, True]


@pytest.mark.parametrize("named", [False, True])
def test_a_file_never_undoes_what_was_amended_over_http(embedded, tmp_path, named):
    post(embedded, [answer(question=q, event_id=q, timestamp=SENT) for q in ("back", "gone")])
    for correct in (False, True):
        ok(embedded.patch("/learners/l1/interactions/back", json={"correct": correct}))
    ok(embedded.delete("/learners/l1/interactions/gone"))
    rows = [f"l1,{q},0,{SENT},{q * named}" for q in ("back", "gone")]
    assert load(tmp_path, rows) == load(tmp_path, rows, *SAME) == (0, 2)
    assert results(embedded) == [True]


def test_an_event_id_is_a_duplicate_with_a_fuller_or_coarser_time(embedded, tmp_path):
    times = [(None, SENT), (SENT, ""), *((SENT, time) for time in WRITTEN[:3])]
    for n, (sent, written) in enumerate(times):
        post(embedded, answer(event_id=n, timestamp=sent))
        assert load(tmp_path, [f"l1,q1,1,{written},{n}"]) == (0, 1)


def test_an_event_id_with_other_content_is_that_answer_only_if_told(embedded, tmp_path):
    post(embedded, answer(event_id="e", timestamp=SENT))
    for field, row in (("time", "l1,q1,1,2025-03-14 10:30:21,e"), ("result", "l1,q1,0,,e")):
        for options in ([], ["--overlap", "new"]):
            with pytest.raises(EventConflictError, match=f"another {field}.*--overlap same"):
                load(tmp_path, [row], *options)
        assert load(tmp_path, [row], *SAME)[0] == 0
    assert results(embedded) == [False]
    with pytest.raises(EventConflictError, match="another question"):
        load(tmp_path, ["l1,q2,1,,e"], *SAME)


@pytest.mark.parametrize("start", ["file:hw:", "auto:"])
def test_a_platforms_id_that_starts_like_ours_is_the_platforms(embedded, tmp_path, start):
    post(embedded, answer(event_id=f"{start}1"))
    assert load(tmp_path, [f"l1,q1,1,,{start}2"]) == (1, 0)
    ok(embedded.delete("/learners/l1"))
    receipts = post(embedded, [answer(event_id=f"{start}{n}") for n in (1, 3)])
    assert [each["status"] for each in receipts] == ["duplicate", "recorded"]
    assert load(tmp_path, [f"l1,q1,1,,{start}4"]) == (1, 0)


def test_a_file_of_statements_keeps_an_id_to_one_learner_and_counts_withdrawals(embedded, tmp_path):
    def statement(learner, event_id, verb="answered", target="http://x.example/q"):
        return {
            "id": event_id,
            "actor": {"account": {"name": learner}},
            "verb": {"id": f"http://adlnet.gov/expapi/verbs/{verb}"},
            "object": {"id": target},
            "result": {"success": True},
        }

    def imported(statements, *options):
        (tmp_path / "statements.json").write_text(json.dumps(statements))
        return run("import", tmp_path / "statements.json", *options)

    stored, fresh = str(uuid4()), str(uuid4())
    imported([statement("l1", stored)])
    assert imported([statement("l1", stored) | {"timestamp": SENT}])["duplicates"] == 1
    for taken in (stored, fresh):
        with pytest.raises(EventConflictError, match=f"line 2: the id '{taken}'"):
            imported([statement("l2", fresh), statement("l3", taken)])
    assert results(embedded, "l2") == results(embedded, "l3") == []
    voidings = [statement("t", None, "voided", target) for target in (stored, fresh)]
    runs = (["--dry-run"], [], [])
    assert [imported(voidings, *options)["withdrawn"] for options in runs] == [1, 1, 0]
    assert results(embedded) == []
