"""What a login and a launch refuse, and the nearest cases that they accept."""

import base64
import hmac
import html
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import jwt
import pytest
from joserfc.jwk import RSAKey
from sqlalchemy import func, select

from app.lti import key_sets
from app.storage import schema
from tests.support.lms import CLAIM, LEARNER, TEACHER, key_pair
from tests.support.requests import answer, ok

HOST = "https://kt.example"
VOCABULARY = "http://purl.imsglobal.org/vocab/lis/v2/"


def register(client, lms, prefix=""):
    return ok(client.post(f"{prefix}/admin/lti", json=lms.registration()), 201)["registration_id"]


@pytest.fixture
def tool(sqlite_file, start_replica, lms, monkeypatch):
    """It is both the admin's client and a browser, since a launch takes no notice of a key."""
    monkeypatch.setattr(key_sets, "PAUSE_SECONDS", 0)
    return connected(start_replica(), lms)


def connected(client, lms):
    client.base_url, client.follow_redirects = HOST, False
    lms.add_tool(client)
    register(client, lms)
    return client


def reason(response):
    assert response.status_code >= 400
    assert response.headers["content-type"].startswith("text/html")
    assert "ticket" not in response.text + str(response.headers)
    return re.search(r"reason: <code>(\w+)", response.text)[1]


def session(client, launched):
    """The header of the session that a launch led to."""
    assert launched.status_code == 303, launched.text
    ticket = launched.headers["location"].partition("#ticket=")[2]
    token = ok(client.post("/session", headers={"Authorization": f"Bearer {ticket}"}))["token"]
    return {"Authorization": f"Bearer {token}"}


def rights(client, launched):
    return ok(client.get("/session", headers=session(client, launched)))


@pytest.fixture
def launch_with(tool, lms):
    """The LMS's launch with other claims, or None for none. Signing here is far quicker."""
    sample = lms.authenticate(tool, "7a", "11")["id_token"]
    header = jwt.get_unverified_header(sample)
    usual = jwt.decode(sample, options={"verify_signature": False}) | {CLAIM + "roles": [TEACHER]}
    key = RSAKey.import_key(key_pair(0)[0]).private_key
    lms.replies["/token"] = lambda: ("no roster is needed", 503)

    def launch(changes):
        asked = httpx2.URL(tool.get("/lti/login", params=login(lms)).headers["location"]).params
        claims = usual | {"nonce": asked["nonce"]} | changes
        kept = {name: value for name, value in claims.items() if value is not None}
        form = {"id_token": jwt.encode(kept, key, "RS256", header), "state": asked["state"]}
        return tool.post("/lti/launch", data=form)

    return launch


def login(lms, **changes):
    return {"iss": lms.issuer, "login_hint": "2", "target_link_uri": f"{HOST}/lti/launch"} | changes


def test_a_launch_with_a_wrong_claim_is_refused(tool, lms, launch_with):
    now, ours = int(time.time()), lms.client_id
    for claims, expected in [
        ({"iss": "https://other.example"}, "unregistered"),
        ({"aud": "other", "azp": None}, "unregistered"),
        ({"aud": "other", "azp": ours}, "unregistered"),
        ({"aud": ours, "azp": "other"}, "unregistered"),
        ({"aud": [ours, "other"], "azp": "other"}, "unregistered"),
        ({"aud": [ours, "other"], "azp": None}, "unregistered"),
        ({CLAIM + "deployment_id": "9"}, "unregistered"),
        ({CLAIM + "deployment_id": None}, "unsupported"),
        ({CLAIM + "message_type": "LtiDeepLinkingRequest"}, "unsupported"),
        ({CLAIM + "version": "1.1"}, "unsupported"),
        ({CLAIM + "context": None}, "no_context"),
        ({CLAIM + "roles": TEACHER}, "unsupported"),
        ({"sub": None}, "unsupported"),
        ({"exp": None}, "unsupported"),
        ({"nonce": None}, "unsupported"),
        ({"nonce": "0" * 64}, "other_browser"),
        ({"iat": now - 200, "exp": now - 100}, "expired"),
        ({"iat": now - 3600, "exp": now + 3600}, "expired"),
        ({"iat": now + 3600, "exp": now + 7200}, "expired"),
        ({"nbf": now + 3600}, "expired"),
    ]:
        assert reason(launch_with(claims)) == expected, claims
    assert ok(tool.get("/groups"))["groups"] == []
    for claims in (
        {"aud": [ours], "azp": None},
        {"aud": ["other", ours], "azp": ours},
        {"iat": now + 30},
    ):
        assert launch_with(claims).status_code == 303, claims


