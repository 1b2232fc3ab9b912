"""Streams a log into a service with no settings, and compares it with `ktserve backtest`.

    python -m benchmarks.live_stream LOG [--rate 50]

Answers go in the backtest's order, and each one is predicted before it is posted.
"""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import typer

from ingest.files import read_log
from tests.support.processes import Api, ktserve
from tests.support.requests import answer, chances, ok, post
from training.evaluation.metrics import metrics


def predict_and_post(client, row, previous):
    if previous:
        previous.result()
    learner, question, moment = row["learner_id"], row["question_id"], row["timestamp"]
    (chance,) = chances(client, learner, question, **{"at": moment.isoformat()} if moment else {})
    more = {"skills": row["skills"], "timestamp": moment and moment.isoformat()}
    post(client, answer(learner, question, row["correct"], **more))
    return chance


def stream(client, answers, rate):
    """Several learners may be under way at once, so that a slow reply does not lower the rate."""
    began, sent, latest = time.monotonic(), [], {}
    with ThreadPoolExecutor(256) as pool:
        for number, row in enumerate(answers.iter_rows(named=True)):
            time.sleep(max(0, began + number / rate - time.monotonic()))
            sent.append(pool.submit(predict_and_post, client, row, latest.get(row["learner_id"])))
            latest[row["learner_id"]] = sent[-1]
    return np.array([each.result() for each in sent]), len(sent) / (time.monotonic() - began)


def in_order_of(played, answers):
    place = pl.int_range(pl.len()).over("learner_id").alias("place")
    order = played.select("learner_id", place)
    return order.join(answers.with_columns(place), on=order.columns, maintain_order="left")


def main(file: Path, rate: float = 50):
    with TemporaryDirectory() as folder:
        out = Path(folder, "played.csv")
        ktserve("backtest", file, "--predictions", out, "--out", Path(folder, "report.html"))
        played = pl.read_csv(out, infer_schema=False)
        answers = in_order_of(played, read_log(file).answers)
        with Api(KTSERVE_DATA_DIR=folder) as api:
            streamed, reached = stream(api.client, answers, rate)
            jobs = ok(api.client.get("/admin/jobs"))["jobs"]
    correct = answers["correct"].to_numpy()
    results = {
        "backtest": metrics(correct, played["probability"].cast(float).to_numpy()),
        "streamed": metrics(correct, streamed),
        "answers_a_second": reached,
        "retrainings": [job["reason"] or job["status"] for job in jobs],
    }
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    typer.run(main)
