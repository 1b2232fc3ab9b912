"""`ktserve backtest`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.common import AsJson, console, print_json, print_rows
from app.cli.options import (
    RESULTS,
    BankEncoding,
    FirstAttempts,
    LogFile,
    PredictionsFile,
    QuestionBank,
    parse_model,
    results_of,
)
from app.cli.predictions import check_predictions_replaceable, write_predictions
from app.cli.reading import reads_a_file, say_understood
from ingest.read_options import ReadOptions
from models.errors import UserError
from models.kinds import DEFAULT_MODEL, KINDS

if TYPE_CHECKING:
    from training.evaluation.backtest.course import Retraining
    from training.evaluation.variants import Variant


@reads_a_file
def backtest(
    read_options: ReadOptions,
    file: LogFile,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="NAME",
            help="elo; starter, for live estimates without retraining; or a model to retrain: "
            f"{', '.join(KINDS)}, with any settings, as in qdkt:penalty=0. Repeatable.",
            show_default="what a service with no settings does, and elo",
        ),
    ] = None,
    predictions: PredictionsFile = None,
    first_attempts: FirstAttempts = False,
    questions: QuestionBank = None,
    questions_encoding: BankEncoding = None,
    out: Annotated[
        Path | None,
        typer.Option(help="The HTML report.", show_default=f"{RESULTS}/FILE-backtest.html"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Play a log into an empty course, predicting each answer before it is seen."""
    from app.cli.progress import backtest_progress
    from app.settings import Settings
    from training.contest import ARRIVAL
    from training.evaluation.backtest import report
    from training.evaluation.backtest.arrival import in_arrival_order
    from training.evaluation.backtest.results import results
    from training.evaluation.backtest.run import run_backtest
    from training.evaluation.metrics import LABELS
    from training.evaluation.study import Study

    variants, settings = _variants(models), Settings()
    if not settings.learn:
        console.print("KTSERVE_LEARN is off, so the service is tested without learning.")
    study = Study(file, questions, questions_encoding, first_attempts, read_options, say_understood)
    log = in_arrival_order(study.read())
    if predictions:
        check_predictions_replaceable(predictions, file)
    out = out or results_of(file, "-backtest.html")
    report.check_replaceable(out)

    outcomes = []
    for variant in variants:
        with backtest_progress(variant.name) as show:
            outcomes.append(
                run_backtest(
                    log,
                    variant,
                    learn=settings.learn,
                    device=settings.device,
                    progress=show,
                    retrained=_tell,
                )
            )
    figures = results(log, outcomes)
    if predictions:
        write_predictions(log.answers.sort(ARRIVAL), outcomes[0].probabilities, predictions)
    report.write_report(out, file.name, figures)
    console.print(f"Wrote {out}")
    if as_json:
        print_json(figures)
    else:
        _print_table(figures, LABELS)
        if reviews := figures["reviews"]:
            losses = ", ".join(f"{each['name']} {each['log_loss']:.3f}" for each in reviews)
            console.print(
                f"Log loss on {reviews[0]['answers']:,} repeats after a day or more: {losses}."
            )
        if mastery := figures["mastery"]:
            console.print(
                f"Mastery, against {mastery['cases']:,} answers to new questions: "
                f"bias {mastery['bias']:+.3f}, error {mastery['error']:.3f}."
            )


def _variants(names: list[str] | None) -> "list[Variant]":
    from models.starter import STARTER
    from training.evaluation.backtest.elo import ELO
    from training.evaluation.variants import make_variants
    from training.extra import check_train_extra

    if not names:
        names = [DEFAULT_MODEL, ELO]
        try:
            check_train_extra()
        except UserError as error:
            console.print(f"Live estimates only, without retraining. {error}")
            names = [STARTER, ELO]
    variants = make_variants({name: parse_model(name) for name in names}, {}, (ELO, STARTER))
    if any(variant.model in KINDS for variant in variants):
        check_train_extra()
    return variants


def _tell(retraining: "Retraining") -> None:
    outcome = "took over" if retraining.activated else "not activated"
    console.print(f"Retraining at {retraining.answers:,} answers: {outcome}. {retraining.reason}")


def _print_table(figures: Mapping[str, Any], labels: Mapping[str, str]) -> None:
    rows = [
        {"Model": model["name"], "Answers": f"{model['answers']:,}"}
        | {label: model[name] for name, label in labels.items()}
        | {"AUC, new questions": model["new_questions"]["auc"]}
        | {"AUC, new learners": model["new_learners"]["auc"]}
        for model in figures["models"]
    ]
    print_rows(rows, as_json=False)
