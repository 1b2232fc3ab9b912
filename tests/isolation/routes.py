"""A request for every route of a course, in an order in which each succeeds on `School.fill`."""

from tests.isolation.school import JOB, XAPI, statement, voiding
from tests.support.requests import answer

LOG = "learner_id,question_id,correct,event_id,skills\nl1,q1,1,e5,\nfiled,q9,0,e1,Filed\n"
_IDS = {"learner_id": "l1", "group_id": "g1", "event_id": "e1", "question_id": "unused"}
_LMS = {"issuer": "https://lms.example", "client_id": "c1", "deployment_id": "d1"} | {
    name: f"https://lms.example/{name}" for name in ("login_url", "keys_url", "token_url")
}
_LMS_ID = "53a42189cfa4"

# By route, the options of each request.
REQUESTS = {
    "GET /learners": [
        {},
        {"params": {"group": "g1"}},
        {"params": {"prefix": "n"}},
        {"params": {"search": "e"}},
    ],
    "GET /learners/{learner_id}/predictions": [
        {"params": {"question_id": ["q1", "q2"]}},
        {"params": {"skill": "Sums"}},
        {},
    ],
    "GET /learners/{learner_id}/skills": [{}],
    "GET /learners/{learner_id}/recommendations": [{}, {"params": {"strategy": "review"}}],
    "GET /learners/{learner_id}/reviews": [{}],
    "GET /learners/{learner_id}/trajectory": [{"params": {"skill": "Sums"}}],
    "GET /learners/{learner_id}/interactions": [{}, {"params": {"order": "newest"}}],
    "POST /learners/{learner_id}/simulate": [
        {"json": {"answers": [{"question_id": "q1", "correct": True}], "skills": ["Sums"]}}
    ],
    "POST /predictions": [
        {"json": {"group": "g1"}},
        {"json": {"learner_ids": ["l1", "l2"], "question_ids": ["q1"]}},
    ],
    "GET /groups": [{}],
    "GET /groups/{group_id}": [{}],
    "GET /skills": [{}],
    "GET /questions": [{}, {"params": {"skill": "Sums"}}],
    "GET /questions/bank": [{}],
    "GET /questions/analysis": [{}],
    "GET /reports/class": [
        {},
        {"params": {"group": "g1", "by": "question"}},
        {"params": {"search": "E"}},
        {"params": {"everyone": True}},
    ],
    "GET /reports/skill": [{"params": {"skill": "Sums"}}],
    "GET /reports/question": [{"params": {"question_id": "q1", "group": "g1"}}],
    "GET /admin/jobs": [{}, {"params": {"status": "queued"}}],
    "GET /admin/learning": [{}],
    "GET /admin/jobs/{job_id}": [{}],
    "GET /admin/models": [{}],
    "GET /admin/models/{version}/quality": [{}],
    "GET /admin/quality": [{}],
    "POST /interactions/batch": [{"json": [answer("l1", event_id="batched")]}],
    "POST /interactions": [
        {"json": answer("l1", event_id="e4")},
        {
            "json": [
                answer("new", event_id="e7"),
                answer("l2", "fresh", event_id="e8", skills=["Fresh"]),
            ]
        },
        {"json": [answer("l1", correct=False, event_id="e4")], "params": {"partial": True}},
    ],
    # One learner's each, as learners come in an order that differs between courses.
    "GET /questions/{question_id}/interactions": [
        {"ids": {"question_id": "fresh"}},
        {"ids": {"question_id": "q1"}, "params": {"group": "g1"}},
    ],
    "POST /learners/{learner_id}/next": [
        {"json": {"strategy": "placement"}},
        {"json": {"answer": {"question_id": "q2", "correct": True, "event_id": "e9"}}},
    ],
    "PUT /xapi/statements": [
        {"json": statement(2), "params": {"statementId": statement(2)["id"]}, "headers": XAPI}
    ],
    "POST /xapi/statements": [
        {"json": [statement(3), statement(4, home="https://two.example")], "headers": XAPI},
        {"json": voiding(5, target=1), "headers": XAPI},
    ],
    "POST /admin/import": [{"params": {"name": "log.csv", "overlap": "new"}, "content": LOG}],
    "POST /admin/class-list": [{"json": {"text": "l1,x\nl2,y"}}],
    "GET /admin/imports": [{}],
    "DELETE /admin/imports/{import_id}": [{}],
    "PATCH /learners/{learner_id}/interactions/{event_id}": [{"json": {"correct": False}}],
    "DELETE /learners/{learner_id}/interactions/{event_id}": [{}],
    "POST /learners/{learner_id}/merge": [
        {"json": {"into": "l2"}},
        {"json": {"into": "l1"}, "ids": {"learner_id": "guest"}},
    ],
    "POST /learners/{learner_id}/unmerge": [{}],
    "GET /roster": [{"params": {"group": "g1"}}],
    "GET /admin/pairs": [{}],
    "POST /admin/pairs/merge": [{"json": {"pairs": [{"learner_id": "l11", "other_id": "l12"}]}}],
    "POST /learners/{learner_id}/token": [{"ids": {"learner_id": "l2"}}],
    "PUT /skills": [{"json": [{"skill": "Sums", "prerequisites": ["Fresh"], "threshold": 0.9}]}],
    "POST /skills/rename": [{"json": {"from": "Fresh", "to": "New"}}],
    "POST /questions/{question_id}/regrade": [
        {"ids": {"question_id": "q1"}, "json": {"to": "inverted"}},
        {
            "ids": {"question_id": "q1"},
            "json": [{"learner_id": "l1", "event_id": "e0", "score": 1}],
        },
    ],
    "PUT /questions": [
        {"json": [{"question_id": "q1", "skills": ["Other"], "retired": True}]},
        {"json": [{"question_id": "q2", "void": True}]},
    ],
    "DELETE /questions/{question_id}": [{}],
    "PUT /learners": [{"json": [{"learner_id": "l1", "name": "Ann"}]}],
    "PUT /groups/{group_id}": [{"json": {"learner_ids": ["l1", "l2"]}}],
    "POST /admin/retrain": [{}],
    "POST /admin/jobs/{job_id}/cancel": [{}],
    "POST /admin/models/{version}/activate": [{"ids": {"version": "starter"}}, {}],
    "POST /admin/models/unpin": [{}],
    "DELETE /learners/{learner_id}": [{}],
    "DELETE /groups/{group_id}": [{}],
    "POST /admin/lti": [{"json": _LMS}],
    "GET /admin/lti": [{}],
    "DELETE /admin/lti/{registration_id}": [{"ids": {"registration_id": _LMS_ID}}],
    "GET /admin/audit": [{}],
}


def send_all(client, prefix, version, key=(), but=()):
    """Yields each route with a response. Those in `but` are sent with the client's own key."""
    import_id = "none"
    for route, requests in REQUESTS.items():
        method, path = route.split()
        for request in requests:
            options = dict(request)
            ids = _IDS | {"job_id": JOB, "version": version, "import_id": import_id}
            ids |= options.pop("ids", {})
            headers = options.pop("headers", {}) | dict(() if route in but else key)
            url = prefix + path.format(**ids)
            response = client.request(method, url, headers=headers, **options)
            if route == "POST /admin/import":
                import_id = response.json().get("import_id", import_id)
            yield route, response
