"""A benchmark's folder. A round is finished once its `round.json`, written last, is there."""

import json
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import polars as pl

from ingest.log import ANSWERS, QUESTIONS, Log
from models.errors import writing
from training.evaluation.report import page

RESULTS = "results.json"
REPORT = "report.html"
_ROUND = "round.json"
_PREDICTIONS = "predictions.parquet"
_EMBEDDINGS = "embeddings.parquet"
# What a benchmark's own files say near their start, and a user's of the same name do not.
GENERATOR = "ktserve benchmark"
_MARKS = {RESULTS: f'"generator": "{GENERATOR}"', REPORT: f'"generator" content="{GENERATOR}"'}


class Round(NamedTuple):
    record: dict[str, Any]
    predictions: pl.DataFrame
    embeddings: pl.DataFrame | None


def log_digest(log: Log) -> str:
    """Of all that a model can see, however the file spelled it."""
    digest = sha256()
    for table in (log.answers.select(*ANSWERS, *log.extras()), log.questions.select(*QUESTIONS)):
        for rows in table.iter_slices():
            digest.update(rows.write_ndjson().encode())
    return digest.hexdigest()


def round_folder(inputs: dict[str, Any]) -> str:
    """Where, within a benchmark's folder, the round with exactly these inputs lies."""
    key = sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]
    return f"rounds/{inputs['model']}-fold{inputs['fold']}-{key}"


def save_round(folder: Path, done: Round) -> None:
    for name, table in ((_PREDICTIONS, done.predictions), (_EMBEDDINGS, done.embeddings)):
        if table is not None:
            content = BytesIO()
            table.write_parquet(content)
            write_whole(folder / name, content.getvalue())
    write_json(folder / _ROUND, done.record)


def load_round(folder: Path) -> Round | None:
    """None unless the round is finished and sound."""
    try:
        record = json.loads((folder / _ROUND).read_bytes())
        predictions = pl.read_parquet((folder / _PREDICTIONS).read_bytes())
        pictured = folder / _EMBEDDINGS
        embeddings = pl.read_parquet(pictured.read_bytes()) if pictured.exists() else None
    except (OSError, ValueError, pl.exceptions.PolarsError):
        return None
    return Round(record, predictions, embeddings)


def check_replaceable(out: Path) -> None:
    for name, mark in _MARKS.items():
        page.check_replaceable(out / name, mark)


def make_folder(folder: Path) -> None:
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)


def write_json(path: Path, value: object) -> None:
    write_whole(path, json.dumps(value, indent=2, allow_nan=False).encode() + b"\n")


def write_whole(path: Path, content: bytes) -> None:
    draft = path.with_name(f".draft-{uuid4().hex}")
    with writing(path):
        try:
            draft.touch(0o600)  # Predictions name learners.
            draft.write_bytes(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
