"""Which columns describe a person, in a file or in a pasted list. It needs no polars."""

import re
from collections.abc import Collection, Sequence
from unicodedata import normalize

# In tiers, the surest first.
LEARNER = (
    "learnerid",
    "userid studentid anonstudentid pupilid uid",
    "learner user student pupil username",
    "email emailaddress",
    "player participant",
)
_GIVEN = (
    "firstname givenname forename vorname prénom voornaam primeironome imię förnamn fornavn "
    "etunimi křestníjméno имя 名"
)
_FAMILY = (
    "lastname surname familyname nachname familienname nomdefamille apellido apellidos sobrenome "
    "cognome achternaam nazwisko efternamn efternavn etternavn sukunimi příjmení soyad\u0131 "
    "apelido soyad фамилия 姓"
)
_WHOLE = (
    "learnername fullname studentname pupilname displayname vollständigername nomcomplet "
    "nombrecompleto nomecompleto 氏名 姓名"
)
# The whole name, or beside one part of it the other.
_EITHER = "name nom nombre nome naam namn navn nimi jméno ad ad\u0131"


def headed(header: Sequence[str], words: str) -> list[int]:
    """The columns that have one of these names, whatever their case and punctuation."""
    keys = (re.sub(r"[\W_]", "", normalize("NFC", name)).lower() for name in header)
    return [at for at, key in enumerate(keys) if key in words.split()]


def name_columns(header: Sequence[str], taken: Collection[int] = ()) -> list[int]:
    """Those whose cells, joined by a space, are a person's name."""
    given, family, whole, either = (
        [at for at in headed(header, words) if at not in taken][:1]
        for words in (_GIVEN, _FAMILY, _WHOLE, _EITHER)
    )
    if whole and not (given and family):
        return whole
    return (given or either) + family if family else given + either
