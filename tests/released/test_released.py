"""What each release stored opens whole. Only HTTP and the command line are used."""

import json
import tarfile
from itertools import product
from unicodedata import normalize
from urllib.parse import quote

import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from tests.released import sent
from tests.released.frozen import (
    BACKENDS,
    RELEASES,
    STORED,
    assert_same_facts,
    assert_same_predictions,
    bearer,
    service_on,
    unpacked,
)
from tests.support.processes import ktserve
from tests.support.requests import learner_path, listed, ok, post, refused


@pytest.fixture(scope="module", params=list(product(RELEASES, BACKENDS)), ids="-".join)
def released(request):
    """Tests share it, and change nothing in it."""
    with service_on(*request.param, request) as service:
        yield service


def assert_unchanged(released):
    for path, frozen in released.replies.items():
        if path.startswith("/learners"):
            assert_same_facts(ok(released.client.get(path)), frozen, path)


def statuses(client, answers):
    return {post(client, answer)["status"] for answer in answers}


def send_statements(client, statements):
    ok(client.post("/xapi/statements", json=statements, headers=sent.XAPI_HEADERS))


def upload(client, text, **options):
    summary = ok(client.post("/admin/import", params={"name": "log.csv", **options}, content=text))
    return summary["imported"], summary["duplicates"]


def test_every_fact_is_found(released):
    # Why a job waits is not stored: it says whether a worker is running now.
    (waiting,) = (
        job for job in released.replies["/admin/jobs"]["jobs"] if job["status"] == "queued"
    )
    del waiting["reason"]
    for path, frozen in released.replies.items():
        assert_same_facts(ok(released.client.get(path)), frozen, path)


def test_the_pinned_model_gives_the_same_predictions(released):
    assert_same_predictions(released.client, released.predictions)


def test_keys_keep_their_rights(released):
    listing = ktserve("keys", "list", "--json", **released.environment).stdout
    assert_same_facts(json.loads(listing), released.listed_keys, "keys list")

    def allowed(name):
        headers, client = bearer(released.keys[name]), released.client
        return [
            client.get("/learners/ada/interactions", headers=headers).status_code,
            client.get("/learners/dee/interactions", headers=headers).status_code,
            client.post("/interactions", json=sent.ANSWERS[0], headers=headers).status_code,
            client.get("/admin/models", headers=headers).status_code,
        ]

    assert allowed("revoked") == [401, 401, 401, 401]
    assert allowed("limited") == [200, 403, 403, 403]
    assert allowed("read") == [200, 200, 403, 403]
    assert allowed("write") == [200, 200, 200, 403]
    assert allowed("admin") == [200, 200, 200, 200]


def test_repeated_answers_are_duplicates_and_undo_nothing(released):
    answers = [*sent.ANSWERS, *sent.LATER_ANSWERS, sent.ERASED_WITHOUT_ID, *released.dated_ahead]
    assert statuses(released.client, answers) == {"duplicate"}
    other_content = sent.ANSWERS[0] | {"correct": False}
    assert released.client.post("/interactions", json=other_content).status_code == 409
    assert_unchanged(released)


def test_repeated_and_voided_statements_do_not_count(released):
    # Without the voidings, which would hide an answer that had come back.
    answers = [each for each in sent.STATEMENTS if "result" in each]
    send_statements(released.client, [*answers, sent.VOIDED_BEFOREHAND])
    assert_unchanged(released)


def test_repeated_files_are_duplicates_and_an_extension_adds_only_its_new_rows(released):
    client = released.client
    assert upload(client, sent.timed_file()) == (0, 165)
    assert upload(client, sent.UNTIMED_FILE) == (0, 5)
    assert upload(client, sent.EXTENDED_FILE + "dee,q5,0\n", dry_run=True) == (1, 7)
    assert_unchanged(released)


def test_equivalent_spellings_are_merged_and_repeats_in_either_are_duplicates(released):
    client = released.client

    def events(learner):
        return [answer["event_id"] for answer in listed(client, learner)]

    def odd(path, rows, *fields):
        found = ok(client.get(path))[rows]
        chosen = (row for row in found if row[fields[0]].startswith(sent.ODD))
        return {row[fields[0]]: row[fields[1]] for row in chosen}

    for form in ("NFD", "NFC"):
        answers = json.loads(normalize(form, json.dumps(sent.ODD_ANSWERS, ensure_ascii=False)))
        assert statuses(client, answers) == {"duplicate"}
        assert upload(client, normalize(form, sent.ODD_FILE)) == (0, 2)
    send_statements(client, [sent.ODD_STATEMENT])

    composed, decomposed = sent.LEARNER_BOTH_WAYS
    assert odd("/learners", "learners", "learner_id", "interactions") == {
        "odd-Zo\u00eb": 2,
        composed: 4,
        "odd-Ann@school.example": 1,
        "odd-No\u00ebl": 2,
    }
    assert events(composed) == events(decomposed) == ["j1", "j2", "j3", "under-both"]
    assert events(sent.DECOMPOSED_LEARNER) == ["odd-\u00e9preuve", "z2"]
    assert events(sent.DECOMPOSED_ERASED) == []
    assert odd("/questions", "questions", "question_id", "skills") == {
        "odd-caf\u00e9": ["odd-g\u00e9o"],
        "odd-tagged": ["odd-g\u00e9o"],
        # In 0.1.0 these were two questions, and each got the tags of its first answer.
        sent.QUESTION_BOTH_WAYS[0]: ["s0", "s1"] if released.release == "0.1.0" else ["s0"],
    }
    teacher = bearer(released.keys["odd-limited"])
    group = ok(client.get(f"/groups/{quote(sent.DECOMPOSED_GROUP)}", headers=teacher))
    assert set(group["learner_ids"]) == {"odd-Zo\u00eb", composed}
    ok(client.get(learner_path(sent.DECOMPOSED_LEARNER, "/interactions"), headers=teacher))
    assert_same_predictions(client, released.odd_predictions)


@pytest.mark.usefixtures("learning_off")
@pytest.mark.parametrize("release", RELEASES)
def test_starter_and_a_bundle_of_each_model_give_the_same_predictions(release, embedded, tmp_path):
    frozen = json.loads(unpacked(release, "bundles.json"))
    with tarfile.open(STORED / release / "bundles.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    ok(embedded.put("/questions", json=frozen["bank"]))
    post(embedded, sent.HISTORY + sent.EXTRAS_HISTORY)
    for model, replies in frozen["predictions"].items():
        if model != "starter":
            added = CliRunner().invoke(cli, ["models", "add", str(tmp_path / model), "--activate"])
            assert added.exit_code == 0, added.output
        assert_same_predictions(embedded, replies)


def test_a_question_that_was_answered_cannot_be_deleted(released):
    client = released.client
    learner = next(each for each in ok(client.get("/learners"))["learners"] if each["interactions"])
    question_id = listed(client, learner["learner_id"])[0]["question_id"]
    response = client.delete(f"/questions/{quote(question_id, safe='')}")
    refused(response, 409, "question_answered", "question_id")
