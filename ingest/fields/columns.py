"""Which of a table's columns holds which field."""

import re
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from ingest.containers.encoding import check_header
from ingest.containers.table import OPTIONAL, Batches, Table, frame
from ingest.people import LEARNER, name_columns
from ingest.problems import FileError, listed, quoted
from ingest.report import ReadReport

# A field's names in tiers, the surest first. Two columns of the best tier are asked about.
Names = Mapping[str, Sequence[str]]
Positions = dict[str, list[int]]

USUAL: Names = {
    "learner_id": LEARNER,
    "learner_name": (),
    "question_id": (
        "questionid",
        "itemid problemid exerciseid taskid qid",
        "question item problem exercise problemname",
    ),
    "correct": (
        "correct",
        "iscorrect answeredcorrectly correctness isright success",
        "result outcome",
    ),
    "score": ("score", "points mark marks grade"),
    "max_score": (
        "maxscore",
        "maxpoints pointspossible possiblepoints maxmark maxmarks maxgrade outof",
    ),
    "skills": (
        "skills skill",
        "skillname skillnames",
        "skillid skillids",
        "kc kcs kcid knowledgecomponent concept concepts conceptid",
        "tags tag topic topics",
    ),
    "timestamp": (
        "timestamp",
        "answeredat dateanswered submittedat submitted datetime eventtime ts",
        "createdat",
        "date",
        "time",
    ),
    "event_id": ("eventid",),
    "metadata": ("metadata",),
    "frozen_skills": ("frozenskills",),
    "fold": ("fold",),
    "duration_seconds": (),
    "hints": (),
    "order": (),
    "text": ("questiontext",),
    "retired": (),
    "void": ("questionvoid",),
    "options": (),
    "prior_difficulty": (),
    "prerequisites": (),
    "threshold": (),
    "total": (),
    "version": (),
}
OF_A_BANK: Names = {
    # Beside an id, a column named `question` is the text.
    "question_id": (*USUAL["question_id"][:2], "id", USUAL["question_id"][2]),
    "skills": USUAL["skills"],
    "text": ("text", "questiontext", "prompt stem body", "questionrichtext", "question"),
    "retired": ("retired", "isretired archived"),
    "void": ("void",),
    # In other banks, `options` holds their texts, and `difficulty` is on a scale of its own.
    "options": ("optioncount",),
    "prior_difficulty": ("priordifficulty",),
}
OF_SKILLS: Names = {
    "skills": USUAL["skills"],
    "prerequisites": (
        "prerequisites prerequisite",
        "prereqs prereq prerequisiteskills prerequisiteskill requires dependson needs",
    ),
    "threshold": ("threshold", "masterythreshold"),
}
# Fields that an answer can do without. `own_score` and `own_max` stand beside a `correct`, and
# `first` is a row's first cell.
_EXTRAS = ("own_score", "own_max", "duration_seconds", "hints", "first", "learner_name")
_MARKDOWN = r"^(```|~~~|:?-{3,}:?)$"
_SHOWN_AS = {"own_score": "score", "own_max": "max_score"}


def key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def has(table: Table, keys: str) -> bool:
    return set(keys.split()) <= set(map(key, table.header))


def named(table: Table, tiers: Sequence[str]) -> list[int]:
    names = " ".join(tiers).split()
    return [at for at, name in enumerate(table.header) if key(name) in names]


def named_fields(table: Table, names: Names, report: ReadReport) -> set[str]:
    given = {field for field, name in report.options.columns.items() if name}
    return given | {field for field, tiers in {**USUAL, **names}.items() if named(table, tiers)}


def find(table: Table, names: Names, report: ReadReport) -> Positions:
    """The columns that the user named, and for the other fields those that `names` finds."""
    given = report.options.columns
    if unknown := set(given) - set(USUAL):
        raise FileError(f"--column: {listed(sorted(unknown))} is not one of {', '.join(USUAL)}.")
    if "" in (given.get("learner_id"), given.get("question_id")):
        raise FileError("--column: learner_id and question_id cannot be left out.")
    found = {field: _given(table, name) for field, name in given.items() if name}
    taken = {at for positions in found.values() for at in positions}
    keys = [None if at in taken else key(name) for at, name in enumerate(table.header)]
    for field, tiers in names.items():
        matches = ([at for at, name in enumerate(keys) if name in tier.split()] for tier in tiers)
        best = [] if field in given else next(filter(None, matches), [])
        if len(best) > 1:
            raise FileError(
                f"line {table.header_line}: {listed(table.header[at] for at in best)} may each be "
                f"{field}. Choose with --column {field}=NAME, or rename one."
            )
        if best:
            found[field] = best
    return found


