"""Cells of text turned into fields, under the same limits as over HTTP."""

import ast
import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache

import orjson
import polars as pl

from ingest.fields.ids import IDS, rounded
from ingest.fields.spelling import respell
from ingest.limits import (
    MAX_DURATION_SECONDS,
    MAX_METADATA_BYTES,
    MAX_OPTIONS,
    MAX_SKILLS_PER_QUESTION,
    MAX_TEXT_LENGTH,
)
from ingest.problems import FileError, Rule
from ingest.report import ReadReport
from ingest.xapi import ROUNDING
from models.spelling import MAX_ID_LENGTH, canonical

NO_SKILLS = "[]"
SUMMARY = (
    r"(?i)^((class |overall |grand )?(total|sum|mean|median|average)s?( score)?|(%|percent) correct"
    r"|st(andar)?d\.? ?dev(iation)?):?$"
)
# Full-width, Arabic and Persian digits, and the signs that go with them.
_NUMERALS = {chr(zero + n): str(n) for zero in (0xFF10, 0x660, 0x6F0) for n in range(10)} | dict(
    zip("\uff0e\u066b\uff0c\uff0d\u2212", "..,--", strict=True)
)
_WORDS = dict.fromkeys(("true", "t", "yes", "y", "correct", "right", "✓", "✔"), "1")
_WORDS |= dict.fromkeys(("false", "f", "no", "n", "incorrect", "wrong", "✗", "✘"), "0")
_MAXIMUM_ADVICE = (
    "Name a column of maxima with --column max_score=NAME or, only if all questions have the same "
    "maximum, give it with --max-score"
)
_REQUIRED = ("learner_id", "question_id", "correct", "score", "max_score", "order")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
SKILL_LIST = (
    f"a list of at most {MAX_SKILLS_PER_QUESTION} skills, each of at most {MAX_ID_LENGTH} "
    "characters and without NUL"
)


