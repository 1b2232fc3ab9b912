"""Each platform's report of a quiz, described for the reader of wide tables."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from ingest.containers.table import Batches, Table
from ingest.fields import columns
from ingest.fields.columns import USUAL, Positions
from ingest.fields.values import each_once, mapped, number
from ingest.formats.headers import (
    MOODLE_TOTAL,
    POINTS,
    Question,
    by_number,
    by_title,
    moodle,
    side_by_side,
)
from ingest.formats.totals import half_a_step
from ingest.formats.wide import Export, completed, find_fields, read_wide
from ingest.ids import fingerprint
from ingest.problems import FileError, Rule
from ingest.report import ReadReport

_SCORE, _MAXIMUM = pl.col("score"), pl.col("max_score")
_TEXT = "(?P<text>.*)"
_CANVAS = {"learner_id": ("id",), "timestamp": ("submitted",)}
_FORMS = {
    "learner_id": ("emailaddress email", "username"),
    "timestamp": ("completiontime timestamp",),
}
_MOODLE = {
    "learner_id": ("emailaddress email", "username", "idnumber"),
    "timestamp": ("completed",),
}
# Name, e-mail address, state and times come before the total.
_BEFORE_MOODLES_TOTAL = 6


def read_quiz(table: Table, path: Path, report: ReadReport) -> Batches | None:
    """None for a table that is no platform's. One that names its question is a log."""
    if "question_id" in report.options.columns:
        return None
    of_a_log = set(columns.named(table, USUAL["question_id"]))
    for export in _EXPORTS:
        questions = export.questions(table.header) if columns.has(table, export.has) else []
        if questions and of_a_log <= {at for each in questions for at in each.columns.values()}:
            fields = find_fields(table, export, questions, report)
            return read_wide(table, export, questions, fields, path, report)
    for at, (name, following) in enumerate(pairwise([*table.header, ""])):
        graded = at >= _BEFORE_MOODLES_TOTAL and re.search(r"\S/\d+[.,]00$", name)
        responses = re.fullmatch(r"\D{4,} 1", following)
        if MOODLE_TOTAL.fullmatch(name) and (graded or responses) and not of_a_log:
            raise FileError(
                "this looks like a report from Moodle that has no mark for each question. Download "
                "the quiz's Grades report (Results, then Grades), with marks for each question."
            )
    return None


