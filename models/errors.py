"""The root of every error whose message is written for the user."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Something that the user can put right. The message names the cause and the way out."""


class BundleError(UserError):
    """A bundle is missing, damaged or of a format that this release does not read."""


class DeviceError(UserError):
    """The device that was asked for cannot be used."""


@contextmanager
def writing(what: object) -> Iterator[None]:
    """Tells the user of a file that cannot be written."""
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write {what}: {error.strerror or error}.") from error
