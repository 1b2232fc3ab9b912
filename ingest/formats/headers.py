"""Finding a table's header, and in that of a wide table the questions."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import mode

from ingest.fields.columns import USUAL, key

POINTS = r"\d+(?:[.,]\d+)?"
TOTALS = (
    "total totalscore totalpoints totalmark totalmarks earnedpoints pointsearned overallscore sum "
    "gesamt gesamtpunktzahl summe suma somme totaal totale totaldepuntos totaldepontos "
    "totaldespoints итого 合計 合計点数 总分 總分",
    "score points marks rawscore numcorrect numbercorrect totalcorrect correctanswers "
    "numberofcorrectanswers",
    "percent percentage percentcorrect",
)
_UNIT = r"(?:pts?|points?|marks?|punkte?|p[uo]ntos?|分|点)\.?"
_MOST = rf"(?:/|out of|max(?:imum)?\.?|total pts) ?(?:{_UNIT}|score)?[ :=]*"
# In `Quiz 3/14`, the slash is part of a date.
_MAXIMUM = re.compile(
    rf"[(\[\uff08] ?(?:{_MOST}({POINTS}) ?(?:{_UNIT}|score)?|({POINTS}) ?{_UNIT})"
    r" ?[)\]\uff09](?: \|\d+)?$"
    rf"|(?:(?<!\d)/| out of) ?({POINTS})$",
    re.IGNORECASE,
)
_SHORT_FORM = re.compile(rf"([^\W\d]{{1,2}}\.?\s*[0-9]{{1,4}})\s*/\s*({POINTS})")
MOODLE_TOTAL = re.compile(rf"\D*[^\d\s]/\s*{POINTS}")
_PREFIX = re.compile(r"[^\W\d]*\W*")
# Each pattern matches the name of the column that has that role. See `Question`.
Roles = Mapping[str, str]


@dataclass
class Question:
    """The columns of one question by role, and what their names say of it.

    Both become columns of its answers: `score`, `max_score`, `text`, and `question_id` or else a
    `label` within its quiz. A role that starts with `_` is known, but not read.
    """

    columns: dict[str, int] = field(default_factory=dict)
    facts: dict[str, str | None] = field(default_factory=dict)


def split_maximum(name: str) -> tuple[str, str | None]:
    """`Q1 (2 pts)`, `Q1 [max 2]` and `Q1 /2` all give `Q1` and `2`."""
    if short := _SHORT_FORM.fullmatch(name):
        return short[1], short[2]
    if match := _MAXIMUM.search(name):
        return name[: match.start()].strip(), next(filter(None, match.groups()))
    return name, None


def is_total(name: str) -> bool:
    bare, most = split_maximum(name)
    # Without a maximum, a grade may be the learner's year at school.
    return key(bare) in " ".join(TOTALS).split() + ["grade", "mark"] * bool(most)


def likeness(known: set[str], names: Sequence[str]) -> int:
    """How much a line looks like a header, given the names that fields are known by.

    Without any sign, the first line with several cells is taken.
    """
    # A row of figures, such as Points Possible, is a header only if it has a column of learners.
    if any(names[1:]) and all(re.fullmatch(r"[0-9.,%]*", name) for name in names[1:]):
        known = set(" ".join(USUAL["learner_id"]).split())
    keys = list(map(key, names))
    if series := any(
        one[-1:] == "1" and other == one[:-1] + "2"
        for one, other in pairwise(keys)
        if one[:1].isalpha()
    ):
        known = known | {"name", "id"}
    return (
        len(known.intersection(keys)) + series + 2 * is_moodle(names) + (sum(map(bool, names)) > 1)
    )


def side_by_side(header: Sequence[str], *shapes: Roles) -> list[Question]:
    """Each run of columns that has one of the shapes. A pattern may refer to earlier groups."""
    patterns = [re.compile("\0".join(shape.values()), re.I | re.DOTALL) for shape in shapes]
    questions, at = [], 0
    while at < len(header):
        for shape, pattern in zip(shapes, patterns, strict=True):
            if match := pattern.fullmatch("\0".join(header[at : at + len(shape)])):
                places = {role: at + n for n, role in enumerate(shape)}
                questions.append(Question(places, match.groupdict()))
                at += len(shape) - 1
                break
        at += 1
    return questions


def by_title(header: Sequence[str], *shapes: Roles) -> list[Question]:
    """A form's questions, by position: a title, then its `points` and perhaps a `comment`.

    Those two repeat the title, with words in the form's language. A title may be cut or renamed
    in them, so the words that most have are enough.
    """
    if not (sure := [question.facts for question in side_by_side(header, *shapes)]):
        return []
    points, comment = (mode(facts.get(role) for facts in sure) for role in ("points", "comment"))

    def having(words: str | None) -> list[int]:
        has = str.endswith if words and words[0] == "[" else str.startswith
        return [at for at, name in enumerate(header) if at and words and has(name, words)]

    comments = set(having(comment))
    return [
        Question(
            {"_reply": at - 1, "score": at} | ({"_comment": at + 1} if at + 1 in comments else {}),
            {"label": str(place), "text": header[at - 1]},
        )
        for place, at in enumerate(having(points), 1)
    ]


def by_number(header: Sequence[str], roles: Roles, needed: str) -> list[Question]:
    """Columns with the same number in their names, or with none, are one question's."""
    patterns = {role: re.compile(pattern) for role, pattern in roles.items()}
    found: dict[str, Question] = {}
    for at, name in enumerate(header):
        words, label = re.sub(r"[\W\d_]", "", name).lower(), re.sub(r"\D", "", name)
        for role in (role for role, pattern in patterns.items() if pattern.fullmatch(words)):
            found.setdefault(label, Question(facts={"label": label})).columns[role] = at
    return [each for each in found.values() if each.columns.keys() >= set(needed.split())]


