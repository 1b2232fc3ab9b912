"""Holds what the clients sent and saw against the stored log and a replay of its own.

A write must show in whatever began after its acknowledgement, and in nothing that ended before it
was sent. In between, either is right. SQL is trusted for one thing: in which order, and when, the
answers arrived.
"""

import math
from collections import Counter, defaultdict
from datetime import datetime

import numpy as np

from app.answers.clock import to_micros
from models.interface import Question
from models.live.model import Live
from tests.faults.histories import histories, is_void, possible_results
from tests.faults.records import NEVER, Seen, account_of, guest_of


def audit(records, logs, breaker, models, published, tags):
    """How often each kind of breach occurred, and how many reads could not be checked."""
    breaches = Counter()
    breaches["refused with SQL up"] = sum(
        not any(start <= ended and began <= end for start, end in breaker.outages)
        for began, ended in records.refusals
    )
    breaches["miscounted import"] = sum(
        reply["imported"] + reply["duplicates"] != rows for rows, reply in records.imports
    )
    sent = {each.name: each for own in records.sent.values() for each in own}
    joined = {}
    for learner in set(map(account_of, logs)):
        own, erasure = records.sent[learner], records.erasures.get(learner)
        log = logs[learner]
        if as_guest := logs.get(guest_of(learner)):
            if learner in records.merges:
                breaches["left behind by a merge"] += len(as_guest.content)
            times = min(log.began, as_guest.began), min(log.ended, as_guest.ended)
            log = Seen(*times, log.content + as_guest.content)
        rows = [row for row in log.content if row.name in sent]
        breaches["left behind by an undo"] += len(log.content) - len(rows)
        joined[learner] = log = Seen(log.began, log.ended, rows)
        breaches.update(_in_learner(own, log, erasure))
        for each in [erasure.log_before, log] if erasure else [log]:
            breaches.update(_in_rows(records, learner, each, sent))
            breaches.update(_in_places(records, learner, each.content, sent))

    unchecked, by_estimates = 0, defaultdict(lambda: defaultdict(list))
    for read in records.reads:
        reply = read.content
        breaches["wrong model"] += reply["model_version"] not in _versions(breaker.swaps, read)
        learner = account_of(reply["learner_id"])
        log, erasure = joined[learner], records.erasures.get(learner)
        if erasure and read.began < erasure.acknowledged:
            log = erasure.log_before
            if read.ended > log.began:
                # It may count answers that were erased before their order could be seen.
                unchecked += 1
                continue
        if possible := list(histories(records, read, log, sent, tags)):
            reads = by_estimates[reply["estimates"]][reply["model_version"]]
            reads.append((possible, reply["predictions"]))
        else:
            breaches["wrong count"] += 1
    for number, estimates in published:
        for version, reads in by_estimates.pop(number, {}).items():
            breaches["wrong prediction"] += _wrong(Live(models[version], estimates), reads, tags)
    breaches["estimates that were never published"] = len(by_estimates)
    return dict(+breaches), unchecked


def _in_learner(own, log, erasure):
    """Breaches in which of a learner's answers are stored."""
    stored = {row.name for row in log.content}
    before = {row.name for row in erasure.log_before.content} if erasure else set()
    for each in own:
        if sum(receipt["status"] == "recorded" for receipt in each.receipts) > 1:
            yield "doubled"
        if erasure and each.acknowledged < erasure.log_before.began and each.name not in before:
            yield "lost"
        if each.name not in stored:
            if each.acknowledged < math.inf and not (erasure and _erasable(each, own, erasure)):
                yield "lost"
        elif erasure and (each.name in before or each.acknowledged < erasure.began):
            yield "resurrected"


def _erasable(sent, own, erasure):
    """Whether it may have been erased, or have the question and second of one that was."""

    def identity(each):
        time = each.answer["timestamp"]
        return (each.answer["question_id"], time[:19]) if time else each.name

    return any(identity(e) == identity(sent) for e in own if e.began < erasure.acknowledged)