def encoded(part):
    content = part if isinstance(part, bytes) else json.dumps(part).encode()
    return base64.urlsafe_b64encode(content).decode().rstrip("=")


def test_a_launch_that_the_lms_did_not_sign_is_refused(tool, lms):
    form = lms.authenticate(tool, "7a", "11")
    head, body, signature = form["id_token"].split(".")
    header, claims = (json.loads(base64.urlsafe_b64decode(part + "==")) for part in (head, body))
    promoted = encoded(claims | {CLAIM + "roles": [TEACHER]})
    shared = f"{encoded(header | {'alg': 'HS256'})}.{body}"
    with_public_key = hmac.digest(key_pair(0)[1].encode(), shared.encode(), "sha256")
    for token, expected in [
        (f"{head}.{promoted}.{signature}", "bad_signature"),
        (f"{head}.{body}.", "bad_signature"),
        (f"{encoded(header | {'alg': 'none'})}.{body}.", "bad_signature"),
        (f"{shared}.{encoded(with_public_key)}", "bad_signature"),
        (f"{encoded(header | {'alg': ['RS256']})}.{body}.{signature}", "bad_signature"),
        (f"{encoded(header | {'crit': 1})}.{body}.{signature}", "bad_signature"),
        (f"{encoded({'alg': 'RS256', 'kid': [], 'jku': lms.url})}.{body}.", "bad_signature"),
        (f"{encoded(['alg'])}.{body}.{signature}", "not_a_launch"),
        (f"{head}.{encoded([])}.{signature}", "unsupported"),
        ("é.é.é", "not_a_launch"),
        ("x" * 100_000, "too_large"),
    ]:
        assert reason(tool.post("/lti/launch", data=form | {"id_token": token})) == expected, token
    assert set(lms.requests) == {"/auth", "/jwks"}
    assert tool.post("/lti/launch", data=form).status_code == 303
    lms.forged = True
    assert reason(lms.launch(tool, "7a", "2")) == "bad_signature"


def test_a_launch_counts_once_on_whichever_replica(sql_backend, start_replica, lms):
    replicas = [connected(start_replica(), lms), start_replica()]
    form = lms.authenticate(replicas[0], "7a", "11", method="POST")
    ((name, secret),) = replicas[0].cookies.items()

    def send(client):
        headers = {"Cookie": f"{name}={secret}"}
        return client.post("/lti/launch", data=form, headers=headers, follow_redirects=False)

    assert send(replicas[1]).status_code == 303
    assert [reason(send(each)) for each in replicas] == ["replayed"] * 2


def test_a_launch_counts_only_in_the_browser_that_began_it(tool, lms):
    theirs = lms.authenticate(tool, "7a", "2")
    (name,) = tool.cookies
    tool.cookies.clear()
    assert reason(tool.post("/lti/launch", data=theirs)) == "other_browser"
    guessed = {"Cookie": f"{name}={theirs['state']}"}
    assert reason(tool.post("/lti/launch", data=theirs, headers=guessed)) == "other_browser"
    first, second = (lms.authenticate(tool, "7a", "11") for _ in range(2))
    for form in (theirs, theirs | {"state": first["state"]}):
        assert reason(tool.post("/lti/launch", data=form)) == "other_browser"
    for form in (first, second):  # two at once
        assert tool.post("/lti/launch", data=form).status_code == 303
    assert not tool.cookies


