"""Each model's predictions over one log."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ingest.log import Log
from models.interface import Device, Model, Probabilities
from models.kinds import KINDS
from models.runtime.bundle_model import load_model
from training.contest import ARRIVAL
from training.evaluation.backtest.course import Retraining, SimulatedCourse
from training.evaluation.backtest.elo import ELO, elo
from training.evaluation.variants import Variant
from training.progress import PLAYING, Progress, Report


class Outcome(NamedTuple):
    name: str
    probabilities: Probabilities  # In order of arrival.
    model_version: str  # Of the model that was active at the end.
    retrainings: list[Retraining]


def run_backtest(
    log: Log,
    variant: Variant,
    *,
    learn: bool = True,
    device: Device = "auto",
    progress: Report = lambda _: None,
    retrained: Callable[[Retraining], None] = lambda _: None,
) -> Outcome:
    """`log` comes from `in_arrival_order`. Without `learn`, a service would only run `starter`."""
    if variant.model == ELO:
        answers = log.answers.sort(ARRIVAL).select("learner_id", "question_id", "skills", "correct")
        return Outcome(variant.name, elo(answers.iter_rows()), ELO, [])
    trainer = partial(_train, variant, device, progress) if variant.model in KINDS else None
    course = SimulatedCourse(log, trainer, learn=learn)
    chances = course.run(
        lambda done: progress(Progress(PLAYING, done / len(log.answers))), retrained
    )
    return Outcome(variant.name, chances, course.model.version, course.retrainings)


def _train(variant: Variant, device: Device, progress: Report, log: Log) -> Model:
    from training.train import train

    with TemporaryDirectory(prefix="ktserve-backtest-") as scratch:
        out = Path(scratch) / "bundle"
        train(
            log,
            out,
            model=variant.model,
            settings=variant.settings,
            device=device,
            progress=progress,
        )
        return load_model(out, device)
