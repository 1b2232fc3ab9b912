"""Fetching a roster from an LMS, by Names and Role Provisioning Services 2.0."""

import secrets
import time

from app.lti import identity, outgoing, signing
from app.lti.outgoing import LmsError
from app.storage.connection.database import Database
from app.storage.control.lti import Registration
from app.storage.log.rosters import Member

MAX_MEMBERS = 10_000
MAX_PAGES = 250  # Canvas has 50 members on each.
MAX_SECONDS = 300

_SCOPE = "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly"
_MEDIA_TYPE = "application/vnd.ims.lti-nrps.v2.membershipcontainer+json"
_ASSERTION_SECONDS = 300


async def fetch(database: Database, registration: Registration, url: str) -> list[Member]:
    """The whole roster or `LmsError`, since a part would drop the others from their class."""
    token = await _access_token(database, registration)
    headers = {"Authorization": f"Bearer {token}", "Accept": _MEDIA_TYPE}
    members: list[Member] = []
    deadline = time.monotonic() + MAX_SECONDS
    for _ in range(MAX_PAGES):
        page, following = await outgoing.call(registration, url, headers=headers)
        entries = page.get("members")
        if not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
            raise LmsError("The LMS's reply is no roster.")
        if len(members) + len(entries) > MAX_MEMBERS:
            raise LmsError(f"The roster has more than {MAX_MEMBERS:,} members.")
        members += (identity.of_member(registration, each) for each in entries)
        if following is None:
            return _checked(members, identity.id_claim(registration) or "user_id")
        if time.monotonic() > deadline:
            raise LmsError(f"The roster took more than {MAX_SECONDS} seconds.")
        url = following
    raise LmsError(f"The roster has more than {MAX_PAGES} pages.")


async def _access_token(database: Database, registration: Registration) -> str:
    client, now = registration.client_id, int(time.time())
    claims = {"iss": client, "sub": client, "aud": registration.token_url}
    once = {"iat": now, "exp": now + _ASSERTION_SECONDS, "jti": secrets.token_hex(16)}
    form = {
        "grant_type": "client_credentials",
        "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
        "client_assertion": signing.sign(database, claims | once),
        "scope": _SCOPE,
    }
    reply = await outgoing.call(registration, registration.token_url, form=form)
    token = identity.text(reply.json, "access_token")
    if not (token and token.isascii() and token.isprintable()):
        raise LmsError("The LMS gave no access token.")
    return token


def _checked(members: list[Member], claim: str) -> list[Member]:
    if not members:
        raise LmsError("The roster lists nobody, not even a teacher.")
    learners = [each for each in members if each.learns]
    users = {(each.account, each.user_id) for each in learners if each.account}
    if learners and not users:
        raise LmsError(f"The roster gives no learner's `{claim}`.")
    if len(dict(users)) < len(users):
        raise LmsError(f"The roster gives two learners the same `{claim}`.")
    return members
