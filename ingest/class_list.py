"""The ids and names in a list that was pasted from a spreadsheet, a mail or a note.

The service reads it on every edit, and so without polars.
"""

import csv
import re
from collections.abc import Callable, Collection, Iterator, Sequence, Set
from dataclasses import dataclass, field

from ingest.people import LEARNER, headed, name_columns
from models.errors import UserError
from models.spelling import canonical_learner

MAX_LINES = MAX_CELLS = 2000
MAX_LINE_LENGTH = 100_000
EVERY_CELL, WHOLE_LINES = "cells", "lines"
_IDS = " ".join(LEARNER) + (
    " id idnumber sid sisid sisuserid sisloginid loginid login mail benutzername anmeldename "
    "emailadresse mailadresse idnummer matrikelnummer schüler schülerin identifiant courriel "
    "adressedecourriel adresseemail nomdutilisateur élève usuario nombredeusuario correo "
    "correoelectrónico direccióndecorreo alumno usuário endereçodeemail aluno gebruikersnaam "
    "emailadres leerling nomeutente indirizzoemail"
)
_BRACKETED = re.compile(r"<[^\s<>@]+@[^\s<>@]+>")
# A spreadsheet quotes a cell that has line breaks.
_QUOTED = re.compile(r'(?<![^\t,;\r\n])"(?:[^"]|"")*+"(?![^\t,;\r\n])')
_SHAPES = (re.compile(r"[^\s@]+@[^\s@]+"), re.compile(r"\D{0,3}\d+"))

Row = list[str]
Person = tuple[str, str]  # an id, and a name that may be empty


class ListTooLongError(UserError):
    pass


@dataclass
class ClassList:
    learners: dict[str, str] = field(default_factory=dict)  # each id's name, which may be empty
    # Where the ids may be, each with a label: a column's number, `EVERY_CELL` or `WHOLE_LINES`.
    choices: dict[str, str] = field(default_factory=dict)
    ids: str | None = None  # the choice that was taken; None with choices is a question
    left_out: list[str] = field(default_factory=list)  # lines, such as the header


def read_class_list(
    text: str,
    stored: Callable[[Collection[str]], Set[str]],
    members: Collection[str] = (),
    ids: str | None = None,
) -> ClassList:
    """`stored` tells which ids are learners. A line that is one of `members` is taken whole."""
    text = _QUOTED.sub(lambda cell: " ".join(cell[0].splitlines()), text.lstrip("\ufeff"))
    lines = [line for line in re.split("[\r\n]", text) if line.strip(" \t,;")]
    if len(lines) > MAX_LINES or any(len(line) > MAX_LINE_LENGTH for line in lines):
        raise ListTooLongError(
            f"A list may have {MAX_LINES:,} lines of {MAX_LINE_LENGTH:,} characters."
        )
    exact = {member.strip(): member for member in members}
    people = {line: [(exact[line.strip()], "")] for line in lines if line.strip() in exact}
    people |= {
        line: list(_recipients(line))
        for line in lines
        if line not in people and "\t" not in line.strip() and _BRACKETED.search(line)
    }
    read = ClassList()
    if rest := [line for line in lines if line not in people and line.strip()]:
        people |= _table(rest, stored, ids, read)
    if read.choices and read.ids is None:
        return read
    for line in lines:
        found = [person for person in people.get(line, ()) if person[0]]
        read.left_out += [] if found else [line.strip()]
        for written, name in found:
            learner_id = canonical_learner(written)
            read.learners[learner_id] = read.learners.get(learner_id) or " ".join(name.split())
    return read


def _recipients(line: str) -> Iterator[Person]:
    """As in `To: Smith, Ann <ann@school.example>; bo@school.example`."""
    name = ""
    for part in re.split(r"([\s,;<>]+)", re.sub(r"(?i)^\s*(to|b?cc):", "", line)):
        if _SHAPES[0].fullmatch(part) and part[0] not in "\"'":
            yield part, "" if "@" in name else name.strip(" ,;<>\"'")
            name = ""
        else:
            name += part