def _in_rows(records, learner, log, sent):
    """Breaches in the content of the stored answers."""
    yield from ["doubled"] * (len(log.content) - len({row.name for row in log.content}))
    for row in log.content:
        each = sent[row.name]
        answer = each.answer
        if (learner, row.question_id) != (account_of(answer["learner_id"]), answer["question_id"]):
            yield "altered"
        if row.correct not in possible_results(records, each, log):
            withdrawn = each.amendments.get("withdrawal", NEVER).acknowledged < log.began
            yield "resurrected" if withdrawn else "altered"
        possible = is_void(records, row.question_id, log.began, log.ended)
        if row.correct is not None and bool(row.void) not in possible:
            yield "wrongly void" if row.void else "not void"


def _in_places(records, learner, rows, sent):
    """Breaches in the answers' places, and in the counts that their receipts gave."""
    merge = records.merges.get(learner, NEVER)
    together, apart = dict(_bounds(records, learner, rows, sent)), {}
    for name in (learner, guest_of(learner)):
        own = [row for row in rows if sent[row.name].answer["learner_id"] == name]
        apart.update(_bounds(records, name, own, sent))
    for row in rows:
        each = sent[row.name]
        least, _, fewest, _ = (together if merge.acknowledged < each.began else apart)[row.name]
        fullest = (together if merge.began < each.acknowledged else apart)[row.name][3]
        most = (together if learner in records.merges else apart)[row.name][1]
        if not least <= row.order_key <= most:
            yield "misplaced"
        for receipt in each.receipts:
            if receipt["status"] == "recorded" and not fewest <= receipt["interactions"] <= fullest:
                yield "miscounted"


def _bounds(records, learner_id, rows, sent):
    """For each answer, its least and greatest order key and count, if these rows were one log."""
    latest = latest_counting = 0
    doubtful = []  # those that did not count at some time
    for place, row in enumerate(rows, 1):
        each = sent[row.name]
        if time := each.answer["timestamp"]:
            least = most = to_micros(datetime.fromisoformat(time))
        else:
            least, most = max(row.received_at, latest_counting), max(row.received_at, latest)
        latest = max(latest, row.order_key)
        if row.correct is None or records.voidings[row.question_id]:
            withdrawal = each.amendments.get("withdrawal", NEVER) if row.correct is None else NEVER
            doubtful.append((withdrawal, row.question_id))
        else:
            latest_counting = max(latest_counting, row.order_key)

        during = began, ended = each.began, each.acknowledged
        fewest = fullest = place
        for withdrawal, question_id in doubtful:
            surely_void, maybe_void = is_void(records, question_id, *during)
            fewest -= maybe_void or withdrawal.began < ended
            fullest -= surely_void or withdrawal.acknowledged < began
        for spell in records.wrong_files[learner_id]:
            fewest += len(spell.answers) * spell.holds(*during)
            fullest += len(spell.answers) * spell.may_hold(*during)
        yield row.name, (least, most, fewest, fullest)


def _versions(swaps, read):
    """The versions that may have been active at some moment of the read."""
    replaced = [ended for _, ended, _ in swaps[1:]] + [np.inf]
    return {
        version
        for (began, _, version), until in zip(swaps, replaced, strict=True)
        if began <= read.ended and read.began <= until
    }


def _wrong(model, reads, tags):
    """How many replies fit none of their histories."""
    tried = [(n, history, reply) for n, (some, reply) in enumerate(reads) for history in some]
    numbers, histories, replies = zip(*tried, strict=True)
    asked = [
        [Question(p["question_id"], tags[p["question_id"]]) for p in reply] for reply in replies
    ]
    expected = model.predict(model.advance([model.initial_state()] * len(tried), histories), asked)
    served = [[p["probability"] for p in reply] for reply in replies]
    fits = np.abs(np.array(served) - np.array(expected)).max(1) <= 1e-4
    return len(reads) - len(set(np.array(numbers)[fits]))
