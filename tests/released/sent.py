"""What was sent to the frozen databases, so that the test can send it again. All of it is made up.

The fixtures hold what these values were then: changing one here changes nothing there.
"""

import random
import uuid
from datetime import UTC, datetime, timedelta

# Every id with an awkward spelling starts so, which lets the tests tell those facts from the rest.
ODD = "odd-"
DECOMPOSED_LEARNER = "odd-Zoe\u0308"
DECOMPOSED_QUESTION = "odd-cafe\u0301"  # The bundles were trained on this and its skill.
DECOMPOSED_SKILL = "odd-ge\u0301o"
DECOMPOSED_GROUP = "odd-sixie\u0300me"
DECOMPOSED_EVENT = "odd-e\u0301preuve"
DECOMPOSED_ERASED = "odd-Rene\u0301"
LEARNER_BOTH_WAYS = ("odd-Jos\u00e9", "odd-Jose\u0301")
QUESTION_BOTH_WAYS = ("odd-th\u00e8me", "odd-the\u0300me")
UPPER_CASE_MAILBOX = "odd-Ann@SCHOOL.Example"

HOME_PAGE = "https://lms.example"
XAPI_HEADERS = {"X-Experience-API-Version": "1.0.3"}


def at(minutes):
    return (datetime(2025, 3, 3, 9, tzinfo=UTC) + timedelta(minutes=minutes)).isoformat()


def answer(learner, event, question, correct, minutes=None, **more):
    sent = {"learner_id": learner, "question_id": question, "correct": correct, **more}
    sent |= {} if event is None else {"event_id": event}
    return sent | ({} if minutes is None else {"timestamp": at(minutes)})


def statement_id(number):
    return str(uuid.UUID(int=number, version=4))


def account(name):
    return {"account": {"homePage": HOME_PAGE, "name": name}}


def statement(number, actor, item, success, minutes=None):
    definition = {"description": {"en": f"Item {item}?"}}
    sent = {
        "actor": actor,
        "verb": {"id": "http://adlnet.gov/expapi/verbs/answered"},
        "object": {"id": f"{HOME_PAGE}/item/{item}", "definition": definition},
        "result": {"success": success},
    }
    sent |= {} if number is None else {"id": statement_id(number)}
    return sent | ({} if minutes is None else {"timestamp": at(minutes)})


def voiding(number, target):
    return {
        "id": statement_id(number),
        "actor": account("teacher"),
        "verb": {"id": "http://adlnet.gov/expapi/verbs/voided"},
        "object": {"objectType": "StatementRef", "id": statement_id(target)},
    }


ANSWERS = [
    answer("ada", "a1", "q0", True, 0, metadata={"hints": 2, "note": "½ ✓"}),
    answer("ada", "a2", "q1", False, 10.0021, skills=["s1"]),
    answer("ada", "late", "q2", True, 5),
    answer("ada", "regraded", "q3", False, 20),
    answer("ada", "withdrawn", "q4", True, 30, metadata={"device": "tablet"}),
    answer("ada", "old-tags", "retagged", True, 3000, skills=["s1", "s2"]),
    answer("ben", "b1", "q0", False),
    answer("ben", "b2", "q7", True, metadata={"attempt": [1, None]}),
    answer("ben", "regraded", "retired", True),
    answer("ben", "withdrawn", "untagged", False),
    answer("https://lms.example/u/学生 7", "1/2", "q5", True, 1),
    answer("https://lms.example/u/学生 7", "2/2", "untagged", False),
    answer("ahead", "before", "q0", True, 0),
    answer("ahead-then-untimed", "before", "q0", True, 0),
    answer("erased-http", "e1", "q0", True, 0),
    answer("erased-http", "e2", "q1", False),
    answer("came-back", "first-life", "q0", True, 0),
]
# Sent after the retagging, the erasures and the withdrawals.
LATER_ANSWERS = [
    answer("ada", "new-tags", "retagged", False, 3010),
    answer("came-back", "second-life", "q1", False, 60),
    answer("ahead-then-untimed", "after", "q2", False),
]
# Only an erasure makes these recognisable.
ERASED_WITHOUT_ID = answer("erased-http", None, "q2", True, 7)

STATEMENTS = [
    voiding(101, target=4),
    voiding(102, target=9),
    statement(1, account("42"), 1, True, 0),
    statement(2, account("42"), 2, False),
    statement(3, account("42"), 2, True, 5),
    statement(4, account("42"), 1, False, 6),
    voiding(103, target=3),
    statement(5, account("43"), 1, False, 1),
    statement(6, {"mbox": "mailto:cy@school.example"}, 1, True, 2),
    statement(7, account("erased-xapi"), 1, True, 3),
    statement(8, account("erased-xapi"), 2, False),
]
# Its voiding is stored, and it never came.
VOIDED_BEFOREHAND = statement(9, account("43"), 2, True, 9)

