"""`ktserve keys`."""

import sys
import time
from typing import Annotated

import typer

from app.auth.roles import Role
from app.cli.common import (
    AsJson,
    console,
    database,
    print_rows,
    valid_id,
    valid_label,
)

cli = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@cli.command()
def create(
    role: Annotated[
        Role,
        typer.Option(
            help="send only records answers, and read only reads. write does both, and changes "
            "or erases what is stored. admin may do everything in its courses."
        ),
    ],
    name: Annotated[
        str | None, typer.Option(callback=valid_label, help="What the key is for.")
    ] = None,
    course: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Limit the key to this course. Repeatable."),
    ] = None,
    all_courses: Annotated[
        bool,
        typer.Option(
            "--all-courses",
            help="The key reaches all courses, later ones too. With several courses, give this "
            "or --course.",
        ),
    ] = False,
    group: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ID",
            help="Limit a read key to this group of its one course, or of default. Repeatable.",
        ),
    ] = None,
) -> None:
    """Print a new key. Only its hash is stored, so it is shown this once."""
    from app.auth import key_admin

    courses, groups = ([valid_id(each) for each in ids or ()] for ids in (course, group))
    key, stored = database().write(
        key_admin.create, role, name, courses, groups, all_courses=all_courses
    )
    reach = ", ".join(stored.courses) if stored.courses else "all courses"
    console.print(
        f"Created the {role} key {stored.key_id} for {reach}. It will not be shown again:"
    )
    print(key)


@cli.command("list")
def list_(as_json: AsJson = False) -> None:
    """Show each key's id, role, name, courses, groups and maker. A key without courses has all."""
    from app.storage.control import keys

    print_rows([key._asdict() for key in database().read(keys.listing)], as_json=as_json)


@cli.command()
def revoke(
    key: Annotated[str, typer.Argument(help="The key's id, or the key itself.")],
    cascade: Annotated[
        bool | None,
        typer.Option(
            help="Also revoke the keys that it made, and theirs in turn. Without either option, "
            "a terminal asks, and a script leaves them."
        ),
    ] = None,
) -> None:
    """Revoke a key, on every replica."""
    from app.courses.recent import TRUST_SECONDS
    from app.storage.control import keys

    shared = database()
    key_id = shared.read(keys.id_of, key)
    # First, so that the key does not go on working while the question waits.
    shared.write(keys.revoke, key_id)
    lineage = shared.read(lambda connection: set(keys.lineage(connection, key_id)))
    if made := [k for k in shared.read(keys.listing) if k.key_id in lineage and not k.revoked_at]:
        console.print("It made these keys, itself or through others:")
        print_rows([each._asdict() for each in made], as_json=False)
        if cascade is None and sys.stdin.isatty():
            cascade = typer.confirm("Revoke them too?", err=True)
    if cascade:
        shared.write(keys.revoke, key_id, cascade=True)
    time.sleep(TRUST_SECONDS)
    if made and not cascade:
        console.print(f"They still work. To revoke them: ktserve keys revoke {key_id} --cascade")
    console.print(f"Revoked {key_id}{', and those keys' * bool(made and cascade)}.")
