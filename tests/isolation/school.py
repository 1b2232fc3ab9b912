"""Courses that have the same ids and different data, and what each of them holds in SQL."""

from uuid import UUID

from sqlalchemy import insert, select, update

from app.auth.roles import Role
from app.registry.bundles import Bundles
from app.settings import Settings
from app.storage import schema
from app.storage.control import courses, keys
from app.storage.log import roster_ids
from tests.support.requests import answer, ok
from training.data.holdout_rule import is_held_out

XAPI = {"X-Experience-API-Version": "1.0.3"}
JOB = "the-job"
HELD_OUT = next(name for name in (f"h{n}" for n in range(1000)) if is_held_out(name))
# In every text of the neighbour, and in no other course.
SECRET = "neighbours-secret"


def statement(number, learner="l1", success=True, home="https://lms.example", **more):
    return {
        "id": str(UUID(int=number, version=4)),
        "actor": {"account": {"homePage": home, "name": learner}},
        "verb": {"id": "http://adlnet.gov/expapi/verbs/answered"},
        "object": {"id": "https://lms.example/q/1", "definition": {"name": {"en": "Why?"}}},
        "result": {"success": success},
        **more,
    }


def voiding(number, target):
    return statement(
        number,
        verb={"id": "http://adlnet.gov/expapi/verbs/voided"},
        object={"objectType": "StatementRef", "id": statement(target)["id"]},
    )


def _follow_an_lms(connection, title, claims):
    row = {"group_id": "g1", "registration_id": "r1", "context_id": "c1", "title": title}
    connection.execute(insert(schema.lms_classes).values(course=schema.THIS_COURSE, **row))
    roster_ids.replace(connection, "g1", claims)


class School:
    def __init__(self, client, database):
        self.client, self.database = client, database

    def open(self, course_id):
        self.database.write(courses.put, course_id, {})
        return courses.open_course(self.database, course_id)

    def key(self, course_id, groups=None):
        """The header of a key for one course: an admin key, or a read key for some groups."""
        key, role = keys.generate(), Role.READ if groups else Role.ADMIN
        self.database.write(keys.add, key, role, None, groups, courses=[course_id])
        return {"Authorization": f"Bearer {key}"}

    def fill(self, course_id, bundle, *, neighbour=False):
        """The neighbour has every id of the others, with other results and more of everything."""
        own, at = self.open(course_id), f"/courses/{course_id}"
        word, right = (SECRET, False) if neighbour else ("own", True)
        more = [SECRET] * neighbour
        catalogue = [
            {"question_id": name, "skills": ["Sums", word], "text": word}
            for name in ("q1", "q2", "unused", *more)
        ]
        ok(self.client.put(f"{at}/questions", json=catalogue))
        learners = [f"l{n}" for n in range(1, 13)] + [HELD_OUT, *more]
        answers = [
            answer(learner, f"q{1 + n % 2}", right != (n == 2), event_id=f"e{n}")
            | {"metadata": {"note": word}}
            for learner in learners
            for n in range(6 if neighbour else 3)
        ]
        ok(self.client.post(f"{at}/interactions", json=answers))
        ok(self.client.put(f"{at}/learners", json=[{"learner_id": "l1", "name": word}]))
        for group in ("g1", *more):
            ok(self.client.put(f"{at}/groups/{group}", json={"learner_ids": ["l1", word]}))
        own.write(_follow_an_lms, word, {"l10" if neighbour else "l11": {"l12": "email"}})
        sent = [statement(1, "l2" if neighbour else "l1", right)]
        if neighbour:
            # What the others will send as new is here stored, voided, erased or answered.
            first = statement(9, home=f"https://{SECRET}.example")
            sent = [first, *sent, statement(2, "l3", right), voiding(8, target=3)]
            erased = [answer("new", event_id="e7"), answer("l1", "unused")]
            ok(self.client.post(f"{at}/interactions", json=erased))
            ok(self.client.delete(f"{at}/learners/new"))
        ok(self.client.post(f"{at}/xapi/statements", json=sent, headers=XAPI))

        ok(self.client.post(f"{at}/admin/retrain", json={"activate": right}), 202)
        renamed = update(schema.jobs).where(schema.in_course(schema.jobs)).values(job_id=JOB)
        own.write(lambda connection: connection.execute(renamed))
        bundles = Bundles(own, Settings())
        version = bundles.add(bundle).version
        bundles.activate("starter" if neighbour else version)  # which pins the neighbour's
        ok(self.client.get(f"{at}/admin/quality"))
        ok(self.client.get(f"{at}/learners/l1/skills"))  # so that the caches hold the course
        return version

    def rows(self, *, but=None):
        """Of all courses, or of all but one."""
        left_out = self.database.read(courses.find, but).number if but else 0

        def read(connection):
            return {
                table.name: connection.execute(
                    select(table).where(table.c.course != left_out).order_by(*table.primary_key)
                ).all()
                for table in (schema.courses, schema.audit_trail, *schema.COURSE_TABLES)
            }

        return self.database.snapshot(read)
