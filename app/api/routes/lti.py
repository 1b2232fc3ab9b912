"""LTI 1.3: an LMS opens the dashboard for a teacher or a learner. These routes take no key."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.requests import ClientDisconnect

from app.api import lti_pages
from app.api.bodies import json_response
from app.api.guard import ServiceDep
from app.auth.roles import Role
from app.errors import ClientLeftError, ServiceError
from app.lti import login, roster, signing
from app.lti.launch import KEEP_NONCES, IdToken, Launch
from app.lti.refusals import RefusedError
from app.service import Service
from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.control import lti, sessions

# An id_token has a few kilobytes.
MAX_FORM_BYTES = 64 << 10

router = APIRouter(include_in_schema=False)

Form = dict[str, str]


@router.get("/lti/jwks")
async def read_key_set(service: ServiceDep) -> Response:
    keys = await service.lanes.checks.run("lti", partial(signing.public_keys, service.database))
    return json_response(keys)


@router.api_route("/lti/login", methods=["GET", "POST"])
async def begin_login(service: ServiceDep, request: Request) -> Response:
    return await _as_page(_login, service, request)


# A GET is a person who has reloaded the page or typed its address, and is told what to do.
@router.api_route(login.LAUNCH_PATH, methods=["GET", "POST"])
async def finish_launch(service: ServiceDep, request: Request) -> Response:
    return await _as_page(_launch, service, request)


async def _as_page(
    step: Callable[[Service, Request], Awaitable[Response]], service: Service, request: Request
) -> Response:
    try:
        return await step(service, request)
    except ServiceError as error:
        return lti_pages.refusal(error)


async def _login(service: Service, request: Request) -> Response:
    asked = _fields(request.scope["query_string"]) | await _form(request)
    if not asked.keys() >= {"iss", "login_hint", "target_link_uri"}:
        raise RefusedError("not_a_launch")
    begun = login.begin(asked, await _of_issuer(service, asked["iss"]))
    # In a frame, Safari would drop the cookie, and the dashboard refuses to be shown.
    if request.headers.get("sec-fetch-dest") in ("iframe", "frame", "embed", "object"):
        return lti_pages.new_window(f"?{urlencode(asked)}")
    return _redirect(begun.url, begun.cookie)


async def _launch(service: Service, request: Request) -> Response:
    form = await _form(request)
    if "error" in form:
        raise RefusedError("lms_refused", error=form["error"][:40])
    if not form.keys() >= {"id_token", "state"}:
        raise RefusedError("not_a_launch")
    spent_cookie = login.finish(form["state"], request.cookies)
    token = IdToken(form["id_token"])
    course_ids = await _of_issuer(service, token.issuer)
    registration = token.registration(course_ids)
    keys = await service.lms_keys.find(registration, token.kid)
    launch = token.verified(registration, keys, nonce=form["state"], now=time.time())
    course = await service.courses.find(course_ids[registration])
    enter = partial(_enter, course.database, launch)
    ticket = await service.lanes.launches.run(registration.registration_id, enter)
    query = urlencode({"course": course.ref.course_id})
    return _redirect(f"../?{query}#ticket={ticket}", spent_cookie)


def _enter(database: CourseDatabase, launch: Launch) -> str:
    """Gives the ticket that the dashboard exchanges for a session."""
    if not database.shared.write(lti.spend_nonce, launch.claims["nonce"], KEEP_NONCES):
        raise RefusedError("replayed")
    entered = roster.enter(database, launch.registration, launch.claims, teacher=launch.teacher)
    return database.write(_ticket, launch, entered)


def _ticket(connection: CourseConnection, launch: Launch, entered: str) -> str:
    registration_id = launch.registration.registration_id
    if not lti.hold(connection, registration_id):
        raise RefusedError("unregistered")
    groups, learner_id = ([entered], None) if launch.teacher else (None, entered)
    return sessions.add_ticket(
        connection, registration_id, Role.READ, groups=groups, learner_id=learner_id
    )


async def _of_issuer(service: Service, issuer: str) -> dict[lti.Registration, str]:
    look_up = partial(service.database.read, lti.of_issuer, issuer)
    return await service.lanes.checks.run("lti", look_up)


async def _form(request: Request) -> Form:
    body = bytearray()
    try:
        async for part in request.stream():
            body += part
            if len(body) > MAX_FORM_BYTES:
                break
    except ClientDisconnect:
        raise ClientLeftError from None
    return _fields(body)


def _fields(encoded: bytes | bytearray) -> Form:
    if len(encoded) > MAX_FORM_BYTES:
        raise RefusedError("too_large")
    if b"%00" in encoded or b"\0" in encoded:
        raise RefusedError("not_a_launch")
    return dict(parse_qsl(encoded.decode(errors="replace")))


def _redirect(url: str, cookie: str) -> Response:
    return RedirectResponse(url, 303, lti_pages.HEADERS | {"Set-Cookie": cookie})
