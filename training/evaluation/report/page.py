"""Renders a report, and keeps it from replacing a user's file."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from models.errors import UserError, writing


def render(command: str, **values: object) -> bytes:
    loader = PackageLoader("training.evaluation.report", ".")
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    page = pages.get_template(f"{command}.html.jinja").render(command=command, **values)
    return page.encode(errors="replace")  # A file's name need not be valid text.


def check_replaceable(path: Path, mark: str) -> None:
    """Raise unless the file is missing, empty or ours: one with `mark` near its start."""
    with writing(path):
        if path.exists():
            with path.open("rb") as file:
                if (start := file.read(200)) and mark.encode() not in start:
                    raise UserError(f"The results would overwrite {path}. Give another --out.")
