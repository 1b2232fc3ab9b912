from datetime import UTC, datetime

import polars as pl
import pytest

from ingest.files import read_log
from tests.support.imports import store_file
from tests.support.requests import chances
from training.evaluation.evaluate import predict_log


def test_a_live_service_predicts_what_evaluation_of_the_file_does(
    course, database, model, start_replica, tmp_path
):
    learners = course.answers["learner_id"].unique(maintain_order=True)[:5].to_list()
    rows = (
        course.answers.filter(pl.col("learner_id").is_in(learners))
        .sample(fraction=1, shuffle=True, seed=0)
        .with_columns(
            pl.col("skills").list.join("|"),
            pl.when(pl.int_range(pl.len()) % 3 > 0).then("timestamp").name.keep(),
            pl.col("question_id").replace("q1", "unseen in training"),
        )
    )
    path, client = tmp_path / "log.csv", start_replica()
    before = chances(client, learners[0], "q2")
    rows.write_csv(path)
    store_file(database, path)
    served = [chances(client, learner, "q2")[0] for learner in learners]
    assert served[:1] != before

    # Evaluation gives the probability before an answer, so each learner gets one more.
    last = {"question_id": "q2", "correct": True, "timestamp": datetime.now(UTC)}
    probes = pl.DataFrame([{"learner_id": learner, **last} for learner in learners])
    pl.concat([rows, probes], how="diagonal").write_csv(path)
    log = read_log(path)
    evaluated = dict(zip(log.answers["learner_id"], predict_log(model, log), strict=True))
    assert served == pytest.approx([evaluated[learner] for learner in learners], abs=1e-4)
