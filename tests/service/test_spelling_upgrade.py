"""Ids that schema 0001 kept as they were sent, in cases that the frozen databases do not have."""

import json
from datetime import UTC, datetime, timedelta
from hashlib import blake2b
from itertools import count
from unicodedata import normalize
from urllib.parse import quote

import orjson
import pytest
import sqlalchemy as sa
from alembic import command

from app.answers.clock import to_micros
from app.registry.bundles import Bundles
from app.settings import Settings
from app.storage.connection.database import Database, database_url
from app.storage.connection.migrate import alembic_config
from app.storage.control.courses import open_course
from app.storage.log import renamed
from tests.released import sent
from tests.released.sent import at
from tests.support.imports import load
from tests.support.requests import answer, learner_path, listed, ok, post
from training.data.holdout_rule import is_held_out

JOSE, CAFE, SKILL = "Jos\u00e9", "caf\u00e9", "g\u00e9o"
# Neither composed nor decomposed, as Windows-1258 writes it.
VIET = "Vi\u00ea\u0323t"


def nfd(text):
    return normalize("NFD", text)


def nfc(text):
    return normalize("NFC", text)


def hashed(*values, key=b""):
    digest = blake2b(orjson.dumps(values), digest_size=8, key=key).digest()
    return int.from_bytes(digest, signed=True)


def micros(minutes):
    return None if minutes is None else to_micros(datetime.fromisoformat(at(minutes)))


class OldDatabase:
    """Writes rows as 0.1.0 did."""

    def __init__(self):
        self.database = Database(database_url(Settings()))
        self.database.write(lambda c: command.upgrade(alembic_config(c), "0001"))
        self.tables = sa.MetaData()
        self.database.read(self.tables.reflect)
        self.salt = self.database.read(lambda c: c.scalar(sa.text("SELECT salt FROM deployment")))
        self.numbers = count(1)

    def add(self, table, **row):
        self.database.write(lambda c: c.execute(self.tables.tables[table].insert(), row))

    def learner(self, name, *answers):
        surrogate = next(self.numbers)
        for arrival, row in enumerate(answers, 1):
            self.add("interactions", learner=surrogate, arrival=arrival, **row)
        counts = dict.fromkeys(("interactions", "arrivals"), len(answers))
        times = {"last_order_key": answers[-1]["order_key"], "last_received_at": 1}
        self.add("learners", surrogate=surrogate, learner_id=name, token=1, **counts, **times)
        return surrogate

    def row(self, event, question="q1", correct=True, minutes=None, sent_skills=(), **other):
        received = micros(next(self.numbers))
        return {
            "event_id": event,
            "order_key": micros(minutes) or received,
            "question_id": question,
            "skills": orjson.dumps(sent_skills).decode(),
            "correct": correct,
            "answered_at": micros(minutes),
            "received_at": received,
            "digest": hashed(question, correct, micros(minutes)),
            "extras_digest": hashed(sent_skills, None) if sent_skills else 0,
        } | other

    def file_row(self, source, question, minutes=None, **other):
        content = hashed(question, True, micros(minutes)) % 2**64
        event = f"file:{source}:{content:016x}:1"
        return self.row(event, question, True, minutes, extras_digest=None, **other)

    def erased(self, name, *facts):
        self.add("erasures", mark=hashed(name, (), key=self.salt), erased_at=micros(100))
        for fact in facts:
            self.add("tombstones", mark=hashed(name, fact, key=self.salt), answers=1)


@pytest.fixture
def old(unmigrated, sql_backend):
    old = OldDatabase()
    yield old
    old.database.close()


def statuses(client, *answers):
    return [post(client, each)["status"] for each in answers]


def test_merged_learners_keep_every_different_answer_in_order(old, start_replica, tmp_path):
    statement = sent.statement_id(1)
    first, second, third = old.row("1", "q1"), old.row("1", "q2"), old.row("3", "q3")
    withdrawn = old.row("same", "q4") | {"correct": None, "first_correct": True}
    old.learner(JOSE, first, third, old.row("same", "q4"))
    twin = old.learner(nfd(JOSE), second, withdrawn, old.row(statement, "q5"))
    old.add("statements", statement_id=statement, learner=twin, voided=False)
    client = start_replica()

    def questions():
        return [each["question_id"] for each in listed(client, JOSE)]

    assert questions() == ["q1", "q2", "q3", "q5"]
    repeats = [answer(JOSE, "q1", event_id="1"), answer(nfd(JOSE), "q2", event_id="1")]
    assert statuses(client, *repeats, answer(JOSE, "q4", event_id="same")) == ["duplicate"] * 3
    assert load(tmp_path, [f"{JOSE},q2,1,,1"]) == (0, 1)
    assert client.post("/interactions", json=answer(JOSE, "q9", event_id="1")).status_code == 409

    ok(client.post("/xapi/statements", json=sent.voiding(2, 1), headers=sent.XAPI_HEADERS))
    assert post(client, answer(JOSE, "q6"))["interactions"] == 4
    assert questions() == ["q1", "q2", "q3", "q6"]
    assert ok(client.delete(learner_path(JOSE)))["erased"] == 4
    assert statuses(client, *repeats) == ["duplicate"] * 2


