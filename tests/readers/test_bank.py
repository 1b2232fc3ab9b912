from datetime import UTC, datetime

import pytest

from ingest.files import read_bank, read_file
from ingest.problems import FileError

BANK = [("007", ["a", "b"], "Café, or tea?"), ("q2", [], "Two\nlines"), ("q3", ["a"], None)]


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "bank.csv"
    path.write_bytes(text.encode(encoding))
    return read_bank(path).drop("void", "options").rows()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        'question_id,skills,text\n007,b|a,"Café, or tea?"\nq2,,"Two\nlines"\nq3,a,\n',
        "My bank\r\n\r\nQuestion Text;Note;Question ID;Skill\r\nCafé, or tea?;x; 007 ;a | b\r\n"
        ';;;\r\n"Two\nlines";;q2\r\n;;q3;a\r\n;again;q3;a\r\n',
    ],
)
def test_a_bank_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == BANK


def test_skills_or_text_may_be_left_out(tmp_path):
    assert read(tmp_path, "question_id,text\nq,Why?\n") == [("q", [], "Why?")]
    assert read(tmp_path, "question_id,skills\nq,a\n") == [("q", ["a"], None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("question_id,text\nq,a\nq,b\n", "line 3, column question_id: 'q' is on an earlier line"),
        ("question_id,skills\n,a\n", "line 2, column question_id: the cell is empty"),
        ("question_id,title\nq,a\n", "'question_id', 'title'; a question bank needs"),
        ("question_id,skill,skills\nq,a,b\n", "may each be skills"),
        ("question_id,skills\n\n,\n", "no questions below the header"),
        ("question_id,skills\n", "no questions below the header"),
        pytest.param("question_id,text\nq," + "x" * 20_001, "longer than 20,000", id="long"),
    ],
)
def test_a_fault_is_named_with_its_file(tmp_path, text, message):
    with pytest.raises(FileError, match=rf"bank\.csv: .*{message}"):
        read(tmp_path, text)


def test_a_question_may_have_a_row_for_each_skill(tmp_path):
    assert read(tmp_path, "item_id,kc,prompt\nq,b,Why?\nq,a,\n") == [("q", ["a", "b"], "Why?")]


def test_plain_text_is_preferred_to_rich_text(tmp_path):
    text = "id,question_rich_text,question_text\n7,<b>Why?</b>,Why?\n"
    assert read(tmp_path, text) == [("7", [], "Why?")]


@pytest.mark.parametrize("names", ["who,question_id,skills,correct", "who,question_id,skills,ok"])
def test_a_log_with_strange_names_is_not_taken_for_a_bank(save, names):
    with pytest.raises(FileError, match="no column is named learner_id"):
        read_file(save(names + "\na,q,s,1\nb,q,s,0\nc,q,s,1"), datetime.now(UTC))
