"""Rows that are one answer: they repeat an `event_id`, or only add a skill."""

import numpy as np
import orjson
import polars as pl

from ingest.fields.values import NO_SKILLS, mapped
from ingest.limits import MAX_SKILLS_PER_QUESTION
from ingest.problems import FileError, Rule, quoted
from ingest.read_options import Rows
from ingest.report import ReadReport

TOO_MANY_SKILLS = f"and further rows give more than {MAX_SKILLS_PER_QUESTION} skills"
_EVENT = ("learner_id", "event_id")
_ANSWER = ("learner_id", "question_id", "correct", "timestamp")
_CONTENT = ("question_id", "correct", "timestamp", "metadata")


def without_repeats(rows: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    """Keep each event's first row. A repeat with other content is an error."""
    rows = rows.with_row_index("row")
    pairs = _with_firsts(_sharing_a_hash(rows), _EVENT)
    if pairs.is_empty():
        return rows.drop("row")
    _check_content(pairs, _CONTENT if report.row_a_skill else (*_CONTENT, "skills"), report)

    further = pairs.filter(pl.col("skills") != pl.col("skills_first")).unique([*_EVENT, "skills"])
    report.merged += len(further)
    report.repeats += len(pairs) - len(further)
    if len(further):
        rows = _with_skills_of(further, rows, report)
    return _without(pairs, rows)


def without_skill_rows(rows: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    """Merge rows without an id that differ only in skill. A skill that comes again is a retry."""
    told = report.options.skill_rows
    if not (report.any_table and report.row_a_skill) or told == Rows.SEPARATE:
        return rows
    tagged = pl.col("event_id").is_null() & (pl.col("skills") != NO_SKILLS)
    parts = (part.filter(tagged) for part in rows.iter_slices(500_000))
    tags = pl.concat(part.select("question_id", "skills").unique() for part in parts).unique()
    several = tags.filter(pl.col("question_id").is_duplicated())["question_id"]
    if several.is_empty():
        return rows
    rows = rows.with_row_index("row")
    alike = rows.filter(tagged & pl.col("question_id").is_in(several.implode()))
    alike = alike.select("row", "line", "skills", *_ANSWER)
    alike = alike.with_columns(attempt=pl.int_range(pl.len()).over(*_ANSWER, "skills"))
    pairs = _with_firsts(alike, (*_ANSWER, "attempt"))
    untimed = pairs.filter(pl.col("timestamp").is_null()).sort("line").select("line_first", "line")
    if len(untimed) and told is None:
        first, second = untimed.row(0)
        raise FileError(
            f"lines {first} and {second} differ only in their skill, and have no time. Give "
            "--skill-rows merge if such rows are one answer, and --skill-rows separate if not."
        )
    report.merged += len(pairs)
    return _without(pairs, _with_skills_of(pairs, rows, report) if len(pairs) else rows)


def _with_firsts(rows: pl.DataFrame, key: tuple[str, ...]) -> pl.DataFrame:
    """The rows that repeat a key, each beside the first row with that key."""
    pairs = rows.join(rows.unique(key, keep="first"), on=key, suffix="_first", nulls_equal=True)
    return pairs.filter(pl.col("row") != pl.col("row_first"))


def _without(pairs: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.remove(pl.col("row").is_in(pairs["row"].implode())).drop("row")


def _sharing_a_hash(rows: pl.DataFrame) -> pl.DataFrame:
    """A sorted array of hashes takes a fraction of the memory of a table of ids."""
    named = pl.col("event_id").is_not_null()
    if not rows["event_id"].count():
        return rows.clear()
    event = pl.col("learner_id").to_physical().hash(1).xor(pl.col("event_id").hash(2))
    hashes = np.sort(rows.select(event.filter(named)).to_series().to_numpy())
    shared = pl.Series(hashes[1:][hashes[1:] == hashes[:-1]])
    return rows.filter(named & event.is_in(shared.implode())) if len(shared) else rows.clear()


def _check_content(pairs: pl.DataFrame, fields: tuple[str, ...], report: ReadReport) -> None:
    differences = (
        pl.when(pl.col(name).ne_missing(pl.col(f"{name}_first"))).then(pl.lit(name))
        for name in fields
    )
    conflicts = pairs.select("line", "line_first", "event_id", pl.coalesce(differences))
    for line, first, event_id, field in conflicts.drop_nulls().sort("line").head(1).iter_rows():
        own, other = (report.columns.get(name, name) for name in ("event_id", field))
        raise FileError(
            f"line {line}, column {own}: {quoted(event_id)} is also this learner's event on "
            f"line {first}, where the column {other} differs. Give each answer its own id."
        )


def _with_skills_of(further: pl.DataFrame, rows: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    lists = pl.concat_str(pl.col("skills", "skills_first").cast(pl.String), separator=",")
    merged = further.group_by(row="row_first", line="line_first").agg(skills=lists.str.join(","))
    merged = merged.with_columns(united=mapped(merged["skills"], united))
    merged = report.check(merged, [Rule("skills", pl.col("united").is_null(), TOO_MANY_SKILLS)])
    skills = rows["skills"].cast(pl.String).scatter(merged["row"], merged["united"])
    return rows.with_columns(skills.cast(pl.Categorical))


def united(lists: str) -> str | None:
    """One JSON list of the skills in several, which are joined by commas. None if too many."""
    skills = sorted(set().union(*orjson.loads(f"[{lists}]")))
    return orjson.dumps(skills).decode() if len(skills) <= MAX_SKILLS_PER_QUESTION else None
