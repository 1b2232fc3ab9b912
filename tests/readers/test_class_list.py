import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.class_list import MAX_LINES, ListTooLongError, read_class_list

NAMED = {"ann": "Ann Lee", "bo": "Bo Wu"}
MAILED = {"a@x.org": "Ann Lee", "b@x.org": "Bo Wu"}


def read(text, stored=(), **options):
    return read_class_list(text, lambda ids: set(ids) & set(stored), **options)


@pytest.mark.parametrize(
    ("text", "learners"),
    [
        ("ann\r\n\r\n bo \r\nann", {"ann": "", "bo": ""}),
        ("a, b; c", dict.fromkeys("abc", "")),
        ("a, b, c,\nd, e, f,\ng", dict.fromkeys("abcdefg", "")),
        ("ann\nstudent\nbo", {"ann": "", "student": "", "bo": ""}),
        ("ann, Ann Lee\nbo, Bo Wu", NAMED),
        ("Ann\tLee\tann\nBo\tWu\tbo", NAMED),
        ('Home,Name,Username\n"1 Elm St\nLeeds","Ann\tLee",ann\nYork,Bo Wu,bo', NAMED),
        ("ann\tAnn Lee", {"ann": "Ann Lee"}),
        ("Name\tParent email\tUsername\nAnn Lee\tp@x.org\tann\nBo Wu\tq@x.org\tbo", NAMED),
        ("\ufeffClass 7b\n\nName;Vorname;Benutzername\nLee;Ann;ann\n;;\nWu;Bo;bo", NAMED),
        ("Nachname\tVorname\tE-Mail-Adresse\nLee\tAnn\ta@X.org\nWu\tBo\tb@x.org", MAILED),
        ("Sähköposti\na@x.org\nb@x.org", dict.fromkeys(MAILED, "")),
        ('To: "Ann Lee" <a@x.org>; Bo Wu <b@x.org>,', MAILED),
        ("Lee, Ann <a@x.org>; b@x.org", {"a@x.org": "Lee, Ann", "b@x.org": ""}),
        ('Name,Username\n"Lee, Ann",ann\nbo', {"ann": "Lee, Ann", "bo": ""}),
    ],
)
def test_a_list_gives_ids_and_names(text, learners):
    assert read(text).learners == learners


@pytest.mark.parametrize(
    ("text", "choice", "ids"),
    [
        ("Username\tEmail\nann\ta@x.org\nbo\tb@x.org", "2", ["a@x.org", "b@x.org"]),
        ("Name\tParent email\nAnn\tp@x.org\nBo\tq@x.org", "1", ["Ann", "Bo"]),
        ("a, b\nc, d", "cells", ["a", "b", "c", "d"]),
        ("Lee, Ann\nWu, Bo", "lines", ["Lee, Ann", "Wu, Bo"]),
    ],
)
def test_stored_learners_settle_a_doubt_and_else_the_admin_does(text, choice, ids):
    asked = read(text)
    assert (asked.learners, asked.ids) == ({}, None)
    assert choice in asked.choices
    assert list(read(text, ids=choice).learners) == ids
    assert list(read(text, stored=ids).learners) == ids


def test_lines_without_a_learner_are_shown_and_a_long_list_is_refused():
    assert read("Name,Username\nAnn,ann\nBo Wu,").left_out == ["Name,Username", "Bo Wu,"]
    with pytest.raises(ListTooLongError):
        read("a\n" * (MAX_LINES + 1))


@settings(max_examples=50, derandomize=True)
@given(
    st.lists(st.text("aÉ李,;\"'", min_size=1), min_size=1, max_size=5),
    st.permutations(range(3)),
    st.sampled_from("\t,;"),
)
def test_a_spreadsheets_rows_are_read_in_any_order_of_columns(names, order, separator):
    learners = {f"u{n}": f"A {name}" for n, name in enumerate(names)}
    rows = [("Username", "Name", "Guardian"), *((*each, "p@x.org") for each in learners.items())]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([row[at] for at in order] for row in rows)
    assert read(text.getvalue()).learners == learners
