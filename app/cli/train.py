"""`ktserve train`."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from app.cli import common
from app.cli.common import CourseId
from app.cli.options import (
    Assignments,
    BankEncoding,
    FirstAttempts,
    QuestionBank,
    parse_assignments,
)
from app.cli.reading import read_and_tell, reads_a_file
from app.storage.default_course import DEFAULT_COURSE
from ingest.read_options import ReadOptions
from models.kinds import DEFAULT_MODEL, KINDS, parse_settings


@reads_a_file
def train(
    read_options: ReadOptions,
    out: Annotated[Path, typer.Option(help="A new folder for the bundle.")],
    file: Annotated[
        Path | None, typer.Argument(help="A log of answers. Without it, the stored log.")
    ] = None,
    model: Annotated[str, typer.Option(help=f"One of {', '.join(KINDS)}.")] = DEFAULT_MODEL,
    seed: Annotated[int, typer.Option(help="The same seed and log give the same model.")] = 0,
    assignments: Assignments = None,
    test_fold: Annotated[
        int | None, typer.Option(help="Leave out this fold of the file, to test on later.")
    ] = None,
    first_attempts: FirstAttempts = False,
    questions: QuestionBank = None,
    questions_encoding: BankEncoding = None,
    course: CourseId = DEFAULT_COURSE,
) -> None:
    """Train a model and write it as a bundle."""
    from app.cli.progress import training_progress
    from app.settings import Settings
    from models.bundle import check_writable
    from training.data.shaping import shaped
    from training.extra import check_train_extra

    settings = parse_assignments(assignments or [])
    parse_settings(model, settings)  # A slip is told before a large log is read.
    check_writable(out)
    check_train_extra()
    device = Settings().device
    log, cutoff = (read_and_tell(file, read_options), None) if file else common.stored_log(course)
    log = shaped(log, questions, questions_encoding, first_attempts=first_attempts)

    gc.disable()  # The collector would go through torch's modules again and again as they load.
    from training.train import train as train_bundle

    gc.freeze()
    gc.enable()
    with training_progress() as show:
        manifest = train_bundle(
            log,
            out,
            model=model,
            settings=settings,
            seed=seed,
            device=device,
            cutoff=cutoff,
            progress=show,
            test_fold=test_fold,
        )
    counts = manifest.trained_on
    common.console.print(
        f"Kept epoch {manifest.epochs}, fitted on {counts.answers:,} answers by "
        f"{counts.learners:,} learners to {counts.questions:,} questions."
    )
    print(f"Wrote {model} version {manifest.version} to {out}")
