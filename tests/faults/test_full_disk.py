"""A database that can be read but not written."""

import logging
import resource
import shutil
import time
from types import SimpleNamespace

import psycopg
import pytest

from app.settings import Settings
from tests.support.processes import Api
from tests.support.requests import answer, metric, ok, post, read, refused
from tests.support.servers import PostgresServer, wait_until

# Whatever needs new room fails, with a message that quotes data.
FILL = """
CREATE FUNCTION no_row() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN RAISE disk_full USING MESSAGE = NEW::text; END $$;
CREATE FUNCTION no_table() RETURNS event_trigger LANGUAGE plpgsql
    AS $$ BEGIN RAISE disk_full; END $$;
CREATE TRIGGER no_row BEFORE INSERT ON interactions FOR EACH ROW EXECUTE FUNCTION no_row();
CREATE EVENT TRIGGER no_table ON ddl_command_start WHEN TAG IN ('CREATE TABLE AS')
    EXECUTE FUNCTION no_table();
"""
MAKE_ROOM = "DROP FUNCTION no_row, no_table CASCADE"


def why_not_ready(client):
    response = client.get("/readyz")
    refused(response, 503, "database_unavailable")
    return response.json()["detail"]


def why_writes_fail(client):
    """The replica is ready all the same, so that it keeps getting reads."""
    assert metric(client, "ktserve_database_writable") == 0
    return ok(client.get("/readyz"))["writes"]


def wait_until_writable(client):
    wait_until(lambda: client.get("/readyz").json().get("writes") == "ok", "recovery")
    assert metric(client, "ktserve_database_writable") == 1


def test_postgresql_with_a_full_disk_serves_reads_and_says_so_until_there_is_room(
    postgres_url, start_replica, monkeypatch, caplog
):
    monkeypatch.setenv("KTSERVE_DATABASE_URL", postgres_url)
    caplog.set_level(logging.INFO, "app")
    client = start_replica()
    post(client, answer("ada"))
    with psycopg.connect(postgres_url, autocommit=True) as operator:
        operator.execute(FILL)
        for _ in range(3):
            response = client.post("/interactions", json=answer("ada", event_id="private"))
            refused(response, 503, "database_unavailable")
            assert "disk is full" in why_writes_fail(client)
            assert read(client, "ada")["interactions"] == 1
        operator.execute(MAKE_ROOM)
    wait_until_writable(client)
    wait_until(lambda: ok(client.get("/readyz")) and "used again" in caplog.text, "the log")
    assert caplog.text.count("disk is full") == 1
    assert "private" not in caplog.text
    assert post(client, answer("ada", event_id="private"))["interactions"] == 2


def test_postgresql_that_is_down_and_then_read_only_says_so(
    postgres_server, start_replica, monkeypatch, caplog
):
    with PostgresServer() as server:
        monkeypatch.setenv("KTSERVE_DATABASE_URL", server.url())
        client = start_replica()
        post(client, answer("ada"))
        server.stop()
        for _ in range(3):
            assert "connection to it failed" in why_not_ready(client)
        assert caplog.text.count("connection to it failed") == 1

        server.options = ("-c", "default_transaction_read_only=on")
        server.start()
        for replica in (client, start_replica()):  # One may also start meanwhile.
            assert why_writes_fail(replica) == "failing: it is read-only"
            assert read(replica, "ada")["interactions"] == 1
            for route in ("skills", "recommendations", "interactions"):
                ok(replica.get(f"/learners/ada/{route}"))
            refused(replica.post("/interactions", json=answer()), 503, "database_unavailable")
        server.stop()
        server.options = ()
        server.start()
        wait_until_writable(client)
        assert caplog.text.count("it is read-only") == 1


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_sqlite_whose_files_cannot_grow_says_so_until_they_can():
    with Api() as api:
        client, limit = api.client, resource.RLIMIT_FSIZE
        before = resource.prlimit(api.process.pid, limit)
        size = max(path.stat().st_size for path in Settings().data_dir.glob("ktserve.db*"))
        resource.prlimit(api.process.pid, limit, (size, before[1]))
        large = [answer("ada", metadata={"note": "private" * 100})] * 1000
        for _ in range(3):
            refused(client.post("/interactions", json=large), 503, "database_unavailable")
            assert "its disk" in why_writes_fail(client)
        time.sleep(1.5)  # The worker meets the fault too.
        resource.prlimit(api.process.pid, limit, before)
        wait_until_writable(client)
        assert api.output().count("its disk") == 1
        assert "private" not in api.output()
        assert post(client, answer("ada"))["interactions"] == 1


def test_sqlite_sees_a_full_disk_before_any_write_fails(embedded, monkeypatch):
    with monkeypatch.context() as full:
        full.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
        assert "disk is full" in why_writes_fail(embedded)
    wait_until_writable(embedded)
