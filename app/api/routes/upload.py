"""A file over HTTP, handed to `ktserve import` in a process of its own."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import anyio
from fastapi import Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, field_validator
from starlette.requests import ClientDisconnect

from app.api.guard import guarded_router, service_of
from app.errors import InvalidError, MalformedError, TooLargeError
from app.fields import TextId
from app.importing.overlap import Overlap
from app.roles import Role
from training.read_options import DateOrder, RowOrder, SkillRows

MAX_FILE_BYTES = 512 << 20
_MAX_NAME_BYTES = 255
# -P keeps the working folder off the import path.
_IMPORT = (sys.executable, "-P", "-X", "utf8", "-c", "from app.cli.main import main; main()")
# Colours, which the environment may force, would get into the message.
_PLAIN_TEXT = {"TTY_COMPATIBLE": "0"}
_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}

router = guarded_router(Role.ADMIN, "import")


class Upload(BaseModel):
    """Apart from `name`, these are the options of `ktserve import`."""

    model_config = ConfigDict(extra="forbid")

    name: TextId = Field(description="The file's. It names a Moodle quiz.", examples=["log.csv"])
    dry_run: bool = False
    overlap: Overlap | None = None
    column: list[TextId] = Field([], max_length=32, description="As in learner_id=Pupil.")
    timezone: TextId | None = None
    dates: DateOrder | None = None
    row_order: RowOrder | None = None
    skill_rows: SkillRows | None = None
    skill_separator: TextId | None = None
    pass_mark: float | None = Field(None, gt=0, le=1)
    max_score: float | None = Field(None, gt=0, allow_inf_nan=False)
    skill_model: TextId | None = None
    scaffolding: bool = False
    quiz: TextId | None = None
    sheet: TextId | None = None
    skip_bad_rows: bool = False

    @field_validator("name")
    @classmethod
    def _is_a_file_name(cls, name: str) -> str:
        if name == ".." or Path(name).name != name or len(name.encode()) > _MAX_NAME_BYTES:
            raise ValueError(f"Give a name without a folder, of up to {_MAX_NAME_BYTES} bytes")
        return name

    def options(self) -> list[str]:
        """Each is one argument, so that no value can be taken for an option."""
        given = self.model_dump(exclude={"name"}, exclude_defaults=True)
        return [
            f"--{name.replace('_', '-')}" + ("" if each is True else f"={each}")
            for name, value in given.items()
            for each in (value if isinstance(value, list) else [value])
        ]


@router.post(
    "/admin/import",
    response_model=dict[str, Any],
    openapi_extra={"requestBody": {"required": True, "content": _BINARY}},
)
async def import_file(request: Request, upload: Annotated[Upload, Query()]) -> Response:
    """Import the file that is the body. The reply is what `ktserve import --json` prints."""
    with TemporaryDirectory(prefix="ktserve-upload-") as folder:
        file = Path(folder, upload.name)
        await _receive(request, file)
        command = [*_IMPORT, "import", "--json", *upload.options(), str(file)]
        async with service_of(request).importing:
            done = await anyio.run_process(command, check=False, env=os.environ | _PLAIN_TEXT)
    if done.returncode == 0:
        return Response(done.stdout, media_type="application/json")
    _, refused, cause = f"\n{done.stderr.decode(errors='replace')}".partition("\nError: ")
    if not refused:
        # Its output is left out, as it may quote the file's learner ids.
        raise RuntimeError(f"The import ended with status {done.returncode}.")
    raise InvalidError("import_refused", cause.replace(folder + os.sep, "").strip(), "body")


async def _receive(request: Request, file: Path) -> None:
    _check_size(int(request.headers.get("content-length", 0)))
    size = 0
    try:
        async with await anyio.open_file(file, "wb") as out:
            async for chunk in request.stream():
                _check_size(size := size + len(chunk))
                await out.write(chunk)
    except ClientDisconnect:
        raise MalformedError("incomplete_body", "The body broke off.", "body") from None
    if not size:
        raise InvalidError("import_refused", "The file is empty.", "body")


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        detail = f"A file may have {MAX_FILE_BYTES >> 20} MiB. Pack it, or use `ktserve import`."
        raise TooLargeError("body_too_large", detail, "body")
