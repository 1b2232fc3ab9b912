"""No checkpoint of SQLite's overlaps a write, which older versions answer by losing commits."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import Engine, event

from app.errors import DatabaseUnavailableError
from app.inference import sweeper
from app.settings import Settings
from app.storage.connection import database as connections
from app.storage.connection.migrate import open_database
from tests.support.imports import load
from tests.support.requests import answer, ok, post
from tests.support.servers import wait_until

WRITES = ("INSERT", "UPDATE", "DELETE", "CREATE", "VACUUM", "PRAGMA wal_checkpoint")


def sql(statement):
    def run(connection):
        result = connection.exec_driver_sql(statement)
        return result.all() if result.returns_rows else None

    return run


def test_every_write_commit_and_checkpoint_holds_the_lock(start_replica, tmp_path, monkeypatch):
    monkeypatch.setattr(sweeper, "_POLL_SECONDS", 0.01)
    lock_file, seen, unlocked = Settings().data_path("ktserve.db-lock"), set(), []

    def is_free():
        with closing(sqlite3.connect(lock_file, timeout=0)) as other:
            try:
                other.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError:
                return False
        return True

    def watch(driver, _entry):
        writing = False

        def trace(statement):
            nonlocal writing
            kind = next((each for each in WRITES if statement.lstrip().startswith(each)), None)
            if statement.startswith("BEGIN"):
                writing = "IMMEDIATE" in statement
            if kind or (writing and statement == "COMMIT"):
                seen.add(kind or statement)
                if is_free():
                    unlocked.append(statement)

        driver.set_trace_callback(trace)

    event.listen(Engine, "connect", watch)
    try:
        client = start_replica()
        post(client, [answer(event_id="e1"), answer("l2")])
        ok(client.patch("/learners/l1/interactions/e1", json={"correct": False}))
        load(tmp_path, ["l3,q2,1,,"])
        ok(client.delete("/learners/l1"))
        wait_until(lambda: "VACUUM" in seen, "the vacuum")
    finally:
        event.remove(Engine, "connect", watch)
    assert seen == {*WRITES, "COMMIT"}
    assert not unlocked


def test_a_commit_that_races_a_checkpoint_is_kept(sqlite_file):
    """Unmapping a large file delays a checkpoint just where SQLite's race is."""
    rows = "WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 30000)"
    with (
        closing(open_database(Settings())) as one,
        closing(open_database(Settings())) as other,
        ThreadPoolExecutor(1) as thread,
    ):
        other.write(sql(f"CREATE TABLE ballast AS {rows} SELECT zeroblob(3900) AS x FROM up"))
        other.write(sql("CREATE TABLE kept (x)"))
        other.read(sql("PRAGMA synchronous = OFF"))  # So that a commit fits in the gap.
        one.read(sql("PRAGMA mmap_size = 1000000000"))
        for turn in range(1, 6):
            other.scrub()
            one.read(sql("SELECT sum(length(x)) FROM ballast"))
            other.write(sql("UPDATE ballast SET x = randomblob(3900) WHERE rowid < 20"))
            other.write_once(sql("PRAGMA wal_checkpoint(PASSIVE)"))
            second = thread.submit(one.write_once, sql("PRAGMA wal_checkpoint(PASSIVE)"))
            time.sleep(0.0002)
            for _ in range(3):
                other.write(sql("INSERT INTO kept VALUES (randomblob(3000))"))
            second.result()
            other.write(sql("UPDATE ballast SET x = randomblob(3900) WHERE rowid < 40"))
            other.scrub()
            assert one.read(sql("SELECT count(*) FROM kept")) == [(3 * turn,)]


def test_reads_go_on_and_a_write_gives_the_cause_while_another_holds_the_lock(
    sqlite_file, monkeypatch
):
    monkeypatch.setattr(connections, "_SQLITE_WAIT_SECONDS", 0.05)
    with closing(open_database(Settings())) as one, closing(open_database(Settings())) as other:

        def meanwhile(_):
            assert other.read(sql("SELECT count(*) FROM courses")) == [(1,)]
            with pytest.raises(DatabaseUnavailableError, match="another process holds its lock"):
                other.write(sql("DELETE FROM workers"))

        one.write_once(meanwhile)
        other.write(sql("DELETE FROM workers"))
