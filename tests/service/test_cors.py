"""Calls from pages on other origins."""

import pytest

from app.settings import Settings
from app.storage.control import keys
from models.errors import UserError
from tests.support.requests import answer

APP, ALLOWED = "https://app.example", "access-control-allow-origin"
PREFLIGHT = {
    "Access-Control-Request-Method": "POST",
    "Access-Control-Request-Headers": "authorization,content-type",
}


@pytest.mark.parametrize(
    ("typed", "origins"),
    [
        (" ", []),
        (" HTTPS://App.Example/ , http://localhost:3000/,", [APP, "http://localhost:3000"]),
        ("https://app.example:443 http://[::1]:80\n", [APP, "http://[::1]"]),
        ("https://école.example", ["https://xn--cole-9oa.example"]),
        ("Capacitor://Localhost/", ["capacitor://localhost"]),
    ],
)
def test_origins_are_read_as_a_browser_sends_them(monkeypatch, typed, origins):
    monkeypatch.setenv("KTSERVE_CORS_ORIGINS", typed)
    assert list(Settings().cors_origins) == origins


@pytest.mark.parametrize(
    "typed",
    [
        *("*", "null", "app.example", "localhost:3000", "https://*.example", "file:///"),
        *(f"{APP}/quiz", f"{APP}?a", f"{APP}:99999", f"{APP};{APP}", f'["{APP}"]'),
    ],
)
def test_what_is_no_origin_is_named(monkeypatch, typed):
    monkeypatch.setenv("KTSERVE_CORS_ORIGINS", f"{APP},{typed}")
    with pytest.raises(UserError) as refusal:
        Settings()
    assert str(refusal.value).startswith(f"KTSERVE_CORS_ORIGINS: {typed!r} is not an origin.")


@pytest.mark.parametrize(
    ("setting", "origin", "allowed"), [(APP, APP, APP), (APP, f"{APP}.org", None), ("", APP, None)]
)
def test_only_a_configured_origin_may_read_replies_and_errors(
    start_replica, monkeypatch, setting, origin, allowed
):
    monkeypatch.setenv("KTSERVE_CORS_ORIGINS", setting)
    monkeypatch.setattr(keys, "listing", lambda _: 1 / 0)
    client = start_replica()
    client.headers["Origin"] = origin
    replies = [
        client.post("/interactions", json=answer()),
        client.post("/interactions", json={}),
        client.post("/interactions", json=answer(), headers={"Authorization": "Bearer wrong"}),
        client.get("/courses"),
        client.get("/nowhere"),
        client.get("/admin/keys"),
    ]
    assert [reply.status_code for reply in replies] == [200, 422, 401, 200, 404, 500]
    replies.append(client.options("/interactions", headers=PREFLIGHT))
    assert replies[-1].is_success == bool(allowed)
    assert {reply.headers.get(ALLOWED) for reply in replies} == {allowed}
    assert not any("access-control-allow-credentials" in reply.headers for reply in replies)
