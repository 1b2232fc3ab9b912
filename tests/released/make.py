"""Made the fixtures in `stored/`, each folder with the code of its own release and no later one.

    git worktree add --detach ../released cde60b0    # 0.1.0 is 71498f9, and 0.2.0 dd3063f
    PYTHONPATH=../released python tests/released/make.py 0.3.0

`app`, `tests.support` and the `ktserve` command then come from that commit.
"""

import json
import lzma
import os
import sqlite3
import subprocess
import tarfile
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote, urlencode

import sent
from make_bundles import BANK, FIRST, RELEASE, SETTINGS, make_bundles

from tests.support.processes import Api, Process, ktserve
from tests.support.requests import finished, learner_path, ok, post
from tests.support.servers import PostgresServer

if not FIRST:
    import make_courses
if CORRECTS := RELEASE >= "0.3.0":
    import make_corrections

STORED = Path(__file__).with_name("stored") / RELEASE
ERASED = ["erased-http", "erased-xapi", "erased-timed", "erased-untimed", "came-back"]
EVERYWHERE = ["--all-courses"] if RELEASE > "0.3.0" else []
KEYS = {
    "read": ["--role", "read", *EVERYWHERE],
    "write": ["--role", "write", *EVERYWHERE],
    "admin": ["--role", "admin", *EVERYWHERE],
    "limited": ["--role", "read", "--group", "7b"],
    "revoked": ["--role", "write", *EVERYWHERE],
    "odd-limited": ["--role", "read", "--group", sent.DECOMPOSED_GROUP],
}


def send_answers(client):
    retired = {"question_id": "retired", "skills": ["s2"], "text": "½ + ¼?", "retired": True}
    ok(client.put("/questions", json=[*BANK, retired]))
    ok(client.put("/questions", json=[{"question_id": "q0", "text": "1 + 1?"}]))
    for answer in [*sent.ANSWERS, sent.ERASED_WITHOUT_ID, *sent.ODD_ANSWERS]:
        post(client, answer)
    post(client, sent.answer("ben", None, "q1", True))
    without_id = sent.statement(None, sent.account("43"), 2, False, 2)
    for statement in [*sent.STATEMENTS, without_id, sent.ODD_STATEMENT]:
        ok(client.post("/xapi/statements", json=statement, headers=sent.XAPI_HEADERS))
    for text in (sent.timed_file(), sent.UNTIMED_FILE, sent.EXTENDED_FILE, sent.ODD_FILE):
        ok(client.post("/admin/import", params={"name": "log.csv"}, content=text))


def amend(client):
    """Gives the answers that were dated ahead."""
    time = (datetime.now(UTC) + timedelta(hours=20)).isoformat()
    ahead = [
        sent.answer(learner, "withdrawn", "q1", True, timestamp=time)
        for learner in ("ahead", "ahead-then-untimed")
    ]
    post(client, ahead)
    for learner in ("ada", "ben", "ahead", "ahead-then-untimed"):
        client.delete(f"/learners/{learner}/interactions/withdrawn").raise_for_status()
    for learner, event, correct in [
        ("ada", "regraded", 1),
        ("ben", "regraded", 0),
        ("fay", "f1", 0),
    ]:
        ok(client.patch(f"/learners/{learner}/interactions/{event}", json={"correct": correct}))
    groups = {
        "7b": ["ada", "ben", "not-yet", "erased-http"],
        "empty": [],
        sent.DECOMPOSED_GROUP: [sent.DECOMPOSED_LEARNER, *sent.LEARNER_BOTH_WAYS],
    }
    for group, members in groups.items():
        ok(client.put(f"/groups/{quote(group)}", json={"learner_ids": members}))
    for learner in [*ERASED, sent.DECOMPOSED_ERASED]:
        assert ok(client.delete(learner_path(learner)))["erased"]
    ok(client.put("/questions", json=[{"question_id": "retagged", "skills": ["s0"]}]))
    post(client, sent.LATER_ANSWERS)
    return ahead


def run_jobs(client, bundles, environment):
    """Leaves a job of each lasting status, and an earlier model pinned."""

    def retrain(**request):
        return ok(client.post("/admin/retrain", json={"model": "logistic", **request}), 202)[
            "job_id"
        ]

    version = ktserve("models", "add", bundles / "qdkt-plus", **environment).stdout.strip()
    ok(client.post(f"/admin/jobs/{retrain()}/cancel"))
    with Process("worker", **environment):
        assert finished(client, retrain(max_learners=1))["status"] == "failed"
        job = finished(client, retrain(activate=False))
        assert job["status"] == "succeeded", job
    retrain(since=sent.at(0))
    assert ok(client.post(f"/admin/models/{version}/activate"))["pinned"]


