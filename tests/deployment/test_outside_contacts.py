"""No process contacts what the operator did not configure. Attempts are stopped, not made."""

import os
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from tests.support.lms import ROSTER_CLAIM, TEACHER, Lms
from tests.support.processes import Api, ktserve
from tests.support.requests import finished, ok, post_log, read
from tests.support.servers import wait_until
from training.data.simulate import simulate_course

# Python runs this first in every process. ONNX Runtime's uploader is native code that no hook
# sees, so the import that would start it is stopped instead.
SITECUSTOMIZE = """
import os, sys
from pathlib import Path

def note(line):
    with Path(__file__).with_name("notes").open("a") as notes:
        print(line, file=notes)

def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        allowed = os.environ.get("ORT_DISABLE_TELEMETRY") == "1"
        note("onnxruntime without telemetry" if allowed else "onnxruntime with telemetry")
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        allowed = arguments[1][0] == "127.0.0.1"
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        allowed = arguments[0] == "127.0.0.1"
    else:
        return
    if not allowed:
        note(f"stopped {event} {arguments[:2]}")
        raise PermissionError(event)

sys.addaudithook(watch)
"""


@pytest.fixture
def notes(tmp_path, monkeypatch):
    """Gives what the processes that the test starts have noted."""
    (tmp_path / "sitecustomize.py").write_text(SITECUSTOMIZE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.delenv("AWS_EC2_METADATA_DISABLED", raising=False)
    return lambda: set((tmp_path / "notes").read_text().splitlines())


@pytest.fixture
def outside():
    """The URL of a server on loopback that refuses everything, and the paths asked of it."""
    paths = []

    class Refusing(BaseHTTPRequestHandler):
        def refuse(self):
            paths.append(self.path)
            self.send_error(403)

        do_GET = do_HEAD = do_POST = do_PUT = refuse  # noqa: N815

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}", paths
        server.shutdown()


def test_serving_importing_and_retraining_contact_nothing(notes, outside):
    url, paths = outside
    # What a platform may set for all of its programs.
    inherited = {"FASTAPI_OTEL_AUTO_CONFIGURE": "true", "OTEL_EXPORTER_OTLP_ENDPOINT": url}
    with Api(**inherited) as api:
        post_log(api.client, simulate_course(learners=40, questions=20, answers=15))
        log = "learner_id,question_id,correct\nada,q1,1\n"
        ok(api.client.post("/admin/import", params={"name": "log.csv"}, content=log))
        request = {"model": "qdkt", "settings": {"epochs": 1, "units": 4}}  # uses gensim too
        job = ok(api.client.post("/admin/retrain", json=request), 202)
        assert finished(api.client, job["job_id"])["status"] == "succeeded"
        read(api.client)
        api.stop()
    assert notes() == {"onnxruntime without telemetry"}
    assert paths == []


def test_a_launch_contacts_only_the_registered_lms(notes, outside):
    url, paths = outside
    with Lms() as lms, Api(http_proxy=url, ALL_PROXY=url, no_proxy="", NO_PROXY="") as api:
        lms.add_course("7a", "Maths 7A").enrol("2", roles=[TEACHER])
        lms.add_tool(api.client)
        site = lms.url.replace("localhost", "127.0.0.1")
        lms.jwks_url, lms.token_url = f"{site}/jwks", f"{site}/token"
        ok(api.client.post("/admin/lti", json=lms.registration() | {"site_url": site}), 201)
        assert lms.requests == []
        lms.claims = {ROSTER_CLAIM: {"context_memberships_url": f"{url}/members"}}
        assert lms.launch(api.client, "7a", "2").status_code == 303
        wait_until(lambda: "not registered" in api.output(), "the roster's refusal")
        api.stop()
    assert "/jwks" in lms.requests
    assert notes() == {"onnxruntime without telemetry"}
    assert paths == []


@pytest.mark.parametrize("wants_role", [False, True])
def test_the_metadata_service_is_asked_for_credentials_only_on_request(
    notes, outside, bundle_of, tmp_path, monkeypatch, wants_role
):
    url, paths = outside
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    if wants_role:
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "false")
    ktserve(
        *("models", "add", bundle_of("logistic")),
        status=1,
        KTSERVE_BUNDLE_URL="s3://school/bundles",
        AWS_ENDPOINT_URL=url,
        AWS_EC2_METADATA_SERVICE_ENDPOINT=url,
        HOME=str(tmp_path),
    )
    assert any(path.startswith("/latest/") for path in paths) == wants_role
    assert notes() == {"onnxruntime without telemetry"}
