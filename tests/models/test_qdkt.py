from dataclasses import replace

import polars as pl
import pytest
import safetensors.torch

from ingest.log import Log
from models.bundle import CHECKPOINT, read_vocabulary
from models.errors import UserError
from models.networks.qdkt import QDKT
from training.data.simulate import simulate_course
from training.train import train


@pytest.fixture(scope="module")
def course():
    return simulate_course(learners=40, questions=20, skills=3, answers=20)


def having(log, *, tags, text):
    """`tags` is how many questions keep theirs."""
    kept = pl.col("question_id").is_in(log.questions["question_id"].head(tags).implode())
    bare = Log.from_rows(log.answers.with_columns(pl.when(kept).then("skills")))
    texts = log.questions.select("question_id", "text")
    return replace(bare, questions=bare.questions.update(texts, on="question_id")) if text else bare


def version(log, out, **settings):
    settings = {"epochs": 1, "units": 8, "fasttext": False} | settings
    return train(log, out, model="qdkt", settings=settings, device="cpu").version


@pytest.mark.parametrize(
    ("tags", "text", "chosen"), [(20, True, "skills"), (0, True, "text"), (2, True, "text")]
)
def test_the_graph_follows_what_the_bank_has(course, tmp_path, tags, text, chosen):
    log = having(course, tags=tags, text=text)
    by_itself = version(log, tmp_path / "auto")
    assert by_itself == version(log, tmp_path / "chosen", graph=chosen)
    assert by_itself != version(log, tmp_path / "none", penalty=0)


def test_a_setting_chooses_text_over_tags(course, tmp_path):
    assert version(course, tmp_path / "text", graph="text") != version(course, tmp_path / "auto")


@pytest.mark.parametrize("graph", ["skills", "text"])
def test_a_graph_that_the_bank_cannot_give_is_refused(course, tmp_path, graph):
    with pytest.raises(UserError, match=f"graph={graph} needs"):
        version(having(course, tags=0, text=False), tmp_path / "bundle", graph=graph)


def test_the_penalty_draws_the_learned_embeddings_of_a_skill_together(course, tmp_path):
    spreads = []
    for penalty in (0, 20):
        out = tmp_path / str(penalty)
        version(course, out, penalty=penalty, epochs=5, patience=5)
        vectors = QDKT.interaction_embeddings(safetensors.torch.load_file(out / CHECKPOINT))
        questions = read_vocabulary(out).questions
        alike = [question.skills == questions[0].skills for question in questions]
        spreads.append(vectors[alike].std(0).mean())
    assert spreads[1] < spreads[0] / 2