def test_repeats_are_known_whatever_their_digests_were_made_of(old, start_replica, tmp_path):
    regraded = old.row("1", VIET, sent_skills=(VIET,)) | {"correct": False, "first_correct": True}
    other_tags = old.row("2", sent_skills=(nfd(SKILL),), skills='["s1"]')
    old.learner("ann", regraded, other_tags)
    old.learner("bob", old.file_row("timed", nfd(CAFE), 0, answered_at=micros(60)))
    client = start_replica()
    for spelt in (str, nfc, nfd):
        repeats = [
            answer("ann", spelt(VIET), event_id="1", skills=[spelt(VIET)]),
            answer("ann", event_id="2", skills=[spelt(SKILL)]),
        ]
        assert statuses(client, *repeats) == ["duplicate"] * 2
        assert load(tmp_path, [f"bob,{spelt(CAFE)},1,{at(0)}"], "--overlap", "new") == (0, 1)


def test_an_untimed_file_with_both_spellings_of_a_learner_stays_whole(old, start_replica, tmp_path):
    fingerprint = blake2b(digest_size=8)
    for name in (nfd(JOSE), JOSE):
        fingerprint.update(orjson.dumps([(name, None, "q1", True, None)]))
    for name in (nfd(JOSE), JOSE):
        old.learner(name, old.file_row(fingerprint.hexdigest(), "q1", order_key=1))
    assert len(listed(start_replica(), JOSE)) == 2
    for names in ((JOSE, nfd(JOSE)), (JOSE, JOSE)):
        assert load(tmp_path, [f"{name},q1,1" for name in names]) == (0, 2)


def test_what_was_erased_in_another_spelling_stays_away(old, start_replica, tmp_path):
    erased = {nfd(JOSE): [JOSE], "ann@School.EDU": ["ann@school.edu"], VIET: [], "a@mIxed.org": []}
    for name in erased:
        old.erased(name, ("event", "1"), ("pool", nfd(CAFE), False), ("opening", 0, nfd(CAFE)))
    client = start_replica()
    for name in (each for stored, others in erased.items() for each in (stored, *others)):
        assert statuses(client, answer(name, CAFE, event_id="1")) == ["duplicate"]
        assert load(tmp_path, [f"{name},{CAFE},1"]) == (0, 1)
    assert ok(client.get("/learners"))["learners"] == []


def test_an_old_mark_lets_a_different_answer_reuse_the_event_id(old, start_replica):
    old.erased("l1", ("event", "1"), ("event", "2"), ("pool", "q1", False))
    erased = [answer(event_id="1"), answer(event_id="2", timestamp=at(99))]
    newer = [answer(question="q2", event_id="1"), answer(event_id="2", timestamp=at(101))]
    expected = ["duplicate"] * 2 + ["recorded"] * 2 + ["duplicate"] * 2
    assert statuses(start_replica(), *erased, *newer, *erased) == expected


def test_questions_and_groups_are_merged(old, start_replica):
    skills = json.dumps([nfd(SKILL)])
    old.add("questions", question_id=nfd(CAFE), skills=skills, text=None, retired=True)
    old.add("questions", question_id=CAFE, skills='["s1"]', text="Coffee?", retired=False)
    for position, (group, member) in enumerate([(nfd(CAFE), "ann@X.org"), (CAFE, nfd(JOSE))], 1):
        old.add("groups", position=position, group_id=group)
        for name in (member, JOSE):
            old.add("group_members", group=position, learner_id=name)
    client = start_replica()
    (question,) = ok(client.get("/questions", params={"skill": SKILL}))["questions"]
    merged = {"question_id": CAFE, "skills": [SKILL, "s1"], "text": "Coffee?", "retired": False}
    assert merged.items() <= question.items()
    assert len(ok(client.get("/questions"))["questions"]) == 1
    assert ok(client.get(f"/groups/{quote(CAFE)}"))["learner_ids"] == [JOSE, "ann@x.org"]


def test_a_learner_who_becomes_held_out_judges_no_older_bundle(old, start_replica, bundle_of):
    bundle = bundle_of("logistic")
    names = (f"{JOSE}{n}" for n in count())
    moved = next(name for name in names if is_held_out(name) and not is_held_out(nfd(name)))
    stayed = next(name for name in names if is_held_out(name) and is_held_out(nfd(name)))
    for name in (moved, stayed):
        old.learner(nfd(name), old.row("1"))
    before = datetime.now(UTC)
    client = start_replica()
    default = open_course(old.database, "default")
    version = Bundles(default, Settings()).add(bundle).version
    assert ok(client.get(f"/admin/models/{version}/quality"))["answers"] == 1
    assert default.read(renamed.since, before) == {moved}
    assert default.read(renamed.since, datetime.now(UTC) + timedelta(seconds=1)) == set()
