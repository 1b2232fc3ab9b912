"""The queue of uploads, and the process that imports one."""

import asyncio
import gzip
import os
from contextlib import ExitStack

from app.storage.control import courses
from tests.readers.test_memory import stray_cell
from tests.support.requests import listed, ok, refused

LOG = "learner_id,question_id,correct\n{},q1,1\n"


def upload(client, content, **params):
    return client.post("/admin/import", content=content, params={"name": "log.csv", **params})


def test_an_upload_goes_to_the_services_database_whatever_the_environment_says(
    sql_backend, start_replica, monkeypatch, tmp_path
):
    client = start_replica()
    monkeypatch.setenv("KTSERVE_DATA_DIR", str(tmp_path / "other"))
    monkeypatch.setenv("KTSERVE_DATABASE_URL", f"sqlite:///{tmp_path}/other.db")
    ok(upload(client, LOG.format("Łukasz").encode("cp1250"), encoding="windows-1250"))
    assert len(listed(client, "Łukasz")) == 1


def test_one_process_reads_and_imports_an_upload_within_the_limit_on_memory(
    embedded, monkeypatch, tmp_path
):
    starts = tmp_path / "starts"
    (tmp_path / "sitecustomize.py").write_text(
        f"with open({str(starts)!r}, 'a') as file: file.write('.')\n"
        "from ingest import isolation\n"
        "isolation.MIN_MEMORY = 400_000_000\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert ok(upload(embedded, gzip.compress(LOG.format("l1").encode())))["imported"] == 1
    assert starts.read_text() == "."
    detail = refused(upload(embedded, stray_cell()), 422, "import_refused", "body")
    assert detail.startswith("log.csv: reading it takes more memory than its limit of 0.4 GB")


def test_a_course_with_a_full_queue_is_refused_and_another_is_not(embedded):
    embedded.put("/courses/other", json={}).raise_for_status()
    service = embedded.app_state["service"]
    default = service.database.read(courses.find, "default")
    with ExitStack() as queue:
        for _ in range(5):
            queue.enter_context(service.lanes.uploads.admission(default))
        response = upload(embedded, LOG.format("l1"))
        ok(embedded.post("/courses/other/admin/import?name=log.csv", content=LOG.format("l1")))
    refused(response, 503, "overloaded")
    assert int(response.headers["retry-after"]) > 0
    refused(upload(embedded, "x", encoding="klingon"), 422, "invalid_field", "encoding")


def test_an_upload_whose_client_leaves_while_it_waits_is_dropped(embedded):
    async def send(learner, left):
        body = [{"type": "http.request", "body": LOG.format(learner).encode()}]

        async def receive():
            if body:
                return body.pop()
            await left.wait()
            return {"type": "http.disconnect"}

        scope = {
            "type": "http",
            "method": "POST",
            "path": "/admin/import",
            "raw_path": b"/admin/import",
            "query_string": b"name=log.csv",
            "headers": [(b"authorization", embedded.headers["authorization"].encode())],
            "state": embedded.app_state,
        }
        await embedded.app(scope, receive, lambda _: asyncio.sleep(0))

    async def scenario():
        left = asyncio.Event()
        left.set()
        lane = embedded.app_state["service"].lanes.uploads
        async with lane.slot("another course", asyncio.Future()):
            await send("l2", left)
        await send("l1", asyncio.Event())

    embedded.portal.call(scenario)
    assert (len(listed(embedded, "l1")), len(listed(embedded, "l2"))) == (1, 0)
