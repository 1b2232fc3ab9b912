"""`ktserve evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.common import console, print_json
from app.cli.options import BankEncoding, FirstAttempts, LogFile, PredictionsFile, QuestionBank
from app.cli.predictions import check_predictions_replaceable, write_predictions
from app.cli.reading import read_and_tell, reads_a_file
from ingest.read_options import ReadOptions
from models.errors import UserError

if TYPE_CHECKING:
    from ingest.log import Log
    from models.bundle import Manifest

_SCORED = {
    "held_out": "the tenth that is held out of every bundle",
    "test_fold": "the fold that training left out",
    "all": "all, as asked: any that the bundle was trained on flatter it",
}
_WAY_OUT = "If the file's learners are new to the bundle, pass --all-learners."


@reads_a_file
def evaluate(
    read_options: ReadOptions,
    bundle: Annotated[Path, typer.Argument(help="A folder that `ktserve train` wrote.")],
    file: LogFile,
    predictions: PredictionsFile = None,
    fold: Annotated[
        int | None, typer.Option(help="Score only this fold, which `train --test-fold` left out.")
    ] = None,
    all_learners: Annotated[
        bool,
        typer.Option("--all-learners", help="Score everyone: for a file of new learners."),
    ] = False,
    first_attempts: FirstAttempts = False,
    questions: QuestionBank = None,
    questions_encoding: BankEncoding = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Score a bundle on the learners of a log that it was not trained on."""
    from app.settings import Settings
    from models.bundle import read_manifest
    from models.runtime.bundle_model import load_model
    from training.data.shaping import is_first_attempt, shaped
    from training.evaluation.benchmark.figures import shown
    from training.evaluation.evaluate import predict_log
    from training.evaluation.metrics import LABELS, metrics

    model = load_model(bundle, Settings().device)
    log = read_and_tell(file, read_options)
    log = shaped(log, questions, questions_encoding, first_attempts=False)
    if predictions:
        check_predictions_replaceable(predictions, file)
    log, scored = _to_score(read_manifest(bundle), log, fold, all_learners=all_learners)
    if first_attempts:
        log = log.filter(is_first_attempt())
    probabilities = predict_log(model, log)
    if predictions:
        write_predictions(log.answers, probabilities, predictions)
    figures = metrics(log.answers["correct"].to_numpy(), probabilities)
    if as_json:
        print_json(figures | {"model_version": model.version, "scored": scored})
        return
    print(f"{'Learners':<10}{log.answers['learner_id'].n_unique():,} ({_SCORED[scored]})")
    print(f"{'Answers':<10}{figures['answers']:,}")
    for name, label in LABELS.items():
        print(f"{label:<10}{shown(figures[name], None)}")


def _to_score(
    manifest: "Manifest", log: "Log", fold: int | None, *, all_learners: bool
) -> tuple["Log", str]:
    """The part of the log to score, and its key in `_SCORED`."""
    from training.data.folds import check_learners_whole, only_fold
    from training.data.holdout import held_out
    from training.data.holdout_rule import RULE
    from training.evaluation.unseen import left_out_fold

    if fold is not None:
        check_learners_whole(log, fold)
        whole, log = log, only_fold(log, fold)
        if left_out_fold(manifest, whole, fold):
            return log, "test_fold"
    if all_learners:
        return log, "all"
    unseen = held_out(log)
    if manifest.holdout != RULE or unseen.answers.is_empty():
        raise UserError(f"The bundle may have been trained on any of these learners. {_WAY_OUT}")
    doubt = (
        "The bundle may have been trained on these learners"
        if fold is None
        else f"Nothing shows that training left out fold {fold} of this file"
    )
    console.print(f"{doubt}, so only the held-out tenth is scored. {_WAY_OUT}")
    return unseen, "held_out"
