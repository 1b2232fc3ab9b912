import json

import numpy as np
import pytest

from app.api.bodies import to_json
from app.inference.predictions import GAP, PreparedPart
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


@pytest.mark.parametrize("chances", [[], [0, 1, 0.5, 3e-9, 0.0001, 0.99999994, 0.12345678]])
def test_a_filled_page_is_json_with_each_probability_strictly_between_0_and_1(chances):
    chances = np.array(chances, np.float32)
    template = to_json([["\0é", GAP] for _ in chances])
    found = [each for _, each in json.loads(PreparedPart.of(None, template, None).filled(chances))]
    assert found == pytest.approx(chances.tolist(), abs=1.1e-8)
    assert all(0 < each < 1 for each in found)
