"""Calibrations, from simulated classes."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from benchmarks.simulated_mastery import CLASSES, coverage, guessers_mastering, simulate
from ingest.log import Log
from models.mastery import fit
from models.mastery.attempt import Attempt
from models.mastery.belief import Constants, logit
from models.mastery.calibration import Calibration
from models.mastery.fit import Bank, Item, calibrate
from models.mastery.record import MasteryRecord
from training.evaluation.backtest.mastery import cases, check_mastery, figures


@pytest.fixture(scope="module")
def course():
    return simulate(160, *CLASSES["learning"])


def test_the_interval_holds_nine_true_chances_in_ten(course):
    assert 0.85 < coverage(*course) < 0.96


def test_fitted_constants_mend_what_the_defaults_get_wrong():
    items, histories, _ = simulate(120, 1.2, 0.25, 0.1)
    fitted = calibrate(histories[:80], items)
    unfitted = Calibration(Constants(), fitted.course, fitted.skills, fitted.keys, fitted.questions)
    good, poor = (
        figures([case for own in histories[80:] for case in cases(own, Bank(items), each)])
        for each in (fitted, unfitted)
    )
    assert good["error"] < 0.03 < poor["error"]
    assert good["log_loss"] < poor["log_loss"]


def test_a_few_more_learners_change_few_statuses(course):
    items, histories, _ = course
    bank, found = Bank(items), []
    for size in 145, 160:
        empty = MasteryRecord.empty(calibrate(histories[:size], items))
        records = [empty.after(own, bank) for own in histories[:100]]
        found.append([s.status for each in records for s in each.skills(each.practised, bank)])
    assert np.not_equal(*found).mean() <= 0.03


def test_the_order_of_learners_and_questions_does_not_matter(course, monkeypatch):
    monkeypatch.setattr(fit, "_SAMPLE_ANSWERS", 3000)
    items, histories, _ = course
    forward = calibrate(histories, items)
    assert forward.constants != Constants()
    assert bytes(calibrate(histories[::-1], dict(reversed(items.items())))) == bytes(forward)


def test_a_calibration_is_the_same_through_bytes(course):
    items, histories, _ = course
    for calibration in Calibration(), calibrate(histories[:20], items | {"x": Item(("a\nb",))}):
        copy = Calibration.from_bytes(bytes(calibration))
        records = (
            MasteryRecord.empty(c).after(histories[0], Bank(items)) for c in (calibration, copy)
        )
        assert len(set(map(bytes, records))) == 1
        assert bytes(copy) == bytes(calibration)


@pytest.mark.parametrize("honest_right", [0.7, 0.95])
def test_guessers_rarely_master_a_true_or_false_skill(honest_right):
    assert guessers_mastering(2, honest_right, guessers=400) <= 0.05


def test_right_answers_count_for_less_the_fewer_options_there_are():
    def mastery(options):
        items = {str(n): Item(("A",), options=options) for n in range(20)}
        right = [Attempt(str(n), True, 0) for n in range(5)]
        record = MasteryRecord.empty(calibrate([], items)).after(right, Bank(items))
        return record.skill("A", Bank(items)).mastery

    assert mastery(2) < mastery(4) < mastery(None)


@pytest.mark.parametrize("options", [None, 4])
def test_a_given_difficulty_holds_until_answers_tell_otherwise(options):
    items = {"q": Item(("A",), logit(0.6), options), "other": Item(("A",))}
    known, guess = (
        1 / (1 + np.exp(calibrate([], items).difficulty("q", ["A"]))),
        1 / (options or np.inf),
    )
    assert guess + (1 - guess) * known == pytest.approx(0.4, abs=1e-3)
    histories = [[Attempt("q", n % 10 > 0, 0), Attempt("other", n % 2 > 0, 0)] for n in range(200)]
    assert calibrate(histories, items).difficulty("q", ["A"]) < -1


@pytest.mark.parametrize("correct", [True, False])
def test_a_log_with_one_result_throughout_is_calibrated(correct):
    items = {str(n): Item(("A",), (-1) ** n * np.inf if n < 2 else None) for n in range(30)}
    history = [Attempt(name, correct, 0) for name in [*items, "gone"]]
    record = MasteryRecord.empty(calibrate([history] * 30 + [[]], items))
    skill = record.after(history[:-1], Bank(items)).skill("A", Bank(items))
    assert skill.status == ("mastered" if correct else "struggling")


def test_a_course_of_one_learner_is_calibrated_too():
    right = np.random.default_rng(0).random(800) < 0.2
    rows = {"learner_id": "ada", "question_id": list(map(str, range(800))), "correct": right}
    found = check_mastery(Log.from_rows(pl.DataFrame(rows)))
    assert (found["cases"], abs(found["bias"]) < 0.04) == (400, True)


def test_cards_that_are_remembered_do_not_make_new_ones_look_easy():
    random, history = np.random.default_rng(0), []
    for n in range(300):
        history.append(Attempt(str(n), random.random() < 0.3, 0))
        history += [Attempt(str(old), random.random() < 0.8, 0) for old in random.choice(n + 1, 4)]
    items = {str(n): Item() for n in range(300)}
    assert calibrate([history], items).constants.familiarity > 1


def test_all_of_a_long_history_shapes_the_constants():
    """At first the learner only goes round three cards, which says nothing of new ones."""
    random = np.random.default_rng(0)
    history = [Attempt(str(n % 3), True, 0) for n in range(2500)]
    for n in range(3, 500):
        history.append(Attempt(str(n), random.random() < 0.3, 0))
        history += [Attempt(str(old), random.random() < 0.8, 0) for old in random.choice(n + 1, 4)]
    items = {str(n): Item() for n in range(500)}
    found = figures(list(cases(history, Bank(items), calibrate([history], items))))
    assert abs(found["bias"]) < 0.04


@pytest.mark.parametrize("between_skills", [0, 2])
def test_a_class_in_step_is_told_its_chance_on_the_next_quiz(between_skills):
    """Three questions of each skill have been asked so far."""
    random = np.random.default_rng(0)
    usual = random.normal(0, between_skills, (30, 1))
    difficulty = usual + random.normal(0, 1.3, (30, 200))
    items = {f"{s}-{q}": Item((str(s),)) for s in range(30) for q in range(3)}
    chances = 1 / (1 + np.exp(difficulty - random.normal(0, 0.8, (25, 1, 1))))
    results = random.random((25, 90)) < chances[:, :, :3].reshape(25, -1)
    histories = [
        [Attempt(*pair, 0) for pair in zip(items, own, strict=True)] for own in results.tolist()
    ]
    empty, bank = MasteryRecord.empty(calibrate(histories, items)), Bank(items)
    found = [
        [skill.mastery for skill in empty.after(own, bank).skills(map(str, range(30)), bank)]
        for own in histories
    ]
    gaps = (found - chances.mean(2)).mean(0)
    assert np.sqrt(np.mean(gaps**2)) < 0.105


def test_the_only_learner_of_a_skill_does_not_make_it_easy():
    items = {f"{skill}{n}": Item((skill,)) for skill in "AB" for n in range(10)}
    others = [[Attempt(f"A{n}", (n + k) % 2 > 0, 0) for n in range(10)] for k in range(20)]
    found = [
        calibrate([*others, [Attempt(f"B{n}", correct, 0) for n in range(10)]], items).typical("B")
        for correct in (True, False)
    ]
    assert found[0] == found[1]


def test_it_needs_no_library_for_training():
    code = "import sys, models.mastery.fit; assert not {'scipy', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
