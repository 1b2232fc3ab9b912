"""The import of a file, which the command and the upload both call."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from app.answers.clock import to_micros
from app.learning.after_import import learn_from_import
from app.learning.calibrating import calibrate
from app.learning.schedule import why_not_learning
from app.registry.bundles import Bundles
from app.settings import Settings
from app.storage.catalogue import skills
from app.storage.connection.course import CourseDatabase
from app.storage.control import estimates
from app.transfer.importing import catalogue
from app.transfer.importing.importer import Summary, import_answers
from app.transfer.importing.options import ImportOptions
from app.transfer.importing.plan import Progress
from app.transfer.importing.platforms import read_with_platforms
from app.transfer.importing.voiding import check_statements, follow_voidings
from models.errors import BundleError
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
    newcomers: list[str] = []
    warning = None
    if len(reading.rows):
        summary = import_answers(
            database,
            reading,
            options.overlap,
            progress,
            dry_run=options.dry_run,
            on_newcomers=newcomers.extend,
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
        bundles, learns = Bundles(database, settings), not database.read(why_not_learning, settings)
        if learns and summary.imported:
            progress("Learning", 0, summary.imported)
            theirs = reading.rows.select("learner_id", "question_id", "correct", "timestamp")
            theirs = theirs.filter(theirs["learner_id"].is_in(newcomers))
            learn_from_import(database, bundles, to_micros(now), theirs)
            progress("Learning", summary.imported, summary.imported)
        # Duplicates may be from an import that ended before it learned from them.
        if not learns or summary.imported < len(reading.rows):
            database.write(estimates.outdate)
        with suppress(BundleError):  # The answers are stored, and a refit has been asked for.
            calibrate(database, bundles)
    stored = summary._asdict() | {"withdrawn": withdrawn}
    report = stored | reading.understood() | {"dry_run": options.dry_run}
    return report | {"warning": warning} if warning else report
