"""A migration that is killed, or that outlasts every timeout."""

import logging
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psycopg
import pytest
from alembic import command
from sqlalchemy import make_url, text

from app.settings import Settings
from app.storage.connection import database as connections
from app.storage.connection.migrate import alembic_config, open_database
from tests.support.first_schema import EACH, fill_first_schema
from tests.support.processes import Process
from tests.support.servers import wait_until

pytestmark = pytest.mark.usefixtures("unmigrated")

ANSWERS = 30_000  # More than SQLite's page cache holds, so that some reach the disk.

# It stops itself when the log has been rebuilt, and the other tables are half done.
HALF_WAY = """
import os, signal
from sqlalchemy import Engine, event
from app.settings import Settings
from app.storage.connection.migrate import open_database

@event.listens_for(Engine, "before_cursor_execute")
def stop(connection, cursor, statement, *_):
    if "CREATE TABLE questions" in statement:
        print("half way", flush=True)
        os.kill(os.getpid(), signal.SIGSTOP)

open_database(Settings())
"""


@contextmanager
def migration_half_done():
    fill_first_schema(Settings(), ANSWERS)
    with Process("-c", HALF_WAY, launcher=[sys.executable]) as migrating:
        wait_until(lambda: migrating.output(), "the migration")
        assert migrating.output().startswith("half way")
        yield migrating


def assert_whole(database):
    counts = text(
        "SELECT count(*), count(DISTINCT learner_id) FROM interactions i"
        " JOIN learners l ON l.course = i.course AND surrogate = learner"
        " JOIN questions q ON q.course = i.course AND q.question_id = i.question_id"
    )
    with closing(database):
        assert database.read(lambda c: c.execute(counts).one()) == (ANSWERS, ANSWERS // EACH)
        database.read(lambda connection: command.check(alembic_config(connection)))


def test_a_process_waits_out_its_timeouts_and_takes_over_a_killed_migration(
    sql_backend, monkeypatch, caplog
):
    monkeypatch.setattr(connections, "_SQLITE_WAIT_SECONDS", 0.2)
    caplog.set_level(logging.INFO)
    with ThreadPoolExecutor() as pool, migration_half_done() as migrating:
        waiting = pool.submit(open_database, Settings())
        wait_until(lambda: "Waiting for another" in caplog.text or waiting.done(), "the replica")
        time.sleep(0.6)
        assert not waiting.done()
        migrating.stop(signal.SIGKILL)
        assert_whole(waiting.result())


def test_a_migration_outlasts_the_servers_statement_timeout(postgres_url):
    settings = Settings(database_url=postgres_url)
    fill_first_schema(settings, ANSWERS)
    name = make_url(postgres_url).database
    blocked = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    with ThreadPoolExecutor() as pool, psycopg.connect(postgres_url) as other:
        other.execute(f"ALTER DATABASE {name} SET statement_timeout = 2000")
        other.commit()
        other.execute("LOCK interactions")
        migrating = pool.submit(open_database, settings)
        wait_until(lambda: other.execute(blocked).fetchone()[0], "the migration")
        time.sleep(3.2)  # past the lock timeout, too
        other.rollback()
        assert_whole(migrating.result())
