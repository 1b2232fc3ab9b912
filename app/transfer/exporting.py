"""The log and the catalogue as files that `ktserve import` reads back to the same predictions."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import orjson
import polars as pl

from app.answers import tags
from app.storage.catalogue import questions, skills
from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.log import aliases, listing, names
from ingest.containers.table import typed
from ingest.fields.ids import IDS, marked
from ingest.log import EXTRA_COLUMNS
from models.errors import UserError

_LOG = pl.Schema(
    {
        "learner_id": pl.String(),
        "question_id": pl.String(),
        "correct": pl.Int8(),
        "skills": pl.String(),
        "timestamp": pl.Int64(),
        "event_id": pl.String(),
        "metadata": pl.String(),
        "frozen_skills": pl.String(),
        **EXTRA_COLUMNS,
        "question_void": pl.Int8(),
    }
)
_CATALOGUE = pl.Schema(
    {
        "question_id": pl.String(),
        "skills": pl.String(),
        "text": pl.String(),
        "retired": pl.Int8(),
        "void": pl.Int8(),
        "option_count": pl.Int32(),
        "prior_difficulty": pl.Float64(),
    }
)
_SKILLS = pl.Schema({"skill": pl.String(), "prerequisites": pl.String(), "threshold": pl.Float64()})
_LISTS = ("skills", "prerequisites")
_QUESTIONS_AT_ONCE = 5000


class Exported(NamedTuple):
    answers: int
    questions: int
    skills: int
    aliases: int


def catalogue_path(log: Path) -> Path:
    return log.with_stem(f"{log.stem}.questions")


def skills_path(log: Path) -> Path:
    return log.with_stem(f"{log.stem}.skills")


def aliases_path(log: Path) -> Path:
    return log.with_name(f"{log.stem}.aliases.json")


def export(
    database: CourseDatabase,
    path: Path,
    progress: Callable[[int], None] = lambda answers: None,
    *,
    overwrite: bool = False,
) -> Exported:
    """The files come from one snapshot, appear atomically, and only their owner can read them.

    Those of skills and of aliases are left out if they would be empty.
    """
    write = {".csv": _write_csv, ".parquet": _write_parquet}.get(path.suffix.lower())
    if write is None:
        raise UserError(f"{path}: the name must end in .csv or .parquet.")
    targets = (path, catalogue_path(path), skills_path(path), aliases_path(path))
    for target in targets:
        if target.exists() and not overwrite:
            raise UserError(f"{target} exists. Choose another name, or give --overwrite.")

    def write_all(connection: CourseConnection, folder: Path) -> Exported:
        log = chain([_shape(_LOG.to_frame(), {})], _answers(connection, progress))
        catalogue = chain([_CATALOGUE.to_frame()], _questions(connection))
        tables = (log, catalogue, [_skills(connection)])
        *paths, last = (folder / target.name for target in targets)
        n_answers, n_questions, n_skills = map(write, tables, paths)
        merged = aliases.of_course(connection)
        last.write_bytes(orjson.dumps(merged))
        return Exported(n_answers, n_questions, n_skills, len(merged))

    try:
        with TemporaryDirectory(prefix=".ktserve-", dir=path.parent) as scratch:
            exported = database.snapshot(write_all, Path(scratch))
            for target in targets:
                Path(scratch, target.name).chmod(0o600)
                Path(scratch, target.name).replace(target)
            for target, rows in zip(targets[2:], exported[2:], strict=True):
                if not rows:
                    target.unlink()
    except OSError as error:
        raise UserError(f"{path}: cannot write it: {error.strerror or error}.") from None
    return exported


def _answers(
    connection: CourseConnection, progress: Callable[[int], None]
) -> Iterator[pl.DataFrame]:
    done = 0
    for rows in listing.whole_log(connection):
        answers = pl.DataFrame([tuple(row) for row in rows], _LOG, orient="row")
        yield _shape(answers, names.of(connection, answers["learner_id"].unique()))
        progress(done := done + len(rows))


def _shape(answers: pl.DataFrame, named: dict[str, str]) -> pl.DataFrame:
    frozen = pl.col("frozen_skills")
    return answers.with_columns(
        pl.col("timestamp").cast(pl.Datetime("us", "UTC")),
        frozen_skills=pl.when(frozen != pl.col("skills")).then(frozen),
        learner_name=pl.col("learner_id").replace_strict(
            named, default=None, return_dtype=pl.String
        ),
    )


def _questions(connection: CourseConnection) -> Iterator[pl.DataFrame]:
    position = 0
    while page := questions.page(connection, (), position, _QUESTIONS_AT_ONCE):
        position = page[-1].position
        rows = [(name, tags.encode(own), *rest) for _, name, own, *rest in page]
        yield pl.DataFrame(rows, _CATALOGUE, orient="row")


def _skills(connection: CourseConnection) -> pl.DataFrame:
    stored = skills.read(connection).items()
    rows = [(name, tags.encode(each.prerequisites), each.threshold) for name, each in stored]
    return pl.DataFrame(rows, _SKILLS, orient="row")


def _write_csv(parts: Iterable[pl.DataFrame], path: Path) -> int:
    rows = 0
    with path.open("wb") as file:
        for number, part in enumerate(parts):
            lists = (
                pl.Series(n, map(tags.as_cell, part[n]), pl.String) for n in _LISTS if n in part
            )
            ids = (marked(pl.col(name)) for name in IDS if name in part)
            part.with_columns(*lists, *ids).with_columns(typed(pl.col(pl.String))).write_csv(
                file, include_header=number == 0, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ"
            )
            rows += len(part)
    return rows


def _write_parquet(parts: Iterable[pl.DataFrame], path: Path) -> int:
    rows, pieces = 0, []
    lists = pl.col("^(.*skills|prerequisites)$").str.json_decode(pl.List(pl.String))
    # Polars cannot append to a file, but joins several without holding them in memory.
    for number, part in enumerate(parts):
        pieces.append(path.with_name(f"{number}.part"))
        part.with_columns(lists).write_parquet(pieces[-1])
        rows += len(part)
    with path.open("wb") as file:
        pl.scan_parquet(pieces, glob=False, hive_partitioning=False).sink_parquet(file)
    return rows
