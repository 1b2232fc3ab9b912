import csv
import re
from contextlib import contextmanager
from urllib.parse import quote
from uuid import uuid4

import polars as pl
import pytest
from fastapi.testclient import TestClient
from hypothesis import example, given, settings
from hypothesis import strategies as st

from app.api.main import create_app
from app.storage.log import histories, listing
from app.transfer import exporting
from ingest.containers.table import typed, untyped
from models.errors import UserError
from tests.support.imports import run
from tests.support.requests import answer, learner_path, listed, ok, post, read

ODD = ["007", "7", " 7 ", "=1+1", "'x", "'=x", "NA", "a|b", "[1]", "{a}", "x;=1", 'a,"b"\r\n', "学"]
names = st.sampled_from(ODD)
skills = st.lists(names, max_size=2)
times = st.sampled_from([None, "1970-01-01T00:00:00Z", "2026-01-02T03:04:05.000006Z"])
# Learner, question, result, time, the question's tags from now on, and what befalls the answer.
steps = st.tuples(
    st.sampled_from(ODD[:5]),
    names,
    st.booleans(),
    times,
    st.none() | skills,
    st.sampled_from([None, None, "regrade", "withdraw"]),
)
EVERYTHING = [
    (ODD[n % 2 + 2], ODD[n % len(ODD)], n % 3 == 0, time, [ODD[n * 5 % len(ODD)]] * (n % 4), fate)
    for n, (time, fate) in enumerate(
        (time, fate)
        for fate in (None, "regrade", None, "withdraw", None, None, None)
        for time in (None, "2026-01-02T00:00:00.5Z", "2026-01-01T00:00:00Z", None)
    )
]


def play(client, step):
    learner, question, correct, time, tags, fate = step
    if tags is not None:
        change = {"question_id": question, "skills": tags, "text": learner, "retired": correct}
        ok(client.put("/questions", json=[change, {**change, "question_id": "unanswered"}]))
    sent = answer(learner, question, correct, timestamp=time, metadata={question: [1, learner]})
    event_id = post(client, sent | {"event_id": question} if fate else sent, partial=True)[
        "event_id"
    ]
    path = learner_path(learner, f"/interactions/{quote(event_id, safe='')}")
    if fate:
        client.request(
            "PATCH" if fate == "regrade" else "DELETE", path, json={"correct": not correct}
        )


def seen(client):
    """With each answer's place, time and tags the same, any model predicts the same."""
    catalogue = sorted(ok(client.get("/questions"))["questions"], key=str)
    return catalogue, [
        (
            read(client, learner, *(question["question_id"] for question in catalogue)),
            [each | {"received_at": None, "regraded": None} for each in listed(client, learner)],
        )
        for learner in ODD[:5]
    ]


@pytest.mark.usefixtures("learning_off")
@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_an_export_imports_into_an_empty_service_to_the_same_predictions(
    suffix, tmp_path, monkeypatch
):
    monkeypatch.setenv("KTSERVE_AUTH", "off")
    monkeypatch.setattr(listing, "_LEARNERS_AT_ONCE", 2)
    monkeypatch.setattr(histories, "CHUNK_ANSWERS", 3)

    @contextmanager
    def empty_service():
        monkeypatch.setenv("KTSERVE_DATA_DIR", str(tmp_path / uuid4().hex))
        with TestClient(create_app()) as client:
            yield client

    @settings(max_examples=6)
    @given(st.lists(steps, max_size=25))
    @example(EVERYTHING)
    def check(script):
        with empty_service() as client:
            for step in [("7", "q", True, None, None, None), *script]:
                play(client, step)
            files = run("export", tmp_path / f"log{suffix}", "--overwrite")
            assert run("import", files["log"])["imported"] == 0
            # The import's refit drops the questions that only withdrawn answers brought.
            files = run("export", tmp_path / f"log{suffix}", "--overwrite")
            before = seen(client)
        with empty_service() as client:
            run("import", files["catalogue"])
            assert run("import", files["log"])["imported"] == files["answers"]
            assert seen(client) == before

    check()


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_ids_and_skills_that_look_rewritten_or_joined_are_exported_as_they_are(
    suffix, embedded, tmp_path
):
    ids = ["1.5E+10", "'1.5E+10", "12.0"]
    sent = [
        answer(name, f"{n}.0", event_id=name, skills=[skill])
        for n, (name, skill) in enumerate(zip(ids, ["Add, Sub", "Add;Sub", "Add"], strict=True))
    ]
    post(embedded, sent)
    catalogue = ok(embedded.get("/questions"))
    files = run("export", tmp_path / f"log{suffix}")
    run("import", files["catalogue"])
    assert run("import", files["log"])["duplicates"] == 3
    assert ok(embedded.get("/questions")) == catalogue


@given(st.lists(st.text("' \t\n\r;\"=+-@NA\xa0x", min_size=1, max_size=6), min_size=50))
def test_any_text_reads_back_from_its_cell(texts):
    cells = pl.DataFrame({"text": texts}).select(typed(pl.col("text")), line=1)
    assert untyped(cells)["text"].to_list() == texts


def test_a_spreadsheet_finds_no_formula_however_it_splits_the_cells(embedded, tmp_path):
    for text in ("=1+1", "+1", "-1", "@A1", "\t=1", "\r=1", " =1", "x;=1", "x\n=1", 'x;"=1'):
        post(embedded, answer(text, text, event_id=text, skills=[text], metadata={text: text}))
        ok(embedded.put("/questions", json=[{"question_id": text, "text": text}]))
    files = run("export", tmp_path / "log.csv")
    for name in ("log", "catalogue"):
        for separator in ",;\t":
            with (tmp_path / files[name]).open(newline="") as file:
                cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
            assert len(cells) > 10
            assert [cell for cell in cells if re.match(r"\s*[=+\-@]", cell)] == []


def test_both_files_are_of_one_moment(database, embedded, tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "_LEARNERS_AT_ONCE", 1)
    post(embedded, [answer("a"), answer("b")])
    meanwhile = lambda done: post(embedded, answer("b", "q2"))  # noqa: E731
    assert exporting.export(database, tmp_path / "log.parquet", meanwhile) == (2, 1, 0, 0)
    assert pl.read_parquet(tmp_path / "log.parquet")["learner_id"].to_list() == ["a", "b"]


def test_an_export_overwrites_nothing_unasked_and_is_private(tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "log.questions.csv").write_text("mine")
    for name, cause in (("log.csv", "exists"), ("log.xlsx", "must end"), ("no/a.csv", "cannot")):
        with pytest.raises(UserError, match=cause):
            run("export", folder / name)
    assert [path.read_text() for path in folder.iterdir()] == ["mine"]
    assert run("export", folder / "log.csv", "--overwrite")["answers"] == 0
    assert [path.stat().st_mode & 0o777 for path in folder.iterdir()] == [0o600] * 2
