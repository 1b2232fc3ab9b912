"""The root of every error whose message is written for the user."""


class UserError(Exception):
    """Something that the user can put right. The message names the cause and the way out."""


class BundleError(UserError):
    """A bundle is missing, damaged or of a format that this release does not read."""


class DeviceError(UserError):
    """The device that was asked for cannot be used."""
