"""The import of a file, which the command and the upload both call."""

from datetime import UTC, datetime
from functools import partial
from hashlib import blake2b
from pathlib import Path
from typing import Any

import polars as pl

from app.learning.refitting import refit_after_import
from app.settings import Settings
from app.storage.catalogue import skills
from app.storage.connection.course import CourseDatabase
from app.storage.control import estimates
from app.storage.control.audit import COMMAND_LINE
from app.storage.imports import register
from app.transfer.importing import catalogue
from app.transfer.importing.checking import Progress
from app.transfer.importing.importer import Importer, Summary
from app.transfer.importing.names import store_names, wanted_names
from app.transfer.importing.options import ImportOptions
from app.transfer.importing.platforms import read_with_platforms, register_platforms
from app.transfer.importing.renamed import check_ids
from app.transfer.importing.voiding import check_statements, follow_voidings
from ingest.files import Limiter, read_file
from ingest.reading import Reading

_DEFAULTS = ImportOptions()
_ANSWERS_SHOWN = 5


def _unseen(stage: str, done: int, total: int | None) -> None:
    pass


def import_file(
    database: CourseDatabase,
    settings: Settings,
    path: Path,
    options: ImportOptions,
    progress: Progress = _unseen,
    by: str = COMMAND_LINE,
    limiter: Limiter | None = None,
) -> dict[str, Any]:
    """Read a file, store it, and learn from its answers."""
    now = datetime.now(UTC)
    read = partial(read_file, path, now, options, lambda rows: progress("Reading", rows, None))
    reading = read_with_platforms(
        database, lambda platforms: read(platforms=platforms, limiter=limiter)
    )
    report = store(database, reading, path.name, options, progress, by)
    if len(reading.rows) and not options.dry_run:
        progress("Learning", 0, None)
        refit_after_import(database, settings)
    return report


def store(
    database: CourseDatabase,
    reading: Reading,
    name: str,
    options: ImportOptions = _DEFAULTS,
    progress: Progress = _unseen,
    by: str = COMMAND_LINE,
) -> dict[str, Any]:
    """Store a file's answers, questions or skills, and report what was read and what was stored."""
    understood, given = reading.understood(), reading.report
    # One learner's file is often named after them, and the name would outlive their erasure.
    kept_name = None if understood["learners"] == 1 else name
    source = register.Source(kept_name, given.format, _fingerprint(reading))
    earlier = database.read(register.of_file, source)
    is_repeat = any(each.status == "done" for each in earlier)

    names = wanted_names(reading, options)
    withdrawn = check_statements(database, reading)
    summary, importer, warning = Summary(duplicates=given.repeats), None, None
    if len(reading.rows):
        check_ids(database, reading)
        importer = Importer(database, reading, options, earlier, progress)
    elif given.skills:
        database.read(skills.check, given.skills)
    else:
        warning = catalogue.unmatched_warning(database, reading.questions)

    import_id = None
    if options.dry_run:
        summary = importer.count() if importer else summary
        named = store_names(database, names, options.restore_erased, None)
    else:
        if given.platforms:
            database.write(register_platforms, given.platforms)
        details = {"answers": len(reading.rows), "restore_erased": options.restore_erased}
        begun = database.write(register.begin, source, by, format=given.format, **details)
        if importer:
            try:
                summary = importer.store(begun)
            finally:
                database.write(estimates.outdate)
        elif given.skills:
            database.write(catalogue.update_skills, begun, given.skills, is_repeat)
        else:
            catalogue.update(database, begun, reading.questions, is_repeat)
        named = store_names(database, names, options.restore_erased, begun)
        follow_voidings(database, reading, begun)
        database.write(register.finish, begun)
        import_id = begun.import_id

    report = {"import_id": import_id, **summary._asdict(), "withdrawn": withdrawn, **understood}
    report |= {"names": named, "dry_run": options.dry_run}
    report["names_left_out"] = len(given.names) - len(names)
    if options.dry_run:
        report["first_answers"] = _first_answers(reading)
    warning = warning or _left_out_warning(summary.erased, summary.kept)
    del report["kept"]
    return report | {"warning": warning} if warning else report


def _first_answers(reading: Reading) -> list[dict[str, Any]]:
    time = pl.col("timestamp").dt.strftime("%Y-%m-%dT%H:%M:%S%.fZ")
    first = reading.rows.head(_ANSWERS_SHOWN)
    return first.select("learner_id", "question_id", "correct", "score", time).to_dicts()


def _left_out_warning(erased: int, kept: int) -> str:
    sentences = []
    if erased:
        sentences.append(
            f"Rows left out because their learners were erased: {erased:,}. If that was only to "
            "be rid of a wrong import, import this file again with --restore-erased. An undo "
            "takes an import back without erasing anyone."
        )
    if kept:
        sentences.append(
            f"Answers that keep another result than the file's: {kept:,}. They were regraded over "
            "HTTP or under an earlier release, and only a regrade over HTTP changes them."
        )
    return " ".join(sentences)


def _fingerprint(reading: Reading) -> int:
    """Another version of polars may give another. The file then counts as an overlapping one."""
    hashed = blake2b(
        repr((reading.report.skills, sorted(reading.report.voided))).encode(), digest_size=8
    )
    for frame in (reading.rows.drop("line"), reading.questions):
        for part in frame.iter_slices(100_000):
            hashed.update(part.cast({pl.Categorical: pl.String}).hash_rows().to_numpy().tobytes())
    return int.from_bytes(hashed.digest(), signed=True)
