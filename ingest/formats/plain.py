"""Any table with one row an answer, the plain log format among them."""

import re

import polars as pl

from ingest.containers.table import Batches, Table
from ingest.fields import columns
from ingest.fields.ambiguities import read_checked
from ingest.fields.columns import USUAL, Positions, key
from ingest.fields.times import look_like_times
from ingest.fields.values import number
from ingest.problems import FileError, listed
from ingest.report import ReadReport

_TIMELY = re.compile(r"(?i:timestamp|datetime)|[_ ](at|on)$|[a-z]At$")
_PLACE = re.compile(r"(answer)?(position|order|seq|sequence)(no|nr|num|number|index)?|orderid")
_EXTRAS = {"duration_seconds": "durationseconds durationsec", "hints": "hints hintcount hintsused"}
# Beside `correct`, a column such as `grade` or `points` is as likely to be the learner's.
_OWN_SCORE = {"own_score": "score", "own_max": " ".join(USUAL["max_score"])}


def names_a_question(table: Table, report: ReadReport) -> bool:
    """Whether a column says which question a row answers, as none of a quiz report does."""
    usual = " ".join(USUAL["question_id"]).split()
    return "question_id" in report.options.columns or any(key(n) in usual for n in table.header)


def read_plain(table: Table, report: ReadReport) -> Batches:
    found = _fields(table, report)
    ids = found.keys() & {"learner_id", "question_id"}
    is_plain = all(key(table.header[found[field][0]]) == key(field) for field in ids)
    report.format = "plain log" if is_plain else "table of answers"
    report.any_table, report.row_a_skill = True, not is_plain
    if left_out := columns.unused(table, found):
        vague = "timestamp" not in found or _is_only_a_date(table, found)
        if vague and "timestamp" not in report.options.columns:
            _ask_about_times(table, left_out)
    columns.note_unused(table, found, report)
    places = [at for at, name in left_out.items() if _PLACE.fullmatch(key(name))]
    if not places or "order" in report.options.columns:
        return read_checked(table, found, report)
    report.place = table.header[places[0]]
    batches = read_checked(table, found | {"place": places[:1]}, report)
    return (cells.with_columns(place=number(pl.col("place"))) for cells in batches)


def _fields(table: Table, report: ReadReport) -> Positions:
    given, keys = report.options.columns, list(map(key, table.header))
    # A score counts where it is asked for, or where no column says right or wrong.
    found = columns.find(table, {**USUAL, "score": (), "max_score": ()}, report)
    if "correct" not in found or "score" in found or report.options.pass_mark:
        scored = columns.find(table, {**USUAL, "correct": ()}, report)
        found = scored if "score" in scored else found
    result = "score" if "score" in found else "correct"
    _require(table, found, result, report)
    if _is_only_a_date(table, found) and "time" in keys and "timestamp" not in given:
        found["timestamp"].append(keys.index("time"))
    scored = columns.with_extras(table, found, _OWN_SCORE, report)
    if result == "correct" and "own_score" in scored:
        found = scored
    return columns.with_extras(table, found, _EXTRAS, report)


def _require(table: Table, found: Positions, result: str, report: ReadReport) -> None:
    if report.options.learner:
        columns.require(table, found, ["question_id", result])
        return
    advice = ""
    if "learner_id" not in found:
        advice = " If all rows are one learner's, give their id with --learner."
        if "question_id" in found and result not in found:
            advice += " For a question bank, give --column skills=NAME or --column text=NAME."
    columns.require(table, found, ["learner_id", "question_id", result], advice)


def _is_only_a_date(table: Table, found: Positions) -> bool:
    return [key(table.header[at]) for at in found.get("timestamp", [])] == ["date"]


def _ask_about_times(table: Table, left_out: dict[int, str]) -> None:
    """Without its times, a file that has the newest answer first would be read backwards."""
    by_content = _holding_times(table, list(left_out))
    timely = [name for at, name in left_out.items() if at in by_content or _TIMELY.search(name)]
    if timely:
        raise FileError(
            f"{listed(timely)} may hold the time of each answer. Use it with --column "
            "timestamp=NAME (or DATE+TIME), or keep the rows' order with --column timestamp="
        )


def _holding_times(table: Table, positions: list[int]) -> list[int]:
    try:
        sample = next(table.batches({str(at): at for at in positions}), None)
    except FileError:
        # A column that cannot be read holds no times, and does no harm while it is left out.
        singly = positions if len(positions) > 1 else []
        return [found for at in singly for found in _holding_times(table, [at])]
    return [at for at in positions if sample is not None and look_like_times(sample[str(at)])]
