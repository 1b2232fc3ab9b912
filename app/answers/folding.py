"""Text without its case and accents, for searching and sorting. Nothing is stored in this form."""

import unicodedata
from functools import lru_cache

from anyascii import anyascii

_EXCEPTIONS = {
    # A letter of its own, although Unicode writes it as another with an accent.
    **dict.fromkeys("йЙ", "й"),
    # Arabic letters that are written interchangeably, and their Persian forms.
    **dict(zip("ٱىیةک", "اييهك", strict=True)),
    "\N{ARABIC TATWEEL}": "",
    **dict.fromkeys("\u02bb\u02bc\u2018\u2019", "'"),
}
# Combining classes of marks that make another syllable: vowel signs, dakuten, viramas, Thai tones.
_SPELLING_MARKS = {0, 8, 9, *range(84, 133)}
_KATAKANA, _TO_HIRAGANA = range(0x30A1, 0x30F7), -0x60


def fold(text: str) -> str:
    """`José` gives `jose`, `Łukasz` `lukasz`, and `Σοφία` `σοφια`. It keeps the script."""
    if text.isascii():
        return text.lower()
    return "".join(map(_fold_character, unicodedata.normalize("NFKC", text)))


@lru_cache(maxsize=20_000)
def _fold_character(character: str) -> str:
    if character in _EXCEPTIONS:
        return _EXCEPTIONS[character]
    parts = unicodedata.normalize("NFD", character)
    bare = "".join(part for part in parts if unicodedata.combining(part) in _SPELLING_MARKS)
    return unicodedata.normalize("NFC", "".join(map(_plain, bare.casefold())))


def _plain(character: str) -> str:
    name, category = unicodedata.name(character, ""), unicodedata.category(character)
    if category == "Cf" or name.startswith("VARIATION SELECTOR"):  # These are invisible.
        return ""
    # Such letters as ł and ø have no accent to take off. Digits and dashes come in many forms.
    if name.startswith("LATIN") or category in ("Nd", "Pd"):
        return anyascii(character).lower()
    return chr(ord(character) + _TO_HIRAGANA) if ord(character) in _KATAKANA else character
