"""Each platform's quiz report, as a `Layout` for the reader of wide tables."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import polars as pl

from ingest.containers.table import Table
from ingest.fields import columns
from ingest.fields.columns import Names, Positions, key
from ingest.fields.times import look_like_times
from ingest.fields.values import number
from ingest.formats.wide import Layout, Question, cell
from ingest.problems import FileError, quoted
from ingest.quiz_ids import QUIZ_SEPARATOR
from ingest.report import ReadReport

_POINTS = r"[0-9]+(?:[.,][0-9]+)?"
_MOODLE_QUESTION = re.compile(rf"[^\W\d]{{1,2}}\.?\s*([0-9]{{1,4}})\s*/\s*({_POINTS})")
_MOODLE_TOTAL = re.compile(rf"\D+/\s*{_POINTS}")
_CANVAS_QUESTION = re.compile(r"([0-9]+):\s*(.*)", re.DOTALL)
_MOODLE = {
    "learner_id": ("emailaddress email", "username", "idnumber"),
    "timestamp": ("completed",),
}
_CANVAS = {"learner_id": ("id",), "timestamp": ("submitted",)}
_FORMS = {
    "learner_id": ("emailaddress email", "username"),
    "timestamp": ("completiontime timestamp",),
}
# A browser numbers a file that it saves a second time.
_NOT_THE_QUIZ = re.compile(r"(?:[ -]?grades)?(?: ?\([0-9]+\))?(?:\.[a-z][a-z0-9]{1,6})*$", re.I)
# Microsoft Forms adds the range of the responses.
_RESPONSES = re.compile(r" ?\([0-9]+-[0-9]+\)$")


def is_moodle(header: Sequence[str]) -> bool:
    return any(map(_MOODLE_QUESTION.fullmatch, header))


def moodle(table: Table, path: Path, report: ReadReport) -> Layout | None:
    if not is_moodle(table.header):
        _refuse_moodle_responses(table)
        return None
    quiz = _quiz(_stem(path), report)
    matches = enumerate(map(_MOODLE_QUESTION.fullmatch, table.header))
    slots = sorted((int(match[1]), at, match[2]) for at, match in matches if match)
    questions = [Question([at], _slot(quiz, n), cell(at), pl.lit(most)) for n, at, most in slots]
    fields = _learner_and_time(table, _MOODLE, questions, report)
    # Its column tells which attempts are finished, also if their times are left out.
    finished = fields.get("timestamp") or _completed(table, _MOODLE, questions)
    if "timestamp" not in report.options.columns:
        columns.require(table, fields, ["timestamp"])
    fields |= {"finished": finished} if finished else {}
    return Layout("Moodle quiz grades", questions, fields, partial(_finished, report=report))


def canvas(table: Table, report: ReadReport) -> Layout | None:
    if not columns.has(table, "id submitted ncorrect nincorrect"):
        return None
    questions = [
        Question([at], pl.lit(match[1]), cell(at), pl.lit(table.header[at]), match[2])
        for at, name in enumerate(table.header[:-1], 1)
        if (match := _CANVAS_QUESTION.fullmatch(name))
    ]
    fields = columns.find(table, _CANVAS | {"wrong": ("nincorrect",)}, report)
    prepare = partial(_without_unmarked, questions=questions)
    return Layout("Canvas student analysis", questions, fields, prepare)


def canvas_new_quizzes(table: Table, report: ReadReport) -> Layout | None:
    """Five columns a question: ItemID, ItemType, its text, EarnedPoints and Status."""
    keys = list(map(key, table.header))
    questions = [
        Question(
            [at, at + 3, at + 4],
            cell(at),
            pl.when(
                ~cell(at + 4).fill_null("").str.contains("(?i)^(not|un|need|pend|a?wait)")
            ).then(cell(at + 3)),
            text=table.header[at + 2],
        )
        for at in range(len(keys))
        if keys[at : at + 2] + keys[at + 3 : at + 5]
        == ["itemid", "itemtype", "earnedpoints", "status"]
    ]
    if not questions:
        return None
    fields = _learner_and_time(table, _CANVAS, questions, report)
    return Layout("Canvas New Quizzes student analysis", questions, fields)


def google_forms(table: Table, path: Path, report: ReadReport) -> Layout | None:
    """`TEXT`, `TEXT [Score]` and `TEXT [Feedback]` in any language, with cells like `1.00 / 2`."""
    header = table.header
    scores = [
        at
        for at in range(1, len(header) - 1)
        if all(name.startswith(f"{header[at - 1]} [") for name in header[at : at + 2])
    ]
    if not scores:
        return None
    quiz = _quiz(_stem(path), report)
    questions = [
        Question(
            [at],
            _slot(quiz, n),
            cell(at).str.replace(r"\s*/.*", ""),
            cell(at).str.extract(r"/\s*(.*)"),
            header[at - 1],
        )
        for n, at in enumerate(scores, 1)
    ]
    return Layout(
        "Google Forms quiz", questions, _learner_and_time(table, _FORMS, questions, report)
    )


def microsoft_forms(table: Table, path: Path, report: ReadReport) -> Layout | None:
    """`TEXT` and `Points - TEXT`, in any language."""
    header = table.header
    scores = [at for at in range(1, len(header)) if header[at].endswith(f" - {header[at - 1]}")]
    if not scores:
        return None
    quiz = _quiz(_RESPONSES.sub("", _stem(path)), report)
    questions = [
        Question([at], _slot(quiz, n), cell(at), text=header[at - 1])
        for n, at in enumerate(scores, 1)
    ]
    fields = _learner_and_time(table, _FORMS, questions, report)
    return Layout("Microsoft Forms quiz", questions, fields, _refuse_anonymous)


def _stem(path: Path) -> str:
    return _NOT_THE_QUIZ.sub("", path.name).rstrip("_") or path.stem


def _quiz(guess: str, report: ReadReport) -> str:
    if report.options.quiz:
        return report.options.quiz
    report.guessed_quiz = guess
    report.note(f"The quiz is called {quoted(guess)} after the file; --quiz names it.")
    return guess


def _slot(quiz: str, n: int) -> pl.Expr:
    return pl.lit(f"{quiz}{QUIZ_SEPARATOR}{n}")


def _learner_and_time(
    table: Table, names: Names, questions: list[Question], report: ReadReport
) -> Positions:
    """By their English names, or else by what they hold."""
    found = columns.find(table, names, report)
    if "learner_id" not in found and not report.options.learner:
        lead = _lead(table, questions)
        addresses = [at for at, texts in lead.items() if _are_addresses(texts)]
        found |= {"learner_id": addresses} if len(addresses) == 1 else {}
        columns.require(table, found, ["learner_id"])
    if "timestamp" not in found and "timestamp" not in report.options.columns:
        completed = _completed(table, names, questions)
        found |= {"timestamp": completed} if completed else {}
    return found


def _lead(table: Table, questions: list[Question]) -> dict[int, pl.Series]:
    """What the columns before the first question hold."""
    positions = range(min(question.columns[0] for question in questions))
    cells = columns.sample(table, positions)
    return {at: cells[str(at)].replace("-", None).drop_nulls() for at in positions}


def _are_addresses(texts: pl.Series) -> bool:
    return texts.str.contains(r"^\S+@\S+$").sum() > len(texts) / 2


def _completed(table: Table, names: Names, questions: list[Question]) -> list[int]:
    """The column of the time at which an attempt ended, which follows that of its start."""
    named = [
        at for at, name in enumerate(table.header) if key(name) in names["timestamp"][0].split()
    ]
    if named:
        return named[:1]
    lead = _lead(table, questions)
    for at, texts in lead.items():
        if look_like_times(texts):
            after = lead.get(at + 1)
            return [at + (after is not None and (after.is_empty() or look_like_times(after)))]
    return []


def _finished(attempts: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    unfinished = pl.col("finished").fill_null("-") == "-" if "finished" in attempts else None
    if "learner_id" in attempts:
        nobody = pl.col("learner_id").is_null()
        averages = nobody if unfinished is None else nobody & unfinished
        attempts = report.skip(attempts, averages, "averages")
    if unfinished is None:
        return attempts
    return report.skip(attempts, unfinished, "unfinished attempts")


def _refuse_moodle_responses(table: Table) -> None:
    """That report has a total such as `Grade/9.00`, and then `Question 1` or `Response 1`."""
    for total, following in pairwise(table.header):
        if _MOODLE_TOTAL.fullmatch(total) and re.fullmatch(r"\D{4,} 1", following):
            raise FileError(
                "this looks like Moodle's Responses report, which has no mark for each question. "
                "Download the quiz's Grades report instead (Results, then Grades)."
            )


def _refuse_anonymous(attempts: pl.DataFrame) -> pl.DataFrame:
    if "learner_id" in attempts and "anonymous" in attempts["learner_id"]:
        raise FileError(
            "the form was answered anonymously. If one of its questions asks who the learner is, "
            "name that with --column learner_id=NAME. Or else --column learner_id=ID takes each "
            "response for a learner."
        )
    return attempts


def _without_unmarked(attempts: pl.DataFrame, questions: list[Question]) -> pl.DataFrame:
    """An essay that awaits marking shows 0, and yet is not counted in its row's `n incorrect`."""
    names = [str(question.columns[0]) for question in questions]
    marks, wrong = attempts.select(number(pl.col(names)).name.keep()), number(pl.col("wrong"))
    zeros = attempts.select("wrong").hstack((marks <= 0).fill_null(value=False))
    # Where a row has too many zeros, these questions are the likely ones.
    sure = {name for name in names if zeros.select((pl.col(name) & (wrong == 0)).any()).item()}
    essays = sure or {name for name in names if marks[name].max() == 0}
    too_many = zeros.select(
        essay=pl.sum_horizontal(names) > wrong,
        other=pl.sum_horizontal(pl.lit(0), *(name for name in names if name not in essays)) > wrong,
    ).fill_null(value=False)
    return attempts.with_columns(
        pl.when(~(zeros[name] & too_many["essay" if name in essays else "other"]))
        .then(name)
        .alias(name)
        for name in names
    )
