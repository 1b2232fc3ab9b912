"""The measurement of mastery's validity, on a simulated log."""

import json

import polars as pl

from benchmarks import mastery
from training.data.simulate import simulate_course


def test_returns_to_mastered_skills_are_right_more_often_than_others(tmp_path, capsys):
    log = simulate_course(learners=300, questions=120, skills=6, answers=60)
    fold = pl.col("learner_id").rank("dense") % 3 + 1
    log.answers.with_columns(fold=fold).write_parquet(tmp_path / "log.parquet")
    mastery.main(tmp_path / "log.parquet")
    figures = json.loads(capsys.readouterr().out)
    assert figures["returns"]["mastered"]["right"] > figures["returns"]["all"]["right"]
    assert sum(band["cases"] for band in figures["bands"]) == figures["cases"]
