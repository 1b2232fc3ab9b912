"""For a teacher: whom to help, and with what."""

import time
from collections.abc import Iterator
from typing import Annotated

from fastapi import Query, Response
from pydantic import BaseModel, Field

from app.answers.fields import LearnerName, Search, TextId
from app.api.bodies import to_json
from app.api.downloads import ALSO_AS_CSV, PiecewiseCsv, attachment, csv_piece
from app.api.guard import Caller, CallerDep, course_router
from app.api.routes.reports import Coverage, ReportQuery
from app.api.turns import PiecewiseJson
from app.auth.roles import Role
from app.reports import class_report, standings
from app.reports.class_report import MAX_COLUMNS, MAX_LEARNERS, MAX_LISTED, Order, Part
from app.reports.standings import By
from app.tutoring.tutor import Tutor
from models.mastery.skill import Status

router = course_router(Role.READ, "reports", for_groups=True)


class ClassQuery(ReportQuery):
    by: By | None = Field(None, description="Left out: by skill, if any has been practised.")
    skill: TextId | None = Field(None, description="Only this skill. It overrides `by`.")
    search: Search = None
    everyone: bool = Field(
        False, description=f"Count all, and not only the {MAX_LEARNERS:,} who answered last."
    )
    order: Order = Field("need", description="Of the rows.")
    offset: int = Field(0, ge=0, description="Rows to skip. A CSV file has all of them.")
    limit: int = Field(100, ge=1, le=MAX_LEARNERS, description="Rows to give.")


class Cell(BaseModel):
    name: str = Field(description="Of the skill, quiz or question.", examples=["Fractions"])
    value: float = Field(
        description="Mastery, or the share of questions whose last answer was right.",
        examples=[0.41],
    )
    status: Status
    answers: int = Field(examples=[9])
    stuck: bool
    due: bool = Field(description="Its `due_at` has come.")
    reached: bool = Field(description="The last answer left it mastered. It may be due since.")


class Learner(BaseModel):
    learner_id: str = Field(examples=["l1"])
    name: LearnerName
    namesake: bool = Field(description="Another who is counted has this name.", examples=[False])


class LearnerRow(Learner):
    interactions: int = Field(examples=[12])
    needs_help: bool = Field(description="One of the few who are furthest behind the class.")
    struggling: int = Field(description="In how many of the columns.", examples=[1])
    cells: list[Cell] = Field(description="Of the columns in which the learner has answers.")


class Column(BaseModel):
    """From `judged` on, the counts are of learners."""

    name: str = Field(examples=["Fractions"])
    answers: int = Field(examples=[240])
    mean: float | None = Field(description="Of the judged learners' values.", examples=[0.55])
    judged: int = Field(description="Those with enough evidence.", examples=[26])
    struggling: int = Field(examples=[9])
    stuck: int = Field(examples=[2])
    mastered: int = Field(description="And not due.", examples=[6])
    due: int = Field(examples=[1])
    reached: int = Field(description="Mastered at their last answer, due or not.", examples=[7])
    reteach: bool = Field(description="Most of five or more judged struggle.", examples=[False])
    retired: bool = Field(description="Whether it is a question that is retired.", examples=[False])


class Flagged(Learner):
    skills: list[str] = Field(examples=[["Fractions"]])


class FlaggedLearners(BaseModel):
    total: int = Field(examples=[1])
    learners: list[Flagged] = Field(description=f"The {MAX_LISTED} most in need.")


class ClassReport(Coverage):
    by: By
    answers: int = Field(examples=[1200])
    need_help: int = Field(description="How many learners.", examples=[3])
    behind: FlaggedLearners = Field(description="Those who need help, and with which columns.")
    stuck: FlaggedLearners
    due: FlaggedLearners
    column_count: int = Field(examples=[12])
    columns: list[Column] = Field(
        description=f"Up to {MAX_COLUMNS}: those to reteach, then by how many struggle."
    )
    rows: list[LearnerRow] = Field(description=f"From the first {MAX_LEARNERS:,} in the order.")


@router.get("/reports/class", response_model=ClassReport, responses=ALSO_AS_CSV)
async def report_on_class(caller: CallerDep, query: Annotated[ClassQuery, Query()]) -> Response:
    """Who is behind or stuck, what to reteach and what is due. Only `rows` depends on the page."""
    # Each part takes a turn of its own, so that counting a large course holds up no other report.
    lane, parts = caller.service.lanes.bulk, _parts(caller, query)
    if query.format == "json":
        return PiecewiseJson(lane, caller.sender, _as_json(parts, query, caller.course.tutor))
    file = PiecewiseCsv(lane, caller.sender, _as_csv(parts, query.order))
    file.headers.update(attachment("class"))
    return file


def _parts(caller: Caller, query: ClassQuery) -> Iterator[Part]:
    groups = caller.grant.groups_for(caller.course.database, query.group)
    caller.course.tutor.check_goal([query.skill] if query.skill else [], "skill")
    yield from class_report.parts(
        caller.course.tutor,
        groups,
        time.time(),
        by=query.by,
        search=query.search,
        skill=query.skill,
        everyone=query.everyone or query.format == "csv",
    )


def _as_csv(parts: Iterator[Part], order: Order) -> Iterator[tuple[bytes, bool]]:
    fields = standings.Cell._fields
    no_answers = dict.fromkeys(fields) | {"answers": 0}
    for n, (by, _, rows, more) in enumerate(parts):
        lines = (
            {"learner_id": row.learner_id, "learner_name": row.name, by: cell["name"], **cell}
            for row in class_report.in_order(rows, order)
            for cell in [each._asdict() for each in row.cells] or [no_answers]
        )
        yield csv_piece(["learner_id", by, *fields[1:], "learner_name"], lines, first=n == 0), more


def _as_json(
    parts: Iterator[Part], query: ClassQuery, tutor: Tutor
) -> Iterator[tuple[bytes, bool]]:
    totals = class_report.Totals(query.order)
    for part in parts:
        totals.add(part.rows)
        if part.more:
            yield b" ", True  # JSON ignores it, and a proxy sees that the reply is alive.
    columns, figures = totals.columns(), [name for name in Column.model_fields if name != "retired"]
    catalogue = tutor.catalogue() if part.by == "question" else None
    shown = {
        column.name: {name: getattr(column, name) for name in figures}
        | {"retired": bool(catalogue and catalogue.is_retired(column.name))}
        for column in columns[:MAX_COLUMNS]
    }
    report = {
        "learners": part.learners,
        "counted": totals.counted,
        "by": part.by,
        "answers": totals.answers,
        "need_help": totals.behind.total,
        "behind": _listed(totals, totals.behind),
        "stuck": _listed(totals, totals.stuck),
        "due": _listed(totals, totals.due),
        "column_count": len(columns),
        "columns": list(shown.values()),
        "rows": [
            _learner(totals, row)
            | {name: getattr(row, name) for name in ("interactions", "needs_help", "struggling")}
            | {"cells": [c._asdict() for c in row.cells if c.name in shown]}
            for row in totals.rows[query.offset :][: query.limit]
        ],
    }
    yield to_json(report), False


def _learner(totals: class_report.Totals, row: standings.Standing) -> dict[str, object]:
    return {"learner_id": row.learner_id, "name": row.name, "namesake": totals.has_namesake(row)}


def _listed(totals: class_report.Totals, flagged: class_report.Flagged) -> dict[str, object]:
    listed = [_learner(totals, row) | {"skills": flagged.skills(row)} for row in flagged.rows]
    return {"total": flagged.total, "learners": listed}
