"""xAPI accounts of several platforms, statements without ids, and batches with a conflict."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from uuid import UUID, uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from app.cli.main import cli
from ingest import platforms
from ingest.files import read_answers_in
from ingest.platforms import Platforms, address_of
from models.errors import UserError
from tests.service.test_xapi import ids, send, statement, voiding
from tests.support.imports import load, run
from tests.support.requests import answer, chances, learner_path, ok, post, read, refused

A, B, C = "https://a.example", "https://b.example", "https://c.example"
QUESTION, TIME = "https://lms.example/q/1", "2026-01-01T10:00:00Z"


def by(home_page, name="42", **more):
    return statement(actor={"account": {"homePage": home_page, "name": name}}, **more)


def unnamed(home_page=A, name="42", **more):
    """As Moodle sends it."""
    return by(home_page, name, **{"id": None, "timestamp": TIME} | more)


def counts(client):
    found = ok(client.get("/learners"))["learners"]
    return {each["learner_id"]: each["interactions"] for each in found}


def command(*arguments):
    return CliRunner().invoke(cli, ["platforms", *arguments], catch_exceptions=False).exit_code


@pytest.fixture
def imported(tmp_path):
    def run_import(statements, *options):
        (tmp_path / "statements.json").write_text(json.dumps(statements))
        summary = run("import", tmp_path / "statements.json", *options)
        return summary["imported"], summary["duplicates"]

    return run_import


def test_one_account_name_on_two_platforms_is_two_learners(database, embedded, imported):
    post(embedded, answer("42"))
    spellings = [A, "HTTP://A.example/", "https://a.example:443//", "a.example"]
    ok(send(embedded, [*map(by, spellings), by(B), by(B + "/moodle")]))
    assert imported([by(C), by(B + "/"), by(A)]) == (3, 0)
    expected = {"42": 6, "b.example|42": 2, "b.example/moodle|42": 1, "c.example|42": 1}
    assert counts(embedded) == expected
    ok(send(embedded, [by(C), statement(actor={"mbox": "mailto:ada@x.org"})]))
    assert counts(embedded) == expected | {"c.example|42": 2, "ada@x.org": 1}
    assert run("platforms", "list")[:2] == [
        {"address": "a.example", "prefix": ""},
        {"address": "b.example", "prefix": "b.example|"},
    ]


def test_a_file_keeps_platforms_apart_for_training_and_a_dry_run_settles_none(imported, tmp_path):
    assert imported([by(B), by(A)], "--dry-run") == (2, 0)
    rows = read_answers_in(tmp_path / "statements.json").rows
    assert rows["learner_id"].to_list() == ["42", "a.example|42"]
    assert run("platforms", "list") == []


def test_a_refused_import_settles_no_platform(imported):
    later = datetime.now(UTC) + timedelta(hours=5)
    with pytest.raises(UserError, match="--timezone"):
        imported([by(B, timestamp=f"{later:%Y-%m-%dT%H:%M:%S}")])
    assert run("platforms", "list") == []


def test_an_operator_can_settle_which_platform_keeps_the_bare_ids(embedded):
    assert (command("add", A), command("add", "https://")) == (0, 2)
    ok(send(embedded, by(B)))
    assert counts(embedded) == {"b.example|42": 1}


def test_no_name_passes_for_a_learner_of_another_platform(database, embedded):
    ok(send(embedded, by(A, "b.example|42")))
    ok(send(embedded, [by(B), by(C), by(A, "c.example|42"), by(A, "b.example|42")]))
    expected = {"b.example|42": 2, "b.example~2|42": 1, "c.example|42": 1, "|c.example|42": 1}
    assert counts(embedded) == expected


def test_a_large_file_is_read_with_the_prefixes_of_the_service(embedded, imported):
    ok(send(embedded, by(A, "b.example|42")))
    padded = by(B, context={"extensions": {"x:note": "x" * 300_000}})
    assert imported([padded, by(A)]) == (2, 0)
    assert counts(embedded) == {"42": 1, "b.example|42": 1, "b.example~2|42": 1}


pieces = st.lists(st.sampled_from(["a", "b", "|", "~2"]), min_size=1, max_size=4).map("".join)


@settings(max_examples=100, derandomize=True)
@given(st.sets(st.tuples(pieces.map(address_of), pieces), max_size=30))
def test_different_accounts_have_different_ids(accounts):
    known = Platforms().add(sorted(address for address, _ in accounts))
    assert len({known.learner_id(*account) for account in accounts}) == len(accounts)


def test_replicas_that_meet_new_platforms_at_once_give_the_bare_ids_once(database, start_replica):
    replicas = [start_replica(), start_replica()]
    with ThreadPoolExecutor(2) as pool:
        list(map(ok, pool.map(send, replicas, [by(A), by(B)])))
    assert counts(replicas[0]) in ({"42": 1, "a.example|42": 1}, {"42": 1, "b.example|42": 1})


def test_platforms_are_limited_in_number(embedded, monkeypatch):
    monkeypatch.setattr(platforms, "MAX_PLATFORMS", 2)
    refused(send(embedded, [by(A), by(B), by(C)]), 400, "invalid_statement", "actor")
    assert counts(embedded) == {}


@pytest.mark.usefixtures("learning_off")
def test_merged_platforms_share_their_learners_with_all_that_they_had(database, embedded, imported):
    late, erased = by(B, success=False), by(B, "9")
    ok(send(embedded, [unnamed(A), unnamed(B), late, by(B, "7"), erased]))
    post(embedded, [answer("42", event_id="e"), answer("b.example|42", "q2", event_id="e")])
    ok(embedded.put("/groups/g", json={"learner_ids": ["42", "b.example|42", "b.example|8"]}))
    ok(embedded.delete(learner_path("b.example|9")))
    assert read(embedded, "42", "q")["interactions"] == 2

    assert command("merge", B, A) == command("merge", A, C) == 0
    assert counts(embedded) == {"42": 4, "7": 1}
    assert chances(embedded, "42", "q") == [pytest.approx(4 / 6)]
    assert ok(embedded.get("/groups/g"))["learner_ids"] == ["42", "8"]
    ok(send(embedded, [unnamed(B), unnamed(C), late, erased]))
    assert imported([unnamed(B), late, erased]) == (0, 3)
    assert counts(embedded) == {"42": 4, "7": 1}
    ok(send(embedded, [voiding(late), by(C, "7")]))
    assert counts(embedded) == {"42": 3, "7": 2}


def test_a_merge_keeps_the_withdrawal_of_an_answer_that_both_addresses_sent(embedded):
    ok(send(embedded, voiding({"id": ok(send(embedded, [unnamed(A), unnamed(B)]))[1]})))
    command("merge", A, B)
    ok(send(embedded, [unnamed(A), unnamed(B)]))
    assert ids(embedded, "42") == []


def test_a_timed_statement_without_an_id_counts_once(database, embedded, imported):
    wrong = [unnamed(result={"success": False, "response": text}) for text in "ab"]
    batch = [unnamed(), *wrong, unnamed(timestamp="2026-01-01T10:00:01Z")]
    given = ok(send(embedded, batch))
    assert UUID(given[0]).version == 8
    assert given[0] == "6b748cbb-f96d-8b59-8fb3-400f5890bdfa"  # a stored format
    assert ok(send(embedded, [*batch, *batch])) == given * 2
    assert ok(send(embedded, unnamed(timestamp="2026-01-01T12:00:00+02:00"))) == given[:1]
    assert imported([*batch, unnamed(B)]) == (1, 4)
    assert ok(send(embedded, unnamed(B))) == ids(embedded, "b.example|42")
    assert ids(embedded, "42") == given

    ok(embedded.delete("/learners/42"))
    ok(send(embedded, batch))
    assert imported(batch) == (0, 4)
    assert ids(embedded, "42") == []


def test_a_statement_without_an_id_or_a_time_is_always_new(embedded):
    ok(send(embedded, [by(A, id=None)] * 2))
    assert counts(embedded) == {"42": 2}


def test_a_pass_mark_does_not_make_another_statement(embedded, imported):
    half = unnamed(result={"score": {"raw": 1, "max": 2}})
    imported([half], "--pass-mark", "0.5")
    assert ok(send(embedded, half)) == ids(embedded, "42")


def test_a_resend_does_not_double_an_answer_that_has_a_random_id_or_a_files(
    database, embedded, imported, tmp_path
):
    post(embedded, answer("42", QUESTION, timestamp=TIME, event_id=str(uuid4())))
    load(tmp_path, [f"7,{QUESTION},1,{TIME},"])
    batch = [unnamed(), unnamed(name="7")]
    ok(send(embedded, batch))
    assert imported(batch) == (0, 2)
    assert counts(embedded) == {"42": 1, "7": 1}


def test_a_conflict_loses_none_of_the_other_statements(database, embedded):
    first, voided = statement(), statement()
    ok(send(embedded, [first, voided]))
    conflicts = [statement("l2", id=first["id"]), statement(success=False, id=first["id"])]
    others = [statement("l2") for _ in conflicts]
    for changed, other in zip(conflicts, others, strict=True):
        response = send(embedded, [changed, other, voiding(voided)])
        assert first["id"] in refused(response, 409, "event_conflict", "id")
    assert ids(embedded) == [first["id"]]
    assert ids(embedded, "l2") == [other["id"] for other in others]
