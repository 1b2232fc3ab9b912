"""An `event_id` counts once for its learner, however often a file repeats it."""

import numpy as np
import orjson
import polars as pl

from models.limits import MAX_SKILLS_PER_QUESTION
from training.readers.account import Account
from training.readers.problems import FileError, Rule, quoted
from training.readers.values import mapped

TOO_MANY_SKILLS = f"and further rows give more than {MAX_SKILLS_PER_QUESTION} skills"
_EVENT = ("learner_id", "event_id")
_CONTENT = ("question_id", "correct", "timestamp", "metadata")


def without_repeats(rows: pl.DataFrame, account: Account) -> pl.DataFrame:
    """Keep each event's first row. A repeat with other content is an error."""
    rows = rows.with_row_index("row")
    repeated = _sharing_a_hash(rows)
    firsts = repeated.unique(_EVENT, keep="first")
    pairs = repeated.join(firsts, on=_EVENT, suffix="_first").filter(
        pl.col("row") != pl.col("row_first")
    )
    if pairs.is_empty():
        return rows.drop("row")
    _check_content(pairs, _CONTENT if account.row_a_skill else (*_CONTENT, "skills"), account)

    further = pairs.filter(pl.col("skills") != pl.col("skills_first")).unique([*_EVENT, "skills"])
    account.merged += len(further)
    account.repeats += len(pairs) - len(further)
    if len(further):
        rows = _with_skills_of(further, rows, account)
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


def _check_content(pairs: pl.DataFrame, fields: tuple[str, ...], account: Account) -> None:
    differences = (
        pl.when(pl.col(name).ne_missing(pl.col(f"{name}_first"))).then(pl.lit(name))
        for name in fields
    )
    conflicts = pairs.select("line", "line_first", "event_id", pl.coalesce(differences))
    for line, first, event_id, field in conflicts.drop_nulls().sort("line").head(1).iter_rows():
        own, other = (account.columns.get(name, name) for name in ("event_id", field))
        raise FileError(
            f"line {line}, column {own}: {quoted(event_id)} is also this learner's event on "
            f"line {first}, where the column {other} differs. Give each answer its own id."
        )


def _with_skills_of(further: pl.DataFrame, rows: pl.DataFrame, account: Account) -> pl.DataFrame:
    lists = pl.concat_str(pl.col("skills", "skills_first").cast(pl.String), separator=",")
    merged = further.group_by(row="row_first", line="line_first").agg(skills=lists.str.join(","))
    merged = merged.with_columns(united=mapped(merged["skills"], united))
    merged = account.check(merged, [Rule("skills", pl.col("united").is_null(), TOO_MANY_SKILLS)])
    skills = rows["skills"].cast(pl.String).scatter(merged["row"], merged["united"])
    return rows.with_columns(skills.cast(pl.Categorical))


def united(lists: str) -> str | None:
    """One JSON list of the skills in several, which are joined by commas. None if too many."""
    skills = sorted(set().union(*orjson.loads(f"[{lists}]")))
    return orjson.dumps(skills).decode() if len(skills) <= MAX_SKILLS_PER_QUESTION else None
