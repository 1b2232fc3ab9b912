"""The ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline
from starlette.middleware.cors import CORSMiddleware

from app.api import openapi, problems
from app.api.edge import Edge
from app.api.fast_path import FastPath
from app.api.guard import CourseId
from app.api.paths import COURSE_PREFIX
from app.api.routes import (
    audit,
    class_list,
    class_report,
    classes,
    courses,
    dashboard,
    erasure,
    health,
    imports,
    interactions,
    jobs,
    keys,
    learners,
    learning,
    lti,
    lti_registrations,
    models,
    monitoring,
    predictions,
    question_answers,
    questions,
    recommendations,
    reports,
    reviews,
    rosters,
    sessions,
    skills,
    tutoring,
    upload,
    xapi,
)
from app.service import Service, open_service
from app.settings import Settings

_FAST_ROUTES = (*interactions.FAST, predictions.FAST, *recommendations.FAST)
# Each is there with the prefix of a course, and without it for `default`.
_COURSE_ROUTERS = (
    interactions.router,
    predictions.router,
    recommendations.router,
    tutoring.router,
    reviews.router,
    classes.reading,
    classes.writing,
    rosters.reading,
    rosters.admin,
    class_report.router,
    reports.router,
    monitoring.reading,
    learners.reading,
    learners.writing,
    sessions.tokens,
    erasure.in_a_course,
    xapi.router,
    xapi.open_router,
    skills.reading,
    skills.writing,
    questions.reading,
    questions.writing,
    question_answers.reading,
    question_answers.writing,
    jobs.router,
    learning.router,
    models.router,
    monitoring.admin,
    upload.router,
    class_list.router,
    imports.router,
    lti_registrations.router,
    audit.router,
)
_SERVICE_ROUTERS = (
    courses.reading,
    courses.admin,
    erasure.in_all_courses,
    keys.router,
    keys.admin,
    sessions.router,
    sessions.open_router,
    lti.router,
    health.router,
    dashboard.router,
)


async def _course_id(course_id: CourseId) -> None:
    """Declares the parameter. `authorize` finds the course."""


def create_app(settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Service]]:
        async with open_service(settings) as service:
            yield {"service": service}

    # Its pages come with the package, so /docs loads nothing from outside.
    app = FastAPIOffline(
        title="ktserve",
        version=version("ktserve"),
        description=openapi.DESCRIPTION,
        redoc_url=None,
        lifespan=lifespan,
        exception_handlers=problems.HANDLERS,
        redirect_slashes=False,
        # FastAPI's own telemetry would export paths, which hold learner ids.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    for router in (*_COURSE_ROUTERS, *_SERVICE_ROUTERS):
        app.include_router(router)
    for router in _COURSE_ROUTERS:
        app.include_router(router, prefix=COURSE_PREFIX, dependencies=[Depends(_course_id)])
    # Around FastAPI's own middleware, which `add_middleware` would put outside it.
    app.middleware_stack = Edge(app.build_middleware_stack(), FastPath(_FAST_ROUTES))
    if settings.cors_origins:
        # Outermost, so that a page can read the fast path's replies and `Edge`'s refusals too.
        # Credentials stay off: another origin brings its own token, and never uses a cookie.
        app.middleware_stack = CORSMiddleware(
            app.middleware_stack,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Content-Disposition", "Location", "Retry-After", "X-Request-ID"],
        )
    generate = app.openapi

    @cache
    def document() -> dict[str, Any]:
        openapi.complete(generated := generate())
        return generated

    app.openapi = document  # type: ignore[method-assign]
    return app