ODD_ANSWERS = [
    answer(DECOMPOSED_LEARNER, DECOMPOSED_EVENT, DECOMPOSED_QUESTION, True, 0),
    answer(DECOMPOSED_LEARNER, "z2", "odd-tagged", False, skills=[DECOMPOSED_SKILL]),
    answer(LEARNER_BOTH_WAYS[0], "j1", QUESTION_BOTH_WAYS[0], True, 0, skills=["s0"]),
    answer(LEARNER_BOTH_WAYS[1], "j2", QUESTION_BOTH_WAYS[1], False, 1, skills=["s1"]),
    answer(LEARNER_BOTH_WAYS[0], "j3", "q0", False, 2),
    answer(LEARNER_BOTH_WAYS[0], "under-both", "q1", True, 3),
    answer(LEARNER_BOTH_WAYS[1], "under-both", "q1", True, 3),
    answer(DECOMPOSED_ERASED, "r1", DECOMPOSED_QUESTION, True, 0),
    answer(DECOMPOSED_ERASED, DECOMPOSED_EVENT, "q0", False),
]
ODD_STATEMENT = statement(20, {"mbox": f"mailto:{UPPER_CASE_MAILBOX}"}, 1, True, 4)
ODD_FILE = f"""learner_id,question_id,correct,timestamp
odd-Noe\u0308l,{DECOMPOSED_QUESTION},1,{at(0)}
odd-Noe\u0308l,q0,0,{at(1)}
"""

UNTIMED_FILE = """learner_id,question_id,correct
dee,q0,1
dee,q1,0
dee,q1,0
erased-untimed,q2,1
erased-untimed,q3,0
"""
EXTENDED_FILE = UNTIMED_FILE + "dee,q4,1\neve,q0,0\n"


def timed_file():
    """Enough simulated learners for a retraining job, and rows with and without ids."""
    chance = random.Random(1)
    rows = [
        "learner_id,question_id,correct,timestamp,event_id",
        f"fay,q0,1,{at(0)},f1",
        f"fay,q1,0,{at(1)},",
        f"fay,q1,0,{at(1)},",
        f"erased-timed,q0,1,{at(0)},",
        f"erased-timed,q1,0,{at(1)},t2",
    ]
    for learner in range(20):
        for step in range(8):
            right = int(chance.random() < 0.8 - step / 16)
            rows.append(f"sim{learner},q{step},{right},{at(learner + 30 * step)},")
    return "\n".join(rows) + "\n"


# One history for the bundles, longer than an attention window, with unknown questions in it.
HISTORY = [
    answer("timed", f"h{n}", question, n % 3 != 1, n**3, **more)
    for n, (question, more) in enumerate(
        [(f"q{n % 8}", {}) for n in range(11)]
        + [("new-tagged", {"skills": ["s1"]}), ("new-untagged", {}), (DECOMPOSED_QUESTION, {})]
    )
] + [answer("untimed", f"h{n}", f"q{n}", n % 2 == 0) for n in range(4)]

# From here on, what 0.2.0 added.
EXTRAS_HISTORY = [
    answer("extras", f"h{n}", f"q{n}", n == 4, n, score=n / 4, duration_seconds=5.5 * n, hints=n)
    for n in range(5)
]
# `ada` and her event ids are in `default` too, with other content.
COURSE_ANSWERS = [
    answer("ada", "a1", "q1", False, 0, score=0.5, duration_seconds=14.25, hints=2),
    answer("ada", "regraded", "q2", False, 1, score=0.25),
    answer("ada", "withdrawn", "q3", True, 2),
    answer("ada", "untimed", "untrained", True, skills=["s1"]),
    answer("erased", "e1", "q0", True, 0),
    answer("erased", "e2", "q1", False),
]
# Enough for checkpoints, in steps that pass two of them.
LONG_HISTORY = [answer("long", f"n{n}", f"q{n % 8}", n % 5 > 1, 40 * n) for n in range(210)]
# Its results are out of four, and its times have no zone.
MARKS_FILE = """learner_id,question_id,score,timestamp,duration_seconds,hints
gil,q0,4,2025-03-03 09:00:00,12,0
gil,q1,2,2025-03-03 09:05:00,30.5,1
hal,q0,1,2025-03-03 09:00:00,,
"""
MARKS_OPTIONS = {"max_score": 4, "pass_mark": 0.5, "timezone": "Europe/Paris"}
MOVED_PAGE, OTHER_PAGE = "https://moved.example", "https://other.example"
PLATFORM_STATEMENTS = [
    statement(200 + n, {"account": {"homePage": page, "name": name}}, n % 2, n % 3 > 0, n)
    for n, (page, name) in enumerate(
        [(HOME_PAGE, "0"), (OTHER_PAGE, "0"), *((MOVED_PAGE, str(n)) for n in range(25))]
    )
]


def course_file():
    """Enough simulated learners for a retraining that compares two models."""
    chance = random.Random(2)
    rows = [
        f"sim{learner},q{step % 8},{int(chance.random() < 0.85 - step % 8 / 10)},{at(step)}"
        for learner in range(50)
        for step in range(12)
    ]
    return "\n".join(["learner_id,question_id,correct,timestamp", *rows, ""])


# From here on, what 0.3.0 added.

MISTAKEN_FILE = "learner_id,question_id,correct,event_id\nada,mistaken,0,m1\nstranger,q0,1,m2\n"
GUESTS_ANSWERS = [
    answer(learner, f"{learner}-{n}", f"q{n}", n != 2, timestamp=at(900 + 7 * n + len(learner)))
    for learner in ("ada", "guest", "erased", "erased-guest")
    for n in range(4)
]
