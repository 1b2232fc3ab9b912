"""Liveness, readiness and metrics. They hold nothing of any learner, and need no key."""

from functools import partial
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, Field

from app.api.guard import ServiceDep
from app.learning import schedule
from app.monitoring import metrics
from app.service import Service, default_model
from app.storage.control.courses import open_course
from app.storage.default_course import DEFAULT_COURSE
from models.runtime.routing import shapes_on_gpu

router = APIRouter(tags=["health"])


class Liveness(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(BaseModel):
    status: Literal["ready"] = "ready"
    model_version: str = Field(examples=["9f2c41d07be35a68"])
    provider: str = Field(description="Where the model runs.", examples=["CPUExecutionProvider"])
    routed_to_gpu: list[str] = Field(
        description="With `auto`, the calls that this process has found to be faster on the GPU.",
        examples=[["predict: 1+ learners, 8192+ questions"]],
    )
    writes: str = Field(
        description="`ok`, or why they fail while reads go on.",
        examples=["ok", "failing: its disk is full"],
    )
    cache: str = Field(examples=["redis"])
    learning: str = Field(description="What `default` is learning, or why it learns nothing.")


@router.get("/healthz")
async def read_liveness() -> Liveness:
    """The process is alive."""
    return Liveness()


@router.get("/readyz")
async def read_readiness(service: ServiceDep) -> Readiness:
    """SQL can be read, and the model of `default` is loaded. Writes and Redis are reported."""
    return await service.lanes.checks.run("readiness", partial(_readiness, service))


def _readiness(service: Service) -> Readiness:
    model = default_model(service.database, service.models)
    cache = service.cache.status()
    learning = open_course(service.database, DEFAULT_COURSE).read(
        schedule.summary, service.settings
    )
    writes = f"failing: {fault}" if (fault := service.database.write_fault()) else "ok"
    return Readiness(
        model_version=model.version,
        provider=model.provider,
        routed_to_gpu=shapes_on_gpu(),
        writes=writes,
        cache=cache,
        learning=learning,
    )


@router.get("/metrics", response_class=PlainTextResponse)
async def read_metrics(service: ServiceDep) -> Response:
    """For Prometheus."""
    render = partial(metrics.render, service.database, service.cache.is_up)
    text = await service.lanes.checks.run("metrics", render)
    return Response(text, media_type=CONTENT_TYPE_LATEST)
