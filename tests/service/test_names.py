"""Learners' names: where they show, what they follow, and where they never go."""

import csv
import io
import logging

import polars as pl
import pytest
from redis import Redis
from sqlalchemy import select

from app.storage import schema
from tests.support.imports import run
from tests.support.requests import answer, ok, post, refused

pytestmark = pytest.mark.usefixtures("learning_off")


def name(client, at="", **names):
    sent = [{"learner_id": learner_id, "name": each} for learner_id, each in names.items()]
    return ok(client.put(f"{at}/learners", json=sent))


def named(client, at="", headers=None, **params):
    found = ok(client.get(f"{at}/learners", params=params, headers=headers))["learners"]
    return {each["learner_id"]: each["name"] for each in found}


def rows(client, headers=None, **params):
    return ok(client.get("/reports/class", params=params, headers=headers))["rows"]


def merge(client, learner_id, into):
    ok(client.post(f"/learners/{learner_id}/merge", json={"into": into}))


def unmerge(client, learner_id):
    ok(client.post(f"/learners/{learner_id}/unmerge"))


def test_a_name_is_set_before_any_answer_changed_and_cleared(client):
    post(client, [answer("b"), answer("d")])
    sent = {"a": " Jose\u0301\n Díaz ", "b": "Bo", "c": "Cy"}
    assert name(client, **sent) == {"learners": 3, "changed": 3}
    assert name(client, **sent)["changed"] == 0
    assert named(client) == {"a": "José Díaz", "b": "Bo", "c": "Cy", "d": None}
    page = ok(client.get("/learners?limit=2&cursor=a"))
    assert [each["interactions"] for each in page["learners"]] == [1, 0]
    assert page["next_cursor"] == "c"
    assert ok(client.get("/learners/a/interactions"))["name"] == "José Díaz"
    listed = ok(client.get("/questions/q1/interactions"))["interactions"]
    assert {each["learner_id"]: each["name"] for each in listed} == {"b": "Bo", "d": None}
    name(client, a=None, b=" ", c="Cyd")
    assert named(client) == {"b": None, "c": "Cyd", "d": None}


@pytest.mark.parametrize("bad", [{}, {"name": "x" * 513}, {"name": "a\0"}, {"name": 7}])
def test_one_bad_name_stores_none(embedded, bad):
    sent = [{"learner_id": "a", "name": "Ann"}, {"learner_id": "b", **bad}]
    assert embedded.put("/learners", json=sent).status_code == 422
    assert named(embedded) == {}


NAMES = {
    "José Díaz": ["jose", "DIAZ, jos", "josé"],
    "İpek": ["ipek", "IPEK"],
    "Işık": ["isik", "IŞIK"],  # noqa: RUF001
    "Łukasz": ["lukasz"],
    "Straße": ["strasse", "STRAẞE"],
    "Søren Æbelø": ["soren aebelo"],
    "Nguyễn Đức": ["nguyen duc"],
    "Οδυσσέας": ["ΟΔΥΣΣΕΑΣ", "οδυσσεασ", "οδυς"],
    "Алёна": ["АЛЕНА"],
    "Андрей": ["АНДРЕЙ"],
    "Андреи": ["андреи"],
    "أَحْمَد": ["احمد", "أحـمد"],
    "علی": ["علي"],
    "שָׂרָה": ["שרה"],
    "Ｋｅｎ７": ["ken7", "ken٧"],  # noqa: RUF001
    "Tom": ["ｔｏｍ"],  # noqa: RUF001
    "O\u2019Neil": ["o'neil"],
    "ガク": ["がく", "ｶﾞｸ", "カ\u3099ク"],
    "カク": ["かく", "か"],
    "कमल": ["कमल"],
    "कमाल": ["कमाल"],
    "कुमल": ["कुमल"],
    "ข้าว": ["ข้าว"],
    "ขาว": ["ขาว"],
    "김민": ["김"],
    "기민": ["기"],
    "100%": ["%"],
}


@pytest.mark.parametrize("kept_as", ["name", "id"])
def test_a_search_ignores_case_and_accents_and_no_more(client, kept_as):
    ids = {each: each if kept_as == "id" else f"#{n}" for n, each in enumerate(NAMES)}
    post(client, [answer(learner_id) for learner_id in ids.values()])
    if kept_as == "name":
        name(client, **{learner_id: each for each, learner_id in ids.items()})
    for each, searches in NAMES.items():
        for text in searches:
            assert list(named(client, search=text)) == [ids[each]], text
    assert [row["learner_id"] for row in rows(client, search="isik")] == [ids["Işık"]]  # noqa: RUF001
    assert named(client, search="\u0301") == named(client, search="_") == {}


def test_a_search_takes_words_from_the_name_and_the_id_and_comes_in_pages(client):
    name(client, a7="Ann Lee", b7="Ann Lee", c8="Ann Lee")
    assert list(named(client, search="ann 7")) == ["a7", "b7"]
    assert list(named(client, search="ann", cursor="a7", limit=1)) == ["b7"]
    assert list(named(client, search="ann", prefix="c")) == ["c8"]


