import pytest

from models.kinds import DEFAULT_MODEL
from tests.faults.run import run


@pytest.fixture
def paths(bundle_of):
    return [bundle_of(DEFAULT_MODEL)]


@pytest.mark.usefixtures("postgres_server", "redis_server")
def test_every_kind_of_fault_leaves_every_answer_and_read_right(paths):
    result = run(paths, answers=4000, faults=9, seed=1)
    assert len(result["faults"]) == 9
    assert all(result[kind] for kind in ("regrades", "withdrawals", "erasures", "imports"))
    assert all(result[kind] for kind in ("undos", "merges", "voidings", "question regrades"))
    assert result["breaches"] == {}


def test_killing_the_embedded_set_up_does_too(paths):
    assert run(paths, answers=2000, faults=4, seed=1, embedded=True)["breaches"] == {}


@pytest.mark.usefixtures("postgres_server", "redis_server")
def test_without_the_check_against_sql_predictions_go_wrong(paths):
    result = run(paths, answers=2000, faults=0, seed=1, unchecked=True)
    assert set(result["breaches"]) == {"wrong prediction"}
