"""`ktserve lti`."""

import time
from typing import Annotated

import typer

from app.cli.common import AsJson, CourseId, console, course_database, print_json, print_rows
from app.storage.default_course import DEFAULT_COURSE

cli = typer.Typer(help="Add, list and remove the LMSs that open a course.", no_args_is_help=True)

_IN_THE_TABLE = ("registration_id", "name", "issuer", "client_id", "deployment_id")


@cli.command()
def add(
    issuer: Annotated[str, typer.Option(help="The LMS's platform id, exactly as it shows it.")],
    client_id: Annotated[str, typer.Option(help="The id that the LMS gave to ktserve.")],
    deployment_id: Annotated[str, typer.Option(help="The id of its installation in the LMS.")],
    login_url: Annotated[str, typer.Option(help="Where the LMS takes authentication requests.")],
    keys_url: Annotated[str, typer.Option(help="Its public key set.")],
    token_url: Annotated[str, typer.Option(help="Where it gives access tokens.")],
    site_url: Annotated[
        str | None,
        typer.Option(help="The school's own site, if that is not the issuer, as with Canvas."),
    ] = None,
    id_claim: Annotated[
        str | None,
        typer.Option(help="A learner's id: sub, lis_person_sourcedid or a custom parameter."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="What people call the LMS.")] = None,
    as_json: AsJson = False,
    course: CourseId = DEFAULT_COURSE,
) -> None:
    """Let an LMS's teachers and learners open a course, by LTI 1.3."""
    from pydantic import ValidationError

    from app.lti.registering import NewRegistration
    from app.storage.control import audit, lti

    try:
        asked = NewRegistration(
            name=name,
            issuer=issuer,
            client_id=client_id,
            deployment_id=deployment_id,
            login_url=login_url,
            keys_url=keys_url,
            token_url=token_url,
            site_url=site_url,
            id_claim=id_claim,
        )
    except ValidationError as error:
        fault = error.errors()[0]
        option = f"--{fault['loc'][0]}".replace("_", "-")
        raise typer.BadParameter(f"{fault['msg']}.", param_hint=option) from None
    added = course_database(course).write(lti.add, asked.model_dump(), audit.COMMAND_LINE)
    console.print(f"Registered {added.issuer} for the course {course}, as {added.registration_id}.")
    if as_json:
        print_json(added._asdict())


@cli.command("list")
def list_(as_json: AsJson = False, course: CourseId = DEFAULT_COURSE) -> None:
    """Show a course's registrations. --json adds their addresses."""
    from app.storage.control import lti

    shown = lti.Registration._fields if as_json else _IN_THE_TABLE
    found = course_database(course).read(lti.listing)
    print_rows([{name: getattr(each, name) for name in shown} for each in found], as_json=as_json)


@cli.command()
def remove(
    registration_id: Annotated[str, typer.Argument(help="From `ktserve lti list`.")],
    course: CourseId = DEFAULT_COURSE,
) -> None:
    """Refuse an LMS's launches, and end the sessions that they began. Classes and answers stay."""
    from app.courses.recent import TRUST_SECONDS
    from app.storage.control import audit, lti

    removed = course_database(course).write(lti.remove, registration_id, audit.COMMAND_LINE)
    time.sleep(TRUST_SECONDS)
    console.print(f"Removed {removed.issuer} from the course {course}.")
