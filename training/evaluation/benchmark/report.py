"""A benchmark's report, made from its folder alone."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from models.errors import UserError
from training.evaluation.benchmark import curves, store
from training.evaluation.benchmark.figures import LABELS
from training.evaluation.metrics import CALIBRATION_BINS
from training.evaluation.report.charts import Chart, Points, chart
from training.evaluation.report.page import render

_LOWER_IS_BETTER = ("log_loss", "rmse", "calibration_error")
_NO_BEST = ("direction_gap",)


def write_report(out: Path) -> Path:
    results = json.loads((out / store.RESULTS).read_bytes())
    calibration, history, learning, embeddings = {}, {}, {}, {}
    for model in results["models"]:
        name, rounds = model["name"], [_stored(out / each["folder"]) for each in model["rounds"]]
        predictions = pl.concat(each.predictions for each in rounds)
        calibration[name] = curves.calibration_curve(predictions)
        history[name] = curves.history_curve(predictions)
        learning[name] = curves.learning_curve(predictions)
        if (points := rounds[0].embeddings) is not None:
            embeddings[name] = _embedding_charts(points)
    page = render(
        "benchmark",
        file=results["file"],
        results=results,
        labels=LABELS,
        best=_best(results["models"]),
        bins=CALIBRATION_BINS,
        min_answers=curves.MIN_ANSWERS,
        calibration=_calibration_charts(calibration),
        history=_history_charts(history),
        learning=_learning_charts(learning),
        embeddings=embeddings,
    )
    store.write_whole(out / store.REPORT, page)
    return out / store.REPORT


def _calibration_charts(bins: dict[str, pl.DataFrame]) -> list[Chart | None]:
    rates = _series(bins, "predicted", "observed") | {"Ideal": [(0.0, 0.0), (1.0, 1.0)]}
    return [
        chart("Predicted chance", "Share answered right", rates, reference="Ideal"),
        chart("Predicted chance", "Answers in the bin", _series(bins, "predicted", "answers")),
    ]


def _history_charts(bands: dict[str, pl.DataFrame]) -> list[Chart | None]:
    x = "Earlier answers of the learner"
    return [
        chart(x, LABELS[figure], _series(bands, "band", figure), x_tick=curves.band_label)
        for figure in ("accuracy", "auc")
    ]


def _learning_charts(models: dict[str, pl.DataFrame]) -> list[Chart | None]:
    x, log = "Opportunity on a skill", {"Observed": next(iter(models.values()))}
    rates = _series(models, "opportunity", "predicted") | _series(log, "opportunity", "observed")
    return [
        chart(x, "Share answered right", rates, reference="Observed"),
        chart(x, "Answers", _series(log, "opportunity", "answers"), reference="Observed"),
    ]


def _embedding_charts(points: pl.DataFrame) -> list[Chart | None]:
    wrong, right = points.filter(correct=False), points.filter(correct=True)
    answers, x = {"Wrong answer": wrong, "Right answer": right}, "Principal component 1"
    return [chart(x, f"Principal component {n}", _series(answers, "pc1", f"pc{n}")) for n in (2, 3)]


def _series(tables: dict[str, pl.DataFrame], x: str, y: str) -> dict[str, Points]:
    return {name: table.select(x, y).rows() for name, table in tables.items()}


def _stored(folder: Path) -> store.Round:
    if done := store.load_round(folder):
        return done
    raise UserError(f"The round in {folder} is missing or damaged. Run the benchmark again.")


def _best(models: list[dict[str, Any]]) -> dict[str, float]:
    best = {}
    for name in LABELS:
        values = [model[name] for model in models if model[name] is not None]
        if len(values) > 1 and name not in _NO_BEST:
            best[name] = min(values) if name in _LOWER_IS_BETTER else max(values)
    return best
