"""The second half of a launch: validating the LMS's signed id token."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import orjson
from joserfc import jws
from joserfc.errors import JoseError
from joserfc.jwk import RSAKey
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from app.lti import identity, login
from app.lti.identity import CLAIM
from app.lti.refusals import RefusedError
from app.lti.registering import Identifier
from app.storage.control.lti import Registration

CLOCK_SKEW_SECONDS = 60
# Longer than any launch is accepted, also by a replica whose clock differs.
KEEP_NONCES = timedelta(seconds=2 * login.SECONDS)

Shape = TypeVar("Shape", bound=BaseModel)

_SIGNATURES = jws.JWSRegistry(algorithms=["RS256", "RS384", "RS512"], strict_check_header=False)


class Launch(NamedTuple):
    """One that has passed every check."""

    registration: Registration
    claims: dict[str, Any]
    teacher: bool


class _Sender(BaseModel):
    iss: Identifier
    aud: Identifier | list[Identifier]
    azp: Identifier | None = None
    deployment_id: Identifier = Field(alias=CLAIM + "deployment_id")

    @property
    def client_id(self) -> str | None:
        """Among several audiences, `azp` must say whom the token is for."""
        audience = self.aud if isinstance(self.aud, list) else [self.aud]
        named = self.azp or (audience[0] if len(audience) == 1 else None)
        return named if named in audience else None


class _Message(BaseModel):
    message_type: Literal["LtiResourceLinkRequest"] = Field(alias=CLAIM + "message_type")
    version: Annotated[str, Field(alias=CLAIM + "version", pattern=r"^1\.3\b")]
    sub: Identifier
    nonce: str
    iat: FiniteFloat
    exp: FiniteFloat
    nbf: FiniteFloat = 0
    roles: list[str] = Field(alias=CLAIM + "roles")


class IdToken:
    """Until `verified`, what it says serves only to choose a registration and a key."""

    def __init__(self, text: str) -> None:
        try:
            self._signed = jws.extract_compact(text.encode(), registry=_SIGNATURES)
            self._claims = orjson.loads(self._signed.payload)
            self.kid = self._signed.headers().get("kid")
        except (JoseError, ValueError, TypeError, AttributeError):
            raise RefusedError("not_a_launch") from None
        self._sender = self._read(_Sender)
        self.issuer = self._sender.iss

    def registration(self, of_issuer: Iterable[Registration]) -> Registration:
        client_id, deployment_id = self._sender.client_id, self._sender.deployment_id
        for each in of_issuer:
            if (each.client_id, each.deployment_id) == (client_id, deployment_id):
                return each
        facts = {"issuer": self.issuer, "client_id": client_id, "deployment_id": deployment_id}
        raise RefusedError("unregistered", **facts)

    def verified(
        self, registration: Registration, keys: list[dict[str, Any]], nonce: str, now: float
    ) -> Launch:
        """The caller must still spend the nonce."""
        if not any(map(self._is_signed_with, keys)):
            raise RefusedError("bad_signature")
        message = self._read(_Message)
        if message.nonce != nonce:
            raise RefusedError("other_browser")
        begins, ends = max(message.iat, message.nbf), min(message.exp, message.iat + login.SECONDS)
        if not begins - CLOCK_SKEW_SECONDS <= now < ends + CLOCK_SKEW_SECONDS:
            raise RefusedError("expired")
        teacher = identity.is_teacher(message.roles)
        if not (teacher or identity.is_learner(message.roles)):
            raise RefusedError("no_role", roles=", ".join(message.roles))
        return Launch(registration, self._claims, teacher)

    def _is_signed_with(self, key: dict[str, Any]) -> bool:
        try:
            return jws.validate_compact(self._signed, RSAKey.import_key(key), registry=_SIGNATURES)
        except (JoseError, ValueError, TypeError):
            return False

    def _read(self, shape: type[Shape]) -> Shape:
        try:
            return shape.model_validate(self._claims)
        except ValidationError as error:
            where = error.errors()[0]["loc"]
            raise RefusedError("unsupported", claim=where[0] if where else None) from None
