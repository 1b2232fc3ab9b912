"""The key that a request came with, and an admin's work on keys."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated

from anyio import sleep
from fastapi import Depends, Path, Query, Response
from pydantic import BaseModel, ConfigDict, Field, StrictBool

from app.answers.fields import Id, Label, TextId
from app.api.guard import Key, ServiceDep, service_router
from app.auth import key_admin
from app.auth.roles import Role
from app.courses.recent import TRUST_SECONDS

MAX_LIMITS = 1000

router = service_router(Role.READ, "keys")
admin = service_router(Role.ADMIN, "keys")

KeyId = Annotated[TextId, Path(examples=["3f9a2c1b77d0"])]
Cascade = Annotated[bool, Query(description="Also the keys that it made, and theirs in turn.")]
Ids = Annotated[list[Id], Field(min_length=1, max_length=MAX_LIMITS, fail_fast=True)]


class Rights(BaseModel):
    role: Role
    courses: list[str] | None = Field(
        description="Null if it is not limited.", examples=[["algebra"]]
    )
    groups: list[str] | None = Field(description="Null if it is not limited.", examples=[["7b"]])


class KeyRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"role": "send", "name": "LMS", "courses": ["default"]}]},
    )

    role: Role
    name: Label | None = Field(None, description="What the key is for.")
    courses: Ids | None = Field(
        None, description="A service with several courses needs this or `all_courses`."
    )
    all_courses: StrictBool = Field(False, description="It reaches all, later ones too.")
    groups: Ids | None = Field(
        None, description="For a read key with one course: `default`, unless another is named."
    )


class ListedKey(Rights):
    key_id: str = Field(examples=["3f9a2c1b77d0"])
    name: str | None = Field(examples=["LMS"])
    made_by: str | None = Field(
        description="As the audit trail names actors. Null if it is not known.",
        examples=["key:8c1d04e6a52b"],
    )
    created_at: datetime
    revoked_at: datetime | None


class NewKey(ListedKey):
    key: str = Field(description="It is shown this once.", examples=["kt_…"])


class Keys(BaseModel):
    keys: list[ListedKey]


@router.get("/key")
async def read_own_key(key: Key) -> Rights:
    """What this key may do."""
    return Rights.model_validate(key._asdict())


@admin.post("/admin/keys", status_code=201)
def create_key(service: ServiceDep, key: Key, asked: KeyRequest, response: Response) -> NewKey:
    """Make a key. It reaches no course that its maker does not."""
    secret, stored = service.database.write(
        key_admin.create, **asked.model_dump(), within=key.courses, by=key.actor
    )
    response.headers["Cache-Control"] = "no-store"
    return NewKey(key=secret, **stored._asdict())


@admin.get("/admin/keys")
def list_keys(service: ServiceDep, key: Key) -> Keys:
    """The keys that lie wholly within this key's courses, oldest first."""
    found = service.database.read(key_admin.listing, key.courses)
    return Keys(keys=[ListedKey(**each._asdict()) for each in found])


async def _until_replicas_know() -> AsyncIterator[None]:
    """The reply waits here, where it holds neither a thread nor a turn."""
    yield
    await sleep(TRUST_SECONDS)


@admin.delete(
    "/admin/keys/{key_id:segment}",
    status_code=204,
    dependencies=[Depends(_until_replicas_know, scope="function")],
)
def revoke_key(service: ServiceDep, key: Key, key_id: KeyId, cascade: Cascade = False) -> None:
    """Once this replies, no replica accepts the key."""
    service.database.write(
        key_admin.revoke, key_id, cascade=cascade, within=key.courses, by=key.actor
    )
