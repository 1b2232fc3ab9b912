"""Settings, each read from an environment variable that starts with `KTSERVE_`."""

import os
import re
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

from platformdirs import user_data_path
from pydantic import AfterValidator, AnyUrl, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from models.errors import UserError
from models.interface import Device

_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://([\w.-]+|\[[0-9a-f:]+\])(:\d+)?")


def _origin(typed: str) -> str:
    """As a browser sends it: in lower case and ASCII, with no default port or slash."""
    with suppress(ValidationError):
        if _ORIGIN.fullmatch(origin := str(AnyUrl(typed.lower())).rstrip("/")):
            return origin
    raise ValueError(
        f"{typed!r} is not an origin. Give each one's scheme, host and any port, with no path or "
        "wildcard, such as https://app.example.org,http://localhost:3000"
    )


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KTSERVE_", env_ignore_empty=True)

    data_dir: Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())] = Field(
        default_factory=lambda: user_data_path("ktserve")
    )
    database_url: SecretStr | None = None
    database_connections: int = Field(16, ge=4, le=1000)
    redis_url: SecretStr | None = None
    # No `user:password@`: the URL is stored, and shown in errors.
    bundle_url: str | None = Field(None, pattern=r"^[a-z][a-z0-9]*://[^@]+$")
    admin_key: SecretStr | None = None
    auth: bool = True
    cors_origins: Annotated[
        tuple[Annotated[str, AfterValidator(_origin)], ...], NoDecode, BeforeValidator(_split)
    ] = ()
    device: Device = "auto"
    state_ttl_seconds: int = Field(7 * 24 * 3600, gt=0)
    cache_megabytes: int = Field(64, gt=0)
    model_megabytes: int = Field(160, gt=0)
    learn: bool = True
    train_megabytes: int = Field(2048, ge=1024)
    retrain_every_hours: float | None = Field(None, gt=0, le=100_000)
    retrain_after_answers: int | None = Field(None, gt=0, le=10**12)
    keep_models: int | None = Field(None, gt=0)

    def __init__(self, **values: Any) -> None:
        # A setting may also be a file of its name there, as container platforms mount them.
        secrets = os.environ.get("KTSERVE_SECRETS_DIR") or None
        if secrets and not Path(secrets).is_dir():
            raise UserError(f"KTSERVE_SECRETS_DIR: there is no folder {secrets}.")
        try:
            super().__init__(_secrets_dir=secrets, **values)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"].removeprefix("Value error, ")
            raise UserError(f"KTSERVE_{fault['loc'][0]}".upper() + f": {cause}.") from None

    @property
    def state_lifetime(self) -> timedelta:
        return timedelta(seconds=self.state_ttl_seconds)

    def data_path(self, name: str) -> Path:
        """A place in the data folder, which is made if need be, for its owner alone."""
        try:
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(
                f"KTSERVE_DATA_DIR: cannot use {self.data_dir}: {error.strerror}."
            ) from None
        return self.data_dir / name
