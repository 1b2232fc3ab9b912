"""Dates that name their month in another language than English."""

import re
from contextlib import suppress
from datetime import date
from functools import cache, lru_cache

from babel import Locale

_LANGUAGES = (
    "ar bg ca cs da de el es et eu fi fr gl he hr hu id it lt lv ms nb nl pl pt ro ru sk sl sr "
    "sr_Latn sv tr uk"
)
_WORD = re.compile(r"[^\W\d_]+")
_EAST_ASIAN = re.compile(r"([0-9]{4}) ?[年년] ?([0-9]{1,2}) ?[月월] ?([0-9]{1,2}) ?[日일]\D*")


@lru_cache(maxsize=65_536)
def dates_by_language(text: str) -> dict[str, date]:
    """What the text means in each language that has all its words."""
    with suppress(ValueError):
        if match := _EAST_ASIAN.fullmatch(text):
            return dict.fromkeys(("ja", "ko", "zh"), date(*map(int, match.groups())))
    numbers, words = sorted(re.findall("[0-9]+", text), key=len), set(_words(text))
    if not words or [*map(len, numbers)] not in ([1, 4], [2, 4]):
        return {}
    day, year = map(int, numbers)
    dates = {}
    for language in _LANGUAGES.split():
        months, others = _vocabulary(language)
        named = {months[word] for word in words & months.keys()}
        if len(named) == 1 and words - others <= months.keys():
            with suppress(ValueError):
                dates[language] = date(year, named.pop(), day)
    return dates


@cache
def _vocabulary(language: str) -> tuple[dict[str, int], set[str]]:
    """The months by name, and the other words that a date may hold."""
    locale = Locale.parse(language)
    forms = [(use, width) for use in ("format", "stand-alone") for width in ("wide", "abbreviated")]
    names = [pair for use, width in forms for pair in locale.months[use][width].items()]
    # A name may come with a preposition, as Catalan's "de març" does.
    months = {max(_words(name), key=len): month for month, name in names if _words(name)}
    texts = [name for _, name in names]
    texts += [name for use, width in forms for name in locale.days[use][width].values()]
    texts += re.findall("'(.*?)'", locale.date_formats["long"].pattern)
    return months, {word for text in texts for word in _words(text)}


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
