"""`ktserve export`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import AsJson, CourseId, console, course_database, print_json
from app.storage.default_course import DEFAULT_COURSE


def export(
    file: Annotated[Path, typer.Argument(help="Ends in .csv or .parquet.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")] = False,
    as_json: AsJson = False,
    course: CourseId = DEFAULT_COURSE,
) -> None:
    """Write the log to FILE, and the catalogue beside it. `ktserve import` reads them back."""
    from app.transfer import exporting

    with closing(course_database(course)) as opened, console.status("Exporting") as status:
        exported = exporting.export(
            opened, file, lambda done: status.update(f"{done:,} answers"), overwrite=overwrite
        )
    catalogue = exporting.catalogue_path(file)
    skills = exporting.skills_path(file) if exported.skills else None
    aliases = exporting.aliases_path(file) if exported.aliases else None
    if as_json:
        files = {"log": file, "catalogue": catalogue, "skill_table": skills, "alias_list": aliases}
        print_json(exported._asdict() | files)
        return
    print(f"Answers    {exported.answers:>11,}  {file}")
    print(f"Questions  {exported.questions:>11,}  {catalogue}")
    if skills:
        print(f"Skills     {exported.skills:>11,}  {skills}")
    if aliases:
        print(f"Aliases    {exported.aliases:>11,}  {aliases}")
