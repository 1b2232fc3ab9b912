"""Streams a test fold through the service, and compares it with `ktserve evaluate`.

    python -m benchmarks.stream LOG BUNDLE

The bundle should be trained with `--test-fold 1`. PostgreSQL and Redis are started on loopback.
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
from tests.support.requests import answer, chances, finished, ok, post, read
from tests.support.servers import PostgresServer, RedisServer
from training.evaluation.metrics import metrics


def stream(api, fold):
    """Each prediction is asked for before its answer is posted."""

    def learner(answers):
        before = []
        for name, question, correct, moment in answers.iter_rows():
            before += chances(api.client, name, question)
            post(api.client, answer(name, question, correct, timestamp=moment and str(moment)))
        return before

    rows = fold.select("learner_id", "question_id", "correct", "timestamp")
    with ThreadPoolExecutor(16) as pool:
        return np.concatenate(list(pool.map(learner, rows.partition_by("learner_id"))))


def final_predictions(api, fold):
    asked = fold.group_by("learner_id", maintain_order=True).agg(pl.col("question_id").tail(20))
    return np.concatenate([chances(api.client, name, *ids) for name, ids in asked.iter_rows()])


def check_streaming(file, bundle, folder, redis, settings):
    log = read_log(file)
    fold = log.answers.filter(pl.col("fold") == 1)
    ktserve("evaluate", bundle, file, "--fold", 1, "--predictions", folder / "offline.csv")
    offline = pl.read_csv(folder / "offline.csv", infer_schema=False)["probability"].cast(float)
    ktserve("models", "add", bundle, "--activate", **settings)
    with Api(**settings) as api:
        ok(api.client.put("/questions", json=log.questions.to_dicts()))
        online = stream(api, fold)
        cached = final_predictions(api, fold)
        api.stop()
        redis.client().flushall()
        api.start()
        rebuilt = final_predictions(api, fold)
    return {
        **metrics(fold["correct"].to_numpy(), online),
        "largest_difference_from_evaluate": float(np.abs(online - offline.to_numpy()).max()),
        "largest_difference_after_flush_and_restart": float(np.abs(cached - rebuilt).max()),
    }


def check_retraining(file, settings):
    imported = json.loads(ktserve("import", file, "--json", **settings).stdout)["imported"]
    with Api("--train", **settings) as api:
        job_id = ok(api.client.post("/admin/retrain"), 202)["job_id"]
        versions = []
        while not ok(api.client.get(f"/admin/jobs/{job_id}"))["finished_at"]:
            post(api.client, answer())
            versions.append(read(api.client, "l1", "q1")["model_version"])
            time.sleep(0.02)
        versions.append(read(api.client, "l1", "q1")["model_version"])
        return {
            "imported": imported,
            "reason": finished(api.client, job_id)["reason"],
            "versions_served": list(dict.fromkeys(versions)),
            "requests_meanwhile_all_succeeded": 2 * len(versions) - 1,
        }


def main(file: Path, bundle: Path):
    results = {}
    for name in ("streaming", "retraining"):
        with TemporaryDirectory() as folder, PostgresServer() as postgres, RedisServer() as redis:
            settings = {
                "KTSERVE_DATA_DIR": folder,
                "KTSERVE_DATABASE_URL": postgres.url(),
                "KTSERVE_REDIS_URL": redis.url(),
            }
            if name == "streaming":
                results[name] = check_streaming(file, bundle, Path(folder), redis, settings)
            else:
                results[name] = check_retraining(file, settings)
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    typer.run(main)
