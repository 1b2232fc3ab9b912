import json
import re
from dataclasses import replace
from html import escape
from pathlib import Path

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from app.cli.main import cli
from ingest.files import read_log
from models.bundle import read_manifest, read_questions
from models.errors import UserError
from models.runtime.bundle_model import load_model
from tests.support.files import write_log
from training.evaluation.benchmark.run import run_benchmark
from training.evaluation.benchmark.store import check_replaceable
from training.evaluation.evaluate import predict_log
from training.evaluation.study import Study
from training.evaluation.variants import make_variants
from training.train import train_on_split

BASE = "qdkt:penalty=0,fasttext=false"
STARTER = ("--model", "starter")


def run(*arguments):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def benchmark(*arguments):
    return json.loads(run("benchmark", *arguments, "--json").stdout)


def predictions_of(out, round_):
    return pl.read_parquet(out / round_["folder"] / "predictions.parquet")


@pytest.fixture
def file(course, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    answers = course.answers.with_columns(fold=pl.col("learner_id").rle_id() % 4 + 1)
    return write_log(replace(course, answers=answers), tmp_path / "log.csv")


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("training.evaluation.benchmark.report.write_report", lambda out: out)


def test_one_models_figures_are_at_the_top_and_the_folder_is_named(file):
    result = run("benchmark", file, *STARTER, "--json")
    results, out = json.loads(result.stdout), Path("results/log")
    assert str(out / "report.html") in result.stderr
    assert json.loads((out / "results.json").read_text()) == results
    stored = [predictions_of(out, each) for each in results["rounds"]]
    aucs = pl.Series([roc_auc_score(each["correct"], each["probability"]) for each in stored])
    assert (results["auc"], results["spread"]["auc"]) == pytest.approx((aucs.mean(), aucs.std()))
    assert results["folds"] == [1, 2, 3, 4]
    assert results["answers"] == len(pl.read_csv(file))
    check_replaceable(out)


def test_variants_are_trained_as_told_and_compared_in_one_report(file, tmp_path):
    file = file.rename("<i>log & $x_$.csv")
    models = ("--model", BASE, "--model", "qdkt:epochs=1", *STARTER)
    options = ("--set", "epochs=2", "--set", "units=8", "--fold", 4, "--seed", 3, "--out", "out")
    results = benchmark(file, *models, *options)
    base, short, starter = results["models"]
    assert "auc" not in results
    assert [each["rounds"][0]["epochs_run"] for each in (base, short, starter)] == [2, 1, 0]
    assert base["rounds"][0]["training_seconds"] > 0

    log, fold, bundle = read_log(file), pl.col("fold"), tmp_path / "bundle"
    parts = log.filter(fold.is_in([2, 3])), log.filter(fold == 1)
    settings = {"penalty": 0, "fasttext": False, "epochs": 2, "units": 8}
    train_on_split(*parts, bundle, model="qdkt", settings=settings, seed=3)
    expected = predict_log(load_model(bundle), log.filter(fold == 4))
    found = predictions_of(Path("out"), base["rounds"][0])["probability"]
    assert found.to_numpy() == pytest.approx(expected, abs=1e-6)

    page = Path("out/report.html").read_text("utf-8")
    assert escape(file.name) in page
    assert "<i>" not in page
    best = max(each["auc"] for each in results["models"])
    assert f'<td class="best">{best:.4f}' in page
    assert not re.search("src=|href=", page)
    charts = re.findall(r"<figure>.*?</figure>", page, re.DOTALL)
    assert len(charts) == 10
    assert all("<circle" in chart for chart in charts)
    assert BASE in charts[0]


def test_a_window_starts_the_state_afresh_and_keeps_the_learners(file, no_report):
    whole, cut = (
        predictions_of(Path("results/log"), benchmark(file, *STARTER, *options)["rounds"][0])
        for options in (["--fold", 1], ["--fold", 1, "--window", 10])
    )
    assert cut["history"].equals(whole["history"] % 10)
    assert set(cut.filter(history=0)["probability"]) == {0.5}
    assert cut.drop("history", "probability").equals(whole.drop("history", "probability"))


def test_an_interrupted_run_resumes_and_a_damaged_round_is_run_again(file, tmp_path):
    scored = []

    def run_all(stop_at=None):
        def progress(step):
            if len(scored) == stop_at:
                raise KeyboardInterrupt
            scored.append(step)

        variants = make_variants({"starter": ("starter", {})}, {})
        return run_benchmark(Study(file), variants, tmp_path / "out", progress=progress)

    with pytest.raises(KeyboardInterrupt):
        run_all(stop_at=2)
    results = run_all()
    assert len(scored) == 4
    (tmp_path / "out" / results["rounds"][0]["folder"] / "predictions.parquet").write_bytes(b"PAR")
    assert run_all() == results
    assert len(scored) == 5


def test_a_changed_input_is_never_answered_from_an_old_result(file, no_report):
    def folder(file, *options):
        return benchmark(file, "--fold", 1, "--out", "out", *options)["rounds"][0]["folder"]

    rows = pl.read_csv(file, infer_schema=False)
    rows.write_csv("respelled.csv", separator=";")
    rows.head(-1).write_csv("shorter.csv")
    Path("bank.csv").write_text(f"question_id,text\n{rows['question_id'][0]},Why?\n")
    first = folder(file, *STARTER)
    assert folder("respelled.csv", *STARTER) == first
    changes = [
        ["--seed", 1],
        ["--window", 9],
        ["--first-attempts"],
        ["--skills-as-questions"],
        ["--questions", "bank.csv"],
    ]
    others = [folder(file, *STARTER, *change) for change in changes]
    others.append(folder("shorter.csv", *STARTER))
    others += [folder(file, "--model", f"{BASE},epochs=1,units={units}") for units in (2, 3)]
    assert len({first, *others}) == 1 + len(others)


def test_a_tiny_log_of_right_answers_without_tags_or_folds_gets_a_report(file):
    file.write_text("learner_id,question_id,correct\n" + "".join(f"{x},q,1\n" for x in "abcde"))
    table = run("benchmark", file, *STARTER).stdout
    assert re.search(r"Accuracy +1\.0000 ± 0\.0000", table)
    assert re.search(r"Direction +not defined", table)
    assert "<td>\N{EN DASH}</td>" in Path("results/log/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "qdtk"], "no model 'qdtk'. Choose from starter, "),
        (["--model", "qdkt:penalty"], "NAME=VALUE"),
        (["--model", "qdkt:penalty=-1"], "'penalty' of qdkt is wrong"),
        (["--model", "starter:epochs=1"], "starter has no settings"),
        (["--model", "qdkt", "--set", "epoch=1"], "No model given has a setting 'epoch'"),
        (["--fold", 1, "--fold", 9], "no fold 9"),
        (["--out", "log.csv"], "Cannot write"),
    ],
)
def test_a_slip_is_named_before_any_training(file, arguments, message):
    with pytest.raises(UserError, match=message):
        run("benchmark", file, *arguments)
    assert not Path("results").exists()


