import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID, uuid4

import pytest
import tincan

from tests.support.imports import run
from tests.support.processes import ADMIN_KEY, Api
from tests.support.requests import chances, listed, metric, ok, read, refused

VERBS = "http://adlnet.gov/expapi/verbs/"
PATH, VERSION = "/xapi/statements", "X-Experience-API-Version"


def statement(learner="l1", success=True, verb="answered", **more):
    return {
        "id": str(uuid4()),
        "actor": {"account": {"homePage": "https://lms.example", "name": learner}},
        "verb": {"id": VERBS + verb},
        "object": {"id": "https://lms.example/q/1", "definition": {"name": {"en": "Why?"}}},
        "result": {"success": success},
        **more,
    }


def voiding(target):
    reference = {"objectType": "StatementRef", "id": target["id"]}
    return statement("teacher", verb="voided", object=reference)


def send(client, body, method="POST", version="1.0.0", **params):
    headers = {"Content-Type": "application/json", **({VERSION: version} if version else {})}
    response = client.request(
        method,
        PATH,
        content=json.dumps(body),
        params=params,
        headers=headers,
        auth=("lms", ADMIN_KEY),
    )
    assert response.headers[VERSION] == "1.0.3"
    return response


def ids(client, learner="l1"):
    return [each["event_id"] for each in listed(client, learner)]


@pytest.mark.usefixtures("learning_off")
def test_a_public_client_library_sends_and_voids():
    with Api("--no-train") as api:
        endpoint = f"{api.url}/xapi/"
        lrs = tincan.RemoteLRS(endpoint=endpoint, username="edx", password=ADMIN_KEY)
        assert lrs.about().content.version == ["1.0.3"]
        put, posted = statement(timestamp="2026-01-01T10:00:00+02:00"), statement(id=None)
        assert lrs.save_statement(put).response.status == 204
        made = lrs.save_statement(posted).content.id
        batch = [statement(success=False), statement(verb="experienced"), put]
        assert lrs.save_statements(batch).success
        assert ids(api.client) == [put["id"], str(made), batch[0]["id"]]
        assert listed(api.client)[0]["timestamp"] == "2026-01-01T08:00:00Z"

        assert lrs.save_statement(voiding(put)).success
        assert chances(api.client, "l1", "any") == [0.5]
        assert lrs.save_statement(put | {"result": {"success": False}}).response.status == 409
        assert lrs.retrieve_statement(put["id"]).response.status == 405
        stranger = tincan.RemoteLRS(endpoint=endpoint, username="edx", password="wrong")
        assert stranger.save_statement(put).response.status == 401


def test_other_statements_get_ids_and_are_counted_as_ignored(embedded):
    before = metric(embedded, "ktserve_statements_total", kind="ignored")
    batch = [statement(verb="completed", id=None), statement(), statement(result={})]
    given = ok(send(embedded, batch))
    assert UUID(given[0])
    assert given[1:] == [batch[1]["id"], batch[2]["id"]]
    assert ids(embedded) == [given[1]]
    assert metric(embedded, "ktserve_statements_total", kind="ignored") == before + 2
    assert ok(embedded.get("/questions"))["questions"][0]["text"] == "Why?"
    assert ok(send(embedded, [])) == []


def test_a_fault_is_a_400_that_names_it_and_stores_nothing(embedded):
    good = statement()
    for version in (None, "0.95", "1.1.0", "2.0.0"):
        refused(send(embedded, good, version=version), 400, "unsupported_version", VERSION)
    for field, bad in (
        ("id", statement(id="7")),
        ("id", good | {"id": good["id"].upper()}),
        ("actor", statement(actor="l1")),
        ("actor", 7),
        ("timestamp", statement(timestamp="9000-01-01T00:00:00Z")),
        ("result.success", statement(success="yes")),
        ("object.objectType", statement(verb="voided")),
    ):
        refused(send(embedded, [good, bad]), 400, "invalid_statement", f"[1].{field}")
    refused(send(embedded, statement("\ud800")), 400, "malformed_json", "body")
    refused(send(embedded, good, method="PUT"), 400, "invalid_field", "statementId")
    refused(send(embedded, good, "PUT", statementId=str(uuid4())), 400, "invalid_statement", "id")
    refused(send(embedded, good, statementid="x"), 400, "invalid_field", "statementid")
    refused(send(embedded, [{}] * 5001), 400, "too_many_statements", "body")
    refused(send(embedded, " " * (12 << 20)), 400, "body_too_large", "body")
    for duration in ("P11Y", "PT1e308S", f"PT{10**308}S"):
        slow = statement(result={"success": True, "duration": duration})
        refused(send(embedded, slow), 400, "invalid_statement", "result.duration")
    assert ids(embedded) == []


