"""Which web addresses LTI may use."""

from typing import Annotated

from pydantic import AfterValidator, HttpUrl, StringConstraints, ValidationError
from pydantic_core import PydanticCustomError

MAX_ADDRESS_LENGTH = 2000
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def origin_of(address: str) -> str | None:
    """None unless it is https, or http on this machine, and has no user name or password."""
    try:
        url = HttpUrl(address)
    except ValidationError:
        return None
    # Parsers disagree about the host of an address with a backslash.
    if url.username or url.password or "\\" in address:
        return None
    if url.scheme == "http" and url.host not in _LOOPBACK:
        return None
    port = "" if url.port == {"http": 80, "https": 443}[url.scheme] else f":{url.port}"
    return f"{url.scheme}://{url.host}{port}"


def _usable(address: str) -> str:
    if origin_of(address) is None:
        raise PydanticCustomError(
            "address", "Give an address that starts with https:// and holds no password"
        )
    return str(HttpUrl(address))


Address = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=MAX_ADDRESS_LENGTH),
    AfterValidator(_usable),
]
