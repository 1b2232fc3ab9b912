"""The client with an LMS's roster."""

from app.lti import roster
from tests.support.lms import school


def test_the_listed_pairs_are_merged_as_they_come(connect, service, embedded, monkeypatch):
    monkeypatch.setattr(roster, "PATIENCE_SECONDS", 60)
    client = connect(service)
    for learner_id in ("11", "ada@school.example"):
        client.record(learner_id, "q1", True)
    embedded.base_url = "https://kt.example"
    with school() as lms:
        lms.add_tool(embedded)
        client.register_lms(**lms.registration(), id_claim="sub")
        lms.launch(embedded, "7a", "2")

    assert client.merge_pairs(client.pairs()["pairs"]) == {"merged": 1}
    assert len(list(client.answers("11"))) == 2
    assert client.pairs() == {"pairs": []}
