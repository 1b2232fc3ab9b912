"""Registering an LMS, the service's own key, and the calls that it makes to an LMS."""

import asyncio
import time

import flask
import jwt
import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from app.lti import outgoing, signing
from app.storage.control.lti import Registration
from tests.support.imports import run
from tests.support.lms import Lms
from tests.support.requests import ok, refused

MOODLE = {
    "issuer": "https://lms.example",
    "client_id": "Xy7",
    "deployment_id": "3",
    "login_url": "https://lms.example/mod/lti/auth.php",
    "keys_url": "https://lms.example/mod/lti/certs.php",
    "token_url": "https://lms.example/mod/lti/token.php",
}


@pytest.fixture
def api(sql_backend, start_replica):
    return start_replica()


def test_a_registration_is_listed_removed_and_audited(api):
    pasted = {"deployment_id": 3, "client_id": " Xy7\n", "keys_url": f" {MOODLE['keys_url']} "}
    made = ok(api.post("/admin/lti", json=MOODLE | pasted), 201)
    assert made.items() >= MOODLE.items()
    assert ok(api.get("/admin/lti")) == {"registrations": [made]}
    path = f"/admin/lti/{made['registration_id']}"
    assert api.delete(path).status_code == 204
    refused(api.delete(path), 404, "unknown_registration", "registration_id")
    assert ok(api.get("/admin/lti")) == {"registrations": []}
    entries = ok(api.get("/admin/audit"))["entries"][:2]
    assert [(each["action"], each["details"]["client_id"]) for each in entries] == [
        ("lms_removed", "Xy7"),
        ("lms_registered", "Xy7"),
    ]


def test_a_deployment_belongs_to_one_course_and_goes_with_it(api):
    ok(api.put("/courses/a"), 201)
    made = ok(api.post("/courses/a/admin/lti", json=MOODLE), 201)
    refused(api.post("/admin/lti", json=MOODLE), 409, "already_registered", "deployment_id")
    ok(api.delete(f"/admin/lti/{made['registration_id']}"), 404)
    ok(api.put("/courses/b", json={"copy_from": "a"}), 201)
    for prefix in ("", "/courses/b"):
        assert ok(api.get(f"{prefix}/admin/lti")) == {"registrations": []}
    ok(api.post("/admin/lti", json=MOODLE | {"deployment_id": "4"}), 201)
    assert api.delete("/courses/a?confirm=a").status_code == 204
    ok(api.post("/admin/lti", json=MOODLE), 201)


def test_an_address_must_be_https_and_canvas_needs_its_site(embedded):
    for field in ("login_url", "keys_url", "token_url", "site_url"):
        for address in (
            "http://lms.example/keys",
            "http://localhost.lms.example/",
            "lms.example",
            "javascript:alert(1)",
            "https://admin:secret@lms.example/",
        ):
            response = embedded.post("/admin/lti", json=MOODLE | {field: address})
            assert "https://" in refused(response, 422, "invalid_field", field)
    canvas = MOODLE | {"issuer": "https://canvas.instructure.com"}
    refused(embedded.post("/admin/lti", json=canvas), 422, "invalid_field", "site_url")
    ok(embedded.post("/admin/lti", json=canvas | {"site_url": "https://school.example"}), 201)


def test_the_commands_add_list_and_remove(sqlite_file):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in MOODLE.items()]
    wrong = CliRunner().invoke(cli, ["lti", "add", *options, "--site-url=http://lms.example"])
    assert (wrong.exit_code, "https://" in wrong.output) == (2, True)
    made = run("lti", "add", *options, "--name=Moodle")
    assert made.items() >= MOODLE.items()
    assert run("lti", "list") == [made]
    assert CliRunner().invoke(cli, ["lti", "remove", made["registration_id"]]).exit_code == 0
    assert run("lti", "list") == []


def test_all_replicas_publish_the_one_key_that_signs_and_not_its_secret(database, start_replica):
    first, second = (
        ok(start_replica().get("/lti/jwks", headers={"Authorization": ""})) for _ in range(2)
    )
    assert first == second
    (key,) = first["keys"]
    assert key.keys() == {"kty", "n", "e", "kid", "alg", "use"}
    signed = signing.sign(database.shared, {"sub": "Xy7"})
    assert jwt.get_unverified_header(signed)["kid"] == key["kid"]
    assert jwt.decode(signed, jwt.PyJWK(key), ["RS256"]) == {"sub": "Xy7"}


def call(*arguments, **options):
    return asyncio.run(outgoing.call(*arguments, **options))


def registration_of(lms):
    return Registration(**dict.fromkeys(Registration._fields) | lms.registration())


def test_a_call_goes_to_a_registered_origin_and_nowhere_else(lms, monkeypatch):
    registration = registration_of(lms)
    with Lms() as other:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert call(registration, lms.jwks_url).json["keys"]
        host = other.url.removeprefix("http://")
        for url in (other.jwks_url, f"{lms.url}@{host}/jwks", f"{lms.url}\\@{host}/jwks"):
            with pytest.raises(outgoing.LmsError, match="not registered"):
                call(registration, url)
        lms.replies["/jwks"] = lambda: flask.redirect(other.jwks_url)
        with pytest.raises(outgoing.LmsError, match="status 302"):
            call(registration, lms.jwks_url)
        assert other.requests == []


def trickle():
    for _ in range(20):
        yield " "
        time.sleep(0.1)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda: "<html>Log in</html>", "JSON object"),
        (lambda: "[]", "JSON object"),
        (lambda: {"keys": "x" * 2000}, "more than 1,000 bytes"),
        (trickle, "did not reply within"),
    ],
)
def test_a_reply_is_bounded_json(lms, monkeypatch, reply, cause):
    monkeypatch.setattr(outgoing, "TIMEOUT_SECONDS", 0.5 if reply is trickle else 15)
    lms.replies["/jwks"] = reply
    with pytest.raises(outgoing.LmsError, match=cause):
        call(registration_of(lms), lms.jwks_url, max_bytes=1000)


def test_a_courses_admin_cannot_choose_what_the_service_calls(embedded):
    key = ok(embedded.post("/admin/keys", json={"role": "admin", "courses": ["default"]}), 201)
    own = {"Authorization": f"Bearer {key['key']}"}
    reply = embedded.post("/admin/lti", json=MOODLE, headers=own)
    refused(reply, 403, "outside_courses", "Authorization")
    assert ok(embedded.get("/admin/lti", headers=own)) == {"registrations": []}