def test_a_learner_reads_themselves_and_not_the_class(tool, lms):
    teacher, own = (session(tool, lms.launch(tool, "7a", user)) for user in ("2", "11"))
    (group,) = ok(tool.get("/session", headers=teacher))["groups"]
    ada = ok(tool.get("/session", headers=own))["learner_id"]
    ok(tool.post("/interactions", json=[answer(each) for each in (ada, "12", "outsider")]))
    for headers in (teacher, own):
        ok(tool.get(f"/learners/{ada}/skills", headers=headers))
        ok(tool.get("/learners/outsider/skills", headers=headers), 403)
        ok(tool.post("/interactions", json=answer(ada), headers=headers), 403)
        ok(tool.get("/admin/lti", headers=headers), 403)
    for path, query in [("/reports/class", {"group": group}), ("/learners", {}), ("/groups", {})]:
        ok(tool.get(path, params=query, headers=teacher))
        ok(tool.get(path, params=query, headers=own), 403)
    ok(tool.get("/learners/12/skills", headers=own), 403)


def test_only_a_role_in_the_course_makes_a_teacher(tool, launch_with):
    elsewhere = [
        VOCABULARY + role
        for role in ("institution/person#Instructor", "system/person#Administrator")
    ]
    assistant = VOCABULARY + "membership/Instructor#TeachingAssistant"
    for roles, is_teacher in [
        ([assistant], True),
        (["Instructor"], True),
        ([LEARNER, TEACHER], True),
        ([LEARNER, *elsewhere], False),
        ([VOCABULARY + "membership/Learner#Instructor"], False),
    ]:
        given = rights(tool, launch_with({CLAIM + "roles": roles}))
        assert (given["role"], given["learner_id"] is None) == ("read", is_teacher), roles
    for roles in ([], elsewhere, [VOCABULARY + "membership#Mentor"]):
        assert reason(launch_with({CLAIM + "roles": roles})) == "no_role"


def test_each_deployment_opens_its_own_course_until_it_is_removed(sql_backend, start_replica, lms):
    tool = connected(start_replica(), lms)
    ok(tool.put("/courses/a&b"), 201)
    staying = session(tool, lms.launch(tool, "7a", "11"))
    lms.deployment_id = "2"
    registration_id = register(tool, lms, "/courses/a&b")
    launched = lms.launch(tool, "7a", "11")
    assert launched.headers["location"].startswith("../?course=a%26b#")
    own, under_way = session(tool, launched), lms.authenticate(tool, "7a", "11")
    assert ok(tool.get("/session", headers=own))["courses"] == ["a&b"]
    assert tool.delete(f"/courses/a&b/admin/lti/{registration_id}").status_code == 204
    ok(tool.get("/session", headers=own), 401)
    assert reason(tool.post("/lti/launch", data=under_way)) == "unregistered"
    register(tool, lms, "/courses/a&b")
    ok(tool.get("/session", headers=own), 401)
    ok(tool.get("/session", headers=staying))


def test_new_keys_are_fetched_and_withdrawn_ones_stop_counting(tool, lms, monkeypatch):
    def launch(form=None):
        return tool.post("/lti/launch", data=form or lms.authenticate(tool, "7a", "11"))

    assert launch().status_code == launch().status_code == 303
    assert lms.requests.count("/jwks") == 1
    old = [lms.authenticate(tool, "7a", "11") for _ in range(2)]
    lms.rotate_keys(keep_old=True)
    assert launch().status_code == launch(old[0]).status_code == 303
    assert lms.requests.count("/jwks") == 2

    last = lms.authenticate(tool, "7a", "11")
    lms.rotate_keys()
    later = time.monotonic() + key_sets.TRUST_SECONDS
    monkeypatch.setattr(key_sets, "monotonic", lambda: later)
    assert [reason(launch(each)) for each in (last, old[1])] == ["bad_signature"] * 2
    assert launch().status_code == 303