@pytest.mark.parametrize("name", ["results.json", "report.html"])
def test_a_users_file_of_the_same_name_is_kept(file, name):
    Path(name).write_text('{"models": []}')
    with pytest.raises(UserError, match="would overwrite"):
        run("benchmark", file, *STARTER, "--out", ".")
    assert Path(name).read_text() == '{"models": []}'
    assert not Path("rounds").exists()


def test_train_and_evaluate_take_first_attempts_and_a_bank(file):
    rows = pl.read_csv(file, infer_schema=False)
    rows.select(pl.col("question_id").unique(), skills=pl.lit("new")).write_csv("bank.csv")
    firsts = rows.unique(["learner_id", "question_id"], keep="first", maintain_order=True)
    firsts.with_columns(skills=pl.lit("new")).write_csv("firsts.csv")
    options = ("--first-attempts", "--questions", "bank.csv")
    quick = ("--model", "qdkt", "--set", "epochs=1", "--set", "fasttext=false")
    run("train", file, *quick, "--out", "a", *options)
    run("train", "firsts.csv", *quick, "--out", "b")
    assert read_manifest(Path("a")).version == read_manifest(Path("b")).version
    assert {question.skills for question in read_questions(Path("a"))} == {("new",)}
    scored = json.loads(run("evaluate", "a", file, "--json", "--all-learners", *options).stdout)
    assert scored["answers"] == len(firsts) < len(rows)
