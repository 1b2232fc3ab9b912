"""Stores the kinds of row that came with 0.2.0, in courses beside `default`. See `make.py`."""

import json
import time
from datetime import timedelta

import sent
from make_bundles import BANK
from sqlalchemy import func, select, update

from app.settings import Settings
from app.storage import schema
from app.storage.connection.migrate import open_database
from app.storage.control import job_uploads
from app.storage.control.courses import open_course
from app.storage.privacy import course_deletion, erasure
from tests.support.processes import Process, ktserve
from tests.support.requests import learner_path, ok
from tests.support.servers import wait_until

ALGEBRA, LMS, UNUSED = "/courses/algebra", "/courses/lms%20%C3%A9t%C3%A9", "/courses/unused"
KEYS = {
    "send": {"role": "send", "courses": ["algebra"]},
    "course-admin": {"role": "admin", "courses": ["algebra", "deleted"]},
    "course-teacher": {"role": "read", "courses": ["algebra"], "groups": ["7b"]},
}


def send(client, course, answers):
    ok(client.post(f"{course}/interactions", json=answers))


def upload(client, text, **options):
    ok(client.post(f"{ALGEBRA}/admin/import", params={"name": "log.csv", **options}, content=text))


def fill_algebra(client, bundles, environment):
    """A course that learns, and has been retrained unasked."""
    ok(client.put(f"{ALGEBRA}/questions", json=BANK[:6]))  # It borrows the rest from its bundle.
    ok(client.put(f"{ALGEBRA}/questions", json=[{"question_id": "deleted", "skills": ["s0"]}]))
    client.delete(f"{ALGEBRA}/questions/deleted").raise_for_status()
    skills = [
        {"skill": "s1", "prerequisites": ["s0"], "threshold": 0.9},
        {"skill": "s2", "prerequisites": ["s0", "s1"]},
    ]
    ok(client.put(f"{ALGEBRA}/skills", json=skills))
    add = ["models", "add", "--course", "algebra"]
    ktserve(*add, bundles / "bkt", KTSERVE_BUNDLE_URL="memory://bundles", **environment)
    ktserve(*add, bundles / "qdkt-plus", "--activate", **environment)
    upload(client, sent.course_file())
    upload(client, sent.MARKS_FILE, **sent.MARKS_OPTIONS)
    send(client, ALGEBRA, sent.COURSE_ANSWERS)
    ok(client.patch(f"{ALGEBRA}/learners/ada/interactions/regraded", json={"score": 1}))
    client.delete(f"{ALGEBRA}/learners/ada/interactions/withdrawn").raise_for_status()
    assert ok(client.delete(f"{ALGEBRA}/learners/erased"))["erased"]

    def jobs():
        return ok(client.get(f"{ALGEBRA}/admin/jobs"))["jobs"]

    with Process("worker", KTSERVE_RETRAIN_AFTER_ANSWERS="300", **environment):
        wait_until(lambda: [job for job in jobs() if job["finished_at"]], "a retraining")
        assert jobs()[0]["status"] == "succeeded", jobs()
    ok(client.get(f"{ALGEBRA}/admin/quality"))


def fill_courses(client, bundles, environment):
    """Gives the keys that are limited to courses."""
    ok(client.put("/courses/default", json={"learn": False}))  # As in 0.1.0.
    ok(client.put(ALGEBRA, json={"name": "Algebra ½"}), 201)
    for course in (LMS, UNUSED, "/courses/deleted", "/courses/half-deleted"):
        ok(client.put(course), 201)
    ok(client.put(f"{ALGEBRA}/groups/7b", json={"learner_ids": ["ada", "gil", "erased"]}))
    keys = {
        name: ok(client.post("/admin/keys", json={"name": name, **rights}), 201)["key"]
        for name, rights in KEYS.items()
    }
    for course in ("/courses/deleted", "/courses/half-deleted"):
        send(client, course, sent.COURSE_ANSWERS)
    client.delete("/courses/deleted?confirm=deleted").raise_for_status()
    for each in sent.PLATFORM_STATEMENTS:
        ok(client.post(f"{LMS}/xapi/statements", json=each, headers=sent.XAPI_HEADERS))
    merge = ["platforms", "merge", sent.HOME_PAGE, sent.MOVED_PAGE, "--course", "lms été"]
    ktserve(*merge, **environment)
    fill_algebra(client, bundles, environment)
    return keys


def kill_a_job(client, environment):
    endless = {"settings": {"epochs": 1000, "patience": 1000}}
    job = ok(client.post(f"{ALGEBRA}/admin/retrain", json=endless), 202)
    with Process("worker", **environment):
        path = f"{ALGEBRA}/admin/jobs/{job['job_id']}"
        wait_until(lambda: ok(client.get(path))["progress"], "the job")


def add_checkpoints(client):
    """Once no worker is left, so that live estimates are stored as changes too."""
    for start in range(0, len(sent.LONG_HISTORY), 70):
        send(client, ALGEBRA, sent.LONG_HISTORY[start : start + 70])
        ok(client.get(f"{ALGEBRA}/learners/long/skills"))
        ok(client.get(f"{ALGEBRA}/learners/long/predictions"))
        time.sleep(4)


def leave_work_undone(environment):
    """What a service leaves when it is stopped at a bad moment. Then no table is empty."""
    settings = {name.removeprefix("KTSERVE_").lower(): value for name, value in environment.items()}
    database = open_database(Settings(**settings))
    algebra = open_course(database, "algebra")
    open_course(database, "half-deleted").write(
        erasure.erase, "ada", timedelta(days=7), "command line"
    )
    # Only a log of 5,000 answers would get this mark by itself.
    retrained = schema.models.c.version.in_(select(schema.jobs.c.model_version))
    mark = update(schema.models).where(schema.in_course(schema.models), retrained)
    assert algebra.write(lambda c: c.execute(mark.values(automatic=True)).rowcount)
    algebra.write(job_uploads.begin, "memory://bundles/abandoned", "lapsed")
    database.write(course_deletion.close, "half-deleted", "command line")
    for table in schema.metadata.sorted_tables:
        count = select(func.count()).select_from(table)
        rows = database.read(lambda connection, count=count: connection.scalar(count))
        assert rows or (table is schema.pending_wipe and not database.embedded), table
    database.close()


def course_facts(client, predictions, environment):
    paths = ["/courses/default", "/admin/keys"]
    for course in (ALGEBRA, LMS, UNUSED):
        parts = ["", "/learners", "/questions", "/groups", "/admin/jobs", "/admin/models"]
        for each in ok(client.get(f"{course}/learners"))["learners"]:
            parts.append(learner_path(each["learner_id"], "/interactions"))
        paths += [course + part for part in parts]
    paths += [f"{ALGEBRA}/groups/7b", f"{ALGEBRA}/skills"]
    trails = [f"{course}/admin/audit?limit=1000" for course in ("", ALGEBRA, LMS)]
    platforms = ktserve("platforms", "list", "--course", "lms été", "--json", **environment)
    questions = ["q0", "q7", "untrained", f"{sent.HOME_PAGE}/item/1"]
    return {
        "replies": {path: ok(client.get(path)) for path in paths},
        "audit": {path: ok(client.get(path)) for path in trails},
        "platforms": json.loads(platforms.stdout),
        "predictions": predictions(client, ["ada", "gil", "long", "nobody"], questions, ALGEBRA)
        | predictions(client, ["0", "7"], questions, LMS),
    }
