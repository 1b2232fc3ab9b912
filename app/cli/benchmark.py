"""`ktserve benchmark`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.common import AsJson, console, print_json, print_rows
from app.cli.options import (
    RESULTS,
    Assignments,
    BankEncoding,
    FirstAttempts,
    LogFile,
    QuestionBank,
    parse_assignments,
    parse_model,
    results_of,
)
from app.cli.reading import reads_a_file, say_understood
from ingest.read_options import ReadOptions
from models.kinds import DEFAULT_MODEL, KINDS


@reads_a_file
def benchmark(
    read_options: ReadOptions,
    file: LogFile,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="NAME",
            help=f"One of starter, {', '.join(KINDS)}, with any settings of its own, as in "
            "qdkt:penalty=0,fasttext=false. Repeatable.",
            show_default=DEFAULT_MODEL,
        ),
    ] = None,
    assignments: Assignments = None,
    folds: Annotated[
        list[int] | None, typer.Option("--fold", help="Test on this fold only. Repeatable.")
    ] = None,
    seed: Annotated[
        int,
        typer.Option(min=0, max=2**32 - 1, help="Seeds training, and the folds if none are given."),
    ] = 0,
    window: Annotated[
        int | None,
        typer.Option(min=2, max=10**6, help="Cut histories into pieces of this many answers."),
    ] = None,
    first_attempts: FirstAttempts = False,
    skills_as_questions: Annotated[
        bool, typer.Option("--skills-as-questions", help="Take each row's skill as its question.")
    ] = False,
    questions: QuestionBank = None,
    questions_encoding: BankEncoding = None,
    out: Annotated[
        Path | None,
        typer.Option(help="The folder for the results.", show_default=f"{RESULTS}/FILE"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compare models on a log by cross-validation. The same command again resumes."""
    from app.cli.progress import training_progress
    from app.settings import Settings
    from training.evaluation.variants import make_variants
    from training.extra import check_train_extra

    named = {name: parse_model(name) for name in models or [DEFAULT_MODEL]}
    variants = make_variants(named, parse_assignments(assignments or []))
    check_train_extra()
    device = Settings().device
    out = out or results_of(file)

    from training.evaluation.benchmark.report import write_report
    from training.evaluation.benchmark.run import run_benchmark
    from training.evaluation.study import Study

    study = Study(
        file,
        questions,
        questions_encoding,
        first_attempts,
        read_options,
        say_understood,
        skills_as_questions,
        window,
        seed,
    )
    console.print(f"Results go to {out}")
    with training_progress() as show:
        results = run_benchmark(
            study, variants, out, folds=folds or (), device=device, progress=show, say=console.print
        )
    console.print(f"Wrote {write_report(out)}")
    if as_json:
        print_json(results)
    else:
        _print_table(results["models"])


def _print_table(models: list[dict[str, Any]]) -> None:
    from training.evaluation.benchmark.figures import LABELS, shown

    rows = [
        {"": label} | {each["name"]: shown(each[name], each["spread"][name]) for each in models}
        for name, label in LABELS.items()
    ]
    print_rows(rows, as_json=False)
