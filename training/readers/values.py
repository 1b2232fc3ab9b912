"""Cells of text turned into answers, under the same limits as answers sent over HTTP."""

from collections.abc import Iterator

import orjson
import polars as pl

from models.limits import MAX_ID_LENGTH, MAX_METADATA_BYTES, MAX_SKILLS_PER_QUESTION
from training.readers.problems import Rule, check

REQUIRED = ("learner_id", "question_id", "correct")
_WORDS = dict.fromkeys(("true", "t", "yes", "y", "correct", "right"), "1") | dict.fromkeys(
    ("false", "f", "no", "n", "incorrect", "wrong"), "0"
)


def read_values(cells: pl.DataFrame) -> pl.DataFrame:
    """Every column of `ROWS` but the time."""
    skill = pl.element().str.strip_chars()
    parsed = {
        "correct": _number(pl.col("correct").str.to_lowercase().replace(_WORDS)).replace_strict(
            {0.0: False, 1.0: True}, default=None
        ),
        "skills": pl.col("skills")
        .fill_null("")
        .str.split("|")
        .list.eval(skill.filter(skill != ""))
        .list.unique()
        .list.sort(),
        "fold": _whole(_number(pl.col("fold"))),
        "metadata": pl.col("metadata").map_elements(_json_object, pl.String),
    }
    cells = cells.with_columns(value.alias(f"read_{name}") for name, value in parsed.items())
    check(cells, _rules())
    return cells.select(
        "line",
        "learner_id",
        "question_id",
        "event_id",
        *(pl.col(f"read_{name}").alias(name) for name in parsed),
    )


def _rules() -> Iterator[Rule]:
    for name in REQUIRED:
        yield Rule(name, pl.col(name).is_null(), "is empty")
    too_long = f"is longer than {MAX_ID_LENGTH} characters"
    for name in ("learner_id", "question_id", "event_id"):
        yield Rule(name, pl.col(name).str.len_chars() > MAX_ID_LENGTH, too_long)
        yield Rule(
            name,
            pl.col(name).str.contains(r"^[0-9][.,][0-9]+E\+[0-9]{2}$"),
            "is a long id that a spreadsheet has rounded. Export the column as text",
        )
    for name in ("learner_id", "question_id", "event_id", "skills"):
        yield Rule(name, pl.col(name).str.contains("\0", literal=True), "holds a NUL character")
    for name, kind in (
        ("correct", "1, 0, true or false"),
        ("fold", "a whole number"),
        ("metadata", "a JSON object"),
    ):
        unread = pl.col(name).is_not_null() & pl.col(f"read_{name}").is_null()
        yield Rule(name, unread, f"is not {kind}")
    skills = pl.col("read_skills").list
    longest = skills.eval(pl.element().str.len_chars()).list.max()
    yield Rule("skills", longest > MAX_ID_LENGTH, f"has a skill that {too_long}")
    most = MAX_SKILLS_PER_QUESTION
    yield Rule("skills", skills.len() > most, f"has more than {most} skills")
    size = pl.col("read_metadata").str.len_bytes()
    yield Rule("metadata", size > MAX_METADATA_BYTES, f"is larger than {MAX_METADATA_BYTES} bytes")


def _number(text: pl.Expr) -> pl.Expr:
    return text.str.replace(r",(0{1,2})$", ".$1").cast(pl.Float64, strict=False)


def _whole(number: pl.Expr) -> pl.Expr:
    return pl.when(number == number.floor()).then(number.cast(pl.Int32, strict=False))


def _json_object(text: str) -> str | None:
    try:
        value = orjson.loads(text)
        canonical = orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return None
    return canonical if isinstance(value, dict) else None
