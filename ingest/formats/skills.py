"""A table of skills: each one's prerequisites, and its threshold of mastery."""

import orjson
import polars as pl

from ingest.containers.table import Table
from ingest.fields import columns
from ingest.fields.columns import OF_SKILLS
from ingest.fields.joined_skills import split_skills
from ingest.fields.values import NO_SKILLS, SKILL_LIST, mapped, score_of, tags_as_json
from ingest.problems import FileError, Rule, quoted
from ingest.reading import CATALOGUE, ROWS, Reading
from ingest.report import ReadReport
from ingest.skill_change import MAX_PREREQUISITES, MAX_SKILLS, SkillChange
from models.spelling import MAX_ID_LENGTH, canonical

_CONTENT = {"prerequisites", "threshold"}
_MAX_ROWS = MAX_SKILLS * MAX_PREREQUISITES


def is_skill_table(table: Table, report: ReadReport) -> bool:
    """It describes skills, and names no learners or questions."""
    named = columns.named_fields(table, OF_SKILLS, report)
    return bool(named & _CONTENT) and not named & {"learner_id", "question_id"}


def read_skills(table: Table, report: ReadReport) -> Reading:
    """A skill may have a row for each prerequisite. An empty cell means that there is none."""
    report.format = "skill table"
    found = columns.find(table, OF_SKILLS, report)
    found = {field: at for field, at in found.items() if field in OF_SKILLS}
    columns.require(table, found, ["skills"])
    columns.note_unused(table, found, report)
    rows = _checked(_cells(table, found, report), report)
    changes: dict[str, SkillChange] = {}
    for row in rows.iter_rows(named=True):
        change = changes.setdefault(row["skills"], {"skill": row["skills"]})
        if "threshold" in found:
            change["threshold"] = change.get("threshold") or row["share"]
        if "prerequisites" in found:
            needed = {*change.get("prerequisites", ()), *orjson.loads(row["needed"] or NO_SKILLS)}
            if len(needed) > MAX_PREREQUISITES:
                raise FileError(
                    f"line {row['line']}: {quoted(row['skills'])} has more than "
                    f"{MAX_PREREQUISITES} prerequisites."
                )
            change["prerequisites"] = sorted(needed)
    if not changes:
        raise FileError("there are no skills below the header.")
    report.skills, report.merged = list(changes.values()), len(rows) - len(changes)
    return Reading(ROWS.to_frame(), CATALOGUE.to_frame(), report)


def _cells(table: Table, found: columns.Positions, report: ReadReport) -> pl.DataFrame:
    names = ["skills", *sorted(_CONTENT)]
    parts = [pl.Schema({"line": pl.UInt32(), **dict.fromkeys(names, pl.String())}).to_frame()]
    batches = columns.read(table, found, report)
    if "prerequisites" in found:
        batches = split_skills(batches, report, "prerequisites")
    for cells in batches:
        parts.append(cells)
        if sum(map(len, parts)) > _MAX_ROWS:
            raise FileError(f"a table of skills may have {_MAX_ROWS:,} rows at most.")
    return pl.concat(parts, how="diagonal_relaxed")


def _checked(cells: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    skill, needs, threshold = pl.col("skills"), pl.col("prerequisites"), pl.col("threshold")
    share = pl.col("share")
    cells = cells.with_columns(
        mapped(cells["skills"], canonical).alias("skills"),
        needed=mapped(cells["prerequisites"], lambda text: tags_as_json(text or NO_SKILLS)),
        share=pl.when(threshold.str.contains(r"\d")).then(score_of(threshold)),
    )
    no_share = threshold.is_not_null() & ~share.is_between(0, 1, "none").fill_null(value=False)
    earlier = share.drop_nulls().first().over("skills")
    rules = [
        Rule("skills", skill.fill_null("") == "", "is empty, or has only a mark such as NA"),
        Rule("skills", skill.str.len_chars() > MAX_ID_LENGTH, "is too long for a skill's name"),
        Rule("skills", skill.str.contains("\0", literal=True), "holds a NUL character"),
        Rule(
            "prerequisites",
            needs.is_not_null() & pl.col("needed").is_null(),
            f"is not {SKILL_LIST}",
        ),
        Rule("threshold", no_share, "is not above 0 and below 1, as 0.8 or 80% is"),
        Rule("skills", share != earlier, "is on an earlier line with another threshold"),
    ]
    return report.check(cells, rules)
