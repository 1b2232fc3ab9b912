"""Each SQL statement on a course's tables names the course."""

import shutil

import pytest
from sqlalchemy import UniqueConstraint, delete, exists, select, update
from sqlalchemy.dialects import postgresql

from app.learning.retrain import retrain
from app.learning.upkeep import Upkeep
from app.registry.bundles import Bundles
from app.settings import Settings
from app.storage import schema
from app.storage.control import jobs
from app.storage.log import platforms
from app.storage.schema import courses, groups, in_course, interactions, learners
from tests.isolation.routes import LOG, send_all
from tests.isolation.school import XAPI, statement
from tests.isolation.sql import unnamed_tables, watching
from tests.support.imports import run
from tests.support.requests import answer, ok

# The functions that are meant to span courses, with the tables in which they do.
SPANNING = {
    "audit.page": {"audit_trail"},  # The course's entries, or those of no course.
    "jobs.claim_next": {"jobs"},  # Workers have one queue.
    "jobs.count_in_all_courses": {"jobs"},  # for the metrics
    # Upkeep finds the courses that need it with one query, not with one for each.
    "courses.with_answers_since": {"learners"},
    "courses.awaiting_refit": {"learning"},
    "courses.catching_up": {"learning"},
    "courses.with_more_bundles_than": {"models"},
    "job_uploads.abandoned": {"job_uploads"},
}


def use_routes(school, bundle):
    version, at = school.fill("north", bundle), "/courses/north"
    school.fill("neighbour", bundle, neighbour=True)
    for route, response in send_all(school.client, at, version):
        assert response.is_success, route
    # The repeat of an erased answer, and an answer that comes late.
    again = [answer("l1", event_id="e0"), answer("l2", timestamp="2020-01-01T00:00:00Z")]
    ok(school.client.post(f"{at}/interactions", json=again))
    ok(school.client.get(f"{at}/learners/l2/skills"))
    ok(school.client.post(f"{at}/interactions", json=answer("l6", "q2")))
    ok(school.client.get(f"{at}/learners/l6/predictions?question_id=q1&question_id=fresh"))
    ok(school.client.put(f"{at}/groups/g1", json={"learner_ids": ["l2"]}))
    teacher = school.key("north", groups=["g1"])
    for path in ("/learners", "/groups", "/learners/l2/skills", "/questions/analysis"):
        ok(school.client.get(at + path, headers=teacher))
    ok(school.client.post(f"{at}/xapi/statements", json=statement(6, "l5", id=None), headers=XAPI))
    assert school.client.get("/metrics").is_success


def use_commands(school, folder):
    """An upload is imported in another process, by the code of this command."""
    log, exported = folder / "log.csv", folder / "exported.csv"
    for rows in (LOG, LOG.replace("0,e1", "1,e2"), "learner_id,question_id,correct\nl7,q1,1\n"):
        log.write_text(rows)
        run("import", log, "--course", "north", "--overlap", "new")
    for row in ("1,2026-01-01T10:00:00Z", "0,2026-01-02T10:00:00Z"):  # regraded and retimed
        log.write_text(f"learner_id,question_id,event_id,correct,timestamp\nl8,q1,e9,{row}\n")
        run("import", log, "--course", "north", "--overlap", "same")
    for rows in ("l20,q1,1\n", "l20,q1,1\nl20,q2,0\n"):  # a file that extends another
        log.write_text(f"learner_id,question_id,correct\n{rows}")
        run("import", log, "--course", "north")
    run("export", exported, "--course", "north")
    school.open("copy")
    for course_id in ("copy", "north"):
        run("import", exported, "--course", course_id)
    school.open("north").write(platforms.merge, "lms.example", "two.example")


def use_worker(school, bundle, folder, monkeypatch):
    monkeypatch.setattr(
        "app.learning.retrain.train", lambda _, out, **__: shutil.copytree(bundle, out)
    )
    settings = Settings(bundle_url=f"file://{folder}/store", keep_models=1, retrain_after_answers=1)
    ok(school.client.post("/courses/copy/admin/retrain"), 202)
    while claim := school.database.write(jobs.claim_next):
        own = school.open(claim.course.course_id)
        retrain(own, settings, claim, folder / claim.token)
        own.write(jobs.release, claim, attempted=True)
        Bundles(own, settings).clean_up_after(claim)
        Bundles(own, settings).prune(0)
    ok(school.client.post("/courses/copy/interactions", json=answer()))
    upkeep = Upkeep(school.database, settings)
    for task in (
        upkeep.refit,
        upkeep.schedule,
        upkeep.prune,
        upkeep.remove_abandoned,
        upkeep.measure,
    ):
        task()


def use_administration(school):
    ok(school.client.delete("/admin/learners/l3", headers=school.key("north")))
    ok(school.client.delete("/admin/learners/l4"))
    ok(school.client.delete("/admin/learners/no/one"), 422)
    ok(school.client.delete("/courses/north/learners/no/one"), 422)
    assert school.client.delete("/courses/neighbour?confirm=neighbour").status_code == 204


def test_every_statement_names_the_course_of_each_table(school, bundle, tmp_path, monkeypatch):
    with watching() as callers:
        use_routes(school, bundle)
        use_commands(school, tmp_path)
        use_worker(school, bundle, tmp_path, monkeypatch)
        use_administration(school)
    assert {caller: tables for caller, tables in callers.items() if tables} == SPANNING


@pytest.mark.parametrize("table", schema.COURSE_TABLES, ids=str)
def test_the_course_leads_every_key_so_no_insert_can_leave_it_out(table):
    unique = [each for each in table.constraints if isinstance(each, UniqueConstraint)]
    unique += [index for index in table.indexes if index.unique]
    keys = [table.primary_key, *unique, *table.foreign_key_constraints]
    assert {key.columns[0].name for key in keys} == {"course"}
    assert not table.c.course.nullable
    assert table.c.course.server_default is None


_OWN = select(learners).where(in_course(learners))
_JOINED = interactions.c.learner == learners.c.surrogate
_SAME = interactions.c.course == learners.c.course


@pytest.mark.parametrize(
    ("query", "unnamed"),
    [
        (_OWN, []),
        (_OWN.join(interactions, _JOINED & _SAME), []),
        (_OWN.where(exists().where(_JOINED, _SAME)), []),
        (select(learners), ["learners"]),
        (delete(groups), ["groups"]),
        (update(learners).where(in_course(learners), _JOINED).values(token=1), ["interactions"]),
        (_OWN.join(interactions, _JOINED), ["interactions"]),
        (_OWN.where(exists().where(_JOINED)), ["interactions"]),
        (_OWN.add_columns(learners.alias().c.token), ["learners"]),
        (_OWN.add_columns(select(learners).cte().c.token), ["learners"]),
        (_OWN.where(learners.c.token.in_(select(learners.c.token))), ["learners"]),
        (select(learners).where(in_course(learners) | (learners.c.token == 1)), ["learners"]),
        (select(learners).where(learners.c.course == courses.c.course), ["learners"]),
        (select(learners).join(interactions, _SAME), ["interactions", "learners"]),
        (select(learners).outerjoin(groups, in_course(learners, groups)), ["learners"]),
    ],
)
def test_the_check_finds_each_occurrence_without_a_course(query, unnamed):
    assert unnamed_tables(query, postgresql.dialect()) == unnamed
