"""A generic table with a row for each learner and columns for each question."""

import re
from collections import Counter
from difflib import get_close_matches
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

import polars as pl

from ingest.containers.table import Batches, Table
from ingest.fields import columns
from ingest.fields.columns import USUAL, key
from ingest.fields.values import are_truths, may_be_results, number
from ingest.formats.headers import POINTS, Question, is_total, split_maximum
from ingest.formats.totals import HEADER_ADVICE
from ingest.formats.wide import Export, read_wide
from ingest.ids import fingerprint
from ingest.problems import FileError, Rule, listed
from ingest.report import ReadReport

_NAMES = {
    "learner_id": (
        *USUAL["learner_id"],
        "id subjectid personid",
        "name subject person",
        "zipgradeid",
    ),
    "timestamp": (*USUAL["timestamp"][:-1], "submissiontime submissiondate"),
    "version": ("keyversion",),
}
_SKILLS = " ".join(USUAL["skills"]).split()
_MARK = r"[\w✓✔✗✘]"
# So many columns of right and wrong are questions, though their names form no series.
_FEWEST_TITLES = 3
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)*")
# What the words in the names of a numbered series say that it holds. The first to match counts.
_ROLES = {
    "max_score": r"possible|\bmax|out of|weight|available",
    "other": r"time|duration|\bsec(ond)?s?\b|\b(rt|ms|id|key|tries)\b|latency|attempt|hint"
    r"|confidence|total|percent|average|graded|(correct|right) answer",
    "score": r"score|point|\bpts\b|mark|correct|result|grade",
    "reply": r"answer|response|choice|option",
}
_MOST = (
    r"(?:(?:points|marks) (?:possible|available)|out of|maximum"
    r"|(?:possible|available|max(?:imum|\.)?) (?:points|score|marks?))"
)
_OUT_OF = rf"^({POINTS})\s*/\s*{POINTS}$"
_KEY = r"(?i)^(answer key|key|correct answers?):?$"


def read_matrix(table: Table, path: Path, report: ReadReport) -> Batches | None:
    """None for a table that is no matrix."""
    header, given = table.header, report.options.columns
    others = given.keys() - {*_NAMES, "learner_name", "total", "score", "max_score"}
    if others or columns.named(table, USUAL["question_id"]):
        return None
    cells = columns.sample(table, range(len(header)))
    cells = cells.remove(pl.all_horizontal(pl.exclude("line").is_null()))
    if not (questions := _questions(header, cells, report)):
        return None
    fields = columns.find(table, _NAMES, report)
    fields = {name: at for name, at in fields.items() if name not in ("score", "max_score")}
    if not header[0] and "learner_id" not in fields and not report.options.learner:
        # R and pandas give the column of row names no name.
        fields["learner_id"] = [0]
    taken = {at for positions in fields.values() for at in positions}
    questions = [each for each in questions if each.columns["score"] not in taken]
    used = fields | {"score": [at for each in questions for at in each.columns.values()]}
    left_out = columns.unused(table, used)
    rest = [cells[str(at)].drop_nulls() for at, name in left_out.items() if not is_total(name)]
    if "learner_id" in fields:
        learners = cells[str(fields["learner_id"][0])].drop_nulls()
        if rest and learners.n_unique() < 0.8 * len(learners):
            return None  # A log, whose questions are in one of the other columns.
    elif not report.options.learner and any(len(c) == len(cells) and _may_name(c) for c in rest):
        advice = " If some learners share a name, join two columns, as in learner_id=First+Last."
        columns.require(table, fields, ["learner_id"], advice)
    return _read(table, questions, fields, cells, path, report) if questions else None


def _may_name(texts: pl.Series) -> bool:
    """Ids all differ, and most names do."""
    differing = texts.n_unique()
    return differing == len(texts) or (
        differing > max(2, len(texts) / 2) and not may_be_results(texts)
    )


