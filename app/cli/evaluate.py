"""`ktserve evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.common import print_json
from app.cli.options import FirstAttempts, QuestionBank
from app.cli.reading import read_and_tell, reads_a_file
from models.errors import UserError
from training.read_options import ReadOptions

if TYPE_CHECKING:
    from models.interface import Probabilities
    from training.log import Log


@reads_a_file
def evaluate(
    read_options: ReadOptions,
    bundle: Annotated[Path, typer.Argument(help="A folder that `ktserve train` wrote.")],
    file: Annotated[Path, typer.Argument(help="A log of answers.")],
    predictions: Annotated[
        Path | None, typer.Option(help="Write each answer's probability to this CSV file.")
    ] = None,
    fold: Annotated[int | None, typer.Option(help="Score only this fold of the file.")] = None,
    first_attempts: FirstAttempts = False,
    questions: QuestionBank = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Score a bundle on a log, predicting each answer from those before it."""
    from app.settings import Settings
    from models.runtime import load_model
    from training.benchmark.figures import LABELS, shown
    from training.evaluate import predict_log
    from training.folds import only_fold
    from training.metrics import metrics
    from training.shaping import shaped

    model = load_model(bundle, Settings().device)
    log = shaped(read_and_tell(file, read_options), questions, first_attempts=first_attempts)
    if predictions and predictions.exists():
        inputs = (file, questions or file, *bundle.iterdir())
        if any(predictions.samefile(path) for path in inputs):
            raise UserError(f"--predictions would overwrite {predictions}. Name another file.")
    if fold is not None:
        log = only_fold(log, fold)
    probabilities = predict_log(model, log)
    if predictions:
        _write_predictions(log, probabilities, predictions)
    figures = metrics(log.answers["correct"].to_numpy(), probabilities)
    if as_json:
        print_json(figures | {"model_version": model.version})
        return
    print(f"{'Answers':<10}{figures['answers']:,}")
    for name, label in LABELS.items():
        if name in figures:
            print(f"{label:<10}{shown(figures[name], None)}")


def _write_predictions(log: "Log", probabilities: "Probabilities", path: Path) -> None:
    import polars as pl

    from training.readers.table import typed

    ids = pl.col("learner_id", "question_id")
    # A signed number is no formula, and must still join with the log that it came from.
    is_number = ids.str.contains(r"^[+-][0-9]+(\.[0-9]+)?$")
    rows = log.answers.select(
        pl.when(is_number).then(ids).otherwise(typed(ids)),
        pl.col("correct").cast(pl.Int8),
        probability=probabilities,
    )
    try:
        with path.open("wb") as file:
            rows.write_csv(file)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error
