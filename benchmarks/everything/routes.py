"""A round of requests to every route, each as large as the course allows."""

from functools import partial
from itertools import count

from benchmarks.everything.course import COURSE, LEARNERS, VETERAN
from tests.isolation.school import XAPI, statement
from tests.support.lms import TEACHER, Lms
from tests.support.requests import answer, ok

_PREFIX = "/courses/{course_id}"
_LEARNER = "/learners/{learner_id}"
_GIVEN = {"question_id": "q1", "correct": True}
_WAITING = "deletions that wait a second for replicas"


class Routes:
    def __init__(self, client, watch, size):
        self.client, self.watch, self.size = client, watch, size
        self.paths = ok(client.get("/openapi.json"))["paths"]
        self.numbers = count()
        self.questions = list(map(size.question, range(size.batch)))
        self.learners = [f"l{n}" for n in range(size.batch)]

    def untimed(self):
        """The routes of the OpenAPI document that no round has called."""
        own = (path for path in self.paths if not path.startswith(f"{_PREFIX}/"))
        return self.watch.missing(f"{m.upper()} {path}" for path in own for m in self.paths[path])

    def send(self, row, route, note="", ids=(), **options):
        method, path = route.split()
        path = _PREFIX + path if _PREFIX + path in self.paths else path
        url = path.format(**{"course_id": COURSE, "learner_id": VETERAN, **dict(ids)})
        with self.watch.time(row, f"{route} {note}".strip()):
            response = self.client.request(method, url, **options)
        assert response.is_success, f"{route}: {response.text}"
        return response

    def round(self, version):
        for who, learner in LEARNERS.items():
            self.loop(who, learner)
            self.tutoring(who, learner)
        self.history()
        self.classes()
        self.lms()
        self.catalogue()
        self.intake()
        self.corrections()
        self.models(version)
        self.administration()

    def warm(self, learner):
        """Brings the learner's state and mastery into the cache."""
        ok(self.client.get(f"/courses/{COURSE}/learners/{learner}/skills?limit=1"))

    def loop(self, who, learner):
        """What a tutor asks most."""
        send = partial(self.send, ids={"learner_id": learner})
        self.warm(learner)
        plain = partial(send, f"{who}: an answer, or 20 predictions")
        plain("POST /interactions", json=_GIVEN | {"learner_id": learner})
        plain(f"GET {_LEARNER}/predictions", params={"question_id": self.questions[:20]})
        aimed = {"answer": _GIVEN, "skills": ["s0", "s1", "s2"]}
        send(f"{who}: the next question of a goal", f"POST {_LEARNER}/next", json=aimed)

    def tutoring(self, who, learner):
        send = partial(self.send, ids={"learner_id": learner})
        step = partial(send, f"{who}: the same without a goal")
        for strategy in ("learn", "placement", "review", "target", "weakest"):
            step(f"POST {_LEARNER}/next", strategy, json={"answer": _GIVEN, "strategy": strategy})
        step(f"GET {_LEARNER}/recommendations")
        send(f"{who}: mastery of 100 skills", f"GET {_LEARNER}/skills", params={"limit": 100})

    def history(self):
        send = partial(self.send, "the veteran: whole reads")
        send(f"GET {_LEARNER}/predictions", params={"limit": 100_000})
        send(f"GET {_LEARNER}/skills")
        send(f"GET {_LEARNER}/trajectory")
        send(f"GET {_LEARNER}/reviews")
        supposed = [{"question_id": name, "correct": True} for name in self.questions]
        send(f"POST {_LEARNER}/simulate", json={"answers": supposed})
        page = send(f"GET {_LEARNER}/interactions", params={"limit": 10_000}).json()

        first = page["interactions"][0]
        send = partial(self.send, "the veteran: a regrade or withdrawal", ids=first)
        send(f"PATCH {_LEARNER}/interactions/{{event_id}}", json={"correct": not first["correct"]})
        send(f"DELETE {_LEARNER}/interactions/{{event_id}}")
        send = partial(self.send, "the veteran: the replay that follows")
        send(f"GET {_LEARNER}/predictions", params={"question_id": "q1"})
        send(f"GET {_LEARNER}/skills", params={"skill": "s1"})

    def classes(self):
        send = partial(self.send, "groups and lists of learners", ids={"group_id": "g"})
        send("PUT /groups/{group_id}", json={"learner_ids": [VETERAN, *self.learners[1:]]})
        send("POST /admin/class-list", json={"text": "\n".join(self.learners)})
        send("GET /groups")
        send("GET /groups/{group_id}")
        send("PUT /learners", json=[{"learner_id": n, "name": f"José {n}"} for n in self.learners])
        send("GET /learners", params={"limit": self.size.batch})
        send("GET /learners", "by a search", params={"search": "jose l1"})
        pasted = "\n".join(["learner_id,name", *(f"{n},İpek {n}" for n in self.learners)])
        send("POST /admin/class-list", json={"text": pasted})
        report, group = partial(self.send, "tables and reports"), {"group": "g"}
        report("POST /predictions", json=group | {"question_ids": self.questions[:100]})
        report("GET /reports/class", params=group)
        report("GET /reports/class", "of everyone", params={"everyone": True})
        report("GET /reports/skill", params=group | {"skill": "s1"})
        report("GET /reports/question", params=group | {"question_id": "q1"})
        report("GET /questions/analysis")
        send("DELETE /groups/{group_id}")

    def lms(self):
        """A class of a test LMS on loopback, whose roster pairs one learner."""
        send, number = partial(self.send, "an LMS's class and its pairs"), next(self.numbers)
        with Lms() as lms:
            lms.add_tool(self.client, "http://127.0.0.1")
            course = lms.add_course("7a", f"Class {number}")
            course.enrol("teacher", roles=[TEACHER])
            own, other = f"pupil{number}", f"pupil{number}@school.example"
            course.enrol(own, email=other)
            ok(self.client.post(f"/courses/{COURSE}/interactions", json=answer(other)))
            added = send("POST /admin/lti", json=lms.registration()).json()
            assert lms.launch(self.client, "7a", "teacher").has_redirect_location
        groups = ok(self.client.get(f"/courses/{COURSE}/groups"))["groups"]
        (group,) = (each["group_id"] for each in groups if each.get("title") == course.title)
        send("GET /admin/lti")
        send("GET /roster", params={"group": group})
        (pair,) = send("GET /admin/pairs").json()["pairs"]
        chosen = {"learner_id": pair["learner"]["learner_id"], "other_id": other}
        send("POST /admin/pairs/merge", json={"pairs": [chosen]})
        self.send(_WAITING, "DELETE /admin/lti/{registration_id}", ids=added)

    def catalogue(self):
        send, number = partial(self.send, "the catalogue"), next(self.numbers)
        new = [{"question_id": f"new {number}.{n}", "skills": ["s1"]} for n in self.questions]
        send("PUT /questions", json=new)
        send("DELETE /questions/{question_id}", ids=new[0])
        needs = [
            {"skill": f"s{n}", "prerequisites": [f"s{n // (2 + number % 2)}"]}
            for n in range(1, self.size.skills)
        ]
        send("PUT /skills", json=needs)
        send("GET /skills")
        send("GET /questions", params={"limit": 100_000})
        send("GET /questions/bank")

    def intake(self):
        send, number = partial(self.send, "arrays of answers or statements"), next(self.numbers)
        guest = f"guest{number}"
        send("POST /interactions/batch", json=[answer(guest, name) for name in self.questions])
        sent = [statement(10_000 * number + n, name) for n, name in enumerate(self.learners)]
        send(
            "PUT /xapi/statements",
            json=sent[0],
            params={"statementId": sent[0]["id"]},
            headers=XAPI,
        )
        send("POST /xapi/statements", json=sent[1:], headers=XAPI)
        lines = ["learner_id,question_id,correct", *(f"{guest}f,{q},1" for q in self.questions)]
        file = {"params": {"name": "log.csv"}, "content": "\n".join(lines)}
        upload = partial(self.send, "an upload of as many", "POST /admin/import", **file)
        send = partial(self.send, "the list of imports, or an undo", ids=upload().json())
        send("GET /admin/imports")
        send("DELETE /admin/imports/{import_id}")
        upload()
        self.send("erasure", f"DELETE {_LEARNER}", ids={"learner_id": guest})
        self.send("erasure", f"DELETE /admin{_LEARNER}", ids={"learner_id": f"{guest}f"})

    def corrections(self):
        """Each is taken back, so that every round finds the same course."""
        send = partial(self.send, "a question's answers, or their regrade")
        question = {"question_id": "q1"}
        send("GET /questions/{question_id}/interactions", ids=question)
        for _ in range(2):
            send("POST /questions/{question_id}/regrade", ids=question, json={"to": "inverted"})
        for old, new in (("s1", "renamed"), ("renamed", "s1")):
            self.send("renaming a skill", "POST /skills/rename", json={"from": old, "to": new})
        send = partial(self.send, "the veteran: a merge, or its undo")
        send(f"POST {_LEARNER}/merge", json={"into": "l2"})
        send(f"POST {_LEARNER}/unmerge")
        send(f"POST {_LEARNER}/token", ids={"learner_id": "l2"})

    def models(self, version):
        send = partial(self.send, "models, jobs and quality", ids={"version": version})
        job = send("POST /admin/retrain").json()
        send("GET /admin/jobs/{job_id}", ids=job)
        send("POST /admin/jobs/{job_id}/cancel", ids=job)
        for rest in ("jobs", "learning", "models", "quality", "models/{version}/quality"):
            send(f"GET /admin/{rest}")
        send("POST /admin/models/{version}/activate")
        send("POST /admin/models/unpin")

    def administration(self):
        send = partial(self.send, "courses, keys, audit and health")
        send(f"PUT {_PREFIX}", ids={"course_id": "other"})
        key = send("POST /admin/keys", json={"role": "read", "all_courses": True}).json()
        session = send("POST /session").json()["token"]
        for path in (_PREFIX, "/courses", "/key", "/session", "/admin/keys", "/admin/audit"):
            send(f"GET {path}")
        for path in ("/healthz", "/readyz", "/metrics"):
            send(f"GET {path}")
        send = partial(self.send, _WAITING)
        send("DELETE /session", headers={"Authorization": f"Bearer {session}"})
        send("DELETE /admin/keys/{key_id}", ids=key)
        send(f"DELETE {_PREFIX}", ids={"course_id": "other"}, params={"confirm": "other"})
