"""What a learner takes in Redis, in a simulated course of 20,000 skills."""

from dataclasses import replace
from pkgutil import resolve_name

import polars as pl
import pytest

from app.inference.seal import Kind, cache_key
from app.storage.control.courses import open_course
from app.storage.log import learners
from models.interface import Question
from models.kinds import KINDS, parse_settings
from models.vocabulary import Vocabulary
from tests.support.bundles import bundles_of
from tests.support.requests import answer, chances, ok, post
from training.data.simulate import simulate_course
from training.train import train

SKILLS = 20_000
STATE_BYTES = 40_000


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    """With hints, which make the state larger."""
    log = simulate_course(learners=1000, questions=SKILLS, skills=SKILLS, answers=25)
    in_turn = log.questions[pl.int_range(len(log.answers), eager=True) % SKILLS]
    answers = log.answers.with_columns(
        *in_turn["question_id", "skills"], hints=1 - pl.col("correct")
    )
    out = tmp_path_factory.mktemp("bundles") / "many"
    train(replace(log, answers=answers), out, settings={"epochs": 1}, device="cpu")
    return out


def test_a_state_is_bounded_and_mastery_follows_only_the_skills_practised(
    bundle, redis_url, monkeypatch, start_replica
):
    monkeypatch.setenv("KTSERVE_REDIS_URL", redis_url)
    client = start_replica()
    bundles, service = bundles_of(client), client.app_state["service"]
    bundles.activate(bundles.add(bundle).version)
    bank = [{"question_id": f"q{n}", "skills": [f"Skill {n}"]} for n in range(1, SKILLS + 1)]
    ok(client.put("/questions", json=bank))
    for name, practised in (("new", 10), ("veteran", 3000)):
        for first in range(0, practised, 1000):
            part = bank[first:practised][:1000]
            post(client, [answer(name, each["question_id"], hints=1) for each in part])
        chances(client, name, "q1")
        ok(client.get(f"/learners/{name}/skills", params={"limit": 1}))

        head = open_course(service.database, "default").read(learners.heads, [name])[name]
        keys = [cache_key(head.surrogate, kind) for kind in (Kind.MODEL, Kind.MASTERY)]
        state, mastery = map(len, service.cache.get(keys))
        assert state < STATE_BYTES + 24 * practised
        # The sitting under way counts each question and skill, in 12 bytes.
        assert mastery < 500 + (180 + 2 * 12) * practised


@pytest.mark.parametrize("model", KINDS)
def test_the_state_of_every_model_is_bounded(model):
    vocabulary = Vocabulary([Question(f"q{n}", (f"s{n}",)) for n in range(SKILLS)])
    network = resolve_name(KINDS[model].network)(vocabulary, parse_settings(model, {}))
    size = sum(part.nbytes for part in network.initial_state(1).values())
    assert size < STATE_BYTES