def predictions(client, learners, questions, course=""):
    """Replies by path, for the moment of the last answer and for a later one."""
    asked = [("question_id", question) for question in questions]
    paths = [
        course + learner_path(learner, f"/predictions?{urlencode(asked + more)}")
        for learner in learners
        for more in ([], [("at", sent.at(50_000))])
    ]
    return {path: ok(client.get(path)) for path in paths}


def fill(bundles, **environment):
    """Stores every kind of row, and gives what the service then says."""
    with Api("--no-train", **environment) as api:
        client = api.client
        keys = {} if FIRST else make_courses.fill_courses(client, bundles, environment)
        if CORRECTS:
            make_corrections.fill_corrected(client, bundles, environment)
        send_answers(client)
        ahead = amend(client)
        keys |= {
            name: ktserve("keys", "create", "--name", name, *options, **environment).stdout.strip()
            for name, options in KEYS.items()
        }
        ktserve("keys", "revoke", keys["revoked"], **environment)
        run_jobs(client, bundles, environment)
        if not FIRST:
            make_courses.kill_a_job(client, environment)
            make_courses.add_checkpoints(client)
        learners = [each["learner_id"] for each in ok(client.get("/learners"))["learners"]]
        learners = [name for name in learners + ERASED if not name.startswith(sent.ODD)]
        paths = ["/learners", "/questions", "/questions?skill=s0", "/groups", "/groups/7b"]
        paths += ["/admin/jobs", "/admin/models"]
        paths += [learner_path(learner, "/interactions") for learner in learners]
        few = [name for name in learners if not name.startswith("sim")]
        odd_questions = ["q0", sent.DECOMPOSED_QUESTION, "odd-tagged"]
        facts = {
            "keys": keys,
            "listed_keys": json.loads(ktserve("keys", "list", "--json", **environment).stdout),
            "dated_ahead": ahead,
            "replies": {path: ok(client.get(path)) for path in paths},
            "predictions": predictions(client, few, ["q0", "q7", "retagged", "untagged"]),
            "odd_predictions": predictions(client, [sent.DECOMPOSED_LEARNER], odd_questions),
        }
        if not FIRST:
            facts["courses"] = make_courses.course_facts(client, predictions, environment)
        if CORRECTS:
            facts["corrected"] = make_corrections.corrected_facts(client, predictions)
    if not FIRST:
        make_courses.leave_work_undone(environment)
    return facts


def freeze_sqlite(bundles, folder):
    write_json("sqlite", fill(bundles, KTSERVE_DATA_DIR=str(folder)))
    with closing(sqlite3.connect(folder / "ktserve.db")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    write("ktserve.db", (folder / "ktserve.db").read_bytes())


def freeze_postgresql(bundles):
    with PostgresServer() as server:
        write_json("postgresql", fill(bundles, KTSERVE_DATABASE_URL=server.url()))
        command = [server.programs / "pg_dump", "--no-owner", "--no-privileges", server.url()]
        lines = subprocess.check_output(command).splitlines(keepends=True)
    # An older psql does not know these two commands.
    kept = (line for line in lines if not line.startswith((b"\\restrict", b"\\unrestrict")))
    write("postgresql.sql", b"".join(kept))


def freeze_bundles(bundles, folder):
    questions = ["q0", "q4", "q7", sent.DECOMPOSED_QUESTION, "new-tagged", "new-untagged"]
    replies = {}
    history = sent.HISTORY + ([] if FIRST else sent.EXTRAS_HISTORY)
    learners = [*dict.fromkeys(answer["learner_id"] for answer in history), "nobody"]
    with Api("--no-train", KTSERVE_DATA_DIR=str(folder), KTSERVE_LEARN="off") as api:
        ok(api.client.put("/questions", json=BANK))
        post(api.client, history)
        for model in ["starter", *SETTINGS]:
            if model != "starter":
                ktserve(
                    "models", "add", bundles / model, "--activate", KTSERVE_DATA_DIR=str(folder)
                )
            replies[model] = predictions(api.client, learners, questions)
    write_json("bundles", {"bank": BANK, "predictions": replies})
    with tarfile.open(STORED / "bundles.tar.xz", "w:xz") as archive:
        for model in SETTINGS:
            archive.add(bundles / model, model)


def write(name, content):
    (STORED / f"{name}.xz").write_bytes(lzma.compress(content))


def write_json(name, facts):
    write(f"{name}.json", json.dumps(facts, indent=1).encode())


def main():
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        os.environ["KTSERVE_DATA_DIR"] = str(folder / "data")
        bundles = folder / "bundles"
        STORED.mkdir(exist_ok=True)
        make_bundles(bundles)
        freeze_sqlite(bundles, folder / "sqlite")
        freeze_postgresql(bundles)
        freeze_bundles(bundles, folder / "empty")


if __name__ == "__main__":
    main()
