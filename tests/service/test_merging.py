"""Two learners become one, and two again."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from app.cli.main import cli
from app.storage.log import renamed
from app.transfer.importing.pace import Pace
from models.errors import UserError
from tests.service.test_platforms import A, by, counts, unnamed
from tests.service.test_xapi import ids, send, voiding
from tests.support.imports import load, run
from tests.support.requests import answer, chances, learner_path, listed, ok, post, read, refused
from training.data.holdout_rule import is_held_out


@pytest.fixture
def api(sql_backend, start_replica):
    return start_replica()


def merge(client, learner="guest", into="ann"):
    return ok(client.post(learner_path(learner, "/merge"), json={"into": into}))


def unmerge(client, learner="guest"):
    return ok(client.post(learner_path(learner, "/unmerge")))


def at(minute):
    return f"2026-01-01T10:{minute:02}:00Z"


def statuses(client, answers):
    return [each["status"] for each in post(client, answers)]


def log_of(client, learner):
    return [(a["event_id"], a["question_id"], a["correct"]) for a in listed(client, learner)]


def members(client, group):
    return ok(client.get(f"/groups/{group}"))["learner_ids"]


def key_for(client, role, **limits):
    made = ok(client.post("/admin/keys", json={"role": role, **limits}), 201)
    return {"Authorization": f"Bearer {made['key']}"}


@pytest.mark.usefixtures("learning_off")
def test_a_merged_learner_equals_one_who_gave_all_the_answers_under_one_id(api):
    log = [answer("", f"q{n % 2}", n > 2, timestamp=at(n), skills=["s"]) for n in range(6)]
    post(api, [each | {"learner_id": ("guest", "ann")[n % 2]} for n, each in enumerate(log)])
    post(api, [each | {"learner_id": "whole"} for each in log])
    assert chances(api, "guest", "q0") != chances(api, "ann", "q0")

    assert merge(api) == {"learner_id": "ann", "aliases": ["guest"], "interactions": 6}
    assert counts(api) == {"ann": 6, "whole": 6}
    table = {"learner_ids": ["guest", "ann", "whole"], "question_ids": ["q0"], "skills": ["s"]}
    rows = ok(api.post("/predictions", json=table))["learners"]
    assert [row.pop("learner_id") for row in rows] == table["learner_ids"]
    assert rows[0] == rows[1] == rows[2]
    for route in ("predictions", "skills", "recommendations", "trajectory?skill=s"):
        old, whole = (ok(api.get(f"/learners/{name}/{route}")) for name in ("guest", "whole"))
        assert old == whole | {"learner_id": "guest"}
    assert [each["timestamp"] for each in listed(api, "guest")] == list(map(at, range(6)))
    assert ok(api.get("/learners/ann/interactions"))["aliases"] == ["guest"]

    post(api, [answer("guest"), answer("ann")])
    ok(api.post("/learners/guest/next", json={"answer": {"question_id": "q1", "correct": True}}))
    assert counts(api) == {"ann": 9, "whole": 6}


def test_an_event_counts_once_under_either_id(api):
    shared, own = answer(event_id="both"), answer("guest", "q2", event_id="1")
    sent = [shared | {"learner_id": name} for name in ("guest", "ann")]
    post(api, [*sent, own, answer("ann", "q3", event_id="1")])
    assert merge(api)["interactions"] == 3
    again = [each | {"learner_id": name} for each in (shared, own) for name in ("guest", "ann")]
    assert statuses(api, again) == ["duplicate"] * 4
    assert statuses(api, [answer(n, event_id="new") for n in ("guest", "ann")])[1] == "duplicate"

    ok(api.patch("/learners/guest/interactions/1", json={"correct": False}))
    assert [question for _, question, correct in log_of(api, "ann") if not correct] == ["q2"]
    results = [{"learner_id": "guest", "event_id": "1", "correct": True}]
    assert ok(api.post("/questions/q2/regrade", json=results))["regraded"] == 1


def test_chains_and_repeated_calls(api):
    post(api, answer("guest"))
    assert merge(api) == merge(api) == merge(api, "ann", "guest")
    merge(api, "tablet", "guest")
    whole = {"learner_id": "new", "aliases": ["ann", "guest", "tablet"], "interactions": 1}
    assert merge(api, "ann", "new") == merge(api) == whole
    assert post(api, answer("tablet"))["interactions"] == 2

    path = "/learners/guest/merge"
    refused(api.post(path, json={"into": "bob"}), 409, "already_merged", "learner_id")
    refused(api.post(path, json={"into": "guest"}), 422, "invalid_field", "into")
    refused(api.post("/learners/new/unmerge"), 404, "unknown_merge", "learner_id")
    assert counts(api) == {"new": 2}


def test_groups_and_their_keys_follow_and_the_trail_names_nobody(api):
    post(api, [answer("guest"), answer("bob")])
    ok(api.put("/groups/g", json={"learner_ids": ["guest"]}))
    teacher = key_for(api, "read", groups=["g"])
    for key in (teacher, key_for(api, "send")):
        assert (
            api.post("/learners/guest/merge", json={"into": "bob"}, headers=key).status_code == 403
        )
    ok(api.post("/learners/guest/merge", json={"into": "ann"}, headers=key_for(api, "write")))
    merge(api, "other", "bob")

    def may_read(name):
        return api.get(f"/learners/{name}/skills", headers=teacher).status_code == 200

    assert list(filter(may_read, ["guest", "ann", "other", "bob"])) == ["guest", "ann"]
    assert ok(api.put("/groups/h", json={"learner_ids": ["guest", "ann"]}))["learner_ids"] == [
        "ann"
    ]
    unmerge(api)
    assert (members(api, "g"), members(api, "h"), may_read("ann")) == (["guest"], ["ann"], False)
    trail = [e for e in ok(api.get("/admin/audit"))["entries"] if "merged" in e["action"]]
    assert [(each["action"], each["details"]) for each in trail] == [
        ("learners_unmerged", {"answers": 1}),
        ("learners_merged", {"answers": 0}),
        ("learners_merged", {"answers": 1}),
    ]


def test_statements_follow_the_merge_and_its_undo(api):
    first, second, later = (by(A, "guest") for _ in range(3))
    ok(send(api, [first, second, unnamed(A, "guest"), unnamed(A, "ann")]))
    assert merge(api)["interactions"] == 3
    ok(send(api, [first, unnamed(A, "guest"), unnamed(A, "ann"), later, voiding(first)]))
    assert counts(api) == {"ann": 3}
    assert unmerge(api)["interactions"] == 2
    ok(send(api, [second, unnamed(A, "guest"), unnamed(A, "ann"), voiding(second)]))
    assert counts(api) == {"ann": 2, "guest": 1}
    assert later["id"] in ids(api, "ann")


@pytest.mark.parametrize("path", ["/learners/guest", "/learners/ann", "/admin/learners/guest"])
def test_erasing_either_id_erases_both_and_their_answers_stay_away(api, path):
    earlier = answer("guest", event_id="earlier")
    post(api, earlier)
    ok(api.delete("/learners/guest"))
    log = [answer("guest", "q2", event_id="1"), answer("ann", "q3", event_id="1")]
    post(api, log)
    merge(api)
    assert statuses(api, [earlier, earlier | {"learner_id": "ann"}]) == ["duplicate"] * 2
    post(api, timed := answer("guest", timestamp=at(0)))

    assert ok(api.delete(path))["erased"] == 3
    again = [each | {"learner_id": n} for each in (*log, timed) for n in ("guest", "ann")]
    assert set(statuses(api, [earlier, *again])) == {"duplicate"}
    assert counts(api) == {}
    post(api, answer("guest"))
    assert counts(api) == {"guest": 1}


FILES = {
    "bare": ["guest,q1,1,,", "ann,q1,1,,", "guest,q2,0,,"],
    "named": ["guest,q2,1,,1", "ann,q1,1,,1", "guest,q3,0,,2", "ann,q3,0,,2"],
    "timed": [f"guest,q1,1,{at(1)},", f"ann,q1,1,{at(2)},", f"guest,q2,1,{at(3)},"],
}


@pytest.mark.parametrize("rows", FILES.values(), ids=FILES)
@pytest.mark.parametrize("when", ["before", "during", "after"])
def test_a_file_with_both_ids_counts_once_whenever_they_are_merged(
    embedded, tmp_path, monkeypatch, rows, when
):
    if when == "before":
        merge(embedded)
    elif when == "during":
        post(embedded, answer("guest", "other"))  # So ann's rows are stored first.
        write = Pace.turn
        monkeypatch.setattr(Pace, "turn", lambda pace: merge(embedded) and write(pace))
    assert sum(load(tmp_path, rows)) == len(rows)
    total = 3 + (when == "during")
    assert merge(embedded)["interactions"] == total
    assert load(tmp_path, rows) == (0, len(rows))
    assert ok(embedded.delete("/learners/guest"))["erased"] == total
    assert load(tmp_path, rows) == (0, len(rows))
    assert counts(embedded) == {}


def test_an_answer_that_two_imports_gave_the_two_ids_goes_with_the_last(embedded, tmp_path):
    for name in ("guest", "ann"):
        load(tmp_path, [f"{name},q1,1,{at(0)},"])
    assert merge(embedded)["interactions"] == 1
    for each, left in zip(ok(embedded.get("/admin/imports"))["imports"], (1, 0), strict=True):
        ok(embedded.delete(f"/admin/imports/{each['import_id']}"))
        assert len(listed(embedded, "guest")) == left


def test_writes_to_either_id_during_a_merge_are_all_kept_once(sql_backend, start_replica):
    one, other = start_replica(), start_replica()

    def write(client, names, round_):
        for n in range(6):
            post(
                client, [answer(f"{name}{round_}", event_id=f"{names}{name}{n}") for name in names]
            )

    with ThreadPoolExecutor(4) as pool:
        for round_ in range(8):
            group = {"learner_ids": [f"g{round_}"]}
            tasks = [pool.submit(write, *each, round_) for each in ((one, "ga"), (other, "g"))]
            tasks.append(pool.submit(one.put, f"/groups/{round_}", json=group))
            merge(other, f"g{round_}", f"a{round_}")
            for task in tasks:
                task.result()
            assert members(one, round_) == [f"a{round_}"]
            assert read(one, f"g{round_}", "q1")["interactions"] == 18
    assert counts(one) == {f"a{round_}": 18 for round_ in range(8)}


def test_no_bundle_is_judged_on_answers_that_came_from_outside_the_hold_out_set(database, embedded):
    held, also_held, third = [name for n in range(99) if is_held_out(name := f"l{n}")][:3]
    assert not is_held_out("ann")
    post(embedded, [answer(name) for name in ("ann", held, also_held)])
    merge(embedded, held, also_held)
    assert database.read(renamed.since) == set()
    merge(embedded, also_held, "ann")
    unmerge(embedded, also_held)
    assert database.read(renamed.since) == {also_held}
    merge(embedded, also_held, third)
    assert database.read(renamed.since) == {third}


def test_undoing_merges_in_any_order_gives_each_id_its_own_answers_and_groups(api):
    rounds = count()
    logs = st.dictionaries(st.sampled_from("123"), st.booleans())

    @settings(max_examples=8)
    @given(st.lists(logs, min_size=4, max_size=4), st.data())
    def check(own, data):
        round_ = next(rounds)
        names = [f"{letter}{round_}" for letter in "abcd"]
        for name, log in zip(names, own, strict=True):
            post(api, [answer(name, "q1", right, event_id=event) for event, right in log.items()])
        group = sorted(data.draw(st.sets(st.sampled_from(names))))
        ok(api.put("/groups/g", json={"learner_ids": group}))
        before = [log_of(api, name) for name in names]

        for nth, name in enumerate(names[:-1]):
            merge(api, name, data.draw(st.sampled_from(names[nth + 1 :])))
        assert len(log_of(api, names[0])) == len({each for log in own for each in log.items()})
        for name in data.draw(st.permutations(names[:-1])):
            unmerge(api, name)
        assert [sorted(log_of(api, name)) for name in names] == list(map(sorted, before))
        assert members(api, "g") == group
        assert [counts(api).get(name) for name in names] == [len(log) or None for log in own]

    check()


def test_the_commands(embedded):
    def command(*arguments):
        assert CliRunner().invoke(cli, ["learners", *arguments]).exit_code == 0

    post(embedded, answer("guest"))
    command("merge", "guest", "ann@School.example")
    assert run("learners", "aliases") == [{"alias": "guest", "learner_id": "ann@school.example"}]
    command("unmerge", "guest")
    assert counts(embedded) == {"guest": 1}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_takes_the_aliases_to_another_course(embedded, tmp_path, encoding):
    post(embedded, sent := answer("José", event_id="1"))
    merge(embedded, "José")
    file = Path(run("export", tmp_path / "log.csv")["alias_list"])
    file.write_text(file.read_text("utf-8"), encoding)
    ok(embedded.put("/courses/next", json={}), 201)
    run("import", tmp_path / "log.csv", "--course", "next")
    done = CliRunner().invoke(cli, ["learners", "merge-file", str(file), "--course", "next"])
    assert done.exit_code == 0
    assert ok(embedded.post("/courses/next/interactions", json=sent))["status"] == "duplicate"


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("", "cannot read it as JSON"),
        ('{"alias": "x"}', "learner_id"),
        ('{"alias": "guest", "learner_id": "bob"}', "guest: This id was merged into another"),
    ],
)
def test_a_bad_file_of_aliases_merges_nobody(embedded, tmp_path, last, message):
    (file := tmp_path / "bad.json").write_text(f'[{{"alias": "guest", "learner_id": "a"}}, {last}]')
    done = CliRunner().invoke(cli, ["learners", "merge-file", str(file)])
    assert isinstance(done.exception, UserError)
    assert message in str(done.exception)
    assert run("learners", "aliases") == []
