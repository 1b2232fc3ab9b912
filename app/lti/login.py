"""The first half of a launch: sending the browser back to the LMS, to ask who it is.

Nothing is stored. The browser gets a random secret in a cookie, and the LMS gets its digest as
the state and the nonce. So a launch counts only in the browser that began it, on any replica.
"""

import hashlib
import re
import secrets
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from urllib.parse import urlencode

from app.lti.addresses import origin_of
from app.lti.refusals import RefusedError
from app.storage.control.lti import Registration

LAUNCH_PATH = "/lti/launch"
# The time that a launch may take, from the click.
SECONDS = 600


class Login(NamedTuple):
    url: str  # at the LMS
    cookie: str  # a Set-Cookie header


def begin(asked: Mapping[str, str], of_issuer: Iterable[Registration]) -> Login:
    client_id = asked.get("client_id") or None
    deployment_id = asked.get("lti_deployment_id") or asked.get("deployment_id") or None
    # An LMS need send neither. The oldest is taken, so a later registration disturbs no other.
    fitting = [each for each in of_issuer if client_id in (None, each.client_id)]
    fitting.sort(key=lambda each: each.deployment_id != deployment_id)
    if not fitting:
        facts = {"issuer": asked["iss"], "client_id": client_id, "deployment_id": deployment_id}
        raise RefusedError("unregistered", **facts)
    secret, return_to = secrets.token_urlsafe(32), _launch_url(asked["target_link_uri"])
    state = _digest(secret)
    query = {
        "scope": "openid",
        "response_type": "id_token",
        "response_mode": "form_post",
        "prompt": "none",
        "client_id": fitting[0].client_id,
        "redirect_uri": return_to,
        "state": state,
        "nonce": state,
    }
    query |= {name: asked[name] for name in ("login_hint", "lti_message_hint") if name in asked}
    address = fitting[0].login_url
    url = address + ("&" if "?" in address else "?") + urlencode(query)
    return Login(url, _cookie(state, secret, SECONDS, https=return_to.startswith("https:")))


def finish(state: str, cookies: Mapping[str, str]) -> str:
    """Checks that this browser began the launch. Gives the header that deletes its cookie."""
    if re.fullmatch("[0-9a-f]{64}", state):
        for https in (True, False):
            if _digest(cookies.get(_cookie_name(state, https), "")) == state != _digest(""):
                return _cookie(state, "", 0, https)
    raise RefusedError("other_browser")


def _launch_url(target: str) -> str:
    """Behind a proxy, only the LMS knows our public address. It checks this one against its own."""
    if (origin := origin_of(target)) is None:
        raise RefusedError("needs_https", address=target)
    address = re.split("[?#]", target)[0]
    return address if address.endswith(LAUNCH_PATH) else origin + LAUNCH_PATH


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _cookie_name(state: str, https: bool) -> str:
    """Each launch has its own, as a browser may have several under way."""
    return f"{'__Host-' * https}ktserve-lti-{state[:16]}"


def _cookie(state: str, secret: str, seconds: int, https: bool) -> str:
    # The launch is a POST from another site. SameSite=None needs https; on loopback, browsers
    # send a cookie that has no SameSite with such a POST, at least for two minutes.
    reach = "; Secure; SameSite=None" * https
    return f"{_cookie_name(state, https)}={secret}; Max-Age={seconds}; Path=/; HttpOnly{reach}"
