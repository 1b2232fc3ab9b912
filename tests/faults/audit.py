"""Holds what the clients sent and saw against the stored log and a replay of its own."""

import json
from collections import Counter, defaultdict
from datetime import datetime

import numpy as np
from sqlalchemy import text

from app.clock import to_micros
from models.interface import Interaction, Question

_LOG = text(
    "SELECT learner_id, metadata, question_id, correct, received_at FROM interactions"
    " JOIN learners ON surrogate = learner ORDER BY arrival"
)


def audit(traffic, breaker, database, models, tags):
    """How often each kind of breach occurred."""
    breaches = Counter()
    sent = {each.answer["event_id"]: each for each in traffic.sent}
    rows = database.read(lambda connection: connection.execute(_LOG).all())
    names = [json.loads(row.metadata)["name"] for row in rows]
    breaches["lost"] = len({name for name in sent if sent[name].receipts} - set(names))
    breaches["doubled"] = len(names) - len(set(names))
    breaches["refused with SQL up"] = sum(
        not any(start <= ended and began <= end for start, end in breaker.outages)
        for began, ended in traffic.refusals
    )

    # SQL is trusted for one thing: in which order, and when, the answers arrived.
    arrivals = defaultdict(list)
    for name, (learner, _, question, correct, received_at) in zip(names, rows, strict=True):
        each, before = sent[name], arrivals[learner]
        answer = each.answer
        content = (answer["learner_id"], answer["question_id"], answer["correct"])
        breaches["altered"] += content != (learner, question, correct)
        recorded = [r["interactions"] for r in each.receipts if r["status"] == "recorded"]
        breaches["miscounted"] += recorded not in ([], [len(before) + 1])
        moment = answer["timestamp"] and datetime.fromisoformat(answer["timestamp"])
        latest = max((key for key, _, _ in before), default=0)
        key = to_micros(moment) if moment else max(received_at, latest)
        step = Interaction(
            question, tags[question], answer["correct"], moment and moment.timestamp()
        )
        before.append((key, step, each))

    by_version = defaultdict(list)
    for seen in traffic.seen:
        reply = seen.reply
        log, count = arrivals[reply["learner_id"]], reply["interactions"]
        breaches["stale"] += any(each.acknowledged < seen.began for _, _, each in log[count:])
        early = count > len(log) or any(each.began > seen.ended for _, _, each in log[:count])
        breaches["from the future"] += early
        breaches["wrong model"] += reply["model_version"] not in _possible(breaker.swaps, seen)
        history = [step for _, step, _ in sorted(log[:count], key=lambda entry: entry[0])]
        by_version[reply["model_version"]].append((history, reply["predictions"]))
    for version, reads in by_version.items():
        for start in range(0, len(reads), 1000):
            breaches["wrong prediction"] += _wrong(
                models[version], reads[start : start + 1000], tags
            )
    return dict(+breaches)


def _possible(swaps, seen):
    """The versions that may have been active at some moment of the read."""
    replaced = [ended for _, ended, _ in swaps[1:]] + [np.inf]
    return {
        version
        for (began, _, version), until in zip(swaps, replaced, strict=True)
        if began <= seen.ended and seen.began <= until
    }


def _wrong(model, reads, tags):
    histories, replies = zip(*reads, strict=True)
    asked = [
        [Question(p["question_id"], tags[p["question_id"]]) for p in reply] for reply in replies
    ]
    expected = model.predict(model.advance([model.initial_state()] * len(reads), histories), asked)
    served = [[p["probability"] for p in reply] for reply in replies]
    return int((~(np.abs(np.array(served) - np.array(expected)).max(1) <= 1e-4)).sum())
