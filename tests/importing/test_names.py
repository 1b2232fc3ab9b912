"""Names from a file: only on request, and never past an undo or an erasure."""

from contextlib import closing

import pytest

from app.cli.common import course_database
from app.storage.log import names
from app.transfer.exporting import export
from models.errors import UserError
from tests.support.imports import store_file
from tests.support.requests import ok

NAMES = {"ann": "Ann Lée", "bo": "Bo Wu"}


@pytest.fixture
def client(sql_backend, start_replica):
    return start_replica()


@pytest.fixture
def database(client):
    with closing(course_database("default")) as opened:
        yield opened


@pytest.fixture
def load(database, tmp_path):
    def load(question="q1", saved_as="utf-8", **options):
        rows = "".join(f"{key},{name},{question},1\n" for key, name in NAMES.items())
        path = tmp_path / "log.csv"
        path.write_text(f"learner_id,Name,question_id,correct\n{rows}", saved_as)
        return store_file(database, path, **options)

    return load


def undo(client, report):
    return ok(client.delete(f"/admin/imports/{report['import_id']}"))["names"]


def test_names_are_stored_only_on_request(load, database):
    assert load()["names_left_out"] == load(names=True, dry_run=True)["names"] == 2
    assert database.read(names.of, NAMES) == {}
    assert load(names=True)["names"] == 2
    assert database.read(names.of, NAMES) == NAMES


def test_an_export_of_ktserves_needs_no_option(load, client, database, tmp_path):
    first = load(names=True)
    export(database, tmp_path / "export.csv")
    undo(client, first)
    assert store_file(database, tmp_path / "export.csv")["names"] == 2
    assert database.read(names.of, NAMES) == NAMES


def test_a_name_goes_with_the_last_import_that_gave_it_unless_it_was_set_since(
    load, client, database
):
    load("q0")
    first, second = load("q1", names=True), load("q2", names=True)
    ok(client.put("/learners", json=[{"learner_id": "bo", "name": "Bob"}]))
    assert load("q3", names=True, dry_run=True)["names"] == 0
    assert undo(client, first) == 0
    assert database.read(names.of, NAMES) == NAMES | {"bo": "Bob"}
    assert undo(client, second) == 1
    assert database.read(names.of, NAMES) == {"bo": "Bob"}


def test_an_undo_finds_a_name_that_a_merge_has_moved(load, client, database):
    report = load(names=True)
    ok(client.post("/interactions", json={"learner_id": "a", "question_id": "q", "correct": True}))
    ok(client.post("/learners/ann/merge", json={"into": "a"}))
    assert database.read(names.of, ["a"]) == {"a": NAMES["ann"]}
    undo(client, report)
    assert database.read(names.of, ["a", *NAMES]) == {}


@pytest.mark.parametrize("into", ["bo", "nameless"])
@pytest.mark.parametrize("undone_while_merged", [0, 1, 2])
def test_an_unmerged_name_goes_with_its_imports(load, client, database, into, undone_while_merged):
    reports = [load("q1", names=True), load("q2", names=True)]
    ok(client.post("/learners/ann/merge", json={"into": into}))
    for report in reports[:undone_while_merged]:
        undo(client, report)
    ok(client.post("/learners/ann/unmerge"))
    for report in reports[undone_while_merged:]:
        assert database.read(names.of, NAMES) == NAMES
        undo(client, report)
    assert database.read(names.of, [into, *NAMES]) == {}


def test_an_erased_learners_name_does_not_come_back(load, client, database):
    load(names=True)
    assert client.delete("/learners/ann").is_success
    assert load(names=True)["names"] == 0
    assert database.read(names.of, NAMES) == {"bo": "Bo Wu"}
    load(names=True, restore_erased=True)
    assert database.read(names.of, NAMES) == NAMES


def test_names_in_another_encoding_matter_only_if_wanted_and_are_not_quoted(load):
    with pytest.raises(UserError, match="--encoding") as refusal:
        load(saved_as="cp1252", names=True)
    assert "Ann" not in str(refusal.value)
    assert load(saved_as="cp1252")["imported"] == 2