def test_a_report_sorts_by_name_marks_namesakes_and_downloads_no_formula(embedded):
    post(embedded, [answer(each, f"q{n}", False, skills=["S"]) for each in "abcde" for n in "1234"])
    name(embedded, a="Zoë", b="Émile", c="zoe", e="=1+1")
    found = [(r["learner_id"], r["name"], r["namesake"]) for r in rows(embedded, order="name")]
    assert found == [
        ("e", "=1+1", False),
        ("d", None, False),
        ("b", "Émile", False),
        ("a", "Zoë", True),
        ("c", "zoe", True),
    ]
    assert rows(embedded, order="id", limit=1)[0]["namesake"]  # The other is on a later page.
    file = embedded.get("/reports/class?format=csv&order=name").content.decode("utf-8-sig")
    cells = [row["learner_name"] for row in csv.DictReader(io.StringIO(file))]
    assert cells == ["'=1+1", "", "Émile", "Zoë", "zoe"]


def test_a_teachers_key_gets_its_own_learners_names_alone(client):
    post(client, [answer("mine"), answer("theirs")])
    name(client, mine="Ann Lee", theirs="Ann Lee", absent="Ann Other")
    ok(client.put("/groups/7b", json={"learner_ids": ["mine"]}))
    asked = {"role": "read", "courses": ["default"], "groups": ["7b"]}
    key = {"Authorization": f"Bearer {ok(client.post('/admin/keys', json=asked), 201)['key']}"}
    for params in ({}, {"search": "ann"}):
        assert named(client, headers=key, **params) == {"mine": "Ann Lee"}
        assert [(r["name"], r["namesake"]) for r in rows(client, key, **params)] == [
            ("Ann Lee", False)
        ]
    assert rows(client, key, search="other") == []
    assert client.get("/learners/absent/interactions", headers=key).status_code == 403
    refused(
        client.put("/learners", json=[], headers=key), 403, "insufficient_role", "Authorization"
    )


def test_a_name_follows_a_merge_and_its_undo(client):
    name(client, a="Ann", b="Bea")
    merge(client, "a", "c")
    merge(client, "b", "c")
    assert named(client) == {"c": "Ann"}
    assert ok(client.get("/learners/b/interactions"))["name"] == "Ann"
    unmerge(client, "a")
    assert named(client) == {"a": "Ann", "c": "Bea"}
    unmerge(client, "b")
    assert named(client) == {"a": "Ann", "b": "Bea"}

    merge(client, "a", "c")
    name(client, c="Cy", a="By the old id")
    unmerge(client, "a")
    assert named(client) == {"a": "Ann", "b": "Bea", "c": "Cy"}


def test_names_stay_in_their_course(embedded):
    ok(embedded.put("/courses/old", json={}), 201)
    name(embedded, "/courses/old", a="Ann", b="Bea")
    ok(embedded.put("/courses/new", json={"copy_from": "old"}), 201)
    assert named(embedded) == named(embedded, "/courses/new") == {}
    assert ok(embedded.delete("/admin/learners/a"))["courses"] == ["old"]
    assert named(embedded, "/courses/old") == {"b": "Bea"}


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_an_export_has_the_names(embedded, tmp_path, suffix):
    post(embedded, [answer("a"), answer("b")])
    name(embedded, a="José")
    run("export", path := tmp_path / f"log{suffix}")
    exported = (pl.read_csv if suffix == ".csv" else pl.read_parquet)(path)
    assert exported["learner_id", "learner_name"].rows() == [("a", "José"), ("b", None)]


def tables_with(client, text):
    def read(connection):
        tables = schema.metadata.sorted_tables
        return {t.name for t in tables if text in str(connection.execute(select(t)).all())}

    return client.app_state["service"].database.read(read)


def test_a_name_is_in_no_log_cache_metric_or_other_table_and_is_erased(
    sql_backend, redis_url, monkeypatch, start_replica, caplog
):
    monkeypatch.setenv("KTSERVE_REDIS_URL", redis_url)
    caplog.set_level(logging.WARNING, "httpx2")  # The test's own client logs its URLs.
    caplog.set_level(logging.INFO)
    client = start_replica()
    name(client, a="Quixote", guest="Quixote Jr")
    post(client, [answer("a", skills=["S"]), answer("guest", "q2")])
    # The audit trail is a table too.
    assert tables_with(client, "Quixote") == {"learner_names"}
    merge(client, "guest", "a")
    assert tables_with(client, "Quixote") == {"learner_names", "aliases"}
    ok(client.get("/learners/a/skills"))
    assert rows(client, search="Quixote")
    too_long = [{"learner_id": "a", "name": "Quixote" * 100}]
    assert client.put("/learners", json=too_long).status_code == 422

    with Redis.from_url(redis_url) as redis:
        cached = [key + redis.get(key) for key in redis.scan_iter(_type="string")]
    assert cached
    assert b"Quixote" not in b"".join(cached)
    assert caplog.records
    assert "Quixote" not in str([vars(record) for record in caplog.records])
    assert "Quixote" not in client.get("/metrics").text
    ok(client.delete("/learners/guest"))
    assert tables_with(client, "Quixote") == set()
