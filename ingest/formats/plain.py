"""Any table with one row an answer, the plain log format among them."""

import re

import polars as pl

from ingest.containers.table import Batches, Table
from ingest.fields import columns
from ingest.fields.ambiguities import read_checked
from ingest.fields.columns import USUAL, Positions, key
from ingest.fields.times import look_like_times
from ingest.fields.values import number, score_of
from ingest.problems import FileError, listed
from ingest.report import ReadReport

_TIMELY = re.compile(r"(?i:timestamp|datetime)|[_ ](at|on)$|[a-z]At$")
_RESULT = re.compile(r"(?i)[01]([.,]0+)?|0[.,][0-9]+|true|false")
_PLACE = re.compile(r"(answer)?(position|order|seq|sequence)(no|nr|num|number|index)?|orderid")
_EXTRAS = {"duration_seconds": "durationseconds durationsec", "hints": "hints hintcount hintsused"}
# Beside `correct`, a column such as `grade` or `points` is as likely to be the learner's.
_OWN_SCORE = {"own_score": "score", "own_max": " ".join(USUAL["max_score"])}


def refuse_without_header(table: Table) -> None:
    """Naming a column after its first cell would lose the first row."""
    header = table.header
    numbers = [float(name) for name in header if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", name)]
    of_questions = len(numbers) > 1 and sorted(set(numbers)) == numbers and 1 < numbers[-1] < 1000
    result = any(_RESULT.fullmatch(name) for name in header)
    if (
        result
        and not of_questions
        and not columns.named(table, [*USUAL["learner_id"], "id name"])
        and not columns.named(table, USUAL["question_id"])
    ):
        raise FileError(
            f"the header is missing: line {table.header_line} has {listed(header)}. Add a first "
            "line that names each column, such as learner_id,question_id,correct in the columns' "
            "order or, for a matrix of results without a header, Q1,Q2,Q3."
        )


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
    found = _without_another_maximum(table, found, report)
    return columns.with_extras(table, found, _EXTRAS, report)


def _without_another_maximum(table: Table, found: Positions, report: ReadReport) -> Positions:
    """Where each right answer scores 1 of several points, the score is a share already."""
    score, most = ("score", "max_score") if "score" in found else ("own_score", "own_max")
    results = found.get("correct") or columns.named(table, USUAL["correct"])
    if not (results and score in found and most in found) or "max_score" in report.options.columns:
        return found
    positions = [results[0], found[score][0], found[most][0]]
    right, share, points = (score_of(pl.col(str(at))) for at in positions)
    is_share = (share.filter(right == 1) == 1).all() & (share <= 1).all()
    if (
        columns.sample(table, positions)
        .select(is_share & (points.filter(right == 1) > 1).any())
        .item()
    ):
        return {field: at for field, at in found.items() if field != most}
    return found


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
    cells = columns.sample(table, left_out)
    timely = [
        n for at, n in left_out.items() if _TIMELY.search(n) or look_like_times(cells[str(at)])
    ]
    if timely:
        raise FileError(
            f"{listed(timely)} may hold the time of each answer. Use it with --column "
            "timestamp=NAME (or DATE+TIME), or keep the rows' order with --column timestamp="
        )
