import csv
import gzip
import io
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from training.readers import delimited, read_file, read_log
from training.readers.problems import FileError

NOW = datetime(2025, 1, 1, tzinfo=UTC)
CLEAN = "learner_id,question_id,skills,correct\n007,q1,Sums|Größen,1\nZoë,q2,,0\n007,q2,,1\n"
ANSWERS = [
    ("007", "q1", ["Größen", "Sums"], True),
    ("007", "q2", [], True),
    ("Zoë", "q2", [], False),
]
HEADER = "learner_id,question_id,correct"


@pytest.fixture
def save(tmp_path):
    def save(content):
        path = tmp_path / "log.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": CLEAN.replace("\n", "\r"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "header as words": CLEAN.replace("learner_id,question_id", "Learner ID ,QuestionId"),
    "title": 'sep=,\n"Answers, term 1\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "spaces": CLEAN.replace(",", " , ").replace("|", " | "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "words": CLEAN.replace(",1", ",TRUE").replace(",0", ",Incorrect"),
    "decimals": CLEAN.replace(",1", ",1.0").replace(",0", ',"0,0"'),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(save, name):
    answers = read_log(save(SAVED[name])).answers
    assert answers.select("learner_id", "question_id", "skills", "correct").rows() == ANSWERS


REFUSED = {
    "": "the file is empty",
    f"{HEADER}\n\n": "no answers",
    "user,question_id,correct\na,q,1": "no column is named learner_id. Line 1 has 'user'",
    f"{HEADER},Correct\na,q,1,0": "line 1: two columns are named correct",
    f'title\n{HEADER}\n"a\nb",q,1\n\na,q,0.5': "line 6, column correct: '0.5' is not 1, 0",
    f"{HEADER}\na,q,NaN": "line 2, column correct",
    f"{HEADER}\na,q": "line 2, column correct: the cell is empty",
    f"{HEADER}\n,q,1": "line 2, column learner_id: the cell is empty",
    f"{HEADER}\na,q,1,0": "line 2: '0' lies beyond the header's 3 columns",
    f'{HEADER}\na,q,1\na,"q,1\na,q,1': "line 3: a quote",
    f"{HEADER}\na,{'q' * 513},1": "line 2, column question_id: .* longer than 512",
    f"{HEADER}\na\0,q,1": "line 2, column learner_id: .* NUL",
    f"{HEADER}\n1.23457E+11,q,1": "a spreadsheet has rounded",
    f"{HEADER},fold\na,q,1,1.5": "line 2, column fold",
    f"{HEADER},skills\na,q,1,{'|'.join(map(str, range(33)))}": "more than 32 skills",
    f"{HEADER},skills\na,q,1,a|{'s' * 513}": "has a skill that is longer",
    f"{HEADER},metadata\na,q,1,[1]": "line 2, column metadata: .* not a JSON object",
    f'{HEADER},metadata\na,q,1,{{"a":"{"x" * 2048}"}}': "larger than 2048 bytes",
    f"{HEADER},event_id\na,q,1,e\nb,q,0,e\na,q,0,e": "line 4, .* line 2, where the column correct",
    f"{HEADER}\n{'a' * 1_000_000}": "line 2 has 1,000,000 characters",
    "\n".join([HEADER, "Иванов,q,1"]).encode("cp1251"): "Save it as CSV in UTF-8",
    gzip.compress(CLEAN.encode())[:-12]: "cannot read it",
}


@pytest.mark.parametrize(("content", "message"), REFUSED.items(), ids=REFUSED.values())
def test_a_bad_file_is_refused_with_its_cause(save, content, message):
    with pytest.raises(FileError, match=f"log.csv: .*{message}"):
        read_log(save(content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileError, match=r"gone\.csv: .*No such file"):
        read_log(tmp_path / "gone.csv")


def test_a_file_with_too_many_lines_is_refused(save, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_LINES", 3)
    with pytest.raises(FileError, match="more than 3 lines"):
        read_log(save(CLEAN))


def test_an_accent_far_down_the_file_is_read_right(save):
    text = f"{HEADER}\n" + "learner,question,1\n" * 25_000 + "Zoë,q,0\n"
    assert read_file(save(text.encode("cp1252")), NOW).rows.row(-1)[:2] == (25_002, "Zoë")


def test_a_repeated_event_counts_once_but_an_identical_row_is_a_retry(save):
    path = save(f"{HEADER},event_id,hints\na,q,1,e\na,q,1,e\nb,q,1,e\n\na,q,1,\na,q,1,\n")
    reading = read_file(path, NOW)
    assert reading.rows["line"].to_list() == [2, 4, 6, 7]
    assert (reading.repeats, reading.skipped) == (1, 1)
    assert reading.notes == ("Columns left out: 'hints'.",)
    assert len(read_log(path).answers) == 4


ids = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1).filter(
    lambda text: text == text.strip()
)


@settings(max_examples=40)
@given(
    rows=st.lists(st.tuples(ids, ids, st.booleans()), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_id_survives_a_file(tmp_path_factory, rows, separator, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([HEADER.split(","), *rows])
    path = tmp_path_factory.mktemp("ids") / "log.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    assert read_file(path, NOW).rows.select(HEADER.split(",")).rows() == rows
