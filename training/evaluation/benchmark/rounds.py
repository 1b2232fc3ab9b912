"""One round: train a variant, then score its test fold through the runtime that serves."""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any

import polars as pl

from ingest.log import Log
from models.interface import Device, Model
from models.runtime.bundle_model import load_model
from models.starter import STARTER, Starter
from training.data.folds import split_round
from training.data.shaping import answers_before, in_windows, is_first_attempt
from training.evaluation.benchmark.direction import direction
from training.evaluation.benchmark.embeddings import principal_components
from training.evaluation.benchmark.figures import prediction_figures
from training.evaluation.benchmark.store import Round
from training.evaluation.evaluate import predict_log
from training.evaluation.variants import Variant
from training.progress import Progress, Report
from training.train import train_on_split

_UNTRAINED = {
    "training_seconds": 0.0,
    "training_cpu_seconds": 0.0,
    "epochs": 0,
    "epochs_run": 0,
    "stopping": None,
}


def run_round(
    log: Log,
    variant: Variant,
    fold: int,
    *,
    seed: int,
    window: int | None,
    device: Device,
    progress: Report,
) -> Round:
    parts = split_round(log, fold)
    training, stopping, test = (in_windows(part, window) for part in parts)
    model: Model
    if variant.model == STARTER:
        model, effort, embeddings = Starter(), _UNTRAINED, None
    else:
        with TemporaryDirectory(prefix="ktserve-") as scratch:
            bundle = Path(scratch, "bundle")
            effort = _train(training, stopping, bundle, variant, seed, device, progress)
            model = load_model(bundle, device)
            embeddings = principal_components(bundle, variant.model, seed)

    progress(Progress("scoring"))
    # Learners and first attempts are those of whole histories, whatever the window.
    predictions = parts[-1].answers.select(
        learner=pl.col("learner_id").rle_id(),
        learner_id="learner_id",
        question_id="question_id",
        skills="skills",
        timestamp="timestamp",
        first_attempt=is_first_attempt(),
        history=test.answers.select(answers_before()).to_series(),
        correct="correct",
        probability=predict_log(model, test),
    )
    record = {
        "fold": fold,
        "answers": len(predictions),
        **prediction_figures(predictions),
        **direction(model, training, test, seed),
        **effort,
        "model_version": model.version,
    }
    return Round(record, predictions, embeddings)


def _train(
    training: Log,
    stopping: Log,
    bundle: Path,
    variant: Variant,
    seed: int,
    device: Device,
    progress: Report,
) -> dict[str, Any]:
    epochs_run = 0

    def counting(step: Progress) -> None:
        nonlocal epochs_run
        epochs_run = step.epoch or epochs_run
        progress(step)

    clock, cpu = perf_counter(), process_time()
    manifest = train_on_split(
        training,
        stopping,
        bundle,
        model=variant.model,
        settings=variant.settings,
        seed=seed,
        device=device,
        progress=counting,
    )
    return {
        "training_seconds": perf_counter() - clock,
        "training_cpu_seconds": process_time() - cpu,
        "epochs": manifest.epochs,
        "epochs_run": epochs_run,
        "stopping": manifest.metrics,
    }
