"""`ktserve keys`."""

from typing import Annotated

import typer

from app.cli.common import AsJson, console, database, print_rows
from app.roles import Role

cli = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@cli.command()
def create(
    role: Annotated[Role, typer.Option(help="Each role may do what the ones before it may.")],
    name: Annotated[str | None, typer.Option(help="What the key is for.")] = None,
) -> None:
    """Print a new key. Only its hash is stored, so it is shown this once."""
    from app.storage import keys

    key = keys.generate()
    key_id = database().write(keys.add, key, role, name)
    console.print(f"Created the {role} key {key_id}. It will not be shown again:")
    print(key)


@cli.command("list")
def list_(as_json: AsJson = False) -> None:
    """Show the keys' ids, roles and names."""
    from app.storage import keys

    print_rows([key._asdict() for key in database().read(keys.listing)], as_json=as_json)


@cli.command()
def revoke(key: Annotated[str, typer.Argument(help="The key's id, or the key itself.")]) -> None:
    """Revoke a key, on every replica."""
    from app import keyring

    keyring.revoke(database(), key)
    console.print("Revoked.")
