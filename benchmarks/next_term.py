"""How well a copied course predicts a new class: `python -m benchmarks.next_term LOG [--rate 50]`.

The learners of fold 1 are next term, and the others are imported as this term. The new class is
streamed into an empty course and into two copies: under `starter`, and under a trained model. Each
answer is predicted before it is posted. "First" are each question's first five answers.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import typer

from benchmarks.live_stream import stream
from ingest.files import read_log
from tests.support.processes import Api, ktserve
from tests.support.requests import finished, ok
from training.evaluation.metrics import metrics

FIRST = 5


def main(file: Path, rate: float = 50):
    answers = read_log(file).answers
    new = answers.filter(pl.col("fold") == 1).sort("timestamp", maintain_order=True)
    first = new.select(pl.int_range(pl.len()).over("question_id") < FIRST).to_series().to_numpy()
    correct, results = new["correct"].to_numpy(), {}
    with TemporaryDirectory() as folder, Api(KTSERVE_DATA_DIR=folder) as api:
        client, past = api.client, Path(folder, "past.parquet")
        answers.filter(pl.col("fold") != 1).write_parquet(past)
        ktserve("import", past, KTSERVE_DATA_DIR=folder)
        ok(client.put("/courses/empty"), 201)
        ok(client.put("/courses/starter", json={"copy_from": "default"}), 201)
        job = finished(client, ok(client.post("/admin/retrain"), 202)["job_id"])
        ok(client.post(f"/admin/models/{job['model_version']}/activate"))
        ok(client.put("/courses/trained", json={"copy_from": "default"}), 201)
        for name in ("empty", "starter", "trained"):
            client.base_url = f"{api.url}/courses/{name}"
            chances, _ = stream(client, new, rate)
            results[name] = {
                "first": metrics(correct[first], chances[first]),
                "all": metrics(correct, chances),
            }
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    typer.run(main)
