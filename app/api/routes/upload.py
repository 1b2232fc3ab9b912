"""A file over HTTP, imported as by `ktserve import`."""

import asyncio
from pathlib import Path
from typing import Annotated, Any

import anyio
from fastapi import Query, Request
from pydantic import Field, field_validator
from starlette.requests import ClientDisconnect

from app.api.guard import CallerDep, course_router
from app.auth.roles import Role
from app.errors import InvalidError, MalformedError, TooLargeError
from app.storage.privacy.upload_folder import upload_folder
from app.transfer.importing.options import ImportOptions
from app.transfer.importing.uploads import import_upload
from ingest.read_options import Name

MAX_FILE_BYTES = 512 << 20
_MAX_NAME_BYTES = 255
_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}

router = course_router(Role.ADMIN, "import")


class Upload(ImportOptions):
    """Apart from `name`, these are the options of `ktserve import`."""

    name: Name = Field(description="The file's. It names a Moodle quiz.", examples=["log.csv"])

    @field_validator("name")
    @classmethod
    def _is_a_file_name(cls, name: str) -> str:
        if name in ("", "..") or Path(name).name != name or len(name.encode()) > _MAX_NAME_BYTES:
            raise ValueError(f"Give a name without a folder, of up to {_MAX_NAME_BYTES} bytes")
        return name


@router.post("/admin/import", openapi_extra={"requestBody": {"required": True, "content": _BINARY}})
async def import_file(
    request: Request, caller: CallerDep, upload: Annotated[Upload, Query()]
) -> dict[str, Any]:
    """Import the file that is the body. The reply is what `ktserve import --json` prints."""
    # Courses take turns, and not keys, of which a school's admin can make any number.
    lane, course = caller.service.lanes.uploads, caller.course.ref
    with lane.admission(course), upload_folder() as folder:
        file = folder / upload.name
        await _receive(request, file)
        # After the body, the only message left is that the client has gone.
        client_left = asyncio.ensure_future(request.receive())
        try:
            async with lane.slot(course, client_left):
                return await import_upload(
                    caller.service.settings, course, file, upload, caller.grant.actor
                )
        finally:
            client_left.cancel()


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
        detail = f"A file may have {MAX_FILE_BYTES >> 20} MiB, so pack this one."
        detail += " `ktserve import` takes any size."
        raise TooLargeError("body_too_large", detail, "body")
