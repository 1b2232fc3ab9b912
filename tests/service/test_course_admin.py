"""Making and deleting courses, their keys, and erasure from all of them."""

import json
import sys
from pathlib import Path

import pytest
from sqlalchemy import func, select

from app.api.routes import courses as course_routes
from app.api.routes import keys as key_routes
from app.cli.main import main
from app.courses import deletion, recent
from app.inference import sweeper
from app.inference.cache import open_cache
from app.registry import object_store
from app.registry.bundles import Bundles
from app.settings import Settings
from app.storage import schema
from app.storage.control import courses, jobs
from app.storage.privacy import course_deletion
from models.errors import BundleError
from tests.support.requests import answer, ok, refused
from tests.support.servers import wait_until


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    for module in (recent, course_routes, key_routes):
        monkeypatch.setattr(module, "TRUST_SECONDS", 0)
    monkeypatch.setattr(deletion, "_PAUSE_SECONDS", 0)
    monkeypatch.setattr(sweeper, "_POLL_SECONDS", 0.1)


@pytest.fixture
def api(database, start_replica):
    """With the courses `a` and `b`."""
    client = start_replica()
    for name in "ab":
        ok(client.put(f"/courses/{name}"), 201)
    return client


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["ktserve", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed.err if status else printed.out

    return run


def new_key(api, role, headers=None, **limits):
    made = ok(api.post("/admin/keys", json={"role": role, **limits}, headers=headers), 201)
    return made["key_id"], {"Authorization": f"Bearer {made['key']}"}


def course_ids(api, headers=None):
    return [each["course_id"] for each in ok(api.get("/courses", headers=headers))["courses"]]


def delete(api, course, headers=None):
    return api.delete(f"/courses/{course}", params={"confirm": course}, headers=headers)


def fill(api, course):
    sent = [answer(f"l{n % 6}", f"q{n % 5}", skills=["s"], event_id=str(n)) for n in range(60)]
    ok(api.post(f"/courses/{course}/interactions", json=sent))
    ok(api.put(f"/courses/{course}/groups/7b", json={"learner_ids": ["l1", "l2"]}))
    ok(api.delete(f"/courses/{course}/learners/l0"))
    ok(api.post(f"/courses/{course}/admin/retrain"), 202)


def rows(course):
    """How many each table has of the course, if any."""
    counts = {
        table.name: course.read(
            lambda c, t=table: c.scalar(select(func.count()).where(schema.in_course(t)))
        )
        for table in schema.metadata.sorted_tables
        if "course" in table.c
    }
    return {name: count for name, count in counts.items() if count}


def test_a_course_is_made_once_and_keeps_what_a_change_leaves_out(api, monkeypatch):
    made = ok(api.put("/courses/7%2Fb", json={"name": "Algebra"}), 201)
    assert (made["course_id"], made["name"], made["learn"]) == ("7/b", "Algebra", True)
    assert ok(api.put("/courses/7%2Fb", json={"learn": False})) == made | {"learn": False}
    assert ok(api.put("/courses/7%2Fb")) == ok(api.get("/courses/7%2Fb")) == made | {"learn": False}
    refused(api.put("/courses/c", json={"title": "x"}), 422, "invalid_field", "title")
    refused(api.get("/courses/c"), 404, "unknown_course", "course_id")

    monkeypatch.setattr(courses, "MAX_COURSES", 4)
    refused(api.put("/courses/c"), 409, "too_many_courses", "course_id")
    ok(api.put("/courses/a"))
    assert course_ids(api) == ["7/b", "a", "b", "default"]


def test_a_courses_admin_changes_it_but_makes_and_deletes_none(api):
    _, own = new_key(api, "admin", courses=["a"])
    assert course_ids(api, own) == ["a"]
    assert ok(api.put("/courses/a", json={"name": "Ours"}, headers=own))["name"] == "Ours"
    for response in (
        api.put("/courses/b", headers=own),
        api.put("/courses/new", headers=own),
        api.get("/courses/b", headers=own),
        delete(api, "a", own),
    ):
        refused(response, 403, "outside_courses", "course_id")
    assert course_ids(api) == ["a", "b", "default"]


def test_only_an_exact_request_deletes_a_course(api):
    for path in ("/courses/a", "/courses/a?confirm=b", "/courses/a?confirm="):
        refused(api.delete(path), 422, "invalid_field", "confirm")
    for path in ("/courses/a/", "/courses/a/learners", "/courses/a/learners/", "/courses"):
        assert api.delete(path, params={"confirm": "a"}).status_code in (404, 405)
    less = api.request("DELETE", "/courses/a?confirm=a", json={"learner_ids": ["l1"]})
    refused(less, 422, "invalid_field", "body")
    refused(delete(api, "default"), 409, "default_course", "course_id")
    refused(delete(api, "c"), 404, "unknown_course", "course_id")
    assert course_ids(api) == ["a", "b", "default"]


@pytest.mark.usefixtures("learning_off")
def test_a_deleted_course_leaves_nothing_and_its_keys_miss_the_next_of_its_id(api, database):
    a, b = (courses.open_course(database.shared, name) for name in "ab")
    fill(api, "a")
    fill(api, "b")
    _, both = new_key(api, "write", courses=["a", "b"])
    _, teacher = new_key(api, "read", courses=["a"], groups=["7b"])
    assert rows(a).keys() == (kept := rows(b)).keys()

    assert delete(api, "a").status_code == 204
    assert (rows(a), rows(b)) == ({}, kept)
    refused(api.post("/courses/a/interactions", json=answer()), 404, "unknown_course", "course_id")
    trail = ok(api.get("/admin/audit"))["entries"]
    assert (trail[0]["action"], trail[0]["details"]) == ("course_deleted", {"course_id": "a"})

    ok(api.put("/courses/a"), 201)
    assert ok(api.get("/courses/a/learners"))["learners"] == []
    assert course_ids(api, both) == ["b"]
    refused(api.get("/courses/a/learners", headers=both), 403, "outside_courses", "course_id")
    refused(api.get("/courses/a/learners", headers=teacher), 401, "invalid_key", "Authorization")


@pytest.mark.usefixtures("learning_off")
def test_a_large_course_is_emptied_in_the_background_after_a_restart(
    database, start_replica, monkeypatch
):
    monkeypatch.setattr(course_deletion, "ROWS_PER_STEP", 20)
    monkeypatch.setattr(deletion, "_STEPS_IN_A_REQUEST", 1)
    monkeypatch.setattr("app.scheduler._GAP_SECONDS", 0.001)
    with monkeypatch.context() as stopped:
        stopped.setattr(deletion.Deleter, "carry_on", lambda _: False)
        first = start_replica()
    ok(first.put("/courses/a"), 201)
    fill(first, "a")
    old = courses.open_course(database.shared, "a")

    assert delete(first, "a").status_code == 202
    assert rows(old)["interactions"] == 50
    assert old.read(jobs.count_by_status) == {"cancelled": 1}
    ok(first.put("/courses/a"), 201)
    assert ok(first.post("/courses/a/interactions", json=answer()))["interactions"] == 1

    start_replica(), start_replica()
    wait_until(lambda: not rows(old), "the deletion")
    assert len(ok(first.get("/courses/a/learners/l1/interactions"))["interactions"]) == 1


def test_a_deleted_courses_states_and_bytes_go(start_replica, redis_url, monkeypatch):
    monkeypatch.setenv("KTSERVE_REDIS_URL", redis_url)
    api, cache = start_replica(), open_cache(Settings())
    ok(api.put("/courses/a"), 201)
    ok(api.post("/courses/a/interactions", json=answer("Zebulon")))
    ok(api.get("/courses/a/learners/Zebulon/predictions"))
    database = api.app_state["service"].database
    surrogates = database.read(lambda c: c.scalars(select(schema.learners.c.surrogate)).all())
    assert all(cache.get(surrogates))

    assert delete(api, "a").status_code == 204
    assert cache.get(surrogates) == [None]
    cache.put({surrogates[0]: b"from a write that was under way"})
    wait_until(lambda: cache.get(surrogates) == [None], "the sweep")
    files = list(Path(Settings().data_dir).glob("ktserve.db*"))
    assert files
    wait_until(lambda: not any(b"Zebulon" in path.read_bytes() for path in files), "the wipe")


def test_bundles_leave_the_object_store_once_it_is_back(
    database, start_replica, bundle_of, monkeypatch, tmp_path
):
    store = tmp_path / "store"
    monkeypatch.setenv("KTSERVE_BUNDLE_URL", store.as_uri())
    monkeypatch.setattr(deletion, "_RETRY_SECONDS", 0)
    api, bundle = start_replica(), bundle_of("logistic")
    ok(api.put("/courses/a"), 201)
    Bundles(database, Settings()).add(bundle)
    kept = {path for path in store.rglob("*") if path.is_file()}
    a = courses.open_course(database.shared, "a")
    fill(api, "a")
    bundles = Bundles(a, Settings())
    bundles.activate(bundles.add(bundle).version)
    bundles.stage(bundle, database.shared.write(jobs.claim_next))

    def away(*_):
        raise BundleError("The store is away.")

    with monkeypatch.context() as outage:
        outage.setattr(object_store, "remove", away)
        assert delete(api, "a").status_code == 202
        assert rows(a).keys() == {"courses", "models", "job_uploads"}
    wait_until(lambda: not rows(a), "the deletion")
    assert {path for path in store.rglob("*") if path.is_file()} == kept


def test_a_key_made_over_http_works_until_it_is_revoked(api):
    maker_id, maker = new_key(api, "admin", courses=["a"])
    key_id, key = new_key(api, "write", maker, courses=["a"], name="LMS")
    assert ok(api.get("/key", headers=key)) == {"role": "write", "courses": ["a"], "groups": None}
    ok(api.post("/courses/a/interactions", json=answer(), headers=key))
    refused(api.post("/interactions", json={}, headers=key), 403, "outside_courses", "course_id")
    assert key["Authorization"][7:] not in api.get("/admin/keys").text

    for _ in range(2):
        assert api.delete(f"/admin/keys/{key_id}", headers=maker).status_code == 204
    refused(api.get("/key", headers=key), 401, "invalid_key", "Authorization")
    trail = ok(api.get("/admin/audit", params={"limit": 2}))["entries"]
    assert [(entry["action"], entry["actor"]) for entry in trail] == [
        ("key_revoked", f"key:{maker_id}"),
        ("key_created", f"key:{maker_id}"),
    ]


def test_a_courses_admin_has_only_the_keys_that_lie_wholly_within_its_courses(api):
    ok(api.put("/courses/gone"), 201)
    own_id, own = new_key(api, "admin", courses=["a"])
    others = [
        new_key(api, "read", courses=c, all_courses=not c)[0]
        for c in (None, ["a", "b"], ["b"], ["gone"])
    ]
    assert delete(api, "gone").status_code == 204

    for limits in (
        {},
        {"all_courses": True},
        {"courses": ["a", "b"]},
        {"courses": ["unknown"]},
        {"groups": ["7b"]},
    ):
        made = api.post("/admin/keys", json={"role": "read", **limits}, headers=own)
        refused(made, 403, "outside_courses", "courses")
    for key_id in (*others, "unknown"):
        refused(api.delete(f"/admin/keys/{key_id}", headers=own), 404, "unknown_key", "key_id")
    assert [key["key_id"] for key in ok(api.get("/admin/keys", headers=own))["keys"]] == [own_id]
    assert [
        key["key_id"] for key in ok(api.get("/admin/keys"))["keys"] if key["revoked_at"]
    ] == others[-1:]


def test_a_key_that_cannot_be_is_not_made(api):
    ok(api.put("/courses/a/groups/7b", json={"learner_ids": []}))
    for asked, *problem in (
        ({"name": "admin.key"}, 422, "invalid_field", "name"),
        ({"courses": []}, 422, "invalid_field", "courses"),
        ({"courses": ["a", "c"]}, 404, "unknown_course", "courses"),
        ({"groups": ["7b"]}, 404, "unknown_group", "groups"),
        ({"groups": ["7b"], "courses": ["a", "b"]}, 422, "invalid_field", "courses"),
        ({"groups": ["7b"], "courses": ["a"], "role": "write"}, 422, "invalid_field", "groups"),
    ):
        refused(api.post("/admin/keys", json={"role": "read", **asked}), *problem)
    assert ok(api.get("/admin/keys"))["keys"] == []


def test_one_call_erases_a_learner_from_the_courses_that_the_key_reaches(api):
    sent = [answer("l1", event_id="e1"), answer("l1", event_id="e2"), answer("l2")]
    for course in ("a", "default"):
        ok(api.post(f"/courses/{course}/interactions", json=sent))
    ok(api.put("/courses/b/groups/7b", json={"learner_ids": ["l1", "l2"]}))
    _, own = new_key(api, "admin", courses=["a"])

    erased = ok(api.delete("/admin/learners/l1", headers=own))
    assert (erased["erased"], erased["courses"]) == (2, ["a"])
    erased = ok(api.delete("/admin/learners/l1"))
    assert (erased["erased"], erased["courses"]) == (2, ["b", "default"])
    assert ok(api.delete("/admin/learners/l1")) == {"learner_id": "l1", "erased": 0, "courses": []}
    assert ok(api.get("/courses/b/groups/7b"))["learner_ids"] == ["l2"]
    for course in ("/courses/a", ""):
        assert ok(api.post(f"{course}/interactions", json=sent[0]))["status"] == "duplicate"
        assert [row["learner_id"] for row in ok(api.get(f"{course}/learners"))["learners"]] == [
            "l2"
        ]


def test_a_mistyped_path_erases_nobody_from_all_courses(api):
    ok(api.post("/courses/a/interactions", json=[answer(n) for n in ("u/7", "u/predictions")]))
    _, other = new_key(api, "admin", courses=["b"])
    for path, key in (("u/predictions", None), ("u/8", None), ("u/", None), ("u/7", other)):
        response = api.delete(f"/admin/learners/{path}", headers=key)
        refused(response, 422, "invalid_field", "learner_id")
    less = api.request("DELETE", "/admin/learners/u%2F7", json={"courses": ["b"]})
    refused(less, 422, "invalid_field", "body")
    assert [ok(api.delete("/admin/learners/u/7"))["erased"] for _ in range(2)] == [1, 0]


def test_commands_make_list_and_delete_courses_and_their_keys(command):
    command("courses", "create", "a", "--name", "Algebra", "--no-learn")
    command("courses", "create", "b")
    command("courses", "create", "", status=2)
    command("keys", "create", "--role", "admin", "--course", "a", "--course", "b")
    assert "is not the course's id" in command("courses", "delete", "b", "--confirm", "a", status=1)
    assert "cannot be" in command("courses", "delete", "default", "--confirm", "default", status=1)
    command("courses", "delete", "b", "--confirm", "b")

    listed = json.loads(command("courses", "list", "--json"))
    assert [(each["course_id"], each["name"], each["learn"]) for each in listed] == [
        ("a", "Algebra", False),
        ("default", None, True),
    ]
    assert [key["courses"] for key in json.loads(command("keys", "list", "--json"))] == [["a"]]


@pytest.mark.parametrize(
    "line",
    [
        "audit",
        "export out.csv",
        "import log.csv",
        "import log.csv --dry-run",
        "train --out bundle",
        "keys create --role read",
        "models list",
        "models add bundle",
        "models activate starter",
        "models unpin",
        "models prune --keep 1",
        "platforms list",
        "platforms add https://a.example",
        "platforms merge https://a.example https://b.example",
    ],
)
def test_a_command_refuses_an_unknown_course(line, command, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("log.csv").write_text("learner_id,question_id,correct\nl1,q1,1\n")
    assert "There is no course 'typo'" in command(*line.split(), "--course", "typo", status=1)
