"""What an erasure leaves in SQLite's files."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import timedelta
from random import Random
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import Engine, event, exc

from app.api.main import create_app
from app.inference import sweeper
from app.settings import Settings
from app.storage.privacy import vacuum
from tests.support.requests import answer, learner_path, listed, ok, post
from tests.support.servers import wait_until

NAMES = [f"<learner {n}>" for n in range(100)]
# In another process, since closing the file would release this one's SQLite locks.
SEARCH = """
import pathlib, re, sys
for path in pathlib.Path(sys.argv[1]).glob("ktserve.db*"):
    print(*set(map(int, re.findall(rb"<learner (\\d+)>", path.read_bytes()))))
"""
# It dies just before or after its VACUUM.
CRASH = """
import os, sys
from sqlalchemy import Engine, event
from app.settings import Settings
from app.storage.connection.migrate import open_database
from app.storage.privacy.vacuum import wipe_if_due

@event.listens_for(Engine, f"{sys.argv[1]}_cursor_execute")
def die(connection, cursor, statement, *_):
    if statement == "VACUUM":
        os._exit(9)

database = open_database(Settings())
while True:
    wipe_if_due(database)
"""


def names_on_disk():
    found = subprocess.check_output([sys.executable, "-S", "-c", SEARCH, Settings().data_dir])
    return {NAMES[int(number)] for number in found.split()}


def sql(client, statement):
    database = client.app_state["service"].database
    return database.read(lambda connection: connection.exec_driver_sql(statement).all())


def answer_in_turns(client, names, turns):
    """Rows that arrive among others are moved from page to page, and leave copies."""
    random = Random(0)
    for turn in turns:
        shuffled = random.sample(names, len(names))
        post(client, [answer(n, event_id=f"{turn}{n}", metadata={"of": n}) for n in shuffled])


def leave_copies(file, names):
    """In a page's unused space, where moved rows leave them too, but only now and then."""
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        connection.executescript("PRAGMA secure_delete = 0; CREATE TABLE scratch (name)")
        connection.executemany("INSERT INTO scratch VALUES (?)", zip(names))
        connection.executemany("DELETE FROM scratch WHERE name = ?", zip(reversed(names)))


def wiped(client):
    return not sql(client, "SELECT * FROM pending_wipe")


@pytest.fixture(autouse=True)
def quick_sweeper(monkeypatch):
    monkeypatch.setattr(sweeper, "_POLL_SECONDS", 0.01)


@pytest.fixture
def vacuums():
    """Counts them, and calls its `before` ahead of each."""
    seen = SimpleNamespace(count=0, before=lambda: None)

    def before(_connection, _cursor, statement, *_):
        if statement == "VACUUM":
            seen.count += 1
            seen.before()

    event.listen(Engine, "before_cursor_execute", before)
    yield seen
    event.remove(Engine, "before_cursor_execute", before)


@pytest.mark.parametrize("killed", ["before", "after"])
def test_every_copy_goes_after_a_crash_and_among_writes(
    killed, sqlite_file, start_replica, monkeypatch
):
    erased, kept = NAMES[::2], NAMES[1::2]
    with monkeypatch.context() as first_run:
        first_run.setattr(sweeper, "_POLL_SECONDS", 600)
        first_run.setenv("KTSERVE_AUTH", "off")
        with TestClient(create_app(), base_url="http://127.0.0.1") as client:
            answer_in_turns(client, NAMES, range(8))
            leave_copies(sqlite_file, erased)
            for name in erased:
                ok(client.delete(learner_path(name)))
    assert subprocess.run([sys.executable, "-c", CRASH, killed]).returncode == 9
    assert names_on_disk() == set(NAMES)

    client, turns = start_replica(), []

    def write_until_wiped():
        turns.append(f"later {len(turns)}")
        answer_in_turns(client, kept[:20], turns[-1:])
        return wiped(client)

    wait_until(write_until_wiped, "the wipe")
    assert names_on_disk() == set(kept)
    assert sql(client, "PRAGMA integrity_check") == [("ok",)]
    assert sql(client, "SELECT count(*) FROM interactions") == [(8 * len(kept) + 20 * len(turns),)]
    assert len(listed(client, kept[-1])) == 8


def test_erasures_in_a_row_share_a_vacuum(vacuums, embedded, monkeypatch):
    answer_in_turns(embedded, NAMES[:30], range(2))
    with monkeypatch.context() as large_file:
        large_file.setattr(vacuum, "_DELAY_PER_MEGABYTE", timedelta(hours=1))
        ok(embedded.delete(learner_path(NAMES[0])))
        first = sql(embedded, "SELECT * FROM pending_wipe")
        for name in NAMES[1:29]:
            ok(embedded.delete(learner_path(name)))
        assert sql(embedded, "SELECT * FROM pending_wipe") == first  # None postpones it.
        assert vacuums.count == 0
    wait_until(lambda: wiped(embedded), "the wipe")
    assert (vacuums.count, names_on_disk()) == (1, {NAMES[29]})


def test_a_read_that_begins_during_the_vacuum_costs_no_second_one(vacuums, embedded, sqlite_file):
    post(embedded, answer(NAMES[0]))
    leave_copies(sqlite_file, NAMES[:1])
    with closing(sqlite3.connect(sqlite_file, check_same_thread=False)) as reader:
        vacuums.before = lambda: reader.executescript("BEGIN; SELECT * FROM learners")
        ok(embedded.delete(learner_path(NAMES[0])))
        wait_until(lambda: vacuums.count, "the vacuum")
        post(embedded, answer())
        assert names_on_disk() == {NAMES[0]}
        assert not wiped(embedded)
    wait_until(lambda: wiped(embedded), "the wipe")
    assert (vacuums.count, names_on_disk()) == (1, set())


def test_a_vacuum_without_room_is_tried_again_and_is_no_outage(
    vacuums, embedded, sqlite_file, caplog
):
    def fail_once():
        if vacuums.count == 1:
            full = sqlite3.OperationalError("database or disk is full")
            raise exc.OperationalError("VACUUM", None, full)

    vacuums.before = fail_once
    leave_copies(sqlite_file, NAMES[:1])
    ok(embedded.delete(learner_path(NAMES[0])))
    wait_until(lambda: wiped(embedded), "the wipe")
    assert (vacuums.count, names_on_disk()) == (2, set())
    assert "disk is full" in caplog.text
    assert "cannot be used" not in caplog.text


def test_a_member_of_a_group_who_never_answered_goes_too(start_replica):
    client = start_replica()
    ok(client.put("/groups/class", json={"learner_ids": NAMES[:2]}))
    with closing(sqlite3.connect(Settings().data_dir / "ktserve.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM group_members").fetchall()
        ok(client.delete(learner_path(NAMES[0])))
        assert NAMES[0] in names_on_disk()
    wait_until(lambda: names_on_disk() == {NAMES[1]}, "the bytes to go")


def test_a_name_goes_with_its_earlier_forms_and_that_of_a_merged_id(embedded):
    for given in ({"a": NAMES[0], "b": NAMES[1], "kept": NAMES[2]}, {"a": NAMES[3]}):
        sent = [{"learner_id": each, "name": name} for each, name in given.items()]
        ok(embedded.put("/learners", json=sent))
    ok(embedded.post("/learners/b/merge", json={"into": "a"}))
    assert names_on_disk() >= set(NAMES[1:4])
    ok(embedded.delete("/learners/a"))
    wait_until(lambda: names_on_disk() == {NAMES[2]}, "the bytes to go")
