"""The options that the commands which train or score a model have in common."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from models.errors import UserError

RESULTS = Path("results")

LogFile = Annotated[Path, typer.Argument(help="A log of answers.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A setting from docs/models.md. Repeatable."),
]
FirstAttempts = Annotated[
    bool,
    typer.Option("--first-attempts", help="Keep only a learner's first answer to each question."),
]
PredictionsFile = Annotated[
    Path | None,
    typer.Option(help="A CSV file for each answer's probability: a new or an earlier one."),
]
QuestionBank = Annotated[
    Path | None,
    typer.Option("--questions", help="A CSV file with question_id, and skills or text or both."),
]
BankEncoding = Annotated[
    str | None, typer.Option("--questions-encoding", help="Like --encoding, for that file.")
]


def parse_assignments(assignments: Iterable[str]) -> dict[str, str]:
    settings = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise UserError(f"A setting is NAME=VALUE, such as epochs=10, and not {assignment!r}.")
        settings[name.strip()] = value.strip()
    return settings


def results_of(file: Path, suffix: str = "") -> Path:
    return RESULTS / (Path(file.name.removesuffix(".gz")).stem + suffix)


def parse_model(name: str) -> tuple[str, dict[str, str]]:
    """A model and its settings, from a name such as qdkt:penalty=0,fasttext=false."""
    model, _, own = name.partition(":")
    return model.strip(), parse_assignments(own.split(",") if own else [])
