"""The report of reading one file: the options given, and how the file was interpreted."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime

import polars as pl

from ingest.platforms import Platform
from ingest.problems import FileError, Rule, quoted
from ingest.read_options import DateOrder, ReadOptions
from ingest.skill_change import SkillChange

_SHOWN = 5
# In microseconds.
SECOND, MINUTE, DAY = 1_000_000, 60_000_000, 86_400_000_000


@dataclass
class ReadReport:
    options: ReadOptions
    now: datetime
    format: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # the file's name for each field
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    merged: int = 0  # rows that gave an earlier row's answer a further skill
    repeats: int = 0  # rows that repeat an earlier row's event
    notes: list[str] = field(default_factory=list)
    # Whether the container has no way to tell text from a number.
    untyped: bool = False
    workbook: bool = False
    # Whether it is a generic table, whose rows follow no platform's known rules.
    any_table: bool = False
    # The name of a column that may give the rows' order. Its numbers come as `place`.
    place: str = ""
    # The unit that all times are written in, and whether some have no zone.
    grain: int = SECOND
    local_times: bool = False
    # Whether some times have no zone, and were read as UTC for want of the option.
    zone_assumed: bool = False
    # The days that another order of day, month and year would have made of the file's.
    other_days: dict[DateOrder, dict[date, date]] = field(default_factory=dict)
    # Whether rows with one event id and different skills are one answer.
    row_a_skill: bool = False
    # Whether it is normal for the format to hold no answer at all.
    may_be_empty: bool = False
    # The quiz's name, where it is part of question ids and only the file's name gave it.
    guessed_quiz: str | None = None
    # Whether the question ids are a matrix's column numbers, which any other quiz may have too.
    only_numbers: bool = False
    # The ids that an earlier release made of the same questions.
    former_ids: list[str] = field(default_factory=list)
    # Events that the file voids, which may be stored already.
    voided: set[str] = field(default_factory=set)
    # What a table of skills says.
    skills: list[SkillChange] = field(default_factory=list)
    # By learner id. An import stores them only if it is asked to.
    names: dict[str, str] = field(default_factory=dict, repr=False)
    # Those that give xAPI accounts their learner ids: the known ones, and then the file's own.
    platforms: list[Platform] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def skip(self, cells: pl.DataFrame, unwanted: pl.Expr, reason: str) -> pl.DataFrame:
        kept = cells.remove(unwanted)
        if len(kept) < len(cells):
            self.skipped[reason] += len(cells) - len(kept)
        return kept

    def check(self, cells: pl.DataFrame, rules: Iterable[Rule]) -> pl.DataFrame:
        """Raise for the first few cells that break a rule or, if told to, skip their rows."""
        rules = list(rules)
        if not cells.select(pl.any_horizontal(rule.broken for rule in rules).any()).item():
            return cells
        faults: dict[tuple[int, str], str] = {}
        for column, broken, cause in rules:
            name = self.columns.get(column, column)
            found = cells.filter(broken).head(_SHOWN).select("line", pl.col(column).cast(pl.String))
            for line, value in found.iter_rows():
                shown = "the cell" if value is None else quoted(value)
                faults.setdefault((line, column), f"line {line}, column {name}: {shown} {cause}.")
        first = [faults[place] for place in sorted(faults)[:_SHOWN]]
        if not self.options.skip_bad_rows:
            raise FileError("\n".join(first))
        if not self.skipped["bad"]:
            self.notes += [f"Skipped {fault}" for fault in first]
        return self.skip(cells, pl.any_horizontal(rule.broken for rule in rules), "bad")