def with_extras(
    table: Table, found: Positions, names: Mapping[str, str], report: ReadReport
) -> Positions:
    """Adds each extra for which just one unused column has one of its `names`."""
    left_out, extras = unused(table, found), {}
    for field, tier in names.items():
        matches = [at for at, name in left_out.items() if key(name) in tier.split()]
        if len(matches) == 1 and _SHOWN_AS.get(field, field) not in report.options.columns:
            extras[field] = matches
    return found | extras


def require(table: Table, found: Positions, fields: Iterable[str], advice: str = "") -> None:
    if missing := [field for field in fields if field not in found]:
        check_header(table.header, table.header_line)
        raise FileError(
            f"no column is named {' or '.join(missing)}. Line {table.header_line} has "
            f"{listed(table.header, 30) or 'nothing'}. Name one with --column {missing[0]}=NAME."
            f"{advice}"
        )


def read(table: Table, found: Positions, report: ReadReport) -> Batches:
    """The fields of the rows that are not empty. A field's columns are joined."""
    found = _with_names(table, found, report)
    for field, positions in found.items():
        if (shown := _SHOWN_AS.get(field, field)) in USUAL:
            report.columns[shown] = "+".join(_safe(table.header[at]) for at in positions)
    names = {
        field: {f"{OPTIONAL if field in _EXTRAS else ''}{at}": at for at in positions}
        for field, positions in found.items()
    }
    wanted = {name: at for own in names.values() for name, at in own.items()}
    needed = {name: at for name, at in wanted.items() if OPTIONAL not in name}
    fields = {field: _joined(field, list(own)) for field, own in names.items()}
    empty = pl.all_horizontal(pl.col(list(needed)).is_null())
    header = pl.all_horizontal(pl.col(name) == table.header[at] for name, at in needed.items())
    markup = pl.all_horizontal(pl.col(list(needed)).str.contains(_MARKDOWN).fill_null(value=True))
    for batch in table.batches(wanted):
        cells = report.skip(report.skip(batch, empty, "empty"), header, "the header again")
        # A fence is the last line of a table, and a rule the first.
        if pl.concat([cells.head(1), cells.tail(1)]).select(markup.any()).item():
            cells = report.skip(cells, markup, "Markdown")
        yield cells.select("line", **fields)


def sample(table: Table, positions: Iterable[int]) -> pl.DataFrame:
    """The first batch of these columns, each named by its position."""
    wanted = {f"{OPTIONAL}{at}": at for at in positions}
    cells = next(table.batches(wanted), None) if wanted else None
    if cells is None:
        cells = frame([], {name: [] for name in wanted})
    return cells.rename(lambda name: name.removeprefix(OPTIONAL))


def unused(table: Table, found: Positions) -> dict[int, str]:
    used = {at for positions in found.values() for at in positions}
    return {at: name for at, name in enumerate(table.header) if name and at not in used}


def note_unused(table: Table, found: Positions, report: ReadReport) -> None:
    if left_out := unused(table, _with_names(table, found, report)):
        report.note(f"Columns left out: {listed(left_out.values(), 200)}.")


def _with_names(table: Table, found: Positions, report: ReadReport) -> Positions:
    if "learner_id" not in found or "learner_name" in report.options.columns:
        return found
    taken = {at for field, positions in found.items() if field != "first" for at in positions}
    named = name_columns(table.header, taken)
    return found | {"learner_name": named} if named else found


def _joined(field: str, names: list[str]) -> pl.Expr:
    if len(names) == 1:
        return pl.col(names[0])
    separator = {"timestamp": " ", "learner_name": " ", "skills": "|"}.get(field, " / ")
    parts = [pl.col(name) for name in names]
    if field == "timestamp":
        # A workbook's date comes with a time of its own.
        parts[0] = parts[0].str.strip_suffix(" 00:00:00")
    return pl.concat_str(
        parts, separator=separator, ignore_nulls=field in ("skills", "learner_name")
    )


def _given(table: Table, name: str) -> list[int]:
    exact = [at for at, column in enumerate(table.header) if column == name]
    alike = exact or [at for at, column in enumerate(table.header) if key(column) == key(name)]
    if not exact and "+" in name:
        return [at for part in name.split("+") for at in _given(table, part.strip())]
    if len(alike) != 1:
        check_header(table.header, table.header_line)
        raise FileError(
            f"--column: {len(alike) or 'no'} columns are named {quoted(name)}. "
            f"Line {table.header_line} has {listed(table.header)}."
        )
    return alike


def _safe(name: str) -> str:
    return name if name.isprintable() else quoted(name)
