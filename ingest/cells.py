"""Text in a CSV file's cells, in which no spreadsheet may see a formula. It needs no polars."""

import re

# How R, SQL dumps, pandas and spreadsheets write an empty cell.
NOTHING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "\\N", "NaN", "nan", "None")
# Text that starts like this is read as itself only with one more apostrophe in front.
NEEDS_APOSTROPHE = rf"'*(?:[\s=+\-@]|(?:{'|'.join(map(re.escape, NOTHING[1:]))})$)"
# So is a formula where a spreadsheet that splits cells otherwise would start a new one.
BREAK, FORMULA = r"[;\t\n\r]", r"""'*[" ]*[=+\-@]"""
# Patterns and their replacements, in order, as polars writes them.
ESCAPES = (
    (f"^({NEEDS_APOSTROPHE})", "'$1"),
    (r"(\s'*)$", "$1'"),
    (f"({BREAK})({FORMULA})", "$1'$2"),
)
# Python's `$` would also match before a last line break.
_COMPILED_ESCAPES = [
    (re.compile(pattern.replace("$", r"\Z")), replacement.replace("$", "\\"))
    for pattern, replacement in ESCAPES
]
# An id that looks like a number which a program has rewritten needs an apostrophe too.
ROUNDED, WHOLE = r"[0-9][.,][0-9]+[Ee]\+[0-9]{2}", r"[0-9]+\.0"
NUMBER_LIKE_ID = f"('*(?:{ROUNDED}|{WHOLE}))$"


def marked_id(text: str) -> str:
    return f"'{text}" if re.fullmatch(NUMBER_LIKE_ID, text) else text


def escaped(text: str) -> str:
    for pattern, replacement in _COMPILED_ESCAPES:
        if pattern.search(text):  # It seldom does, and `sub` is slow to start.
            text = pattern.sub(replacement, text)
    return text
