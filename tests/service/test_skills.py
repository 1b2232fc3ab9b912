"""Prerequisites and thresholds: over HTTP, from a table, and through an export."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from tests.support.requests import ok, refused


def stated(client, prefix=""):
    skills = ok(client.get(f"{prefix}/skills"))["skills"]
    return {each["skill"]: (each["prerequisites"], each["threshold"]) for each in skills}


def needs(skill, *prerequisites, **more):
    return {"skill": skill, "prerequisites": prerequisites, **more}


def run(*arguments):
    result = CliRunner().invoke(cli, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def test_a_change_keeps_what_it_leaves_out_and_reaches_every_replica(sql_backend, start_replica):
    one, other = start_replica(), start_replica()
    ok(one.put("/questions", json=[{"question_id": "q", "skills": ["B", "Z"]}]))
    assert stated(other) == {"B": ([], None), "Z": ([], None)}
    assert ok(one.put("/skills", json=[needs("B", "A", 7, "A", threshold=0.85)])) == {"skills": 1}
    assert stated(other) == {
        "7": ([], None),
        "A": ([], None),
        "B": (["7", "A"], 0.85),
        "Z": ([], None),
    }
    assert [each["questions"] for each in ok(other.get("/skills"))["skills"]] == [0, 0, 1, 1]
    ok(one.put("/skills", json=[needs("B")]))
    ok(one.put("/questions", json=[{"question_id": "q", "skills": ["C"]}]))
    assert stated(other) == {"B": ([], 0.85), "C": ([], None)}
    ok(one.put("/skills", json=[{"skill": "B", "threshold": None}]))
    assert stated(other) == stated(start_replica()) == {"C": ([], None)}


def test_thin_skills_and_prerequisites_that_match_no_skill_are_named(embedded):
    sizes = {"Ample": 3, "Two": 2, "Retired": 3}
    bank = [
        {"question_id": f"{skill}{n}", "skills": [skill], "retired": skill == "Retired"}
        for skill, size in sizes.items()
        for n in range(size)
    ]
    ok(embedded.put("/questions", json=[*bank, {"question_id": "untagged"}]))
    graph = [needs("Unit", "Ample"), needs("Ample", "Retired", "two"), needs("Retired", "Two")]
    ok(embedded.put("/skills", json=[*graph, needs("Two"), needs("Last", "Unit")]))
    listed = ok(embedded.get("/skills"))
    assert (listed["too_thin"], listed["unmatched_prerequisites"]) == (["Retired", "Two"], ["two"])


def test_a_cycle_is_refused_by_name_and_changes_nothing(embedded):
    ok(embedded.put("/skills", json=[needs("A", "B"), needs("B", "C")]))
    before = stated(embedded)
    reply = embedded.put("/skills", json=[needs("D", "A"), needs("C", "A")])
    detail = refused(reply, 422, "prerequisite_cycle", "prerequisites")
    assert "'A' needs 'B', which needs 'C', which needs 'A'." in detail
    assert "'D' needs 'D'." in ok(embedded.put("/skills", json=[needs("D", "D")]), 422)["detail"]
    ring = [needs(f"s{n}", f"s{(n + 1) % 3000}") for n in range(3000)]
    assert "2,980 more" in ok(embedded.put("/skills", json=ring), 422)["detail"]
    assert stated(embedded) == before
    ok(embedded.put("/skills", json=[needs("C", "A"), needs("A")]))


def test_of_two_halves_of_a_cycle_that_race_one_is_refused(sql_backend, start_replica):
    replicas = start_replica(), start_replica()
    with ThreadPoolExecutor(2) as pool:
        for n in range(8):
            halves = [needs(f"a{n}", f"b{n}")], [needs(f"b{n}", f"a{n}")]
            replies = pool.map(lambda c, half: c.put("/skills", json=half), replicas, halves)
            assert sorted(reply.status_code for reply in replies) == [200, 422]


def test_limits_are_refused(embedded):
    for threshold in (0, 1, 80, "0.8", True):
        reply = embedded.put("/skills", json=[needs("A", threshold=threshold)])
        assert "threshold" in ok(reply, 422)["field"]
    assert ok(embedded.put("/skills", json=[needs("A", *range(33))]), 422)
    ok(embedded.put("/skills", json=[needs(n, "A") for n in range(20_000)]))
    refused(embedded.put("/skills", json=[needs("B", "A")]), 422, "too_many_skills", "body")


@pytest.mark.parametrize(
    "table",
    [
        "skill,prerequisites,threshold\nC,A|B,0.85\nB,A,\nA,,\n",
        "Year 7\n\nTopic;Requires;Mastery threshold\r\nC;A;85 %\r\nB;A;\r\nC;B;0,85\r\n",
        '[{"skill": "C", "prerequisites": ["B", "A"], "threshold": 0.85},'
        ' {"skill": "B", "prerequisites": ["A"], "threshold": null}]',
    ],
)
def test_a_table_sets_them(embedded, tmp_path, table):
    (file := tmp_path / "skills.txt").write_text(table)
    assert run("import", file, "--dry-run")["format"] == "skill table"
    assert stated(embedded) == {}
    run("import", file)
    assert stated(embedded) == {"A": ([], None), "B": (["A"], None), "C": (["A", "B"], 0.85)}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("A,B,\nB,A,\n", "'A' needs 'B', which needs 'A'"),
        ("A,B,80\n", "line 2, column threshold: '80' is not above 0 and below 1"),
        ("A,B,0.8\nA,C,0.9\n", "line 3, column skill: 'A' is on an earlier line"),
        (",B,\n", "line 2, column skill: the cell is empty"),
        ('A,,\nB,,\nC,"A, B",\n', "--skill-separator"),
        ("", "no skills below the header"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(embedded, tmp_path, rows, cause):
    (file := tmp_path / "skills.csv").write_text(f"skill,prerequisites,threshold\n{rows}")
    with pytest.raises(Exception, match=cause):
        run("import", file)
    assert stated(embedded) == {}


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_an_export_carries_them_to_another_course_by_upload(embedded, tmp_path, suffix):
    odd = ["=1+1", "a|b", "NA", "x, y", "x", "[1]", "12.0"]
    sent = [needs("top", *odd, threshold=0.123456789), *(needs(name, "x; é") for name in odd)]
    ok(embedded.put("/skills", json=sent))
    file = run("export", tmp_path / f"log.{suffix}")["skill_table"]
    embedded.put("/courses/copy", json={})
    ok(embedded.post("/courses/copy/admin/import?name=skills", content=Path(file).read_bytes()))
    assert stated(embedded, "/courses/copy") == stated(embedded)
