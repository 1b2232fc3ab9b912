"""Short ways to talk to the API, and to work out by other means what it should say."""

from datetime import datetime
from urllib.parse import quote

import pytest
from prometheus_client.parser import text_string_to_metric_families

from models.interface import EXTRAS, Interaction, Question
from tests.support.servers import wait_until


def answer(learner="l1", question="q1", correct=True, **more):
    return {"learner_id": learner, "question_id": question, "correct": correct, **more}


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refused(response, status, code, field=None):
    problem = ok(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert (problem["status"], problem["code"], problem["field"]) == (status, code, field)
    return problem["detail"]


def post(client, body, **params):
    return ok(client.post("/interactions", json=body, params=params))


def learner_path(learner, rest=""):
    return f"/learners/{quote(learner, safe='').replace('.', '%2E')}{rest}"


def read(client, learner="l1", *questions, **params):
    params = {"question_id": list(questions), **params}
    return ok(client.get(learner_path(learner, "/predictions"), params=params))


def listed(client, learner="l1"):
    return ok(client.get(learner_path(learner, "/interactions")))["interactions"]


def stored_history(client, learner="l1"):
    return [
        Interaction(
            each["question_id"],
            tuple(each["skills"]),
            each["correct"],
            each["timestamp"] and datetime.fromisoformat(each["timestamp"]).timestamp(),
            *(each[name] for name in EXTRAS),
            datetime.fromisoformat(each["received_at"]).timestamp(),
        )
        for each in listed(client, learner)
    ]


def chances(client, learner="l1", *questions, **params):
    return [p["probability"] for p in read(client, learner, *questions, **params)["predictions"]]


def replayed(model, history, *questions):
    """What the model says after this history, to within the guaranteed 1e-4."""
    asked = [each if isinstance(each, Question) else Question(each) for each in questions]
    states = model.advance([model.initial_state()], [history])
    return pytest.approx(model.predict(states, [asked])[0].tolist(), abs=1e-4)


def post_log(client, log):
    rows = log.answers.select("learner_id", "question_id", "correct", "skills", "timestamp")
    for part in rows.iter_slices(1000):
        post(
            client, [{**row, "timestamp": row["timestamp"].isoformat()} for row in part.to_dicts()]
        )


def job_when(client, job_id, condition):
    def look():
        job = ok(client.get(f"/admin/jobs/{job_id}"))
        return job if condition(job) else None

    return wait_until(look, "the job", seconds=240)


def finished(client, job_id):
    return job_when(client, job_id, lambda job: job["status"] not in ("queued", "running"))


def metrics(client):
    """One scrape, as a function that sums the samples with a name and labels."""
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    return lambda name, **labels: sum(
        s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
    )


def metric(client, name, **labels):
    return metrics(client)(name, **labels)


def wait_until_caught_up(client):
    """Until the states and the estimates have taken in every answer."""
    wait_until(lambda: not metric(client, "ktserve_pending_answers"), "the pending answers")
