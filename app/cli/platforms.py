"""`ktserve platforms`."""

from typing import Annotated

import typer

from app.cli.common import AsJson, CourseId, console, course_database, print_rows
from app.storage.default_course import DEFAULT_COURSE
from ingest.platforms import address_of

cli = typer.Typer(help="List, add and merge the platforms that send xAPI.", no_args_is_help=True)


def _address(home_page: str) -> str:
    if address := address_of(home_page):
        return address
    raise typer.BadParameter("Give a home page, such as https://lms.example.")


Address = Annotated[str, typer.Argument(callback=_address, help="The accounts' home page.")]


@cli.command("list")
def list_(as_json: AsJson = False, course: CourseId = DEFAULT_COURSE) -> None:
    """Show each address, and the prefix of its learners' ids. The first platform has none."""
    from app.storage.log import platforms

    known = course_database(course).read(platforms.known).listed()
    print_rows([{"address": p.address, "prefix": p.prefix} for p in known], as_json=as_json)


@cli.command()
def add(address: Address, course: CourseId = DEFAULT_COURSE) -> None:
    """Settle a platform's prefix before its first statement comes."""
    from app.storage.log import platforms

    example = course_database(course).write(platforms.register, [address]).learner_id(address, "42")
    console.print(f"The account 42 of {address} is the learner {example}.")


@cli.command()
def merge(one: Address, other: Address, course: CourseId = DEFAULT_COURSE) -> None:
    """Make two addresses one platform, for good. Accounts of the same name become one learner."""
    from app.storage.log import platforms

    moved = course_database(course).write(platforms.merge, one, other)
    console.print(f"{one} and {other} are one platform. Learners who changed their id: {moved:,}.")
