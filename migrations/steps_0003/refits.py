"""Claims on refits, tokens for estimates, and a schedule that counts from what each job read."""

import sqlalchemy as sa
from alembic import op

Big = sa.BigInteger


def upgrade() -> None:
    for table, name in (("estimates", "token"), ("learning", "token"), ("learning", "refitted")):
        op.add_column(table, sa.Column(name, Big, nullable=False, server_default="0"))
    for name in ("claim", "heartbeat_at", "behind_since"):
        op.add_column("learning", sa.Column(name, Big))
    for table, name in (("learning", "missed"), ("jobs", "stale")):
        op.add_column(table, sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("jobs", sa.Column("answers", Big))
    for name in ("tally", "withheld_from"):
        op.add_column("jobs", sa.Column(name, sa.JSON))

    op.execute("UPDATE estimates SET token = number")
    # The step for calibrations has asked for a refit of every course that is in use.
    op.execute("UPDATE learning SET token = number, behind_since = outdated_at")
    _size_the_jobs()
    for name in ("whole", "trained_on"):
        op.drop_column("learning", name)


def _size_the_jobs() -> None:
    """The log's size was kept for a course's latest job only. A manifest gives a lower bound."""
    connection = op.get_bind()
    jobs = sa.table(
        "jobs", *map(sa.column, ("course", "job_id", "answers")), sa.column("tally", sa.JSON)
    )
    stored = connection.execute(sa.text("SELECT course, trained_on FROM learning"))
    sizes = {row.course: row.trained_on for row in stored}
    query = sa.text(
        "SELECT jobs.course, job_id, request, finished_at, manifest FROM jobs LEFT JOIN models"
        " ON models.course = jobs.course AND version = model_version ORDER BY created_at DESC"
    ).columns(request=sa.JSON, manifest=sa.JSON)
    for course, job_id, request, finished_at, manifest in connection.execute(query).all():
        noted = sizes.pop(course, 0) if request.get("activate") else 0
        answers = noted or (manifest["trained_on"]["answers"] if manifest else 0)
        if finished_at:
            tally = {"until": finished_at, "answers": answers, "cells": []}
            own = jobs.update().where(jobs.c.course == course, jobs.c.job_id == job_id)
            connection.execute(own.values(answers=answers, tally=tally))
