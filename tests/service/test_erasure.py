import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from random import Random
from threading import Event

import pytest
from sqlalchemy import select

from app.inference import sweeper
from app.settings import Settings
from app.storage import schema
from app.transfer.importing import importer
from app.transfer.importing.options import OverlapError
from tests.support.imports import load, run
from tests.support.requests import (
    answer,
    chances,
    learner_path,
    listed,
    ok,
    post,
    read,
    wait_until_caught_up,
)
from tests.support.servers import RedisServer, wait_until

ADA = "ada/lovelace@school.example"
DAY = "2026-01-0{}T00:00:00{}Z".format
TERM = [f"{ADA},q1,1", "bob,q1,0", f"{ADA},q2,0", f"{ADA},q2,0"]


@pytest.fixture(autouse=True)
def quick_sweeps(monkeypatch):
    monkeypatch.setattr(sweeper, "_POLL_SECONDS", 0.1)


def erase(client, learner=ADA):
    return ok(client.delete(learner_path(learner)))["erased"]


def asked(client, learner=ADA):
    return [each["question_id"] for each in listed(client, learner)]


def dump(database, tables=schema.metadata.sorted_tables):
    return database.read(lambda c: [sorted(map(str, c.execute(select(t)))) for t in tables])


def cached(client, database):
    """Gives whether the client's replica holds the state of the one learner that there is now."""
    surrogate = database.read(lambda c: c.scalar(select(schema.learners.c.surrogate)))
    wait_until_caught_up(client)
    return lambda: client.app_state["service"].cache.get([surrogate]) != [None]


@pytest.mark.usefixtures("learning_off")
def test_nothing_of_the_learner_is_left_in_sql_or_any_cache(client, start_replica, database):
    other = start_replica()
    post(client, answer(ADA, event_id="attempt-1", metadata={"note": "dyslexia"}))
    assert chances(other, ADA, "q1") > [0.5]
    here, there = cached(client, database), cached(other, database)
    post(client, answer("bob"))
    assert (here(), there()) == (True, True)

    assert (erase(client), here(), erase(client)) == (1, False, 0)
    assert chances(other, ADA, "q1") == [0.5]
    wait_until(lambda: not there(), "the other replica to drop the state")
    assert not any(word in str(dump(database)) for word in ("lovelace", "attempt-1", "dyslexia"))
    assert read(client, "bob", "q1")["interactions"] == 1


def test_an_offline_device_brings_nothing_back_and_new_answers_are_taken(database, embedded):
    queue = [
        answer(ADA, event_id="named"),
        answer(ADA, "q2", timestamp=DAY(1, ".25")),
        answer(ADA, "q3", event_id="withdrawn"),
    ]
    post(embedded, queue)
    ok(embedded.delete(learner_path(ADA, "/interactions/withdrawn")))
    for new in ("first", "second"):
        erase(embedded)
        assert {(r["status"], r["interactions"]) for r in post(embedded, queue)} == {
            ("duplicate", 0)
        }
        assert "lovelace" not in str(dump(database))
        fresh = answer(ADA, event_id=new)
        assert post(embedded, fresh)["status"] == "recorded"
        assert {r["status"] for r in post(embedded, queue)} == {"duplicate"}
        queue.append(fresh)
    assert post(embedded, answer(ADA, "q2", timestamp=DAY(2, "")))["interactions"] == 2
    assert post(embedded, answer("bob", event_id="named"))["status"] == "recorded"


def test_what_is_left_does_not_depend_on_the_results(database, embedded, tmp_path):
    left = []
    for result in (0, 1):
        post(embedded, answer(ADA, correct=result, event_id="e", timestamp=DAY(1, "")))
        load(tmp_path, [f"{ADA},q2,{result},{DAY(2, '')}"])
        assert erase(embedded) == 2
        left.append(dump(database, [schema.tombstones]))
        database.write(lambda connection: connection.execute(schema.tombstones.delete()))
    assert left[0] == left[1] != [[]]


def test_a_file_brings_nothing_back_and_a_longer_one_only_its_new_rows(
    database, embedded, tmp_path
):
    load(tmp_path, TERM)
    run("export", tmp_path / "before.csv")
    erase(embedded)
    for options in ([], ["--dry-run"], ["--overlap", "new"]):
        assert load(tmp_path, TERM, *options) == (0, 4)
    assert run("import", tmp_path / "before.csv")["imported"] == 0
    assert "lovelace" not in str(dump(database))

    longer = [*TERM, f"{ADA},q2,1", "bob,q3,1"]
    assert load(tmp_path, longer, "--dry-run") == load(tmp_path, longer) == (2, 4)
    assert load(tmp_path, [*longer, f"{ADA},q1,0"]) == (1, 6)
    assert asked(embedded) == ["q2", "q1"]
    erase(embedded)
    assert load(tmp_path, [*longer, f"{ADA},q1,0", f"{ADA},q4,0"], "--overlap", "same")[0] == 1
    assert asked(embedded) == ["q4"]


