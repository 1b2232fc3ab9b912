import re

import pytest
from sqlalchemy import select

from app.auth import keyring
from app.auth.roles import Role
from app.settings import Settings
from app.storage.control import keys
from app.storage.schema import api_keys
from tests.support.requests import answer, ok, refused

OPEN = {"/healthz", "/readyz", "/metrics"}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def new_key(database, role):
    key = keys.generate()
    database.shared.write(keys.add, key, role, None)
    return key


def operations(client):
    for path, methods in ok(client.get("/openapi.json"))["paths"].items():
        if path not in OPEN:
            yield from ((method, re.sub(r"{\w+}", "x", path)) for method in methods)


def test_every_data_route_needs_a_key(embedded):
    del embedded.headers["Authorization"]
    for method, path in operations(embedded):
        response = embedded.request(method, path, content=b"{")
        refused(response, 401, "missing_key", "Authorization")
        assert response.headers["WWW-Authenticate"] == (
            'Basic realm="ktserve"' if "/xapi/" in path else "Bearer"
        )
        response = embedded.request(method, path, headers=bearer("wrong"))
        refused(response, 401, "invalid_key", "Authorization")
    assert all(embedded.get(path).is_success for path in OPEN)


def role_for(method, path):
    if path in ("/courses", "/courses/x"):
        return "read" if method == "get" else "admin"
    if path == "/session":
        return "read"
    path = path.removeprefix("/courses/x")
    if path.startswith("/admin"):
        return "admin"
    if path in ("/interactions", "/interactions/batch", "/xapi/statements"):
        return "send"
    return (
        "read"
        if method == "get" or path.endswith(("/predictions", "/simulate", "/next", "/token"))
        else "write"
    )


@pytest.mark.parametrize(
    ("role", "session"), [(role, False) for role in Role] + [(Role.READ, True), (Role.ADMIN, True)]
)
def test_a_role_opens_its_own_routes_and_those_below(role, session, database, start_replica):
    client, headers = start_replica(), bearer(new_key(database, role))
    if session:
        headers = bearer(ok(client.post("/session", headers=headers))["token"])
    # Signing out comes last.
    for method, path in sorted(operations(client), key=("delete", "/session").__eq__):
        sent, needed = path.replace("/courses/x/", "/courses/default/"), role_for(method, path)
        allowed = role in (needed, "admin") or (role == "write" and needed != "admin")
        if session and method == "post" and path.endswith(("/session", "/token")):
            allowed = False
        forbidden = client.request(method, sent, headers=headers).status_code == 403
        assert forbidden != allowed, (method, path)


def test_a_revoked_key_stops_working_and_no_key_is_stored(database, start_replica):
    client, key = start_replica(), new_key(database, Role.WRITE)
    ok(client.post("/interactions", json=answer(), headers=bearer(key)))
    assert client.delete(f"/admin/keys/{keys.digest(key)[:12]}").status_code == 204
    refused(client.get("/questions", headers=bearer(key)), 401, "invalid_key", "Authorization")
    assert key[3:] not in str(database.shared.read(lambda c: c.execute(select(api_keys)).all()))


def test_a_configured_admin_key_takes_the_place_of_the_generated_one(
    database, start_replica, monkeypatch
):
    generated = bearer(keyring.ensure_admin_key(database.shared, Settings()).read_text().strip())
    assert start_replica().get("/admin/models", headers=generated).status_code == 401
    monkeypatch.delenv("KTSERVE_ADMIN_KEY")
    ok(start_replica().get("/admin/models", headers=generated))
