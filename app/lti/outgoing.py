"""The one place from which the service calls an LMS."""

import ssl
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import urljoin

import anyio
import httpx2
import orjson

from app.errors import UnavailableError
from app.lti.addresses import origin_of
from app.storage.control.lti import Registration

TIMEOUT_SECONDS = 15
MAX_REPLY_BYTES = 16 << 20


class LmsError(UnavailableError):
    """Its text may be logged and shown: it holds nothing that the LMS sent."""

    def __init__(self, detail: str) -> None:
        super().__init__("lms_unavailable", detail)


class Reply(NamedTuple):
    json: dict[str, Any]
    next_url: str | None  # the following page, from the header Link


async def call(
    registration: Registration,
    url: str,
    *,
    form: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
    max_bytes: int = MAX_REPLY_BYTES,
) -> Reply:
    """GET a JSON object, or with a `form` POST for one, at an origin that the admin registered.

    It follows no redirect, and takes no proxy or password from the environment.
    """
    origin = origin_of(url)
    registered = (registration.keys_url, registration.token_url, registration.site)
    if origin is None or origin not in map(origin_of, registered):
        where = origin or "an address without https"
        raise LmsError(f"The LMS points to {where}, which is not registered as its site.")
    # Uncompressed, so that the limit on its size is one on memory.
    sent = {"Accept": "application/json", **(headers or {}), "Accept-Encoding": "identity"}
    try:
        with anyio.fail_after(TIMEOUT_SECONDS):
            async with (
                httpx2.AsyncClient(verify=_trust(), trust_env=False, timeout=None) as client,
                client.stream("POST" if form else "GET", url, data=form, headers=sent) as response,
            ):
                if response.status_code != 200:
                    raise LmsError(f"{origin} replied with the status {response.status_code}.")
                body = bytearray()
                async for part in response.aiter_raw():
                    body += part
                    if len(body) > max_bytes:
                        raise LmsError(f"{origin} replied with more than {max_bytes:,} bytes.")
        following = response.links.get("next", {}).get("url")
        if isinstance(content := orjson.loads(body), dict):
            return Reply(content, following and urljoin(url, following))
    except TimeoutError:
        raise LmsError(f"{origin} did not reply within {TIMEOUT_SECONDS} seconds.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        detail = f"{origin} cannot be reached, or its certificate is not trusted."
        raise LmsError(detail) from error
    except ValueError:
        pass
    raise LmsError(f"{origin} did not reply with a JSON object.")


@cache
def _trust() -> ssl.SSLContext:
    """The system's authorities, or those in SSL_CERT_FILE."""
    return ssl.create_default_context()
