"""Who a launch or a roster's member is: the ids under which their answers may be stored."""

import html
import re
from collections.abc import Mapping
from typing import Any

from app.storage.control.lti import Registration
from app.storage.log.rosters import Member
from ingest.ids import shortened
from ingest.platforms import address_of
from models.spelling import canonical_learner

CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
SIS_ID, USER_ID = "lis_person_sourcedid", "sub"

_CANVAS = re.compile(r"https://canvas(\.beta|\.test)?\.instructure\.com")
# A role in the context, by its short or full name, or one of its sub-roles. Roles in the
# institution do not count: Canvas calls anyone an instructor there who teaches any course.
_ROLE = re.compile(r"(?:http://purl\.imsglobal\.org/vocab/lis/v2/membership[#/])?(\w+)(?:#\w+)?")


def is_teacher(roles: object) -> bool:
    return _has_role(roles, "Instructor")


def is_learner(roles: object) -> bool:
    return _has_role(roles, "Learner")


def platform_of(registration: Registration) -> str:
    """The address under which the LMS's xAPI accounts come, so that both get the same prefix."""
    return address_of(registration.site)


def id_claim(registration: Registration) -> str | None:
    """What holds a learner's id in place of the user id, which Canvas's reports do not have.

    No custom parameter counts unasked, since a teacher may be able to set one on a link.
    """
    usual = "canvas_user_id" if _CANVAS.fullmatch(registration.issuer) else None
    return registration.id_claim or usual


def of_launch(registration: Registration, claims: Mapping[str, Any]) -> Member:
    entry = {
        "user_id": claims.get("sub"),
        "roles": claims.get(f"{CLAIM}roles"),
        SIS_ID: text(claims, f"{CLAIM}lis", "person_sourcedid"),
        "message": [claims],
        **{field: claims.get(field) for field in ("name", "given_name", "family_name")},
    }
    return of_member(registration, entry)


def of_member(registration: Registration, entry: Mapping[str, Any]) -> Member:
    """`entry` is one of a roster's `members`."""
    user_id, sis_id, claim = text(entry, "user_id"), text(entry, SIS_ID), id_claim(registration)
    if claim is None or claim == USER_ID:
        account = user_id
    elif claim == SIS_ID:
        account = sis_id
    else:
        values = (text(each, f"{CLAIM}custom", claim) for each in _listed(entry.get("message")))
        # A variable that the LMS did not fill in comes as it was typed, the same for everyone.
        account = next((value for value in values if value and value[0] != "$"), "")
    email = text(entry, "email")
    others = {
        text(entry, "ext_user_username"): "username",
        sis_id: "sis_id",
        email: "email",
        email.lower(): "email",
    }
    name = text(entry, "name") or f"{text(entry, 'given_name')} {text(entry, 'family_name')}"
    active = text(entry, "status").lower() in ("", "active")
    return Member(
        user_id=user_id,
        account=shortened(canonical_learner(account)),
        name=html.unescape(name).strip(),  # Moodle's roster writes & as &amp;.
        learns=active and is_learner(entry.get("roles")) and not is_teacher(entry.get("roles")),
        other_ids={
            shortened(canonical_learner(other)): kind
            for other, kind in others.items()
            # Where accounts are numbered, another number may be somebody else's account.
            if other and not (other.isdigit() and account.isdigit())
        },
        numbered=claim is None and account.isdigit(),
    )


def text(value: object, *path: str) -> str:
    """The text or whole number at a path in JSON. It is empty if there is neither."""
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return str(value).replace("\0", "").strip() if type(value) in (str, int) else ""


def _has_role(roles: object, name: str) -> bool:
    return any((role := _ROLE.fullmatch(text(each))) and role[1] == name for each in _listed(roles))


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else []
