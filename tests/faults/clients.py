"""Clients that race on the same learners: they answer, correct, merge, erase, import and undo."""

import csv
import io
import json
import math
import random
import time
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from itertools import count
from threading import Event, Lock
from urllib.parse import quote

from app.errors import UnavailableError
from tests.faults.records import (
    NEVER,
    Erasure,
    Records,
    Regrade,
    Seen,
    Sent,
    Spell,
    Write,
    account_of,
    guest_of,
)
from tests.faults.replicas import Replicas
from tests.faults.stored_log import read_log

# This many learners are at work at a time, and one gives way to the next after this many answers.
_ACTIVE_LEARNERS = 12
_ANSWERS_PER_LEARNER = 150
# One learner in this many is erased after this many answers, and goes on answering.
_ERASE_ONE_IN = 4
_ERASE_AFTER = 60
# As many others also answer as a guest, who is merged into them after as many answers.
_MERGED = 2
_ANSWERS_PER_IMPORT = 1000
_IMPORTS_PER_UNDO = 3
_ANSWERS_PER_CORRECTION = 250
# Late answers are this old at most, and those of a wrong file are older.
_LATEST_SECONDS = 100_000


class Traffic:
    """What all clients share."""

    def __init__(self, ports, questions, database):
        self.ports, self.questions, self.database = ports, questions, database
        # Wrong files keep to the other questions.
        self.corrected, self.left_alone = questions[::2], questions[1::2]
        self.records = Records()
        self.lock, self.stopping = Lock(), Event()

    def run_client(self, seed):
        with closing(Client(self, seed)) as client:
            while not self.stopping.is_set():
                client.take_turn()

    def run_importer(self, seed):
        with closing(Client(self, seed)) as client:
            for turn in self._turns(_ANSWERS_PER_IMPORT):
                client.import_file()
                if turn % _IMPORTS_PER_UNDO == 0:
                    client.import_and_undo()

    def run_corrector(self, seed):
        """Each turn voids a question, and regrades another. It restores the one voided before."""
        with closing(Client(self, seed)) as client:
            voided = None
            for _ in self._turns(_ANSWERS_PER_CORRECTION):
                if voided:
                    client.restore(voided)
                client.void(voided := client.random.choice(self.corrected))
                client.regrade_question(client.random.choice(self.corrected))

    def _turns(self, answers):
        due, turns = 0, count()
        while not self.stopping.wait(0.05):
            if self.records.answers >= due:
                due = self.records.answers + answers
                yield next(turns)


