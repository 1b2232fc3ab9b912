"""Classes that follow an LMS: at each launch, and in between by a worker's chore."""

import html
import logging
from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from threading import BoundedSemaphore, Thread
from typing import Any
from urllib.parse import urlencode

import anyio

from app.errors import InvalidError, NotFoundError, UnavailableError
from app.lti import identity, roster_service
from app.lti.identity import CLAIM, text
from app.lti.outgoing import LmsError
from app.monitoring.logs import logging_with
from app.scheduler import Chore
from app.storage.connection.course import CourseDatabase
from app.storage.connection.database import Database, shared_now
from app.storage.control import lti
from app.storage.control.lti import Registration
from app.storage.log import lms_classes, rosters
from app.storage.log.lms_classes import Context
from ingest.ids import shortened

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 3.0
REFRESH_EVERY = timedelta(hours=1)

_ROSTER_CLAIM = "https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice"
# Launches leave further rosters to the worker, so that a slow LMS cannot use up the threads.
_fetches = BoundedSemaphore(16)


def enter(
    database: CourseDatabase,
    registration: Registration,
    claims: Mapping[str, Any],
    *,
    teacher: bool,
) -> str:
    """Takes a verified launch. Gives a teacher's group id, or a learner's id."""
    context = _context(registration, claims)
    if not teacher:
        member = identity.of_launch(registration, claims)
        if not member.account:
            claim = identity.id_claim(registration) or "sub"
            detail = f"The LMS did not say who you are: its admin must have it send `{claim}`."
            raise InvalidError("no_learner_id", detail)
        return database.write(rosters.join, identity.platform_of(registration), context, member)
    if not context.context_id:
        raise InvalidError("no_context", "Open this link from within a course of the LMS.")
    group_id = database.write(lms_classes.put, context)
    if context.roster_url and _fetches.acquire(blocking=False):
        arguments = (database, registration, group_id, context.roster_url)
        fetching = Thread(target=_refresh_for_launch, args=arguments, daemon=True)
        fetching.start()
        fetching.join(PATIENCE_SECONDS)
    return group_id


def chore(database: Database) -> Chore:
    return Chore(partial(refresh_next, database), every=30, at_once=True, awaited=False)


def refresh_next(database: Database) -> bool:
    """Gives whether a roster was due."""
    if due := database.write(lms_classes.claim_due, REFRESH_EVERY):
        own = CourseDatabase(database, due.course)
        for registration in own.read(lti.listing):
            if registration.registration_id == due.registration_id:
                _refresh(own, registration, due.group_id, due.roster_url)
    return due is not None


def _context(registration: Registration, claims: Mapping[str, Any]) -> Context:
    given = partial(text, claims, f"{CLAIM}context")
    url = text(claims, _ROSTER_CLAIM, "context_memberships_url")
    if url and identity.id_claim(registration) not in (None, identity.USER_ID, identity.SIS_ID):
        # Custom parameters come only for a link. Otherwise none is named, as the LMS would leave
        # out those who cannot see it.
        link = urlencode({"rlid": text(claims, f"{CLAIM}resource_link", "id")})
        url += f"{'&' if '?' in url else '?'}{link}"
    title = " ".join(html.unescape(given("title") or given("label") or "Class").split())
    return Context(registration.registration_id, shortened(given("id")), title[:200], url or None)


def _refresh_for_launch(
    database: CourseDatabase, registration: Registration, group_id: str, url: str
) -> None:
    try:
        _refresh(database, registration, group_id, url)
    except (UnavailableError, NotFoundError):
        pass  # An outage is logged where it arises, and the course may have just been deleted.
    except Exception:
        logger.exception("A roster could not be stored")
    finally:
        _fetches.release()


def _refresh(database: CourseDatabase, registration: Registration, group_id: str, url: str) -> None:
    began = database.shared.read(shared_now)
    try:
        members = anyio.run(roster_service.fetch, database.shared, registration, url)
    except LmsError as error:
        with logging_with(course=database.course.course_id):
            logger.warning("A class keeps its members, as its roster was not fetched: %s", error)
        database.write(lms_classes.note_fetch, group_id, began, str(error))
    else:
        database.write(rosters.follow, identity.platform_of(registration), group_id, members, began)
