"""Which format a file has, and so which reader it goes to."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from ingest.containers.compression import is_text, open_table, refusing_damage
from ingest.containers.encoding import check_cells
from ingest.containers.records import is_json
from ingest.containers.source import Source
from ingest.containers.table import Batches, Table
from ingest.formats import (
    assistments,
    bank,
    datashop,
    py_irt,
    pykt,
    quizzes,
    sequences,
    skills,
)
from ingest.formats.matrix import read_matrix
from ingest.formats.plain import read_plain, refuse_without_header
from ingest.formats.statements import holds_statements, read_statements
from ingest.platforms import Platform
from ingest.read_options import ReadOptions
from ingest.reading import Progress, Reading, read_answers
from ingest.report import ReadReport


def parse_file(
    path: Path,
    now: datetime,
    options: ReadOptions,
    progress: Progress,
    *,
    as_bank: bool = False,
    platforms: Sequence[Platform] = (),
) -> Reading:
    """`read_file`, with no limit on memory, and without the file's name in errors."""
    report = ReadReport(options, now, platforms=list(platforms))
    with refusing_damage():
        source = Source(path, options.encoding)
        if as_bank:
            return bank.read_questions(open_table(source, report), report)
        batches = _untabulated(source, report)
        if batches is None:
            table = open_table(source, report)
            batches = _known_export(table, path, report)
            if batches is None and skills.is_skill_table(table, report):
                return skills.read_skills(table, report)
            if batches is None and bank.is_bank(table, report):
                return bank.read_unless_a_log(table, report)
            if batches is None:
                refuse_without_header(table)
                batches = read_matrix(table, path, report) or read_plain(table, report)
        return read_answers(batches, report, progress)


def _untabulated(source: Source, report: ReadReport) -> Batches | None:
    if not is_text(source):
        return None
    if is_json(source):
        if not holds_statements(source):
            return None
        batches = read_statements(source, report)
    elif pykt.has_six_lines(source):
        batches = pykt.read_lines(source, report)
    elif size := sequences.lines_a_learner(source):
        batches = sequences.read_sequences(source, size, report)
    else:
        return None
    return (check_cells(cells, {n: n for n in cells.columns if n != "line"}) for cells in batches)


def _known_export(table: Table, path: Path, report: ReadReport) -> Batches | None:
    if year := assistments.edition(table):
        return assistments.read_assistments(table, year, report)
    if datashop.is_datashop(table):
        return datashop.read_steps(table, report)
    if pykt.is_table(table):
        return pykt.read_table(table, report)
    if py_irt.is_py_irt(table):
        return py_irt.read_responses(table, report)
    return quizzes.read_quiz(table, path, report)
