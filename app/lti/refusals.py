"""Why a login or a launch is refused, in words for the teacher or learner who clicked."""

from app.errors import ServiceError

_AGAIN = "Go back to your course, and open the link again."
_ADMIN = "Please show this page to whoever set up ktserve."
_REASONS = {
    "not_a_launch": (400, f"This address works only through a link in your LMS. {_AGAIN}"),
    "too_large": (413, f"The LMS sent more than a launch can hold. {_ADMIN}"),
    "needs_https": (400, f"The LMS must open ktserve at an https:// address. {_ADMIN}"),
    "unregistered": (403, f"This LMS is not registered with ktserve. {_ADMIN}"),
    "lms_refused": (403, f"The LMS did not sign you in. {_AGAIN}"),
    "other_browser": (
        403,
        "This link has been used, was opened in another browser, or the browser blocks cookies. "
        "Go back to your course, and open the link again in a new window.",
    ),
    "replayed": (403, f"This link has been used already. {_AGAIN}"),
    "expired": (403, f"This link has expired. {_AGAIN} If that fails, a server's clock is wrong."),
    "bad_signature": (403, f"The link is not signed with a key of the registered LMS. {_ADMIN}"),
    "unsupported": (400, f"The LMS sent something other than a person's click on a link. {_ADMIN}"),
    "no_role": (403, "Only the teachers and learners of this course can open the link."),
}


class RefusedError(ServiceError):
    """`facts` are shown for an admin to compare with the registration. They are not logged."""

    def __init__(self, code: str, **facts: object) -> None:
        self.status, detail = _REASONS[code]
        super().__init__(code, detail)
        self.facts = {name: str(value)[:300] for name, value in facts.items() if value is not None}