def _questions(header: list[str], cells: pl.DataFrame, report: ReadReport) -> list[Question]:
    """Columns with a maximum, and numbered series of marks or, without any, of right and wrong."""
    if len(pairs := _with_named_maxima(header)) > 1:
        return pairs
    texts = {at: cells[str(at)] for at, name in enumerate(header) if name}
    texts = {at: own.filter(own.str.contains(_MARK)) for at, own in texts.items()}
    stems = {at: re.split("[0-9]", key(header[at]))[0] for at in texts}
    numbered = [at for at in texts if _NUMBER.search(header[at]) and not is_total(header[at])]
    # The numbered columns of a Q-matrix are skills.
    if any(stems[at] in _SKILLS for at in numbered):
        return []
    numbered = [at for at in numbered if may_be_results(texts[at].str.replace(_OUT_OF, "$1"))]
    headed = [at for at in numbered if split_maximum(header[at])[1]]
    marks, maxima = _marks(header, sorted({*numbered} - {*headed}), report)
    sizes = Counter(stems[at] for at in marks + headed)
    if max(sizes.values(), default=0) > 1 or len(headed) > 1:
        lone = [at for at in marks if sizes[stems[at]] == 1 and are_truths(texts[at])]
        marks = [at for at in marks if sizes[stems[at]] > 1] + headed
        marks += _outside_series(header, lone, report)
    elif not report.options.columns.get("score"):
        marks = [at for at, own in texts.items() if len(own) and are_truths(own)]
        marks = marks if len(marks) >= max(_FEWEST_TITLES, len(header) / 2) else []
    questions = [Question({"score": at}) for at in sorted(marks)]
    for question in questions:
        # `Quiz 1` takes `Quiz 1 Max`, and not `HW 1 Max`.
        name = header[question.columns["score"]]
        for closest in get_close_matches(name, own := maxima.get(_label(name), {}), 1, cutoff=0):
            question.columns["max_score"] = own[closest]
    return questions


def _outside_series(header: list[str], lone: list[int], report: ReadReport) -> list[int]:
    """Beside `Q1` and `Q2`, `Year 7` looks like `Bonus 1`. A total shows a missed question."""
    if not 0 < len(lone) < _FEWEST_TITLES:
        return lone
    if report.options.columns.get("total", any(map(is_total, header))):
        return []
    raise FileError(
        f"{listed([header[at] for at in lone])} may be a question, or may describe the learner. If "
        f"it is a question, write its maximum in its name, as in '{header[lone[0]]} (1 pt)'. If "
        "not, delete the column."
    )


def _with_named_maxima(header: list[str]) -> list[Question]:
    """As in a gradebook that has `Essay` and `Essay - Max Points`."""
    matches = (re.search(rf"\W{{1,4}}{_MOST}\W?$", name, re.IGNORECASE) for name in header)
    maxima = {header[at][: match.start()]: at for at, match in enumerate(matches) if match}
    marks = (at for at, name in enumerate(header) if name in maxima and not is_total(name))
    return [Question({"score": at, "max_score": maxima[header[at]]}) for at in marks]


def _label(name: str) -> tuple[str, ...]:
    return tuple(_NUMBER.findall(name))


def _marks(
    header: list[str], numbered: list[int], report: ReadReport
) -> tuple[list[int], dict[tuple[str, ...], dict[str, int]]]:
    """Of numbered columns of numbers, those that hold marks, and by number those of maxima."""
    series: dict[str, list[int]] = {}
    for at in numbered:
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", _NUMBER.sub(" 0 ", header[at]))
        series.setdefault(" ".join(words.lower().split()), []).append(at)
    roles: dict[str, list[list[int]]] = {role: [] for role in (*_ROLES, "")}
    for words, own in series.items():
        # The name of a lone column may be a question's text.
        is_text = len(own) == 1 and not re.fullmatch(r"(\w+ )?(0 )?(sub)?total( 0)?", words)
        fitting = (role for role in _ROLES if not is_text and re.search(_ROLES[role], words))
        roles[next(fitting, "")].append(own)
    for role in ("score", "max_score"):
        if (name := report.options.columns.get(role)) is not None:
            roles[role] = [own for own in series.values() if name in (header[at] for at in own)]
            if role == "score" and not roles[role]:
                return [], {}
    described = {_label(header[at]) for own in roles["score"] for at in own}
    unnamed = [own for own in roles[""] if _label(header[own[0]]) not in described]
    marks = [own for own in roles["score"] + unnamed if own not in roles["max_score"]]
    marks = marks or roles["reply"]
    for one, other in pairwise(sorted(own for own in marks if len(own) > 1)):
        names = header[one[0]], header[other[0]]
        # Parts such as 1a and 1b alternate too.
        parts = all(re.search(r"[0-9]\W?([a-z]|[ivx]+)\)?$", name, re.I) for name in names)
        if other[0] < one[1] and _label(names[0]) == _label(names[1]) and not parts:
            raise FileError(
                f"{listed(names)} may each hold the mark of one question. Name the first column of "
                "marks with --column score=NAME and, if there is one, the first of maxima with "
                "--column max_score=NAME. If each is a question, give each a number of its own."
            )
    maxima: dict[tuple[str, ...], dict[str, int]] = {}
    for at in chain(*roles["max_score"]):
        maxima.setdefault(_label(header[at]), {})[header[at]] = at
    return [at for own in marks for at in own], maxima


