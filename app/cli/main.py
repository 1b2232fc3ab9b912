"""The command's entry point."""

import gc
import sys

import typer

from app.cli import courses, imports, keys, learners, lti, models, platforms, question, skills
from app.cli.audit import audit
from app.cli.backtest import backtest
from app.cli.benchmark import benchmark
from app.cli.common import console
from app.cli.demo import demo
from app.cli.evaluate import evaluate
from app.cli.export import export
from app.cli.import_ import import_
from app.cli.questions import questions
from app.cli.serve import migrate, serve, worker
from app.cli.train import train
from models.errors import UserError

cli = typer.Typer(
    help="Online knowledge tracing. Settings come from KTSERVE_* environment variables.",
    epilog="A bundle is a trained model, as a folder. Answers are kept in KTSERVE_DATA_DIR, or at "
    "KTSERVE_DATABASE_URL; docs/operations.md lists every setting.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (demo, serve, worker, migrate, audit):
    cli.command(rich_help_panel="Run")(command)
cli.command("import", rich_help_panel="Data")(import_)
cli.command(rich_help_panel="Data")(export)
cli.command(rich_help_panel="Models")(train)
cli.command(rich_help_panel="Models")(evaluate)
cli.command(rich_help_panel="Models")(benchmark)
cli.command(rich_help_panel="Models")(backtest)
cli.command(rich_help_panel="Models")(questions)
cli.add_typer(models.cli, name="models", rich_help_panel="Models")
cli.add_typer(imports.cli, name="imports", rich_help_panel="Data")
cli.add_typer(courses.cli, name="courses", rich_help_panel="Data")
cli.add_typer(skills.cli, name="skills", rich_help_panel="Data")
cli.add_typer(question.cli, name="question", rich_help_panel="Data")
cli.add_typer(learners.cli, name="learners", rich_help_panel="Data")
cli.add_typer(platforms.cli, name="platforms", rich_help_panel="Data")
cli.add_typer(keys.cli, name="keys", rich_help_panel="Run")
cli.add_typer(lti.cli, name="lti", rich_help_panel="Run")


def main() -> None:
    try:
        cli()
    except UserError as error:
        console.print(f"Error: {error}", style="red")
        sys.exit(1)
    finally:
        # Python would otherwise take every module apart as it exits: a third of a short command.
        gc.freeze()
