"""Stores what came with 0.3.0: corrections that can be undone, and a calibration. See `make.py`."""

import sent
from make_bundles import BANK

from tests.support.processes import ktserve
from tests.support.requests import ok

CORRECTED, COPY = "/courses/corrected", "/courses/copy"


def fill_corrected(client, bundles, environment):
    ok(client.put(CORRECTED, json={"retention": 0.8, "flashcards": False}), 201)
    ok(client.put(f"{CORRECTED}/questions", json=BANK[:8]))
    add = ["models", "add", bundles / "qdkt-plus", "--activate", "--course", "corrected"]
    ktserve(*add, **environment)
    for name, text in (("log.csv", sent.course_file()), ("mistake.csv", sent.MISTAKEN_FILE)):
        ok(client.post(f"{CORRECTED}/admin/import", params={"name": name}, content=text))
    ok(client.post(f"{CORRECTED}/interactions", json=sent.GUESTS_ANSWERS))
    ok(client.post(f"{CORRECTED}/learners/guest/merge", json={"into": "ada"}))
    ok(client.post(f"{CORRECTED}/learners/erased-guest/merge", json={"into": "erased"}))
    assert ok(client.delete(f"{CORRECTED}/learners/erased"))["erased"]
    edits = [{"question_id": "q1", "void": True}, {"question_id": "q2", "options": 4}]
    ok(client.put(f"{CORRECTED}/questions", json=edits))
    ok(client.post(f"{CORRECTED}/skills/rename", json={"from": "s2", "to": "renamed"}))
    # The command refits before it ends.
    bank = bundles.with_name("late.csv")
    bank.write_text("learner_id,question_id,correct,event_id\nlate,q0,1,late\n")
    ktserve("import", bank, "--course", "corrected", **environment)
    ok(client.put(COPY, json={"copy_from": "corrected"}), 201)


def corrected_facts(client, predictions):
    parts = ["", "/learners", "/questions", "/skills", "/admin/imports", "/admin/models"]
    paths = [course + part for course in (CORRECTED, COPY) for part in parts]
    paths += [f"{CORRECTED}/learners/{name}/interactions" for name in ("ada", "guest", "erased")]
    return {
        "replies": {path: ok(client.get(path)) for path in paths},
        "mastery": ok(client.get(f"{CORRECTED}/learners/ada/skills"))["skills"],
        "predictions": predictions(client, ["ada", "guest", "0"], ["q0", "q2", "q7"], CORRECTED)
        | predictions(client, ["nobody"], ["q0", "q2"], COPY),
    }
