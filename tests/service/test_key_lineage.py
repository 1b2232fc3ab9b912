"""Which courses a new key reaches, who made it, and what is revoked with it."""

import io
import json

import pytest
from alembic import command as alembic
from sqlalchemy import create_engine, text

from app.courses import recent
from app.settings import Settings
from app.storage.connection.migrate import alembic_config
from tests.service.test_course_admin import api, command, delete, new_key, short_waits
from tests.support.requests import ok, refused

__all__ = ["api", "command", "short_waits"]


def listed(api, field):
    return {key["name"]: key[field] for key in ok(api.get("/admin/keys"))["keys"]}


@pytest.fixture
def family(api):
    """The head made a deputy, who made a teacher. `other` is no relation."""
    keys = {None: (None, None)}
    for name, maker in {"head": None, "deputy": "head", "teacher": "deputy", "other": None}.items():
        keys[name] = new_key(api, "admin", keys[maker][1], courses=["a"], name=name)
    del keys[None]
    return keys


def working(api, keys):
    return [name for name, (_, key) in keys.items() if api.get("/key", headers=key).is_success]


def test_with_several_courses_a_key_names_its_own_or_is_for_all(api, command):
    for asked, field in (
        ({}, "courses"),
        ({"courses": None, "all_courses": False}, "courses"),
        ({"courses": ["a"], "all_courses": True}, "all_courses"),
        ({"groups": ["7b"], "all_courses": True}, "all_courses"),
    ):
        refused(
            api.post("/admin/keys", json={"role": "read", **asked}), 422, "invalid_field", field
        )
    assert "--all-courses" in command("keys", "create", "--role", "read", status=1)
    command("keys", "create", "--role", "read", "--all-courses", "--name", "typed")
    new_key(api, "read", all_courses=True, name="posted")
    for course in "ab":
        delete(api, course)
    new_key(api, "read", name="alone")
    assert listed(api, "courses") == {"typed": None, "posted": None, "alone": None}


def test_a_cascade_takes_all_that_a_key_made_even_past_a_revoked_one(api, family):
    head, deputy = family["head"][0], family["deputy"][0]
    admin = "key:KTSERVE_ADMIN_KEY"
    makers = {"head": admin, "deputy": f"key:{head}", "teacher": f"key:{deputy}", "other": admin}
    assert listed(api, "made_by") == makers
    api.delete(f"/admin/keys/{deputy}")
    assert working(api, family) == ["head", "teacher", "other"]
    api.delete(f"/admin/keys/{head}?cascade=true", headers=family["other"][1])
    assert working(api, family) == ["other"]
    trail = ok(api.get("/admin/audit"))["entries"]
    revoked = [each["details"]["key_id"] for each in trail if each["action"] == "key_revoked"]
    assert revoked == [family["teacher"][0], head, deputy]


def test_a_revoked_key_makes_no_key_while_a_replica_still_trusts_it(api, monkeypatch):
    monkeypatch.setattr(recent, "TRUST_SECONDS", 60)
    key_id, key = new_key(api, "admin", courses=["a"])
    ok(api.get("/key", headers=key))
    api.delete(f"/admin/keys/{key_id}?cascade=true")
    ok(api.get("/key", headers=key))
    made = api.post("/admin/keys", json={"role": "admin", "courses": ["a"]}, headers=key)
    refused(made, 401, "invalid_key", "Authorization")


@pytest.mark.parametrize(
    ("options", "typed", "taken"),
    [([], "y", True), ([], "", False), ([], None, False), (["--cascade"], None, True)],
)
def test_the_command_offers_the_cascade(api, family, command, monkeypatch, options, typed, taken):
    keyboard = io.StringIO(f"{typed}\n")
    keyboard.isatty = lambda: typed is not None
    monkeypatch.setattr("sys.stdin", keyboard)
    shown = command("keys", "revoke", family["head"][0], *options)
    assert ("teacher" in shown, "other" in shown) == (True, False)
    assert working(api, family) == (["other"] if taken else ["deputy", "teacher", "other"])


def test_deleting_a_course_revokes_the_keys_that_have_no_other(api):
    reach = {"a": ["a"], "both": ["a", "b"], "b": ["b"]}
    keys = {name: new_key(api, "read", courses=ids, name=name) for name, ids in reach.items()}
    keys["all"] = new_key(api, "read", all_courses=True, name="all")
    delete(api, "a")
    assert working(api, keys) == ["both", "b", "all"]
    assert listed(api, "courses") == {"a": [], "both": ["b"], "b": ["b"], "all": None}


def test_the_upgrade_finds_makers_and_revokes_keys_without_a_course(
    unmigrated, sql_backend, start_replica
):
    settings = Settings()
    url = settings.database_url and settings.database_url.get_secret_value()
    url = url or f"sqlite:///{settings.data_path('ktserve.db')}"
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    key = """INSERT INTO api_keys (key_id, digest, name, role, courses, created_at, revoked_at)
        VALUES (:id, :id, :id, 'admin', :courses, 1, :revoked)"""
    entry = """INSERT INTO audit_trail (at, actor, action, details)
        VALUES (1, :actor, 'key_created', :details)"""
    with engine.begin() as connection:
        alembic.upgrade(alembic_config(connection), "0003")
        for name, courses, revoked, actor in (
            ("head", None, None, "command line"),
            ("orphan", "[]", None, "key:head"),
            ("gone", "[]", 2_000_000, "key:head"),
            ("unnoted", '["default"]', None, None),
        ):
            connection.execute(text(key), {"id": name, "courses": courses, "revoked": revoked})
            if actor:
                details = json.dumps({"key_id": name})
                connection.execute(text(entry), {"actor": actor, "details": details})
    engine.dispose()

    api = start_replica()
    makers = {"head": "command line", "orphan": "key:head", "gone": "key:head", "unnoted": None}
    assert listed(api, "made_by") == makers
    revoked = listed(api, "revoked_at")
    assert revoked.pop("orphan")
    assert revoked == {"head": None, "gone": "1970-01-01T00:00:02Z", "unnoted": None}
    last = ok(api.get("/admin/audit"))["entries"][0]
    assert (last["actor"], last["details"]) == ("upgrade", {"key_id": "orphan"})
