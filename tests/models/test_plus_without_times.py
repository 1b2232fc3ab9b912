import polars as pl

from ingest.log import Log
from models.interface import Interaction, Question
from models.runtime.bundle_model import load_model
from training.train import train


def test_a_model_that_saw_no_times_invents_no_forgetting(course, tmp_path):
    no_time = pl.lit(None, course.answers.schema["timestamp"])
    untimed = Log(course.answers.with_columns(timestamp=no_time), course.questions)
    train(untimed, tmp_path / "bundle", model="qdkt-plus", settings={"epochs": 1}, device="cpu")
    model = load_model(tmp_path / "bundle")
    states = model.advance([model.initial_state()], [[Interaction("q1", (), True, 1.7e9)]])
    now, later = model.predict(states * 2, [[Question("q2")]] * 2, [None, 1.8e9])
    assert later == now
