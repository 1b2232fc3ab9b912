"""What a retraining job is asked to do."""

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StrictBool

from app.answers.fields import Id, Time
from app.errors import InvalidError
from app.storage.connection.course import CourseConnection
from app.storage.control import jobs, registry
from models.errors import UserError
from models.kinds import DEFAULT_MODEL, KINDS, parse_settings


class RetrainRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{}, {"model": "qdkt", "activate": False}]}
    )

    model: Id | None = Field(
        None, description="Left out: the kind of the active trained model, else the default."
    )
    settings: dict[str, JsonValue] = Field({}, description="Overrides of the model's settings.")
    activate: StrictBool = Field(True, description="False trains a version for review only.")
    since: Time | None = Field(None, description="Train on answers from this time on.")
    max_learners: int | None = Field(
        None, ge=1, strict=True, description="Train on this many of the most recently active."
    )
    max_answers: int | None = Field(
        None, ge=1, strict=True, description="Train on only so many of them as have these answers."
    )


def enqueue(
    connection: CourseConnection, request: RetrainRequest, *, automatic: bool = False
) -> jobs.Job:
    """Queue the job, once its model is settled and its settings are known to be sound."""
    active = registry.to_retrain(connection)
    model = request.model or (active.name if active.name in KINDS else DEFAULT_MODEL)
    settings = request.settings
    if request.model is None and active.manifest and model == active.name:
        kept = active.manifest["settings"].keys() & KINDS[model].settings.model_fields
        settings = {name: active.manifest["settings"][name] for name in sorted(kept)} | settings
    try:
        parse_settings(model, settings)
    except UserError as error:
        field = "settings" if model in KINDS else "model"
        raise InvalidError("invalid_field", str(error), field) from None
    settled = {"model": model, "settings": settings, "automatic": automatic}
    return jobs.enqueue(connection, request.model_dump(mode="json") | settled)
