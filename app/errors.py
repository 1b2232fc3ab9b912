"""The service's error types. `app.api.problems` turns each into a problem document."""

from models.errors import UserError


class ServiceError(UserError):
    """`code` is stable and meant for programs; `field` is the input at fault, if there is one."""

    status = 500

    def __init__(self, code: str, detail: str, field: str | None = None) -> None:
        super().__init__(detail)
        self.code = code
        self.field = field


class MalformedError(ServiceError):
    status = 400


class ClientLeftError(MalformedError):
    """Nobody reads the reply. It only ends the work."""

    def __init__(self) -> None:
        super().__init__("client_left", "The client closed the connection.")


class UnauthenticatedError(ServiceError):
    status = 401


class ForbiddenError(ServiceError):
    status = 403


class NotFoundError(ServiceError):
    status = 404


class ConflictError(ServiceError):
    status = 409


class TooLargeError(ServiceError):
    status = 413


class MediaTypeError(ServiceError):
    status = 415


class InvalidError(ServiceError):
    status = 422


class UnavailableError(ServiceError):
    status = 503


class DatabaseUnavailableError(UnavailableError):
    """Its cause is in the log already."""

    def __init__(self, cause: str) -> None:
        detail = f"The database cannot be used at the moment: {cause}."
        super().__init__("database_unavailable", detail)


class BusyError(UnavailableError):
    """Rows that one request needs are held by another process. Other requests can go on."""

    def __init__(self) -> None:
        super().__init__("busy", "Another process holds these rows.")


def overloaded() -> UnavailableError:
    return UnavailableError("overloaded", "Too many requests of this key are waiting.")


def unknown_course() -> NotFoundError:
    detail = "There is no such course. PUT /courses/{id} or `ktserve courses create` makes one."
    return NotFoundError("unknown_course", detail, "course_id")
