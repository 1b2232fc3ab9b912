"""Signing in and out, and tokens for learners."""

from datetime import datetime, timedelta
from functools import partial

from anyio import sleep
from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, ConfigDict, Field, StrictBool

from app.api.guard import (
    Bearer,
    CallerDep,
    Key,
    LearnerId,
    ServiceDep,
    course_router,
    grant_of,
    open_to_tokens,
    service_router,
)
from app.api.queries import check_query
from app.api.routes.keys import Rights
from app.auth.roles import Role
from app.courses.recent import TRUST_SECONDS
from app.errors import InvalidError
from app.storage.control import sessions

MAX_TOKEN_SECONDS = 24 * 3600

router = service_router(Role.READ, "keys")
# A ticket is no key, so the route that takes one does its own checking.
open_router = APIRouter(tags=["keys"], dependencies=[Depends(check_query)])
tokens = course_router(Role.READ, "learners")


class Token(BaseModel):
    token: str = Field(description="Send it as a key. It is shown this once.", examples=["kts_…"])
    expires_at: datetime


class TokenRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    seconds: int = Field(3600, strict=True, ge=1, le=MAX_TOKEN_SECONDS, description="Its lifetime.")
    write: StrictBool = Field(False, description="Whether it may record the learner's answers.")


class Session(Rights):
    learner_id: str | None = Field(description="Null unless it is for one.", examples=[None])
    launched: bool = Field(description="Whether it came from an LMS.", examples=[False])
    expires_at: datetime | None = Field(description="Null for a key.")


def _shown(issued: sessions.Issued, response: Response) -> Token:
    response.headers["Cache-Control"] = "no-store"
    return Token(**issued._asdict())


@open_router.post("/session")
async def sign_in(request: Request, service: ServiceDep, sent: Bearer, response: Response) -> Token:
    """Exchange a key, or a launch's ticket, for a session of eight hours."""
    run = service.lanes.quick.run
    if sent and sent.startswith(sessions.PREFIX):
        redeem = partial(service.keyring.redeem, sent)
        if issued := await run(sessions.PREFIX, redeem):
            return _shown(issued, response)
    key = await grant_of(request, sent)
    key.check_role(Role.READ)
    return _shown(await run(key.sender, partial(service.keyring.open_session, key)), response)


@router.get("/session")
@open_to_tokens
async def read_session(key: Key) -> Session:
    """What this session, token or key may do, and until when."""
    more = {"learner_id": key.learner_id, "launched": key.registration_id is not None}
    groups = None if key.learner_ids else key.groups  # A learner is not told their key's classes.
    return Session.model_validate(key._asdict() | more | {"groups": groups})


@router.delete("/session", status_code=204)
@open_to_tokens
async def sign_out(service: ServiceDep, key: Key) -> None:
    """End this session or token. Once this replies, no replica accepts it."""
    if key.digest is None:
        detail = "This is a key. Send the session or token that is to end."
        raise InvalidError("not_a_session", detail, "Authorization")
    end = partial(service.database.write, sessions.end, [key.digest])
    await service.lanes.quick.run(key.sender, end)
    await sleep(TRUST_SECONDS)


@tokens.post("/learners/{learner_id:id}/token")
def make_token(
    caller: CallerDep, learner_id: LearnerId, response: Response, sent: TokenRequest | None = None
) -> Token:
    """A token with which a browser or a phone reads this learner alone. It dies with its key."""
    service, key, course = caller
    asked = sent or TokenRequest.model_validate({})
    role, lifetime = Role.WRITE if asked.write else Role.READ, timedelta(seconds=asked.seconds)
    issued = service.keyring.make_token(key, course.database, learner_id, role, lifetime)
    return _shown(issued, response)
