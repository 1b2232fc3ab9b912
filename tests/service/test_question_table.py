"""`ktserve questions`, and the learning curves of a benchmark. The answers are simulated."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from app.cli.main import cli
from models.interface import Question
from models.kinds import DEFAULT_MODEL
from models.live.estimates import Estimates
from models.live.model import Live
from models.runtime.bundle_model import load_model
from tests.support.imports import run
from training.evaluation.benchmark.curves import learning_curve
from training.evaluation.question_table import question_table


def table(*arguments):
    done = CliRunner().invoke(cli, ["questions", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return pl.read_csv(done.stdout_bytes)


def test_a_bundles_curves_start_from_a_new_learners_chance(bundle_of):
    model = load_model(bundle := bundle_of(DEFAULT_MODEL))
    found, asked = table(bundle), model.questions()
    (chances,) = model.predict([model.initial_state()], [asked])
    assert found["question_id"].to_list() == [each.id for each in asked]
    assert found["chance_1"].to_list() == pytest.approx(chances, abs=1e-4)
    assert (1 / (1 + found["difficulty"].exp())).to_list() == pytest.approx(chances, abs=1e-4)
    assert not found["chance_10"].equals(found["chance_1"])


@pytest.mark.parametrize("live", [False, True])
def test_a_curve_is_the_same_whatever_other_skills_the_table_has(bundle_of, live):
    model = load_model(bundle_of(DEFAULT_MODEL))
    model = Live(model, Estimates.empty(model.version)) if live else model
    asked = [*model.questions(), *(Question(f"new {n}", ("Large",)) for n in range(1001))]
    whole = question_table(model, asked)
    for skills in {asked[0].skills, asked[-1].skills, model.questions()[-1].skills}:
        alone = question_table(model, [each for each in asked if each.skills == skills])
        assert_frame_equal(whole.join(alone, "question_id", "semi"), alone, abs_tol=2e-4)


def test_a_course_gives_what_it_has_learned_and_no_formula(tmp_path):
    assert table().is_empty()
    rows = [f"l{n},{row}" for n in range(30) for row in ("easy,1,Sums", "=hard,0,Sums|Signs")]
    (tmp_path / "log.csv").write_text("\n".join(["learner_id,question_id,correct,skills", *rows]))
    run("import", tmp_path / "log.csv")
    found = table().sort("difficulty")
    assert found.select("question_id", "skills").rows() == [
        ("easy", "Sums"),
        ("'=hard", "Signs|Sums"),
    ]
    assert found["difficulty"][0] < -1 < 1 < found["difficulty"][1]


def test_a_learning_curve_counts_first_attempts_on_each_skill():
    history = [
        (["a"], True, False, 0.2),
        (["a"], False, True, 0.9),
        ([], True, True, 0.9),
        (["a", "b"], True, True, 0.6),
    ]
    names = ["learner", "skills", "first_attempt", "correct", "probability"]
    rows = pl.DataFrame([(n, *row) for n in range(30) for row in history], names, orient="row")
    assert learning_curve(rows).rows() == [
        (1, 0.5, pytest.approx(0.4), 60),
        (2, 1.0, pytest.approx(0.6), 30),
    ]
