import gzip
import json
import random

import pytest
from pydantic import ValidationError

from ingest.files import read_bank
from ingest.problems import FileError
from ingest.read_options import ReadOptions

NAMES = {"cp1250": "Łukasz", "windows-1251": "Ева", "latin-1": "Zoë", "cp932": "表示"}
STATEMENT = {
    "verb": {"id": "http://adlnet.gov/expapi/verbs/answered"},
    "object": {"id": "https://lms.example/q"},
    "result": {"success": True},
}
FORMS = {
    "CSV": "learner_id,question_id,correct\nada,q,1\nNAME,q,1\n",
    "CSV with a cell over two lines": 'learner_id,question_id,correct\nada,"q\nr",1\nNAME,q,1\n',
    "JSON": '[{"learner_id": "NAME", "question_id": "q", "correct": true}]',
    "sequences": "1,NAME\nq1,q2\ns1,s2\n1,0\n",
    "xAPI": json.dumps(
        [STATEMENT | {"actor": {"account": {"name": "NAME", "homePage": "https://lms.example"}}}]
    ),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("encoding", NAMES)
def test_text_that_is_not_unicode_is_read_only_in_the_encoding_given(read, form, encoding):
    content = FORMS[form].replace("NAME", NAMES[encoding]).encode(encoding)
    with pytest.raises(FileError, match=r"line \d.* --encoding"):
        read(content, skip_bad_rows=True)
    assert read(content, encoding=encoding).rows["learner_id"][-1].endswith(NAMES[encoding])


@pytest.mark.parametrize(
    "content",
    [
        b"learner_id,question_id,correct,r\xe9ponse\nZo\xc3\xab,q,1,\xff\x81\n",
        b'learner_id,question_id,correct,note\nZo\xc3\xab,q,1,"\xff\n\x81"\n',
        b'{"learner_id": "Zo\xc3\xab", "question_id": "q", "correct": 1, "n\xf6te": "\xff"}',
    ],
)
def test_a_column_that_is_not_read_may_hold_any_bytes(read, content):
    assert read(content).rows["learner_id"].to_list() == ["Zoë"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("given", [None, "cp1250"])
def test_a_byte_order_mark_names_the_encoding(read, encoding, given):
    content = ("\ufeff" + FORMS["CSV"].replace("NAME", "Ева\ufffd")).encode(encoding)
    assert read(content, encoding=given).rows["learner_id"][-1] == "Ева\ufffd"


def test_utf_16_without_a_mark_needs_its_name(read):
    content = FORMS["CSV"].encode("utf-16-le")
    with pytest.raises(FileError, match="--encoding utf-16-le"):
        read(content)
    assert len(read(content, encoding="utf-16-le").rows) == 2


def test_a_header_that_is_needed_asks_for_the_encoding(read):
    log = "Schüler,question_id,correct\nada,q,1\n".encode("cp1252")
    quiz = "id,submitted,7: Größe?,1,n correct,n incorrect\n5,2024-03-15,a,1,1,0\n".encode("cp1252")
    for content, columns in ((log, {"learner_id": "Schüler"}), (quiz, {})):
        with pytest.raises(FileError, match=r"line 1: .* --encoding"):
            read(content, columns=columns)
        assert len(read(content, columns=columns, encoding="cp1252").rows) == 1


def test_a_question_bank_takes_the_encoding(save):
    path = save("question_id,skills\nq,Ułamki\n".encode("cp1250"))
    with pytest.raises(FileError, match="--questions-encoding"):
        read_bank(path)
    with pytest.raises(FileError, match="--questions-encoding: 'klingon'"):
        read_bank(path, "klingon")
    assert read_bank(path, "cp1250")["skills"].to_list() == [["Ułamki"]]


@pytest.mark.parametrize("name", ["klingon", "hex", "zlib", "rot13", "idna", "undefined"])
def test_only_an_encoding_of_text_is_accepted(name):
    with pytest.raises(ValidationError, match="Give an encoding"):
        ReadOptions(encoding=name)


@pytest.mark.parametrize("encoding", [*NAMES, "windows-1252", "gb18030", "macintosh", "utf-16-le"])
def test_a_file_in_utf_8_is_not_read_in_another_encoding(read, save, encoding):
    for form in FORMS.values():
        with pytest.raises(FileError, match=r"in UTF-8, .* 'José' .* Leave out --encoding"):
            read(form.replace("NAME", "José"), encoding=encoding)
    with pytest.raises(FileError, match="Leave out --questions-encoding"):
        read_bank(save("question_id,skills\nq,Ułamki\n"), encoding)


def test_an_encoding_that_changes_nothing_is_accepted(read):
    assert len(read(FORMS["CSV"], encoding="cp1252").rows) == 2
    assert len(read(FORMS["CSV"].replace("NAME", "José"), encoding="UTF8").rows) == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'%PDF-1.7\n1 0 obj, "a"b\n', "a PDF"),
        (b"\x89PNG\r\n\x1a\n", "a picture"),
        (b'<!DOCTYPE html>\n<a href="a,b">', "a web page"),
        (random.Random(0).randbytes(5000), "binary data"),
    ],
    ids=range(4),
)
def test_a_file_that_is_no_table_is_called_what_it_is(read, content, cause):
    for packed in (content, gzip.compress(content)):
        with pytest.raises(FileError, match=cause):
            read(packed)