def _table(
    lines: list[str],
    stored: Callable[[Collection[str]], Set[str]],
    ids: str | None,
    read: ClassList,
) -> dict[str, list[Person]]:
    """Each line's people. It notes in `read` where the ids may be, and where they were taken."""
    separator = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
    rows = [_cells(line, separator) for line in lines]
    if max(map(len, rows)) > MAX_CELLS:
        raise ListTooLongError(f"A line may have {MAX_CELLS:,} cells.")
    texts = {*map(str.strip, lines), *(cell for row in rows for cell in row)}
    found = stored({canonical_learner(text) for text in texts})
    known = {text for text in texts if canonical_learner(text) in found}
    start = _below_header(rows, known)
    header, lines, rows = rows[start - 1] if start else [], lines[start:], rows[start:]
    columns = {
        at: cells
        for at in range(max(map(len, rows), default=0))
        if (cells := [row[at] for row in rows if _cell(row, at)])
    }
    if len(columns) > 1:
        read.choices = {
            str(at + 1): f"{_cell(header, at) or f'Column {at + 1}'} ({cells[0]}, …)"
            for at, cells in columns.items()
        }
        read.choices |= {} if header else {EVERY_CELL: "Every cell", WHOLE_LINES: "Whole lines"}
        if ids not in read.choices:
            whole = not header and sum(line.strip() in known for line in lines) > len(lines) / 2
            ids = WHOLE_LINES if whole else _evident(header, rows, columns, known)
        read.ids = ids
    else:
        ids = str(next(iter(columns), 0) + 1)
    if ids is None:
        return {}
    if ids == WHOLE_LINES:
        return {line: [(line.strip(), "")] for line in lines}
    if ids == EVERY_CELL:
        return {line: [(c, "") for c in _cells(re.sub("[\t;]", ",", line), ",")] for line in lines}
    own = int(ids) - 1
    named = [at for at, cells in columns.items() if at != own and _are_names(cells)]
    named = name_columns(header, [own]) if header else named if len(named) < 3 else []
    # An id may have been typed on a line of its own, below the pasted rows.
    return {
        line: [(row[0], "")]
        if len(row) == 1 and not _are_names(row)
        else [(_cell(row, own), " ".join(_cell(row, at) for at in named))]
        for line, row in zip(lines, rows, strict=True)
    }


def _evident(
    header: Row, rows: list[Row], columns: dict[int, list[str]], known: Set[str]
) -> str | None:
    """Where the ids are, if stored learners, the header or the cells' looks leave no doubt."""
    hits = {at: len(known & set(cells)) for at, cells in columns.items()}
    of_ids = [at for at in headed(header, _IDS) if at in columns]
    plain = [at for at, cells in columns.items() if not _are_names(cells)]
    if not header:
        uneven = len(rows) == 1 or len(set(map(len, rows))) > 1
        if sum(map(bool, hits.values())) > 1 or (uneven and len(plain) == len(columns)):
            return EVERY_CELL
    if most := max(hits.values()):
        likely = [at for at in columns if hits[at] == most]
        likely = [at for at in likely if at in of_ids] or likely
    else:
        likely = headed(header, LEARNER[0]) or (of_ids if header else plain)
    return str(likely[0] + 1) if len(likely) == 1 else None


def _below_header(rows: list[Row], known: Set[str]) -> int:
    """The first row of learners. Above a header there may be a title."""
    for number, row in enumerate(rows):
        if not known.isdisjoint(row) or any("@" in cell for cell in row):
            break
        # Further down, a lone word such as `student` is somebody's id.
        if (len(row) > 1 or not number) and (headed(row, _IDS) or name_columns(row)):
            return number + 1
    # In any other language: words above a column of addresses or of numbers.
    first, *rest = rows
    words = not any(cell in known or cell.islower() or re.search(r"[\d@]", cell) for cell in first)
    alike = (
        all(shape.fullmatch(_cell(row, at)) for row in rest)
        for at, cell in enumerate(first)
        for shape in _SHAPES
        if cell
    )
    return int(words and len(rest) > 1 and any(alike))


def _are_names(cells: Sequence[str]) -> bool:
    """Most have a capital, a space or a script without case, and no digit or @."""
    names = (cell for cell in cells if re.search(r"\w \w", cell) or not cell.islower())
    return sum(not re.search(r"[\d@_]", cell) for cell in names) > len(cells) / 2


def _cells(line: str, separator: str) -> Row:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _cell(row: Row, at: int) -> str:
    return row[at] if at < len(row) else ""
