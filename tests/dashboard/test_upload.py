import tempfile

import pytest

from app.api.routes import upload
from tests.support.requests import listed, ok, refused


@pytest.fixture
def send(embedded, tmp_path, monkeypatch):
    """Whatever becomes of an upload, its file is gone afterwards."""
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    yield lambda content, **params: embedded.post("/admin/import", content=content, params=params)
    assert list(scratch.iterdir()) == []


def test_a_quiz_is_named_after_its_file_and_options_reach_the_import(send, embedded):
    report = "E-Mail-Adresse;Beendet;F 1 /2,00\na@x.org;15.03.2021 13:03;1,00"
    columns = ["learner_id=E-Mail-Adresse", "timestamp=Beendet"]
    summary = ok(send(report, name="--Brüche 1-grades.csv", column=columns, pass_mark=0.5))
    (stored,) = listed(embedded, "a@x.org")
    assert summary["imported"] == 1
    assert (stored["question_id"], stored["correct"]) == ("--Brüche 1 / Q1", True)


def test_a_bad_row_gets_the_imports_own_message(send, embedded, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    log = "learner_id,question_id,correct\nl1,q1,1\nl1,q2,maybe\n"
    detail = refused(send(log, name="log.csv"), 422, "import_refused", "body")
    assert detail.startswith("log.csv: line 3, column correct: 'maybe'")
    assert listed(embedded) == []


def test_a_file_must_have_a_plain_name_and_a_size_within_the_limit(send, monkeypatch):
    for name in ("", ".", "..", "../log.csv", "/log.csv", "log.csv/", "a\0", "é" * 128):
        refused(send("x", name=name), 422, "invalid_field", "name")
    refused(send("", name="log.csv"), 422, "import_refused", "body")
    monkeypatch.setattr(upload, "MAX_FILE_BYTES", 10)
    for content in (b"x" * 11, iter([b"x" * 6] * 2)):
        refused(send(content, name="log.csv"), 413, "body_too_large", "body")