def _read(
    table: Table,
    questions: list[Question],
    fields: columns.Positions,
    sample: pl.DataFrame,
    path: Path,
    report: ReadReport,
) -> Batches:
    marks, quiz = [each.columns["score"] for each in questions], report.options.quiz
    names = [table.header[at] for at in marks]
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise FileError(f"line {table.header_line} has {listed(twice)} twice. Rename one.")
    ids = [f"{quiz} / {name}" if quiz else name for name in names]
    report.only_numbers = not quiz and all(re.search("[0-9]", name) for name in names)
    report.note(f"The questions are {listed(ids, 6)}; --quiz puts a name before each.")
    maxima = sample.filter(
        pl.any_horizontal(
            pl.exclude("line", *map(str, marks)).str.contains(f"(?i)^{_MOST}:?$"), False
        )
    )
    assumed = {}
    for question, at, question_id in zip(questions, marks, ids, strict=True):
        most = split_maximum(table.header[at])[1] or next(iter(maxima[str(at)]), None)
        question.facts = {"question_id": question_id, "max_score": most}
        if not most and "max_score" not in question.columns:
            question.facts |= {"max_score": str(report.options.max_score or 1), "assumed": ""}
            assumed[question_id] = at
    prepare = partial(_with_learners, marks=marks, ids=ids, maxima=maxima["line"].to_list())
    export = Export("matrix of results", lambda _: questions, _NAMES, attempts=prepare, mark=_MARK)
    mark, unknown = number(pl.col("score")), pl.col("question_id").is_in(list(assumed))
    rules = [Rule("score", mark < 0, "is below 0. Leave a cell empty where there is no answer")]
    cause = (
        "may be a mark with its maximum, or a reply. If the cells are marks, keep only the number "
        f"before the slash, and {HEADER_ADVICE}"
    )
    rules.append(Rule("score", pl.col("score").str.contains(_OUT_OF), cause))
    if assumed and not report.options.max_score:
        advice = _advice(sample, list(assumed.values()))
        rules.append(Rule("score", unknown & (mark > 1), f"is above 1. {advice}"))
    for cells in read_wide(table, export, questions, fields, path, report):
        yield report.check(cells, rules)


def _advice(sample: pl.DataFrame, marks: list[int]) -> str:
    """One maximum for all would make full marks wrong on the questions that have a lower one."""
    best = sample.select(number(pl.col(list(map(str, marks)))).max().name.keep()).row(0)
    row = "If a row has the maxima, call it Points Possible."
    if len(set(best) - {None}) == 1:
        return f"{row} If all questions have one maximum, give --max-score; or else {HEADER_ADVICE}"
    return f"{row} Or else {HEADER_ADVICE}"


def _with_learners(
    rows: pl.DataFrame, report: ReadReport, marks: list[int], ids: list[str], maxima: list[int]
) -> pl.DataFrame:
    rows = report.skip(rows, pl.col("line").is_in(maxima), "maxima")
    if "learner_id" in rows:
        for line in rows.filter(pl.col("learner_id").str.contains(_KEY))["line"]:
            raise FileError(
                f"line {line} is an answer key, so the cells are replies. Download a report with "
                "each question's marks. If that line has the maxima, call it Points Possible."
            )
    if "learner_id" in rows or report.options.learner:
        return rows
    # Numbers alone would make one learner of the first in each of two files.
    report.note("The file names no learners, so each id is made from place and answers.")
    joined = pl.concat_str(pl.col(list(map(str, marks))).fill_null(""), separator=",")
    made, texts = fingerprint(",".join(ids)), rows.select(joined).to_series()
    learners = [f"{n}-{fingerprint(made + own)}" for n, own in enumerate(texts, 1)]
    return rows.with_columns(learner_id=pl.Series(learners, dtype=pl.String))