def read_values(cells: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    """The rows that pass, with each field that they have but the time in its own type.

    A score becomes a share of its maximum, and decides `correct` unless it is an `own_score`.
    `skills` and `metadata` become JSON, sorted.
    """
    cells = _read_extras(respell(cells), report)
    scored = "score" in cells or "own_score" in cells
    if "correct" in cells and not scored and report.options.pass_mark:
        report.columns["score"] = report.columns.pop("correct", "correct")
        cells = cells.rename({"correct": "score"})
    readers: dict[str, tuple[Callable[[pl.Series], pl.Expr | pl.Series], str]] = {
        "correct": (_truth, "1, 0, true or false; --pass-mark takes it for a score"),
        "retired": (_truth, "1, 0, true or false"),
        "void": (_truth, "1, 0, true or false"),
        "options": (_option_count, f"a whole number from 2 to {MAX_OPTIONS:,}"),
        "prior_difficulty": (_open_share, "a share above 0 and below 1, such as 0.3 or 30%"),
        "score": (_score, "a number"),
        "max_score": (lambda text: each_once(text, number), "a number"),
        "order": (lambda text: number(pl.col(text.name)), "a number"),
        "fold": (_whole, "a whole number"),
        "metadata": (lambda text: mapped(text, _json_object), "a JSON object"),
        "skills": (lambda text: mapped(text, tags_as_json), SKILL_LIST),
        "frozen_skills": (lambda text: mapped(text, tags_as_json), SKILL_LIST),
    }
    present = {name: reader for name, reader in readers.items() if name in cells}
    cells = cells.with_columns(
        read(cells[name]).alias(f"read_{name}") for name, (read, _) in present.items()
    )
    unread = (
        Rule(name, pl.col(name).is_not_null() & pl.col(f"read_{name}").is_null(), f"is not {kind}")
        for name, (_, kind) in present.items()
    )
    rules = (rule for rule in _rules(cells, report) if rule.column in cells)
    cells = report.check(cells, [*rules, *unread])
    if "score" in cells:
        mark, share = report.options.pass_mark or 1.0, _share(cells, "score", "max_score", report)
        if cells.select(share.is_between(0, 1, "none").any()).item():
            report.note(f"A score is right from {mark:.0%} of its maximum; --pass-mark sets that.")
        cells = cells.with_columns(correct=share >= mark - ROUNDING, read_score=share.clip(0, 1))
    cells = cells.drop(*present).rename({f"read_{name}": name for name in present})
    return cells.with_columns(score="own_score") if "own_score" in cells else cells


def settle_scores(rows: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    """One score above an assumed maximum of 1 shows that the file's other scores are points too."""
    if "above_one" not in rows or not rows["above_one"].any():
        return rows
    cause = f"has values above 1. {_MAXIMUM_ADVICE}"
    for line in rows.filter("by_score")["line"].head(1):
        raise FileError(f"line {line} has only a score, and the column score {cause}.")
    report.note(f"The column {report.columns.pop('score')} is left out, since it {cause}.")
    return rows.drop("score")


def mapped(texts: pl.Series, change: Callable[[str], str | None]) -> pl.Series:
    """Calls `change` once for each different text."""
    distinct = texts.drop_nulls().unique()
    changed = pl.Series([change(text) for text in distinct.to_list()], dtype=pl.String)
    return texts.replace_strict(distinct, changed, default=None, return_dtype=pl.String)


def number(text: pl.Expr) -> pl.Expr:
    plain = text.str.replace_many(_NUMERALS)
    # In 1,000 the comma may mean either.
    point = plain.str.replace(r",([0-9]{1,2}|[0-9]{4,})$", ".$1").str.replace(r"^0,", "0.")
    value = point.cast(pl.Float64, strict=False)
    return pl.when(value.is_finite()).then(value)


def score_of(text: pl.Expr) -> pl.Expr:
    """A number, a percentage as a share, or a word for right or wrong."""
    text = text.str.to_lowercase().replace(_WORDS)
    return pl.coalesce(number(text), number(text.str.strip_chars_end("%\uff05 ")) / 100)


def is_percentage(text: pl.Expr) -> pl.Expr:
    return text.str.ends_with("%") | text.str.ends_with("\uff05")


def may_be_results(texts: pl.Series) -> bool:
    half = texts.count() / 2
    if texts.cast(pl.Float64, strict=False).count() > half:  # The usual case, and far quicker.
        return True
    return bool(texts.to_frame().select(_score(texts).count() > half).item())


def are_truths(texts: pl.Series) -> bool:
    return bool(texts.to_frame().select(_truth(texts).is_not_null().all()).item())


def _read_extras(cells: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    """An answer counts without its extras, so a cell that holds none is only left empty."""
    extras = {}
    if "duration_seconds" in cells:
        seconds = number(pl.col("duration_seconds"))
        too_long = (seconds > MAX_DURATION_SECONDS).fill_null(False)
        cause = "is over ten years (--column duration_seconds= leaves durations out)"
        cells = report.check(cells, [Rule("duration_seconds", too_long, cause)])
        extras["duration_seconds"] = _not_negative(seconds)
    if "hints" in cells:
        extras["hints"] = _not_negative(_whole(cells["hints"]))
    if "own_score" in cells:
        extras["own_score"] = _share(cells, "own_score", "own_max", report)
    for name, value in extras.items():
        if cells.select((pl.col(name).is_not_null() & value.is_null()).any()).item():
            field = name.removeprefix("own_")
            report.note(f"Some answers are read without their {field}, which is no valid number.")
    cells = cells.with_columns(**extras)
    if "own_score" not in cells:
        return cells
    score = pl.col("own_score")
    assumed = "own_max" not in cells and not report.options.max_score
    return cells.with_columns(
        score.clip(0, 1),
        pl.col("correct").fill_null((score >= 1 - ROUNDING).cast(pl.String)),
        by_score=pl.col("correct").is_null(),
        above_one=(score > 1) & assumed,
    )


def _not_negative(value: pl.Expr) -> pl.Expr:
    return pl.when(value >= 0).then(value)


def _rules(cells: pl.DataFrame, report: ReadReport) -> Iterator[Rule]:
    for name in _REQUIRED:
        yield Rule(name, pl.col(name).is_null(), "is empty, or has only a mark such as NA")
    for name, most in (*((name, MAX_ID_LENGTH) for name in IDS), ("text", MAX_TEXT_LENGTH)):
        yield Rule(name, pl.col(name).str.len_chars() > most, f"is longer than {most:,} characters")
    culprit = "a spreadsheet has rounded" if report.untyped else "is too large for a number"
    for name in IDS:
        cause = f"is a long id that {culprit}. Export the column as text"
        yield Rule(name, rounded(pl.col(name), report), cause)
    for name in (*IDS, "text"):
        yield Rule(name, pl.col(name).str.contains("\0", literal=True), "holds a NUL character")
    size = pl.col("read_metadata").str.len_bytes()
    yield Rule("metadata", size > MAX_METADATA_BYTES, f"is larger than {MAX_METADATA_BYTES} bytes")
    yield Rule("max_score", pl.col("read_max_score") <= 0, "is not above 0")
    # Extra credit may pass a maximum that is known. One that is assumed would then be wrong.
    if "max_score" not in cells and report.options.max_score is None:
        yield Rule("score", pl.col("read_score") > 1, f"is above 1. {_MAXIMUM_ADVICE}")


def _share(cells: pl.DataFrame, name: str, maximum: str, report: ReadReport) -> pl.Expr:
    """The score in the column `name`, as a share of the column `maximum` or else of the option."""
    most = (
        each_once(cells[maximum], number)
        if maximum in cells
        else pl.lit(report.options.max_score or 1)
    )
    score = _score(cells[name])
    return pl.when(is_percentage(pl.col(name))).then(score).when(most > 0).then(score / most)


def _truth(texts: pl.Series) -> pl.Expr:
    def read(text: pl.Expr) -> pl.Expr:
        value = number(text.str.to_lowercase().replace(_WORDS))
        return pl.when(value.is_in([0.0, 1.0])).then(value == 1)

    return each_once(texts, read)


def _score(texts: pl.Series) -> pl.Expr:
    return each_once(texts, score_of)


def each_once(texts: pl.Series, read: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
    """Marks recur, so each different one is read only once."""
    text = pl.col(texts.name)
    spellings, values = texts.drop_nulls().unique().to_frame().select(text, value=read(text))
    return text.replace_strict(spellings, values, default=None, return_dtype=values.dtype)


def _open_share(texts: pl.Series) -> pl.Expr:
    return pl.when(_score(texts).is_between(0, 1, "none")).then(_score(texts))


def _option_count(texts: pl.Series) -> pl.Expr:
    return pl.when(_whole(texts).is_between(2, MAX_OPTIONS)).then(_whole(texts))


def _whole(texts: pl.Series) -> pl.Expr:
    value = number(pl.col(texts.name))
    return pl.when(value == value.floor()).then(value.cast(pl.Int32, strict=False))


@lru_cache(maxsize=4096)
def tags_as_json(text: str) -> str | None:
    names = _names(text)
    if not all(name is None or type(name) in (str, int) for name in names):
        return None
    skills = sorted({canonical(str(name)) for name in names if name not in (None, "")})
    if len(skills) > MAX_SKILLS_PER_QUESTION:
        return None
    if any(len(skill) > MAX_ID_LENGTH or _UNSTORABLE.search(skill) for skill in skills):
        return None
    return orjson.dumps(skills).decode()


def _names(text: str) -> list[object]:
    """Joined by `|`, or a list as JSON, Python or PostgreSQL writes one."""
    if text[0] + text[-1] == "[]":
        for parse in (orjson.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return list(parse(text))
    if text[0] + text[-1] == "{}":
        with suppress(csv.Error):
            return [name.strip() for name in next(csv.reader([text[1:-1]], escapechar="\\"))]
    return [name.strip() for name in text.split("|")]


def _json_object(text: str) -> str | None:
    try:
        value = orjson.loads(text)
        canonical = orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return None
    return canonical if isinstance(value, dict) else None
