"""A backtest's report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from models.errors import writing
from training.evaluation.backtest.course import PUBLISH_EVERY
from training.evaluation.backtest.results import PARTS
from training.evaluation.metrics import LABELS
from training.evaluation.report import page
from training.evaluation.report.charts import chart


def check_replaceable(path: Path) -> None:
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    page.check_replaceable(path, 'class="ktserve-backtest"')


def write_report(path: Path, file: str, results: Mapping[str, Any]) -> None:
    models = {model["name"]: model for model in results["models"]}

    def over_time(figure: str) -> dict[str, list[tuple[int, float]]]:
        return {
            name: [
                (each["until"] - each["answers"] // 2, each[figure]) for each in own["over_time"]
            ]
            for name, own in models.items()
        }

    content = page.render(
        "backtest",
        file=file,
        results=results,
        labels=LABELS,
        parts=PARTS,
        publish_every=PUBLISH_EVERY,
        over_time=[
            chart("Answers played", LABELS[figure], over_time(figure))
            for figure in ("accuracy", "auc", "log_loss")
        ],
        takeovers={
            name: [each["answers"] for each in own["retrainings"] if each["activated"]]
            for name, own in models.items()
        },
    )
    with writing(path):
        path.write_bytes(content)