def test_unknown_keys_share_a_fetch_and_an_outage_is_named(tool, lms, monkeypatch):
    monkeypatch.setattr(key_sets, "PAUSE_SECONDS", 0.5)
    form = lms.authenticate(tool, "7a", "11")
    rest = form["id_token"].partition(".")[2]

    def with_unknown_key(number):
        token = f"{encoded({'alg': 'RS256', 'kid': str(number)})}.{rest}"
        return reason(tool.post("/lti/launch", data=form | {"id_token": token}))

    began = time.monotonic()
    with ThreadPoolExecutor(20) as pool:
        assert set(pool.map(with_unknown_key, range(20))) == {"bad_signature"}
    assert lms.requests.count("/jwks") <= min(10, 1 + (time.monotonic() - began) / 0.5)
    lms.replies["/jwks"] = lambda: ("down", 503)
    assert with_unknown_key(0) == "lms_unavailable"
    assert tool.post("/lti/launch", data=form).status_code == 303


def test_a_login_stores_nothing_and_goes_only_to_the_registered_address(
    database, start_replica, lms
):
    def sizes(connection):
        counts = (
            select(func.count()).select_from(table) for table in schema.metadata.sorted_tables
        )
        return [connection.scalar(each) for each in counts]

    tool = connected(start_replica(), lms)
    before = database.shared.read(sizes)
    for target, return_to in [
        (f"{HOST}/kt/lti/launch?x=1", f"{HOST}/kt/lti/launch"),
        (f"{HOST}:8443/", f"{HOST}:8443/lti/launch"),
        ("http://127.0.0.1:8000/lti/launch", "http://127.0.0.1:8000/lti/launch"),
    ]:
        # As a proxy that ends TLS and changes the host passes it on.
        asked = login(lms, target_link_uri=target, lti_message_hint='{"a": "b&c"}')
        response = tool.post("http://upstream/lti/login", data=asked)
        url = httpx2.URL(response.headers["location"])
        assert str(url).startswith(f"{lms.auth_url}?")
        assert url.params["redirect_uri"] == return_to
        assert url.params["lti_message_hint"] == asked["lti_message_hint"]
        cookie = response.headers["set-cookie"]
        assert ("Secure; SameSite=None" in cookie) == target.startswith("https")
    for asked, expected in [
        (login(lms, iss="https://other.example"), "unregistered"),
        (login(lms, client_id="other"), "unregistered"),
        (login(lms, iss="\0"), "not_a_launch"),
        (login(lms, target_link_uri="http://kt.example/lti/launch"), "needs_https"),
        (login(lms, login_hint="x" * 100_000), "too_large"),
        ({}, "not_a_launch"),
    ]:
        assert reason(tool.post("/lti/login", data=asked)) == expected
    assert database.shared.read(sizes) == before


def test_pages_keep_text_as_text_and_a_frame_is_offered_a_new_window(tool, lms):
    markup = '"><script>alert(1)</script>'
    refusal = tool.get("/lti/login", params=login(lms, iss=markup))
    assert markup in html.unescape(refusal.text)
    declined = tool.post("/lti/launch", data={"error": markup})
    assert reason(declined) == "lms_refused"
    assert reason(tool.get("/lti/launch")) == "not_a_launch"
    asked = login(lms, login_hint=markup)
    framed = tool.post("/lti/login", data=asked, headers={"Sec-Fetch-Dest": "iframe"})
    assert "<script" not in refusal.text + declined.text + framed.text
    assert not tool.cookies
    link = html.unescape(re.search(r'href="([^"]+)" target="_blank"', framed.text)[1])
    onward = httpx2.URL(tool.get(f"/lti/login{link}").headers["location"])
    assert onward.params["login_hint"] == markup


def test_a_launched_learner_is_not_shown_a_questions_text(tool, lms):
    ok(tool.put("/questions", json=[{"question_id": "exam", "text": "What is 6 * 7?"}]))
    teacher, own = (session(tool, lms.launch(tool, "7a", user)) for user in ("2", "11"))
    at = f"/learners/{ok(tool.get('/session', headers=own))['learner_id']}"
    for headers, text in ((teacher, "What is 6 * 7?"), (own, None)):
        for reply in (
            tool.get(f"{at}/recommendations", headers=headers),
            tool.post(f"{at}/next", headers=headers),
        ):
            assert [each["text"] for each in ok(reply)["recommendations"]] == [text]
