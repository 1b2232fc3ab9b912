import pytest

from tests.support.requests import answer, ok, post, read
from tests.support.servers import wait_until

ODD_IDS = ["100%", "%b", "%s,%%", 'a"]}', "\\u0000", "é,"]


def shown(client, learner="l1", **params):
    found = read(client, learner, **params)["predictions"]
    return {each.pop("question_id"): each for each in found}


@pytest.mark.usefixtures("model")
def test_a_page_equals_the_named_questions_whatever_changed_before(embedded, course):
    trained = course.questions["question_id"][0]
    changes = [
        [{"question_id": name} for name in ODD_IDS],
        [{"question_id": "100%", "skills": course.questions["skills"][0].to_list()}],
        [{"question_id": trained, "skills": ["other"]}, {"question_id": "last"}],
    ]
    post(embedded, [answer("l1", trained, correct=True) for _ in range(3)])
    wait_until(lambda: read(embedded)["estimates"], "estimates that then stay as they are")
    for change in changes:
        ok(embedded.put("/questions", json=change))
        for learner in ("l1", "nobody"):
            page = shown(embedded, learner)
            assert {each["question_id"] for each in change} <= page.keys()
            named = shown(embedded, learner, question_id=list(page))
            for name, each in page.items():
                assert each == pytest.approx(named[name], abs=1e-5)
                assert each["known"] == (name not in [*ODD_IDS, "last"])
