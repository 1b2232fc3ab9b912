"""The fields of an LMS's registration, validated alike over HTTP and on the command line."""

from typing import Annotated

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
)
from pydantic_core import PydanticCustomError

from app.answers.fields import NO_NUL, Label
from app.lti.addresses import Address

# Compared exactly with what a launch says. Moodle's deployment ids look like numbers.
Identifier = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=255, pattern=NO_NUL),
    BeforeValidator(
        lambda value: str(value) if type(value) is int else value, json_schema_input_type=str | int
    ),
]


class NewRegistration(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Label | None = Field(None, description="What people call the LMS.", examples=["Moodle"])
    issuer: Identifier = Field(description="The platform id.", examples=["https://lms.example"])
    client_id: Identifier = Field(examples=["Xy7aB3kQ9"])
    deployment_id: Identifier = Field(examples=["3"])
    login_url: Address = Field(
        description="Where the LMS takes authentication requests.",
        examples=["https://lms.example/mod/lti/auth.php"],
    )
    keys_url: Address = Field(
        description="Its public key set.", examples=["https://lms.example/mod/lti/certs.php"]
    )
    token_url: Address = Field(
        description="Where it gives access tokens.",
        examples=["https://lms.example/mod/lti/token.php"],
    )
    site_url: Address | None = Field(
        None,
        description="The school's own site, if that is not the issuer, as with Canvas.",
        examples=["https://lms.example"],
        validate_default=True,
    )
    id_claim: Identifier | None = Field(
        None,
        description="What holds the id of a learner's stored answers: `sub`, "
        "`lis_person_sourcedid` or a custom parameter. Left out: the LMS's own user id.",
    )

    @field_validator("site_url")
    @classmethod
    def _given_for_canvas(cls, site_url: str | None, others: ValidationInfo) -> str | None:
        if site_url is None and ".instructure.com" in others.data.get("issuer", ""):
            raise PydanticCustomError("site", "Canvas sites share an issuer: give your own site")
        return site_url
