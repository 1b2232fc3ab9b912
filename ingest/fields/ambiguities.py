"""Checks for ambiguous rows in a generic table, by the columns that were not read."""

import re
from itertools import chain, islice

import polars as pl

from ingest.containers.table import BATCH, Batches, Table
from ingest.fields.columns import Positions, key, read, sample, unused
from ingest.fields.joined_skills import split_skills
from ingest.fields.times import look_like_times
from ingest.problems import FileError, quoted
from ingest.read_options import Rows
from ingest.report import ReadReport

_QUIZ = re.compile(r"(quiz|test|exam|assessment|assignment|worksheet|homework)(id|name|title)?")
# By their content, two attempts at one quiz cannot be told from two quizzes.
_ATTEMPT = re.compile(r"attempt|session|^(re)?try|tries|repetition|opportunity")
_PLACE_IN_A_QUIZ = r"^[^0-9]*([0-9]{1,2})[a-z]?$"
_RESULTS = "^(correct|score)$"
_MOST_COLUMNS = 60


def read_checked(table: Table, found: Positions, report: ReadReport) -> Batches:
    """`columns.read`, which asks before it takes two things for one, or one for two."""
    left_out = unused(table, found)
    quizzes = [at for at, name in left_out.items() if _QUIZ.fullmatch(key(name))]
    attempts = {f"attempt {at}": [at] for at, n in left_out.items() if _ATTEMPT.search(key(n))}
    merging = report.options.option_rows == Rows.MERGE
    quiz = {"quiz": quizzes[:1]} if quizzes and "question_id" not in report.options.columns else {}
    batches = read(table, found | quiz | (attempts if merging else {}), report)
    if quiz:
        batches = _one_quiz_a_question(batches, table.header[quizzes[0]], report)
    if merging:
        batches = _without_option_rows(batches, report)
    batches = _check_first(batches, table, found, report)
    return split_skills(batches, report) if "skills" in found else batches


def _two_questions(
    question: str, column: str, one: str, other: str, report: ReadReport
) -> FileError:
    own = report.columns["question_id"]
    return FileError(
        f"the question {quoted(question)} is in {quoted(one)} and in {quoted(other)}. If those "
        f"are two questions, give --column {quoted(f'question_id={column}+{own}')}, and if they "
        f"are one, --column {quoted(f'question_id={own}')}."
    )


def _one_quiz_a_question(batches: Batches, column: str, report: ReadReport) -> Batches:
    quiz_of: dict[str, str] = {}
    for cells in batches:
        numbered = cells.filter(pl.col("question_id").str.contains(_PLACE_IN_A_QUIZ))
        pairs = numbered.select("question_id", "quiz").drop_nulls().unique(maintain_order=True)
        for question, quiz in pairs.iter_rows():
            if quiz_of.setdefault(question, quiz) != quiz:
                raise _two_questions(question, column, quiz_of[question], quiz, report)
        yield cells.drop("quiz")


def _check_first(batches: Batches, table: Table, found: Positions, report: ReadReport) -> Batches:
    """The first batch shows how a file is laid out."""
    if (first := next(batches, None)) is None:
        return
    is_log = not {"correct", "score"}.isdisjoint(found)
    rows = first if "learner_id" in first else first.with_columns(learner_id=pl.lit(""))
    answer = pl.struct("^(learner_id|question_id|timestamp|skills|event_id)$")
    numbered = rows["question_id"].str.contains(_PLACE_IN_A_QUIZ).all()
    of_numbers = numbered and len(found["question_id"]) == 1
    of_options = is_log and report.options.option_rows is None
    of_options = of_options and rows.select((answer == answer.shift()).any()).item()
    if of_numbers or of_options:
        names = {str(at): name for at, name in unused(table, found).items()}
        names = dict(islice(names.items(), _MOST_COLUMNS))
        if names:
            rows = rows.join(sample(table, map(int, names)), on="line", maintain_order="left")
        attempts = [column for column, name in names.items() if _ATTEMPT.search(key(name))]
        rows = rows.with_columns(run=pl.struct(answer.alias("answer"), *attempts).rle_id())
        names = {column: name for column, name in names.items() if column not in attempts}
        if of_numbers:
            tags = {"skills": report.columns["skills"]} if is_log and "skills" in found else {}
            for column, name in (names | tags).items():
                _check_numbers(rows, column, name, report)
        if of_options:
            for column, name in names.items():
                _check_options(rows, column, name, report)
    yield from chain([first], batches)


