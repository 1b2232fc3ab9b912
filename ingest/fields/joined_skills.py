"""Cells of skills that are joined by another mark than `|`."""

import re
from collections import Counter

import polars as pl

from ingest.containers.table import Batches
from ingest.problems import FileError, quoted
from ingest.report import ReadReport

_LIST = r"(?s)^(\[.*\]|\{.*\})$"
_MARKS = (";", ",", "~~", " ", "_")
_NUMBERS = re.compile(r"[0-9]+([;,~ _]+[0-9]+)+")
# Prose has a space after its punctuation, except in a number such as 1,000.
_TIGHT = re.compile(r";\S|~~|,(?![0-9]{3}\b)\S")


def split_skills(batches: Batches, report: ReadReport, field: str = "skills") -> Batches:
    """Split at the separator that was given. Without one, raise if the file seems to have one."""
    skills, separator = pl.col(field), report.options.skill_separator
    is_list = skills.str.contains(_LIST)
    texts: set[str] = set()
    names: set[str] = set()
    for cells in batches:
        if separator:
            split = skills.str.replace_all(separator, "|", literal=True)
            yield cells.with_columns(pl.when(is_list).then(skills).otherwise(split))
        else:
            texts.update(cells.select(skills.drop_nulls().unique()).remove(is_list)[field])
            names.update(cells["skills"].drop_nulls().unique())
            yield cells
    if any("|" in text for text in texts):
        return
    # In a table of skills, a prerequisite that has a row of its own is one skill.
    suspects = sorted(texts if field == "skills" else texts - names)
    for mark in _MARKS:
        if text := _first_list(suspects, mark, texts | names):
            raise FileError(
                f"column {report.columns[field]}: {quoted(text)} may be several skills. Split such "
                f"cells with --skill-separator '{mark}', or keep them whole with "
                "--skill-separator '|'."
            )


def _first_list(texts: list[str], mark: str, alone: set[str]) -> str | None:
    """Names do hold such marks, so it takes a further sign that a text is a list."""
    in_names = mark in " _"
    split = {
        text: [part.strip() for part in text.split(mark)]
        for text in texts
        if mark in text and (not in_names or _NUMBERS.fullmatch(text))
    }
    uses = Counter(part for parts in split.values() for part in set(parts))
    firsts = {parts[0] for parts in split.values()}
    for text, parts in split.items():
        shared = [part for part in parts if part and uses[part] > 1]
        if not alone.isdisjoint(parts):
            return text
        # Codes such as 1_2 and 1_3 share their parts without being lists.
        if mark == "_":
            continue
        if _NUMBERS.fullmatch(text) or (mark != "," and (shared or _TIGHT.search(text))):
            return text
        # So do names such as "Fractions, adding", but there a part keeps its place.
        if shared and (_TIGHT.search(text) or not firsts.isdisjoint(parts[1:])):
            return text
    return None