def _by_best_mark(cells: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    if report.options.max_score:
        return cells.with_columns(max_score=pl.lit(str(report.options.max_score)))
    report.note(
        "The file gives no maximum, so a question's is the best mark that anyone has for it. If "
        "all have the same maximum, --max-score sets it."
    )
    best = number(_SCORE).max().over("question_id" if "question_id" in cells else "label")
    return cells.with_columns(max_score=pl.when(best > 0).then(best).otherwise(1.0).cast(pl.String))


def _moodle_fields(
    table: Table, questions: list[Question], found: Positions, report: ReadReport
) -> Positions:
    """The time's column tells which attempts are finished, also if their times are left out."""
    if finished := found.get("timestamp") or completed(table, _MOODLE, questions):
        return found | {"finished": finished}
    if (
        "timestamp" not in report.options.columns
        and questions[0].columns["score"] >= _BEFORE_MOODLES_TOTAL
    ):
        columns.require(table, found, ["timestamp"])
    return found


def _moodle_attempts(attempts: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    unfinished = pl.col("finished").fill_null("-") == "-" if "finished" in attempts else None
    if "learner_id" in attempts:
        nobody = pl.col("learner_id").is_null()
        averages = nobody if unfinished is None else nobody & unfinished
        attempts = report.skip(attempts, averages, "averages")
    if unfinished is None:
        return attempts
    return report.skip(attempts, unfinished, "unfinished attempts")


def _moodle_answers(cells: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    """Moodle rounds each mark as it does the maximum, perhaps to a whole number."""
    rounded = "finished" in cells and "total" in cells
    return (
        cells.with_columns(rounding=each_once(cells["max_score"], half_a_step))
        if rounded
        else cells
    )


def _canvas_questions(header: Sequence[str]) -> list[Question]:
    shape = {"_reply": rf"(?P<question_id>[0-9]+):\s*{_TEXT}", "score": f"(?P<max_score>{POINTS})?"}
    questions = side_by_side(header, shape)
    return questions if any(each.facts["max_score"] for each in questions) else []


def _canvas_fields(
    table: Table, questions: list[Question], found: Positions, report: ReadReport
) -> Positions:
    """Canvas translates its headers, but keeps their order."""
    after = range(questions[-1].columns["score"] + 1, len(table.header))
    placed = {name: [at] for name, at in zip(("right", "wrong", "total"), after, strict=False)}
    # An anonymous survey lacks the name and id, so that its time comes sooner.
    if any(at > 3 for at in completed(table, _CANVAS, questions)) and not report.options.learner:
        placed["learner_id"] = [1]
    return {name: at for name, at in placed.items() if name not in report.options.columns} | found


def _canvas_answers(cells: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    """An essay shows 0 whether it awaits marking or was marked 0, and is never `n incorrect`.

    So a row's zeros beyond that count are essays'. They are put down to the questions for which
    fewest have points, and taken as unmarked where they outnumber its points and other zeros.
    """
    cells = cells.with_columns(_MAXIMUM.fill_null("0"))
    if "wrong" not in cells:
        return cells
    rows = cells["line"].n_unique()
    marks, right, wrong = (
        column.to_numpy().reshape(rows, -1)
        for column in cells.select(number(pl.col("score", "right", "wrong")).name.keep())
    )
    zeros, scored = marks == 0, (marks > 0).sum(axis=0)
    surplus = zeros.sum(axis=1) - wrong[:, 0]
    unmarked = np.zeros_like(zeros)
    for at in np.lexsort((-np.arange(len(scored)), -zeros[surplus > 0].sum(axis=0), scored)):
        doubtful = zeros[:, at] & (surplus > 0)
        if doubtful.sum() > max(scored[at], (zeros[:, at] & ~doubtful).sum()):
            unmarked[:, at], surplus = doubtful, surplus - doubtful
    if counted := int(surplus[surplus > 0].sum()):
        report.note(
            f"Essays with 0 points count as wrong ({counted:,}), since most others have points. "
            "If they await marking, import the file again afterwards with --overlap same."
        )
    # With every question counted, a score that is not the marks' sum has fudge points.
    complete = right + wrong == np.isfinite(marks).sum(axis=1, keepdims=True)
    return cells.with_columns(
        pl.when(pl.Series(~unmarked.ravel())).then(_SCORE).name.keep(),
        pl.when(pl.Series(~complete.ravel())).then(pl.col("^total$")).name.keep(),
    )


def _new_quizzes_answers(cells: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    waiting = pl.col("status").fill_null("").str.contains("(?i)^(not|un|need|pend|a?wait)")
    return _by_best_mark(cells.with_columns(score=pl.when(~waiting).then(_SCORE)), report)


def _google_answers(cells: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    """A cell is `1.00 / 2`."""
    return cells.with_columns(
        _SCORE.str.replace(r"\s*/.*", ""), max_score=_SCORE.str.extract(r"/\s*(.*)")
    )


def _microsoft_answers(cells: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    if "learner_id" in cells and "anonymous" in cells["learner_id"]:
        raise FileError(
            "the form was answered anonymously. If one of its questions asks who the learner is, "
            "name that with --column learner_id=NAME. Or else --column learner_id=ID takes each "
            "response for a learner."
        )
    return _by_best_mark(cells, report)


def _blackboard_answers(cells: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    """A question's number is its place in one learner's test, which may be drawn at random."""
    label = pl.coalesce(pl.col("label").replace("", None), pl.col("place").str.extract(r"(\d+)"))
    cells = cells.with_columns(label=label, score=pl.coalesce(pl.col("^manual$"), _SCORE))
    if not cells.select((pl.col("text").drop_nulls().n_unique().over("label") > 1).any()).item():
        return cells
    report.note("Learners had different questions in one place, so each is named by its text.")
    return cells.with_columns(label=mapped(cells["text"], fingerprint).fill_null(cells["label"]))


def _zipgrade_answers(cells: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    """The mark C is for full points. A paper that was matched to no student has the id 0."""
    points, full = number(_SCORE), pl.col("verdict") == "C"
    best = points.filter(full).max().over("label", *cells.select("^(quiz|version)$").columns)
    most = pl.when(full).then(points).otherwise(pl.coalesce(best, points.clip(0).floor() + 1))
    return cells.with_columns(
        pl.col("^learner_id$").replace("0", None),
        score=pl.when(pl.col("key").is_not_null() | (points != 0)).then(_SCORE),
        max_score=pl.coalesce(pl.col("^max_score$"), most.cast(pl.String)),
    )


def _prairielearn_answers(cells: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    """A submission's score is a share. It is 0 for a question never tried, or marked by hand."""
    if {"tries", "percent"} <= set(cells.columns):
        cells = cells.with_columns(pl.col("percent").str.strip_chars_end("% "))
        # These decide whether there is an answer, so one that is unreadable must not pass for 0.
        names = {"percent": "Question % score", "tries": "Number attempts"}
        names |= {"manual": "Max manual points"} if "manual" in cells else {}
        rules = (
            Rule(name, cell.is_not_null() & number(cell).is_null(), "is not a number")
            for name, cell in ((name, pl.col(role)) for role, name in names.items())
        )
        named = cells.with_columns(pl.col(role).alias(name) for role, name in names.items())
        cells = report.check(named, rules)
        by_hand = pl.any_horizontal(number(pl.col("^manual$")).name.keep() > 0, False)
        graded = pl.any_horizontal(pl.col("^grader$").is_not_null(), number(pl.col("percent")) > 0)
        percent = pl.when(graded).then(pl.col("percent") + "%")
        automatic = ~by_hand.fill_null(value=False) & (number(pl.col("tries")) > 0)
        cells = cells.with_columns(score=pl.when(automatic).then(_SCORE).otherwise(percent))
    return cells.with_columns(max_score=pl.lit("1"))


_GOOGLE = {
    "_reply": _TEXT,
    "score": r"(?P=text)\s+(?P<points>\[.*)",
    "_comment": r"(?P=text)\s+(?P<comment>\[.*)",
}
_MICROSOFT = (
    {
        "_reply": _TEXT,
        "score": r"(?P<points>.{1,30}?[-\u2013:])\s+(?P=text)",
        "_comment": r"(?P<comment>.{1,30}?[-\u2013:])\s+(?P=text)",
    },
    {"_reply": _TEXT, "score": r"(?P<points>.{1,30}? -)\s+(?P=text)"},
)
_GRADESCOPE = {
    "score": rf"(?P<label>[^:\uff1a]+?)(?:[:\uff1a]\s*{_TEXT})?(?:\s\(|\s?\uff08)"
    rf"(?P<max_score>{POINTS})\spts?[)\uff09]"
}
_SAME_NUMBER = r"\D{0,30}(?P=label)"
# In any language, by their order.
_BLACKBOARD = {
    "place": r"\D{1,30}(?P<label>\d+)",
    **dict.fromkeys(("text", "_reply", "max_score"), _SAME_NUMBER),
    "score": r"\D{0,20}auto" + _SAME_NUMBER,
    "manual": r"\D{0,20}(?:manu|handm)" + _SAME_NUMBER,
}
_EXPORTS = (
    Export(
        "Canvas student analysis",
        _canvas_questions,
        _CANVAS | {"right": ("ncorrect",), "wrong": ("nincorrect",)},
        locate=_canvas_fields,
        answers=_canvas_answers,
        adjusted=True,
    ),
    Export(
        "Canvas New Quizzes student analysis",
        lambda header: side_by_side(
            header,
            {"question_id": "item.?id", "_type": "item.?type", "_reply": _TEXT}
            | {"score": "earned.?points", "status": "status"},
        ),
        _CANVAS,
        answers=_new_quizzes_answers,
        adjusted=True,
    ),
    Export(
        "Blackboard test results",
        lambda header: (
            by_number(
                header,
                {"place": "questionid", "text": "question", "_reply": "answer"}
                | {"max_score": "possiblepoints", "score": "autoscore", "manual": "manualscore"},
                "place text max_score score",
            )
            or side_by_side(header, _BLACKBOARD)
        ),
        {"learner_id": ("username",)},
        answers=_blackboard_answers,
    ),
    Export(
        "ZipGrade results",
        lambda header: by_number(
            header,
            {"_reply": "stu|studentresponse", "key": "prikey|primaryanswer"}
            | {
                "score": "points(earned)?",
                "max_score": "pointspossible",
                "verdict": "(grade)?mark",
            },
            "key score verdict",
        ),
        {
            "learner_id": ("studentid zipgradeid",),
            "quiz": ("quizname",),
            "version": ("keyversion",),
        },
        locate=lambda table, questions, found, report: (
            columns.find(table, {"timestamp": ("papertimestamp",)}, report) | found
        ),
        answers=_zipgrade_answers,
    ),
    Export(
        "Gradescope scores",
        lambda header: side_by_side(header, _GRADESCOPE),
        {"learner_id": ("email", "sid"), "timestamp": ("submissiontime",), "status": ("status",)}
        | {"version": ("version",)},
        has="totalscore maxpoints status",
        attempts=lambda rows, report: report.skip(
            rows, pl.col("status") == "Missing", "missing submissions"
        ),
    ),
    Export(
        "PrairieLearn submissions",
        lambda header: by_number(
            header,
            {"question_id": "question", "score": "score|highestsubmissionscore"}
            | {"percent": "questionscore", "tries": "numberattempts"}
            | {"manual": "maxmanualpoints", "grader": "lastmanualgrader"},
            "question_id score",
        ),
        {"learner_id": ("uid", "submitstudent"), "timestamp": ("submissiondate", "date")},
        has="assessmentinstance questioninstance",
        answers=_prairielearn_answers,
        # It leaves a cell empty where there is no mark.
        mark=r"\w",
    ),
    Export(
        "Moodle quiz grades",
        moodle,
        _MOODLE,
        locate=_moodle_fields,
        attempts=_moodle_attempts,
        answers=_moodle_answers,
    ),
    Export(
        "Google Forms quiz",
        lambda header: by_title(header, _GOOGLE),
        _FORMS,
        answers=_google_answers,
    ),
    Export(
        "Microsoft Forms quiz",
        lambda header: by_title(header, *_MICROSOFT),
        _FORMS,
        answers=_microsoft_answers,
        # The range of the responses.
        suffix=r" ?\([0-9]+-[0-9]+\)$",
    ),
)
