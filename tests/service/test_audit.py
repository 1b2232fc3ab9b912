"""The role that only sends, the audit trail, and paths that must not pass for an erasure."""

from typer.testing import CliRunner

from app.auth import keyring
from app.cli.main import cli
from app.courses import recent
from app.settings import Settings
from app.storage.control import keys
from models.kinds import DEFAULT_MODEL
from tests.service.test_keys import bearer
from tests.service.test_xapi import PATH, VERSION, statement
from tests.support.imports import run
from tests.support.requests import answer, learner_path, listed, ok, post, refused


def command(*arguments):
    done = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout.strip()


def new_key(*options):
    key = command("keys", "create", "--role", *options)
    return key, keys.digest(key)[:12]


def trail(client):
    entries = ok(client.get("/admin/audit"))["entries"]
    return [(each["actor"], each["action"], each["details"]) for each in reversed(entries)]


def test_a_send_key_records_and_can_neither_read_nor_erase(embedded):
    headers = bearer(new_key("send")[0]) | {VERSION: "1.0.3"}
    ok(embedded.post("/interactions", json=answer(), headers=headers))
    ok(embedded.post(PATH, json=statement(), headers=headers))
    for method, path in (("GET", "/learners"), ("DELETE", "/learners/l1")):
        response = embedded.request(method, path, headers=headers)
        refused(response, 403, "insufficient_role", "Authorization")
    assert len(listed(embedded)) == 2


def test_erasures_and_key_changes_are_recorded_by_key_and_name_no_learner(
    database, embedded, monkeypatch
):
    monkeypatch.setattr(recent, "TRUST_SECONDS", 0)
    post(embedded, [answer("ada")] * 2)
    ok(embedded.put("/groups/7b", json={"learner_ids": ["ada"]}))
    (writer, writer_id), (teacher, teacher_id) = new_key("write"), new_key("read", "--group", "7b")
    ok(embedded.delete("/learners/ada", headers=bearer(writer)))
    embedded.delete("/groups/7b")
    for _ in range(2):
        command("keys", "revoke", teacher)
    unlimited, to_7b = {"courses": None, "groups": None}, {"courses": ["default"], "groups": ["7b"]}
    group = {"course_id": "default", "group": "7b"}
    assert trail(embedded) == [
        ("command line", "key_created", {"key_id": writer_id, "role": "write", **unlimited}),
        ("command line", "key_created", {"key_id": teacher_id, "role": "read", **to_7b}),
        (f"key:{writer_id}", "learner_erased", {"answers": 2}),
        ("key:KTSERVE_ADMIN_KEY", "key_lost_group", {"key_id": teacher_id, **group}),
        ("command line", "key_revoked", {"key_id": teacher_id}),
    ]
    assert [each["action"] for each in run("audit", "--limit", 1)] == ["key_revoked"]
    assert "answers: 2" in command("audit")


def test_the_generated_admin_key_is_recorded_once(database):
    for _ in range(2):
        keyring.ensure_admin_key(database.shared, Settings())
    assert [(e["actor"], e["action"]) for e in run("audit")] == [("first start", "key_created")]


def test_activations_and_pins_are_recorded(embedded, bundle_of):
    version = command("models", "add", str(bundle_of(DEFAULT_MODEL)), "--activate")
    ok(embedded.post("/admin/models/starter/activate"))
    for _ in range(2):
        ok(embedded.post("/admin/models/unpin"))
    forward = {"version": version, "previous": "starter", "pinned": False}
    back = {"version": "starter", "previous": version, "pinned": True}
    assert trail(embedded) == [
        ("command line", "model_activated", forward),
        ("key:KTSERVE_ADMIN_KEY", "model_activated", back),
        ("key:KTSERVE_ADMIN_KEY", "model_unpinned", {"version": "starter"}),
    ]


def test_an_erasure_that_cannot_be_recorded_does_not_happen(database, embedded):
    post(embedded, answer())
    database.shared.write(lambda c: c.exec_driver_sql("DROP TABLE audit_trail"))
    assert embedded.delete("/learners/l1").is_server_error
    assert len(listed(embedded)) == 1


def test_the_trail_comes_in_pages(embedded):
    for size in range(1, 4):
        post(embedded, [answer(f"l{size}")] * size)
        ok(embedded.delete(f"/learners/l{size}"))
    first = ok(embedded.get("/admin/audit?limit=2"))
    last = ok(embedded.get("/admin/audit", params={"limit": 2, "cursor": first["next_cursor"]}))
    assert [e["details"]["answers"] for e in first["entries"] + last["entries"]] == [3, 2, 1]
    assert last["next_cursor"] is None


def test_no_mistyped_path_passes_for_an_erasure(embedded):
    post(embedded, [answer("b"), answer("b/predictions")])
    routes = ["predictions", "interactions", "skills", "recommendations", "simulate", "trajectory"]
    for rest in (*routes, "", "predictions/", "prediction", "interactions/", "interaction/e1"):
        refused(embedded.delete(f"/learners/b/{rest}"), 422, "invalid_field", "learner_id")
    refused(embedded.delete("/learners//b"), 422, "invalid_field", "learner_id")
    assert len(listed(embedded, "b")) == len(listed(embedded, "b/predictions")) == 1
    assert trail(embedded) == []


def test_an_id_with_slashes_is_erased_also_through_a_proxy_that_decodes_them(embedded):
    post(embedded, [answer("b/predictions"), answer("https://lms.example/u/7")])
    assert ok(embedded.delete(learner_path("b/predictions")))["erased"] == 1
    repeated = [ok(embedded.delete("/learners/https://lms.example/u/7")) for _ in range(2)]
    assert [each["erased"] for each in repeated] == [1, 0]
