"""Clients that race on the same learners, retry, hang up and send late answers."""

import json
import math
import random
import socket
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from threading import Event

import httpx2

from tests.support.processes import ADMIN_KEY

# This many learners are at work at a time, and one gives way to the next after this many answers.
_ACTIVE_LEARNERS = 12
_ANSWERS_PER_LEARNER = 150
_PATIENCE_SECONDS = 200


@dataclass
class Sent:
    answer: dict
    began: float
    acknowledged: float = math.inf
    receipts: list = field(default_factory=list)


@dataclass
class Seen:
    began: float
    ended: float
    reply: dict


class Traffic:
    """What all clients sent and saw. Times are from one monotonic clock."""

    def __init__(self, ports, questions):
        self.ports, self.questions = ports, questions
        self.sent, self.seen, self.refusals = [], [], []
        self.stopping = Event()

    def run_client(self, seed):
        headers = {"Authorization": f"Bearer {ADMIN_KEY}"}
        with httpx2.Client(headers=headers, timeout=60, trust_env=False) as http:
            client = Client(self, http, seed)
            while not self.stopping.is_set():
                client.read(client.write())


class Client:
    def __init__(self, traffic, http, seed):
        self.traffic, self.http, self.random = traffic, http, random.Random(seed)
        self.event_ids = (f"{seed}-{number}" for number in count())

    def write(self):
        size = self.random.choice([1, 1, 1, 5, 40])
        learners = [self.learner() for _ in range(2)]
        body = [self.answer(self.random.choice(learners)) for _ in range(size)]
        sent = [Sent(answer, time.monotonic()) for answer in body]
        self.traffic.sent += sent
        if self.random.random() < 0.1:
            # Without event ids a request is sent once only, and nothing but the service's own
            # care keeps it from counting twice.
            bare = [each | {"event_id": None} for each in body]
            self.note(sent, self.attempt("POST", "/interactions", json=bare))
        else:
            if self.random.random() < 0.1:
                self.hang_up(body)
            for _ in range(2 if self.random.random() < 0.1 else 1):
                self.note(sent, self.insist("POST", "/interactions", json=body)[1])
        return body[0]["learner_id"]

    def note(self, sent, receipts):
        for each, receipt in zip(sent, receipts, strict=True) if receipts else ():
            each.acknowledged = min(each.acknowledged, time.monotonic())
            each.receipts.append(receipt)

    def read(self, learner):
        asked = {"question_id": self.random.sample(self.traffic.questions, 3)}
        began, reply = self.insist("GET", f"/learners/{learner}/predictions", params=asked)
        self.traffic.seen.append(Seen(began, time.monotonic(), reply))

    def learner(self):
        first = len(self.traffic.sent) // _ANSWERS_PER_LEARNER
        return f"l{first + self.random.randrange(_ACTIVE_LEARNERS)}"

    def answer(self, learner):
        now, kind = datetime.now(UTC), self.random.random()
        late = now - timedelta(seconds=self.random.randrange(100_000))
        return {
            "learner_id": learner,
            "event_id": (name := next(self.event_ids)),
            "metadata": {"name": name},
            "question_id": self.random.choice(self.traffic.questions),
            "correct": self.random.random() < 0.6,
            "timestamp": late.isoformat()
            if kind < 0.01
            else now.isoformat()
            if kind < 0.03
            else None,
        }

    def hang_up(self, body):
        content = json.dumps(body)
        head = (
            f"POST /interactions HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {ADMIN_KEY}"
            f"\r\nContent-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
        )
        address = ("127.0.0.1", self.random.choice(self.traffic.ports))
        with suppress(OSError), socket.create_connection(address, timeout=5) as line:
            line.sendall((head + content).encode())
            time.sleep(self.random.random() * 0.005)

    def insist(self, method, path, **options):
        """Try replicas until one answers. Gives when that try began, and its reply."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (began := time.monotonic()) < deadline:
            if reply := self.attempt(method, path, **options):
                return began, reply
            time.sleep(0.05)
        raise TimeoutError("the service did not come back")

    def attempt(self, method, path, **options):
        url = f"http://127.0.0.1:{self.random.choice(self.traffic.ports)}{path}"
        began = time.monotonic()
        with suppress(httpx2.TransportError):
            response = self.http.request(method, url, **options)
            if response.status_code == 200:
                return response.json()
            assert response.status_code == 503, response.text
            self.traffic.refusals.append((began, time.monotonic()))
        return None
