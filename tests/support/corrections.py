"""Comparing a corrected course with one that never had the mistake."""

from typing import NamedTuple

import numpy as np

from app.learning.upkeep import Upkeep
from app.settings import Settings
from app.storage.control import estimates
from app.storage.control.courses import open_course
from tests.support.requests import ok

LATER = "2030-01-01T00:00:00Z"


class Gaps(NamedTuple):
    predictions: float  # the mean of each
    mastery: float
    statuses: float  # the share that differ

    def are_as_guaranteed(self):
        return max(self) <= 0.01


class Course:
    """A new course of a running API, whose worker is the test."""

    def __init__(self, client, shared, name, **fields):
        ok(client.put(f"/courses/{name}", json=fields), 201)
        self._client, self._at = client, f"/courses/{name}"
        self.database = open_course(shared, name)

    def call(self, method, path, json=None, **more):
        response = self._client.request(method, self._at + path, json=json, **more)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def post(self, answers):
        for start in range(0, len(answers), 1000):
            self.call("POST", "/interactions", answers[start : start + 1000])
        return self

    def learning(self):
        return self.call("GET", "/admin/learning")

    def catch_up(self):
        while self.database.read(estimates.status).outdated_at:
            Upkeep(self.database.shared, Settings()).refit()
        return self

    def refit(self):
        self.database.write(estimates.outdate)
        return self.catch_up()

    def view(self, learners, questions, at=LATER):
        """All predictions, and by learner and skill the mastery and status."""
        chances, skills = [], {}
        for name in learners:
            asked = {"question_id": list(questions), "at": at}
            reply = self.call("GET", f"/learners/{name}/predictions", params=asked)
            chances += [each["probability"] for each in reply["predictions"]]
            for each in self.call("GET", f"/learners/{name}/skills", params={"at": at})["skills"]:
                if each["answers"]:
                    skills[name, each["skill"]] = each["mastery"], each["status"]
        return np.array(chances), skills


def gaps(one, other):
    (chances, skills), (their_chances, their_skills) = one, other
    assert skills.keys() == their_skills.keys()
    pairs = [(skills[key], their_skills[key]) for key in skills]
    return Gaps(
        float(abs(chances - their_chances).mean()),
        float(np.mean([abs(ours[0] - theirs[0]) for ours, theirs in pairs])),
        float(np.mean([ours[1] != theirs[1] for ours, theirs in pairs])),
    )


def as_sent(log):
    """A log's answers as request bodies, in order of time."""
    rows = log.answers.sort("timestamp", maintain_order=True).select(
        "learner_id", "question_id", "correct", "skills", "timestamp"
    )
    return [
        row | {"timestamp": row["timestamp"].isoformat(), "event_id": f"e{n}"}
        for n, row in enumerate(rows.to_dicts())
    ]