def _check_numbers(rows: pl.DataFrame, column: str, name: str, report: ReadReport) -> None:
    """Raise if the questions are numbered afresh under each value of the column."""
    learner, question, part = "learner_id", "question_id", pl.col(column)
    rows = rows.drop_nulls([question, column])
    twice = rows.filter(part.n_unique().over(learner, question) > 1)
    results = rows.select(_RESULTS).columns
    if not results:
        # A log whose learners' column is unknown looks like a bank that repeats its questions.
        twice = twice.filter(pl.struct(question, "^(skills|text)$").n_unique().over(question) > 1)
    if twice.is_empty():
        return
    place = pl.col(question).str.extract(_PLACE_IN_A_QUIZ).cast(pl.Int32)
    parts = rows.group_by(column).agg(
        first=place.min(),
        whole=(place.n_unique() > 1) & (place.n_unique() > (place.max() - place.min()) * 0.8),
        shared=pl.col(learner).n_unique() >= min(2, rows[learner].n_unique()),
    )
    afresh = parts.filter("whole", pl.col("first") <= 1)
    if len(afresh) < len(parts) / 2 or not parts["shared"].any():
        return
    visits = rows.n_unique([learner, column])
    runs = rows.select(part.ne_missing(part.shift()).over(learner).sum()).item()
    in_blocks = runs <= 1.2 * visits
    # What a learner replied also differs between tries, but it decides the result.
    decides = rows.n_unique([question, column, *results]) == rows.n_unique([question, column])
    once_each = rows.n_unique([learner, question, column]) == len(rows)
    mixed = once_each and not decides and column != "skills" and len(twice) >= len(rows) / 2
    if len(rows) >= 1.5 * visits and (in_blocks or mixed) and not look_like_times(rows[column]):
        number = twice[question][0]
        one, other, *_ = twice.filter(question_id=number)[column].unique(maintain_order=True)
        if "question_id" not in report.options.columns:
            raise _two_questions(number, name, one, other, report)
        # Naming the column is how a user says that they are one question.
        joined = quoted(f"question_id={name}+{report.columns['question_id']}")
        report.note(
            f"{quoted(number)} in {quoted(one)} and in {quoted(other)} was read as one question; "
            f"--column {joined} makes it two."
        )


def _check_options(rows: pl.DataFrame, column: str, name: str, report: ReadReport) -> None:
    """Raise if a question's neighbouring rows list the same values for one learner as another."""
    values = pl.col(column).drop_nulls()
    runs = rows.group_by("run", "question_id").agg(
        pl.col("line").first(),
        size=pl.len(),
        listed=values.sort().str.join("\0"),
        distinct=values.n_unique() == pl.len(),
        results=pl.struct(_RESULTS).n_unique(),
    )
    alike, several = pl.len().over("question_id", "listed"), pl.col("size") > 1
    usual = (alike > 1) & (alike >= 0.8 * pl.len().over("question_id"))
    options = runs.filter(several, "distinct", usual).sort("line")
    if len(options) * 2 < len(runs.filter(several)) or options.is_empty():
        return
    line, size = options.select("line", "size").row(0)
    way_out = "Give --option-rows merge if such rows are one answer"
    if (options["results"] > 1).any():
        parts = quoted(f"question_id={report.columns['question_id']}+{name}")
        way_out = (
            "If so, keep only the rows of the options that were chosen. Give "
            f"--column {parts} if each is a question"
        )
    raise FileError(
        f"line {line}: {size} rows of one learner and question differ in {quoted(name)}, as if "
        f"each option had a row. {way_out}, or --option-rows separate if each is an answer."
    )


def _without_option_rows(batches: Batches, report: ReadReport) -> Batches:
    if not (parts := list(batches)):
        return
    rows = pl.concat(parts)
    answer = rows.select("^(learner_id|question_id|timestamp|skills|attempt .*)$").columns
    kept = rows.unique(answer + rows.select(_RESULTS).columns, keep="first", maintain_order=True)
    for line in kept.filter(~pl.struct(answer).is_first_distinct())["line"].head(1):
        raise FileError(
            f"line {line}: an earlier row of this answer has another result, so they cannot be "
            "merged. Keep only the rows of the options that were chosen."
        )
    report.skipped["further options of an answer"] += len(rows) - len(kept)
    yield from kept.drop("^attempt .*$").iter_slices(BATCH)
