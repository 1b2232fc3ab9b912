"""Mastery through the service: it follows from the log, and nothing else moves it."""

import json
from datetime import UTC, datetime, timedelta

from sqlalchemy import select
from typer.testing import CliRunner

from app.cli.main import cli
from app.inference.seal import Kind, cache_key
from app.storage import schema
from tests.support.bundles import bundles_of
from tests.support.requests import answer, chances, metric, ok, post

START = datetime(2026, 1, 1, tzinfo=UTC)


def skills(client, learner="l1", prefix="", **params):
    found = ok(client.get(f"{prefix}/learners/{learner}/skills", params=params))["skills"]
    return {each["skill"]: each for each in found}


def answers(results, skill="A", learner="l1", first=0):
    return [
        answer(
            learner,
            f"{skill}{n}",
            result == "R",
            skills=[skill],
            event_id=f"{skill}{n}",
            timestamp=str(START + timedelta(minutes=n)),
        )
        for n, result in enumerate(results, first)
    ]


def run(*arguments):
    result = CliRunner().invoke(cli, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def activate(client, bundle):
    bundles = bundles_of(client)
    bundles.activate(bundles.add(bundle).version)
    chances(client, "nobody", "q1")  # waits for the model


def test_a_mastered_skill_tells_its_evidence_and_when_it_is_due(embedded):
    post(embedded, answers("W" + "R" * 14))
    found = skills(embedded, at=str(START + timedelta(hours=1)))["A"]
    assert found["low"] < found["mastery"] < found["high"]
    fields = ("answers", "questions", "right", "status", "threshold", "stuck")
    assert [found[name] for name in fields] == [15, 15, 14, "mastered", 0.8, False]
    mastered, due = (datetime.fromisoformat(found[name]) for name in ("mastered_at", "due_at"))
    assert START < mastered < START + timedelta(minutes=15)
    assert skills(embedded)["A"] == found | {"status": "learning"}
    assert skills(embedded, at=str(due + timedelta(hours=1)))["A"]["status"] == "learning"


def test_a_cached_record_follows_every_change_to_the_log_and_the_catalogue(client, database):
    cache = client.app_state["service"].cache
    changes = [
        lambda: post(client, answers("RRRRRRRR", first=5)),
        lambda: post(client, answers("RRRR", first=20)),
        lambda: post(client, answers("WW")),  # late
        lambda: ok(client.delete("/learners/l1/interactions/A0")),
        lambda: ok(client.put("/skills", json=[{"skill": "A", "threshold": 0.6}])),
        lambda: ok(client.put("/questions", json=[{"question_id": "A6", "skills": ["B"]}])),
    ]
    before = None
    for change in changes:
        change()
        after = skills(client)
        surrogate = database.read(lambda c: c.scalar(select(schema.learners.c.surrogate)))
        cache.drop([surrogate])
        assert before != after == skills(client)
        before = after

    assert cache.get([cache_key(surrogate, Kind.MASTERY)]) != [None]
    ok(client.delete("/learners/l1"))
    assert cache.get([cache_key(surrogate, Kind.MASTERY)]) == [None]


def test_a_read_takes_only_new_answers_from_the_log(embedded):
    def replayed():
        return metric(embedded, "ktserve_replayed_answers_total")

    post(embedded, answers("RW" * 100))
    skills(embedded)
    before = replayed()
    skills(embedded)
    post(embedded, answers("RR", first=200))
    assert skills(embedded)["A"]["answers"] == 202
    assert replayed() - before == 2


def test_skills_come_in_pages_by_name_if_asked(embedded):
    def page(**params):
        return ok(embedded.get("/learners/l1/skills", params=params))

    ok(embedded.put("/questions", json=[{"question_id": s, "skills": [s]} for s in "éEDCA"]))
    post(embedded, answers("RRW", "D"))
    whole, first = page(), page(limit=2)
    # It sorts before the cursor, and would push a skill into two pages that went by number.
    ok(embedded.put("/questions", json=[{"question_id": "B", "skills": ["B"]}]))
    second = page(limit=3, cursor=first["next_cursor"])
    assert first["skills"] + second["skills"] == whole["skills"]
    assert (len(first["skills"]), second["next_cursor"], whole["next_cursor"]) == (2, None, None)
    assert list(skills(embedded, skill=["E", "A"])) == ["E", "A"]
    assert list(skills(embedded, skill=["E", "A", "A", "D"], limit=2)) == ["A", "D"]