def test_timed_rows_are_known_by_content_whichever_way_they_came(embedded, tmp_path):
    post(embedded, answer(ADA, event_id="e", timestamp=DAY(1, ".5")))
    rows = [f"{ADA},q1,1,{DAY(1, '')}", f"{ADA},q2,1,{DAY(2, '')}", f"{ADA},q2,1,{DAY(3, '')}"]
    load(tmp_path, rows[1:2])
    erase(embedded)
    assert load(tmp_path, rows) == (1, 2)
    assert post(embedded, answer(ADA, "q2", timestamp=DAY(2, "")))["status"] == "duplicate"


@pytest.mark.parametrize("time", ["", DAY(1, "")])
def test_the_import_asks_about_rows_that_may_be_erased_answers(time, embedded, tmp_path):
    post(embedded, [answer(ADA, "q1"), answer(ADA, "q2")])
    erase(embedded)
    rows = [f"{ADA},q2,1,{time}", f"{ADA},q3,1,{time}"]
    with pytest.raises(OverlapError, match=r"(?s)1, the first on line 2.*erased"):
        load(tmp_path, rows)
    assert load(tmp_path, rows, "--overlap", "same", "--dry-run") == (1, 1)
    assert load(tmp_path, rows, "--overlap", "new") == (2, 0)


def test_an_erasure_during_an_import_holds(database, embedded, tmp_path, monkeypatch):
    load(tmp_path, TERM)
    check = importer.Check.run
    monkeypatch.setattr(importer.Check, "run", lambda *a: (check(*a), erase(embedded)))
    load(tmp_path, [*TERM, f"{ADA},q3,1"])
    assert asked(embedded) == ["q3"]


@pytest.mark.parametrize("racer", ["rebuild", "write"])
def test_a_state_that_another_replica_stores_after_the_erasure_goes(
    racer, client, start_replica, database, monkeypatch
):
    other, reached, erased = start_replica(), Event(), Event()
    post(other, answer(ADA, timestamp=DAY(2, "")))
    is_cached = cached(other, database)

    cache = other.app_state["service"].cache
    put = cache.put

    def put_late(values):
        reached.set()
        assert erased.wait(60)
        put(values)

    monkeypatch.setattr(cache, "put", put_late)
    with ThreadPoolExecutor(1) as pool:
        if racer == "rebuild":
            post(other, answer(ADA, timestamp=DAY(1, "")))
            racing = pool.submit(read, other, ADA, "q1")
        else:
            racing = pool.submit(post, other, answer(ADA))
        assert reached.wait(60)
        assert erase(client) == 2
        erased.set()
        racing.result()
    assert racer == "write" or not is_cached()
    assert read(other, ADA, "q1")["interactions"] == 0
    wait_until(lambda: not is_cached(), "the state to go")


def test_with_redis_unreachable_the_state_goes_when_it_is_back(monkeypatch, start_replica):
    with RedisServer() as server:
        monkeypatch.setenv("KTSERVE_REDIS_URL", server.url())
        client, redis = start_replica(), server.client()
        post(client, answer(ADA))
        redis.execute_command("ACL SETUSER default -del -mget")
        assert erase(client) == 1
        assert read(client, ADA, "q1")["interactions"] == 0
        wait_until_caught_up(client)
        assert redis.dbsize() == 1
        redis.execute_command("ACL SETUSER default +@all")
        wait_until(lambda: not redis.dbsize(), "the state to go")


def test_no_byte_lingers_in_sqlites_files_even_after_a_long_read(embedded):
    random, folder = Random(0), Settings().data_dir
    names = [f"<learner {n}>" for n in range(300)]
    for turn in range(8):
        random.shuffle(names)
        post(embedded, [answer(n, event_id=f"{turn}{n}", metadata={"of": n}) for n in names])

    def lingering(some):
        content = b"".join(path.read_bytes() for path in folder.glob("ktserve.db*"))
        return [name for name in some if name.encode() in content]

    for name in names[:40]:
        erase(embedded, name)
    wait_until(lambda: lingering(names[:41]) == [names[40]], "the bytes to go")
    with closing(sqlite3.connect(folder / "ktserve.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM learners").fetchall()
        erase(embedded, names[40])
    wait_until(lambda: not lingering(names[:41]), "the bytes to go")