def test_a_full_array_of_statements_as_large_as_moodles_is_taken(embedded):
    viewed = [statement(verb="viewed", context={"platform": "x" * 2000}) for _ in range(4999)]
    assert len(ok(send(embedded, [*viewed, statement()]))) == 5000
    assert len(listed(embedded)) == 1


def test_a_duration_of_over_ten_years_is_refused_in_an_answer_as_in_a_statement(embedded):
    slow = {"learner_id": "l1", "question_id": "q", "correct": True, "duration_seconds": 1e308}
    refused(embedded.post("/interactions", json=slow), 422, "invalid_field", "duration_seconds")


def test_basic_auth_opens_no_other_route(embedded):
    refused(embedded.get("/questions", auth=("x", ADMIN_KEY)), 401, "missing_key", "Authorization")
    response = embedded.post(PATH, headers={"Authorization": "Basic ?"})
    assert "Basic" in refused(response, 401, "missing_key", "Authorization")


def test_an_id_is_one_statement_whoever_the_learner(database, embedded):
    first = statement()
    for _ in range(2):
        assert ok(send(embedded, first)) == [first["id"]]
    for changed in (statement("l2", id=first["id"]), statement(success=False, id=first["id"])):
        refused(send(embedded, changed), 409, "event_conflict", "id")
    assert (ids(embedded), ids(embedded, "l2")) == ([first["id"]], [])


@pytest.mark.usefixtures("learning_off")
def test_a_voiding_holds_whether_it_comes_before_with_or_after(client, start_replica):
    other, (early, along, late, kept) = start_replica(), [statement() for _ in range(4)]
    for body in (voiding({"id": early["id"].upper()}), [early, voiding(along), along, late, kept]):
        ok(send(client, body))
    assert read(other, "l1", "q")["interactions"] == 2
    undoing = voiding(late)
    for body in (undoing, voiding(undoing), [early, along, late]):
        ok(send(client, body))
    assert ids(other) == [kept["id"]]
    assert chances(other, "l1", "q") == [pytest.approx(2 / 3)]


def test_a_voiding_that_races_its_target_on_another_replica_holds(database, start_replica):
    replicas = [start_replica(), start_replica()]
    targets = [statement(f"l{n % 2}") for n in range(20)]
    with ThreadPoolExecutor(2) as pool:
        for target in targets:
            list(map(ok, pool.map(send, replicas, [target, voiding(target)])))
    assert ids(replicas[0], "l0") == ids(replicas[0], "l1") == []


def test_an_erased_statement_is_accepted_again_and_leaves_no_trace(database, embedded):
    sent = statement()
    ok(send(embedded, sent))
    ok(embedded.delete("/learners/l1"))
    assert ok(send(embedded, sent)) == [sent["id"]]
    assert ids(embedded) == []
    assert not database.shared.read(lambda c: c.exec_driver_sql("SELECT * FROM statements").all())


def test_a_file_and_the_stream_agree_and_void_each_others_statements(embedded, tmp_path):
    both, streamed, filed, voided_early = (statement() for _ in range(4))
    ok(send(embedded, [both, streamed, voiding(voided_early)]))
    path = tmp_path / "statements.json"
    path.write_text(json.dumps([both, streamed, filed, voided_early, voiding(streamed)]))
    assert run("import", path)["duplicates"] == 1
    assert ids(embedded) == [both["id"], filed["id"]]
    ok(send(embedded, voiding(filed)))
    path.write_text(json.dumps([voiding(both)]))
    run("import", path)
    assert ids(embedded) == []


def test_the_api_loads_no_data_frame_library():
    check = "import sys, app.api.main; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