class Client:
    def __init__(self, traffic, seed):
        self.traffic, self.records, self.random = traffic, traffic.records, random.Random(seed)
        self.replicas = Replicas(traffic.ports, self.random, self.records.refusals)
        self.names = (f"{seed}-{number}" for number in count())

    def close(self):
        self.replicas.close()

    def take_turn(self):
        learner_id = self.write()
        self.read(learner_id)
        learner = account_of(learner_id)
        if self.one_in(3):
            self.amend(learner)
        if len(self.records.sent[learner]) > _ERASE_AFTER:
            if _kind(learner) == 0:
                self.erase(learner)
            elif has_guest(learner):
                self.merge(learner)

    def write(self):
        size = self.random.choice([1, 1, 1, 5, 40])
        learners = [self.learner() for _ in range(2)]
        named = not self.one_in(10)
        sent = [
            self.new_answer(self.random.choice(learners), self.timestamp(), named=named)
            for _ in range(size)
        ]
        body = [each.answer for each in sent]
        if named:
            if self.one_in(10):
                self.replicas.hang_up("POST", "/interactions", body)
            for _ in range(2 if self.one_in(10) else 1):
                self.post(sent)
        else:
            # Without event ids a request is sent once only, and nothing but the service's own
            # care keeps it from counting twice.
            _note(sent, self.replicas.attempt("POST", "/interactions", json=body))
        return body[0]["learner_id"]

    def post(self, sent):
        body = [self.under_either_id(each.answer) for each in sent]
        _note(sent, self.replicas.insist("POST", "/interactions", json=body)[1])

    def read(self, learner):
        asked = {"question_id": self.random.sample(self.traffic.questions, 3)}
        began, reply = self.replicas.insist("GET", f"/learners/{learner}/predictions", params=asked)
        self.records.reads.append(Seen(began, time.monotonic(), reply))

    def amend(self, learner):
        """Regrade or withdraw a recent answer, which another client may be amending too."""
        if not (recent := self.repeatable(learner)[-10:]):
            return
        sent, kind = self.random.choice(recent), self.random.choice(["regrade", "withdrawal"])
        write = Write()
        if sent.amendments.setdefault(kind, write) is not write:
            return
        learner_id = self.under_either_id(sent.answer)["learner_id"]
        path = f"/learners/{learner_id}/interactions/{sent.name}"
        regrade = ("PATCH", {"correct": not sent.answer["correct"]})
        method, body = regrade if kind == "regrade" else ("DELETE", None)
        if self.one_in(10):
            self.replicas.hang_up(method, path, body)
        else:
            problems = ("unknown_answer", "answer_withdrawn")
            _, reply = self.replicas.insist(method, path, json=body, problems=problems)
            match reply.get("code"):
                case None:
                    write.acknowledge()
                case "unknown_answer":
                    assert learner in self.records.erasures, reply
                case "answer_withdrawn":
                    assert kind == "regrade", reply
                    assert "withdrawal" in sent.amendments, reply
        if self.one_in(2):
            self.post([sent])
        self.read(learner_id)

    def merge(self, learner):
        write = Write()
        if self.records.merges.setdefault(learner, write) is write:
            request = "POST", f"/learners/{guest_of(learner)}/merge"
            if self.one_in(3):
                self.replicas.hang_up(*request, {"into": learner})
            self.replicas.insist(*request, json={"into": learner})
            write.acknowledge()
            self.read(guest_of(learner))
            if earlier := self.repeatable(learner):
                self.post(earlier[-1000:])

    def void(self, question):
        self.records.voidings[question].append(spell := Spell())
        self.replicas.insist("PUT", "/questions", json=[{"question_id": question, "void": True}])
        spell.acknowledge()

    def restore(self, question):
        self.records.voidings[question][-1].undo = write = Write()
        self.replicas.insist("PUT", "/questions", json=[{"question_id": question, "void": False}])
        write.acknowledge()

    def regrade_question(self, question):
        self.records.regrades[question].append(regrade := Regrade(correct=self.one_in(2)))
        body = {"to": "right" if regrade.correct else "wrong"}
        self.replicas.insist("POST", f"/questions/{quote(question)}/regrade", json=body)
        regrade.acknowledge()

    def erase(self, learner):
        if learner in self.records.erasures:
            return
        # While SQL is away, the erasure is left to a later turn.
        with suppress(UnavailableError):
            erasure = Erasure(log_before=read_log(self.traffic.database, learner))
            if self.records.erasures.setdefault(learner, erasure) is erasure:
                self.replicas.insist("DELETE", f"/learners/{learner}")
                erasure.acknowledge()
                self.read(learner)
                if erased := self.repeatable(learner):
                    self.post(erased[-1000:])

    def import_file(self):
        """New rows with and without ids, and old answers that may be amended or erased by now."""
        # The work moves on while an import starts, so some of its learners are the next ones.
        learners = sorted({self.learner(2 * _ACTIVE_LEARNERS) for _ in range(12)})
        old = [each for name in learners for each in self.repeatable(name)]
        sent = [each for each in old if each.answer["timestamp"]]
        sent += [
            self.new_answer(self.random.choice(learners), self.late(), named=not self.one_in(3))
            for _ in range(100)
        ]
        request = _upload("log.csv", [self.under_either_id(each.answer) for each in sent])
        for _ in range(2 if self.one_in(5) else 1):
            _, reply = self.replicas.insist("POST", "/admin/import", **request)
            self.records.imports.append((len(sent), reply))
            for each in sent:
                each.acknowledge()
            for learner in learners:
                self.read(learner)

    def import_and_undo(self):
        """A file of answers older than all others, for learners who go on answering."""
        learners = {self.learner(2 * _ACTIVE_LEARNERS) for _ in range(12)}
        start = datetime.now(UTC) - timedelta(seconds=10 * _LATEST_SECONDS)
        spells = {name: Spell() for name in sorted(learners) if _kind(name) % 2}
        for learner, spell in spells.items():
            for nth in range(5):
                answer = self.answer(learner, start + timedelta(seconds=nth), named=True)
                spell.answers.append(answer | {"question_id": self.traffic.left_alone[nth]})
            self.records.wrong_files[learner].append(spell)
        if not spells:
            return
        request = _upload("wrong.csv", [a for spell in spells.values() for a in spell.answers])
        self.replicas.insist("POST", "/admin/import", **request)
        for learner, spell in spells.items():
            spell.acknowledge()
            self.read(learner)

        undo = Write()
        for spell in spells.values():
            spell.undo = undo
        # A try that was cut short is an import too.
        for each in self.replicas.insist("GET", "/admin/imports")[1]["imports"]:
            if each["name"] == "wrong.csv":
                path = f"/admin/imports/{each['import_id']}"
                self.replicas.insist("DELETE", path, problems=["unknown_import"])
        undo.acknowledge()
        self.records.undos += 1
        for learner in spells:
            self.read(learner)

    def under_either_id(self, answer):
        learner = account_of(answer["learner_id"])
        if self.records.merges.get(learner, NEVER).acknowledged == math.inf:
            return answer
        return answer | {"learner_id": self.random.choice([learner, guest_of(learner)])}

    def repeatable(self, learner):
        """The acknowledged answers that have an event id."""
        own = list(self.records.sent[learner])
        return [each for each in own if each.answer["event_id"] and each.acknowledged < math.inf]

    def new_answer(self, learner, timestamp, *, named):
        as_guest = has_guest(learner) and self.one_in(2)
        answer = self.answer(guest_of(learner) if as_guest else learner, timestamp, named=named)
        with self.traffic.lock:
            self.records.sent[learner].append(sent := Sent(answer=answer))
            self.records.answers += 1
        return sent

    def answer(self, learner, timestamp, *, named):
        name = next(self.names)
        return {
            "learner_id": learner,
            "event_id": name if named else None,
            "metadata": {"name": name},
            "question_id": self.random.choice(self.traffic.questions),
            "correct": self.random.random() < 0.6,
            "timestamp": timestamp and timestamp.isoformat(),
        }

    def learner(self, among=_ACTIVE_LEARNERS):
        return f"l{self.records.answers // _ANSWERS_PER_LEARNER + self.random.randrange(among)}"

    def timestamp(self):
        return self.late() if self.one_in(100) else datetime.now(UTC) if self.one_in(50) else None

    def late(self):
        return datetime.now(UTC) - timedelta(seconds=self.random.randrange(_LATEST_SECONDS))

    def one_in(self, number):
        return self.random.randrange(number) == 0


def _kind(learner):
    return int(learner[1:]) % _ERASE_ONE_IN


def has_guest(learner):
    return _kind(learner) == _MERGED


def _upload(name, answers):
    file = io.StringIO()
    rows = csv.DictWriter(file, answers[0])
    rows.writeheader()
    rows.writerows(each | {"metadata": json.dumps(each["metadata"])} for each in answers)
    return {"params": {"name": name, "overlap": "new"}, "content": file.getvalue()}


def _note(sent, receipts):
    for each, receipt in zip(sent, receipts, strict=True) if receipts else ():
        each.acknowledge()
        each.receipts.append(receipt)
