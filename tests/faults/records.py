"""What the clients sent and saw. Times are from one monotonic clock."""

import math
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field


@dataclass
class Write:
    """It takes effect between these two times. Unless acknowledged, it may never do so."""

    began: float = field(default_factory=time.monotonic)
    acknowledged: float = math.inf

    def acknowledge(self):
        self.acknowledged = min(self.acknowledged, time.monotonic())


NEVER = Write(began=math.inf)


@dataclass(kw_only=True)
class Sent(Write):
    """An answer. It is regraded once at most, to the other result, and withdrawn once at most."""

    answer: dict
    receipts: list = field(default_factory=list)
    amendments: dict[str, Write] = field(default_factory=dict)

    @property
    def name(self):
        """Its event id, if it has one. Without one, the metadata still tells it in the log."""
        return self.answer["metadata"]["name"]


@dataclass
class Seen:
    """A reply with predictions, or the rows that SQL held."""

    began: float
    ended: float
    content: dict | list


@dataclass(kw_only=True)
class Erasure(Write):
    """From its first try to its acknowledgement. A learner is erased once at most."""

    log_before: Seen


@dataclass(kw_only=True)
class Regrade(Write):
    """Of all the answers that a question has by then."""

    correct: bool


@dataclass(kw_only=True)
class Spell(Write):
    """A write that another takes back: a question's voiding, or the import of a wrong file."""

    undo: Write = field(default_factory=lambda: NEVER)
    answers: list = field(default_factory=list)  # those of the file, for one learner

    def may_hold(self, began, ended):
        return self.began < ended and began < self.undo.acknowledged

    def holds(self, began, ended):
        return self.acknowledged < began and ended < self.undo.began


def guest_of(learner):
    return "g" + learner[1:]


def account_of(learner_id):
    return "l" + learner_id[1:]


class Records:
    def __init__(self):
        self.answers = 0
        self.sent = defaultdict(list)  # by learner, with their guest's
        self.erasures = {}  # by learner
        self.merges = {}  # by learner, of their guest into them
        self.wrong_files = defaultdict(list)  # by learner
        self.voidings = defaultdict(list)  # by question
        self.regrades = defaultdict(list)  # by question
        self.undos = 0
        self.reads = []
        self.refusals = []  # when each refused request began and ended
        self.imports = []  # each file's number of rows, and the reply

    def counts(self):
        sent = [each for own in self.sent.values() for each in own]
        amendments = Counter(kind for each in sent for kind in each.amendments)
        writes = [write for each in sent for write in (each, *each.amendments.values())]
        return {
            "answers": len(sent),
            "regrades": amendments["regrade"],
            "withdrawals": amendments["withdrawal"],
            "erasures": len(self.erasures),
            "imports": len(self.imports),
            "undos": self.undos,
            "merges": len(self.merges),
            "voidings": sum(map(len, self.voidings.values())),
            "question regrades": sum(map(len, self.regrades.values())),
            "never acknowledged": sum(write.acknowledged == math.inf for write in writes),
            "reads": len(self.reads),
            "refusals": len(self.refusals),
        }