def is_moodle(header: Sequence[str]) -> bool:
    # A prefix that is a whole word takes a further sign: Moodle's way of writing the total.
    has_total = any(map(MOODLE_TOTAL.fullmatch, header))
    pattern = r"[^;,\t]{1,40} /" if has_total else r"[^\W\d]{1,3}[.:].{1,20} /"
    return any(_SHORT_FORM.fullmatch(n) or re.fullmatch(pattern + POINTS, n) for n in header)


def moodle(header: Sequence[str]) -> list[Question]:
    """`Q. 2a /1.00`: a prefix in any language, a number that is free text, and the maximum.

    The total and any grade items come before these, and have no space before their slash.
    """
    parts = {at: split for at, name in enumerate(header) if (split := split_maximum(name))[1]}
    marks = [at for at in parts if not is_total(header[at])]
    prefixes = {at: key(_PREFIX.findall(parts[at][0])[0]) for at in marks}
    sure = [at for at in marks if re.search(r"\s/", header[at])] or [
        at
        for at in marks
        if _SHORT_FORM.fullmatch(header[at]) and (at == min(parts) or prefixes[at] == "q")
    ]
    if not sure or not is_moodle(header):
        return []
    usual = mode(prefixes[at] for at in sure)
    if any(re.fullmatch(rf"{usual}\d+", key(n)) for at, n in enumerate(header) if at not in parts):
        return []  # A matrix in which only some questions have a maximum.
    questions, seen = [], Counter[str]()
    for at in (at for at in marks if at >= sure[0] or prefixes[at] == usual):
        name, most = parts[at]
        label = (prefixes[at] == usual and _PREFIX.sub("", name, count=1)) or name
        label = str(int(label)) if re.fullmatch("[0-9]{1,4}", label) else label
        seen[label] += 1
        label += f" ({seen[label]})" if seen[label] > 1 else ""
        questions.append(Question({"score": at}, {"label": label, "max_score": most}))
    if all(re.fullmatch("[0-9]{1,4}", label) and seen[label] == 1 for label in seen):
        questions.sort(key=lambda question: int(question.facts["label"] or 0))
    return questions
