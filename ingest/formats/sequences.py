"""The research formats with three or four lines a learner.

Three lines: the length, the questions and the results or, in AKT's files, the learner, the skills
and the results. Four lines: the learner, the questions, their skills and the results.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile, pairwise

import orjson

from ingest.containers.source import Source
from ingest.containers.table import Batches, frame, in_batches
from ingest.ids import fingerprint
from ingest.problems import FileError
from ingest.report import ReadReport

_Line = tuple[int, list[str]]
_Answer = tuple[int, str, str, str, list[str]]  # line, learner, question, result and skills
_JOINED_SKILLS = re.compile(r"[0-9]+(_[0-9]+)+")


def lines_a_learner(source: Source) -> int | None:
    top = [cells for _, cells in _lines(source.top)]
    if len(top) > 3 and all(len(cells) == 2 and set(cells) <= {"0", "1"} for cells in top[1:]):
        return None  # A matrix of two questions.
    fits = {
        size: sum(_is_aligned(top[at : at + size]) for at in range(0, len(top) - size + 1, size))
        for size in (3, 4)
        if len(top) >= size and _is_record(top[:size])
    }
    return max(fits, key=lambda size: fits[size] * size, default=None)


def read_sequences(source: Source, size: int, report: ReadReport) -> Batches:
    report.format = f"sequences, {size} lines a learner"
    for batch in in_batches(_answers(source, size, report)):
        lines, learners, questions, results, skills = zip(*batch, strict=True)
        tags = [orjson.dumps(names).decode() if names else None for names in skills]
        cells = {"learner_id": learners, "question_id": questions, "correct": results}
        yield frame(lines, cells | {"skills": tags})


def _answers(source: Source, size: int, report: ReadReport) -> Iterator[_Answer]:
    expanded = size == 4 and any(
        one[0] == other[0] and one[1] != other[1] and one[2] == other[2]
        for _, record in _records(source, size)
        for one, other in pairwise(zip(*record[1:], strict=True))
    )
    # The first line is `number,learner` or `learner`, or has the length in place of its last part.
    counted = all(record[0][-1] == str(len(record[1])) for _, record in _records(source, size))
    for place, (line, record) in enumerate(_records(source, size), 1):
        head, questions, *tags, results = record
        if len(head) == 2 and not tags:
            tags = [questions]
        learner = head[0] if counted else head[-1]
        if counted and len(head) == 1:
            # Numbers alone would make one learner of the first in each of two files.
            learner = f"{place}-{fingerprint(' '.join(questions + results))}"
            report.note("The file names no learners, so each id is made from place and answers.")
        answers: list[_Answer] = []
        for question, result, *tag in zip(questions, results, *tags, strict=True):
            skills = tag[0].split("_") if tag and _JOINED_SKILLS.fullmatch(tag[0]) else tag
            same = expanded and answers and answers[-1][2:4] == (question, result)
            # A skill that comes again starts a retry, unless the answer was right already.
            if same and (skills[0] not in answers[-1][4] or result == "1"):
                answers[-1][4].extend(skills)
                report.merged += 1
            else:
                answers.append((line, learner, question, result, skills))
        yield from answers


def _records(source: Source, size: int) -> Iterator[tuple[int, list[list[str]]]]:
    """The line of each learner's results, and the cells of all their lines."""
    for lines in in_batches(_lines(source.lines()), size):
        record = [cells for _, cells in lines]
        if len(record) < size or not _is_aligned(record):
            lengths = ", ".join(str(len(cells)) for cells in record)
            raise FileError(
                f"line {lines[0][0]}: a learner needs {size} lines whose lengths agree, and these "
                f"have {lengths} values."
            )
        yield lines[-1][0], record


def _lines(lines: Iterable[str]) -> Iterator[_Line]:
    split = ((n, re.findall(r'[^,;\s"]+', line)) for n, line in enumerate(lines, 1))
    filled = (line for line in split if line[1])
    return dropwhile(lambda line: _is_a_title(line[1]), filled)


def _is_a_title(cells: list[str]) -> bool:
    """A title has words, where a learner's first line has a number, or an id with one."""
    return not "".join(cells).isdigit() and (len(cells) > 2 or not re.search(r"\d", cells[0]))


def _is_aligned(record: list[list[str]]) -> bool:
    head, *rest = record
    lengths = {len(cells) for cells in rest}
    if len(record) == 3:
        return len(lengths) == 1 and (
            head == [str(len(rest[0]))] or (len(head) == 2 and head[0].isdigit())
        )
    return len(lengths) == 1 and len(head) <= 2


def _is_record(record: list[list[str]]) -> bool:
    return _is_aligned(record) and set(record[-1]) <= {"0", "1"}
