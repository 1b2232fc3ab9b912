"""The import of a file, which the command and the upload both call."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from app.learning.refitting import refit_after_import
from app.settings import Settings
from app.storage.catalogue import skills
from app.storage.connection.course import CourseDatabase
from app.transfer.importing import catalogue
from app.transfer.importing.importer import Summary, import_answers
from app.transfer.importing.options import ImportOptions
from app.transfer.importing.plan import Progress
from app.transfer.importing.platforms import read_with_platforms
from app.transfer.importing.voiding import check_statements, follow_voidings
from training.data.readers import read_file


def import_file(
    database: CourseDatabase,
    settings: Settings,
    path: Path,
    options: ImportOptions,
    progress: Progress = lambda stage, done, total: None,
) -> dict[str, Any]:
    """Store a file's answers, questions or skills, and report what was read and what was stored."""
    now = datetime.now(UTC)
    read = partial(read_file, path, now, options, lambda rows: progress("Reading", rows, None))
    reading = read_with_platforms(database, lambda platforms: read(platforms=platforms))
    withdrawn = check_statements(database, reading)
    summary = Summary(0, reading.report.repeats, 0, 0)
    warning = None
    if len(reading.rows):
        summary = import_answers(
            database,
            reading,
            options.overlap,
            progress,
            dry_run=options.dry_run,
        )
    elif reading.report.skills and options.dry_run:
        database.read(skills.check, reading.report.skills)
    elif reading.report.skills:
        database.write(skills.upsert, reading.report.skills)
    else:
        warning = catalogue.unmatched_warning(database, reading.questions)
        if not options.dry_run:
            catalogue.update(database, reading.questions)
    if not options.dry_run:
        follow_voidings(database, reading)
    if len(reading.rows) and not options.dry_run:
        progress("Learning", 0, None)
        refit_after_import(database, settings)
    stored = summary._asdict() | {"withdrawn": withdrawn}
    report = stored | reading.understood() | {"dry_run": options.dry_run}
    return report | {"warning": warning} if warning else report
