"""The histories that a learner may have had during a read, given what the clients had done."""

import math
from datetime import datetime
from itertools import product

from models.interface import Interaction
from tests.faults.records import NEVER, account_of


def histories(records, read, log, sent, tags):
    """Each history of the reply's length."""
    learner_id, count = read.content["learner_id"], read.content["interactions"]
    merge, during = records.merges.get(account_of(learner_id), NEVER), (read.began, read.ended)
    logs = [log.content] if merge.began < read.ended else []
    if read.began < merge.acknowledged:
        logs.append([r for r in log.content if sent[r.name].answer["learner_id"] == learner_id])
    # A wrong file's answers are the oldest, and come and go together.
    files = (
        [spell.answers] if spell.holds(*during) else [spell.answers, []]
        for spell in records.wrong_files[learner_id]
        if spell.may_hold(*during)
    )
    for rows, imported in product(logs, product(*files)):
        first = [_step(answer, answer["correct"], tags) for file in imported for answer in file]
        own = [sent[row.name] for row in rows]
        for rest in _of_length(records, count - len(first), read, log, rows, own):
            yield first + [_step(answer, correct, tags, at) for answer, correct, at in rest]


def possible_results(records, sent, seen):
    """Those that a stored answer may have had at some moment of `seen`. None is a withdrawal."""
    withdrawal = sent.amendments.get("withdrawal", NEVER)
    if withdrawal.acknowledged < seen.began:
        return {None}
    first = sent.answer["correct"]
    writes = [(sent, first), (sent.amendments.get("regrade", NEVER), not first)]
    regrades = records.regrades[sent.answer["question_id"]]
    writes += [(each, each.correct) for each in regrades if each.acknowledged > sent.began]
    # A write has been replaced if another began after it, found the answer, and is done.
    replaced_by = max(
        (w.began for w, _ in writes if w.began > sent.acknowledged and w.acknowledged < seen.began),
        default=-math.inf,
    )
    results = {r for w, r in writes if w.began < seen.ended and w.acknowledged > replaced_by}
    return results | {None} if withdrawal.began < seen.ended else results


def is_void(records, question_id, began, ended):
    """Whether the question surely was void all that time, and whether it may have been at all."""
    spells = records.voidings[question_id]
    return any(s.holds(began, ended) for s in spells), any(s.may_hold(began, ended) for s in spells)


def _of_length(records, count, read, log, rows, own):
    if log.ended < read.began:
        # The log shows what became of every write whose outcome was unknown.
        least, most = len(rows), len(rows)
        choices = [[None if row.void else row.correct] for row in rows]
    else:
        least = max((n for n, e in enumerate(own, 1) if e.acknowledged < read.began), default=0)
        most = next((n for n, e in enumerate(own) if e.began > read.ended), len(own))
        choices = [_counted(records, *pair, read) for pair in zip(own[:most], rows, strict=False)]
    for results in product(*choices):
        counting = [n for n, result in enumerate(results) if result is not None]
        if least <= most and sum(n < least for n in counting) <= count <= len(counting):
            for order in _orders(counting[:count], rows, own):
                yield [(own[n].answer, results[n], rows[n].received_at / 1e6) for n in order]


def _counted(records, sent, row, read):
    """The results that an answer may have counted with. None is for not counting."""
    results = possible_results(records, sent, read)
    # An amendment that the log does not show had not happened earlier either.
    if row.correct is not None:
        results.discard(None)
    if row.correct == sent.answer["correct"] and not records.regrades[row.question_id]:
        results.discard(not row.correct)
    surely, maybe = is_void(records, row.question_id, read.began, read.ended)
    return {None} if surely else results | {None} if maybe else results


def _orders(counting, rows, own):
    """An untimed answer may keep the place that one withdrawn since gave it, or lose it."""

    def keys(among):
        latest, found = 0, {}
        for n in among:
            timed = own[n].answer["timestamp"]
            found[n] = rows[n].order_key if timed else max(rows[n].received_at, latest)
            latest = max(latest, found[n])
        return found

    each_way = (keys(counting), keys(range(len(rows))), [row.order_key for row in rows])
    return {tuple(sorted(counting, key=way.__getitem__)) for way in each_way}


def _step(answer, correct, tags, received=None):
    time = answer["timestamp"] and datetime.fromisoformat(answer["timestamp"]).timestamp()
    question_id = answer["question_id"]
    return Interaction(question_id, tags[question_id], bool(correct), time, received=received)
