"""Live estimates over a model, on simulated answers."""

import numpy as np
import pytest

from models.interface import Interaction, Question
from models.live.estimates import Delta, Estimates, prior_rows
from models.live.evidence import observe, observe_walks
from models.live.learning import learn
from models.live.model import Call, Live, predict_together
from models.live.refit import History, refit
from models.live.state import WINDOW
from models.runtime.bundle_model import load_model
from models.starter import Starter
from training.evaluation.evaluate import evaluate


@pytest.fixture(scope="module")
def histories(course):
    return list(course.histories())


@pytest.fixture(scope="module")
def trained(bundle_of):
    return load_model(bundle_of("logistic"))


@pytest.fixture(scope="module", params=["starter", "trained"])
def live(request, histories):
    base = Starter() if request.param == "starter" else request.getfixturevalue("trained")
    return Live(base, refit(base, map(History, histories[:100])))


def first_answers(live, question, results):
    """The evidence of as many new learners."""
    answers = [[Interaction(*question, bool(result))] for result in results]
    return observe(live, [live.initial_state()] * len(answers), answers)


def taught(live, evidence):
    return Live(live.base, live.estimates.updated(learn(live.estimates, evidence)))


def chances(live, questions, history=()):
    return live.predict(live.advance([live.initial_state()], [history]), [questions])[0]


def empty(base):
    return Live(base, Estimates.empty(base.version))


def test_without_estimates_it_predicts_exactly_as_the_base_model(live, histories):
    off, base = Live(live.base, None), live.base
    asked = [Question(answer.question_id, answer.skills) for answer in histories[1]]
    assert np.array_equal(chances(off, asked, histories[0]), chances(base, asked, histories[0]))
    ours, theirs = (each.score([each.initial_state()], histories[:1])[1] for each in (off, base))
    assert np.array_equal(ours, theirs)


def test_courses_that_are_read_together_get_what_each_would_alone(live, trained, histories):
    given = Delta.of_priors(prior_rows({"new": 0.9}))
    models = [
        live,
        Live(trained, None),
        empty(Starter()),
        Live(trained, refit(trained, map(History, histories[100:130])).updated(given)),
        live,
    ]
    calls = []
    for model, learners in zip(models, (500, 3, 0, 40, 1), strict=True):
        logs = [histories[n % len(histories)][: n % 30] for n in range(learners)]
        asked = [[*(Question(*a[:2]) for a in log[::4]), Question("new")][1:] for log in logs]
        states = model.advance([model.initial_state()] * learners, logs)
        rows = model.look_up([question for own in asked for question in own])
        calls.append((Call(model, states, rows, list(map(len, asked))), asked))
    together = predict_together([call for call, _ in calls])
    for (call, asked), found in zip(calls, together, strict=True):
        alone = [
            call.model.predict([s], [own])[0] for s, own in zip(call.states, asked, strict=True)
        ]
        assert found.tolist() == pytest.approx([p for own in alone for p in own], abs=1e-6)


def test_a_state_grows_only_with_questions_and_is_the_same_under_any_estimates(live, histories):
    long = [answer for history in histories[:20] for answer in history]
    off, base = Live(live.base, None), live.base
    state = live.advance([live.initial_state()], [long])
    assert state == off.advance([off.initial_state()], [long])
    own = len(state[0]) - len(base.advance([base.initial_state()], [long])[0])
    assert own < 2048 + 24 * len({answer.question_id for answer in long})


def test_a_history_in_pieces_gives_the_state_of_the_whole(histories):
    live = Live(Starter(), None)
    long = [answer for history in histories[:20] for answer in history]
    states = [live.initial_state()]
    for piece in np.split(np.arange(len(long)), [0, 1, 7, WINDOW, 3 * WINDOW + 5]):
        states = live.advance(states, [[long[place] for place in piece]])
    assert states == live.advance([live.initial_state()], [long])


def test_scoring_gives_what_is_predicted_before_each_answer(live, histories):
    long = [answer for history in histories[:5] for answer in history][: WINDOW + 30]
    long[5] = Interaction("new", ("a", "b", "c", "d"), True)
    after, (scores, none) = live.score([live.initial_state()] * 2, [long, []])
    states = live.advance([live.initial_state()] * len(long), [long[:n] for n in range(len(long))])
    predicted = live.predict(states, [[Question(*answer[:2])] for answer in long])
    assert np.allclose(scores, np.concatenate(predicted), atol=1e-5)
    assert len(none) == 0
    assert after[1] == live.initial_state()


def test_a_prediction_does_not_depend_on_what_else_is_asked(live, histories):
    bank = [Question(*answer[:2]) for answer in histories[0]] + [Question(None), Question("new")]
    states = live.advance([live.initial_state()] * 4, [*histories[:3], []]) * 300
    asked = [bank, [], bank[-3:], bank] * 300
    together = live.predict(states, asked)
    for row in (0, 1, 2, 3, 1196, 1198, 1199):
        assert np.allclose(together[row], live.predict([states[row]], [asked[row]])[0], atol=1e-5)


@pytest.mark.parametrize("batch", [1, 30])
@pytest.mark.parametrize("fresh", [False, True])
def test_thirty_answers_tell_a_hard_question_from_an_easy_one(live, histories, batch, fresh):
    live = empty(live.base) if fresh else live
    hard, easy = (Question(name, histories[0][0].skills) for name in ("hard", "easy"))
    for some in np.arange(30).reshape(-1, batch):
        live = taught(live, first_answers(live, hard, some % 15 == 7))
        live = taught(live, first_answers(live, easy, some != 7))
    low, high = chances(live, [hard, easy])
    assert low < 0.3
    assert high > 0.8


def test_a_burst_on_one_question_leaves_the_others_alone(live, histories):
    others = [Question(*answer[:2]) for answer in histories[0]]
    after = taught(live, first_answers(live, Question("easy"), np.arange(500) % 33))
    assert chances(after, [Question("easy")])[0] > 0.88
    assert np.allclose(chances(after, others), chances(live, others), atol=0.03)


def test_a_question_that_the_model_knows_follows_its_new_answers(trained, histories):
    live, known = empty(trained), Question(*histories[0][0][:2])
    assert chances(live, [known]) == pytest.approx(chances(trained, [known]), abs=1e-5)
    for _ in range(10):
        live = taught(live, first_answers(live, known, [False] * 10))
    assert chances(live, [known])[0] < 0.2


@pytest.mark.parametrize("between", [0, WINDOW + 1])
def test_one_learner_who_repeats_a_question_cannot_move_it(live, between):
    question, wrong = Question("q"), Interaction("q", (), False)
    filler = [Interaction(f"other-{n}", (), True) for n in range(between)]
    live = taught(live, first_answers(live, question, [False]))
    before, states = chances(live, [question]), [live.initial_state()]
    for _ in range(40):
        states = live.advance(states, [[wrong, *filler]])
        live = taught(live, observe(live, states, [[wrong]]))
    assert chances(live, [question]) == pytest.approx(before, abs=1e-6)


def test_evidence_adds_up_and_may_be_stale(live):
    question = Question("q", ("s",))
    halves = [first_answers(live, question, np.arange(20) % 5 == 0) for _ in range(2)]
    at_once, in_turn = (
        taught(live, halves[0] + halves[1]),
        taught(taught(live, halves[0]), halves[1]),
    )
    assert chances(at_once, [question]) == pytest.approx(chances(in_turn, [question]), abs=0.02)


def test_no_evidence_changes_nothing(live):
    after = taught(live, observe(live, [], []))
    assert after.estimates.to_bytes() == live.estimates.to_bytes()


def test_a_replica_that_applies_stored_deltas_has_the_same_estimates():
    live, random = empty(Starter()), np.random.default_rng(0)
    stored = live.estimates.to_bytes()
    replica, first, sizes = Estimates.from_bytes(stored), live.estimates, []
    for count in (20, 1500, 1500, 1500, 20):
        answers = [[Interaction(f"q{n}", ("s",), n % 3 > 0)] for n in random.choice(9000, count)]
        evidence = observe(live, [live.initial_state()] * count, answers)
        delta = learn(live.estimates, evidence)
        live = Live(live.base, live.estimates.updated(delta))
        replica = replica.updated(Delta.from_bytes(delta.to_bytes()))
        sizes.append(len(delta.to_bytes()))
    assert replica.to_bytes() == live.estimates.to_bytes()
    assert sizes[-1] == sizes[0]
    assert first.to_bytes() == stored
    bank = [Question(f"q{n}", ("s",)) for n in range(9000)]
    reloaded = Estimates.from_bytes(replica.to_bytes())
    assert np.array_equal(reloaded.difficulty(bank), live.estimates.difficulty(bank))


def test_estimates_that_are_cut_short_are_refused(live):
    with pytest.raises(ValueError, match="EOF"):
        Estimates.from_bytes(live.estimates.to_bytes()[:2000])


def test_difficulty_grows_certain_and_is_lent_to_a_skills_new_questions():
    live = empty(Starter())
    for name in "abcd":
        live = taught(live, first_answers(live, Question(name, ("hard",)), np.arange(40) < 6))
    asked = [Question("a", ("hard",)), Question("new", ("hard",)), Question("new", ("other",))]
    mean, deviation = live.estimates.difficulty(asked)
    assert mean[0] > mean[1] > mean[2]
    assert deviation[0] < deviation[1] < deviation[2]


def test_refitting_predicts_new_learners_better_than_the_starter(course, histories):
    live = Live(Starter(), refit(Starter(), map(History, histories[:150])))
    rest = course.filter(course.answers["learner_id"].rle_id() >= 150)
    assert evaluate(live, rest)["auc"] > evaluate(Starter(), rest)["auc"] + 0.03


def test_answers_that_a_model_was_trained_on_teach_as_they_did_before_it(trained, histories):
    seen = histories[:50]
    estimates = refit(trained, (History(own, trained_on=len(own)) for own in seen), seen)
    before = refit(Starter(), map(History, seen))
    assert estimates.to_bytes() == before.for_model(trained.version).to_bytes()


def test_a_swap_keeps_what_was_learned_of_new_questions(trained):
    live, question = empty(Starter()), Question("hard")
    evidence = first_answers(live, question, [False] * 30)
    assert chances(Live(trained, taught(live, evidence).estimates), [question])[0] < 0.2
    assert chances(taught(empty(trained), evidence), [question])[0] < 0.2


def test_short_histories_teach_the_same_beside_a_long_one(live, histories):
    """Alone they are scored step by step, and beside it by the model's `score`."""
    short = [histories[0][:1], [], histories[1][:7]]
    long = [answer for history in histories[2:6] for answer in history]

    def features(taught):
        return observe(live, [live.initial_state()] * len(taught), taught).rows["features"]

    alone = features(short)
    assert len(alone) > 1
    assert features([*short, long])[: len(alone)] == pytest.approx(alone, abs=1e-4)


@pytest.mark.parametrize("longest", [1, 5, 40])
def test_steps_teach_the_same_whether_or_not_they_were_scored(live, histories, longest):
    states = live.advance([live.initial_state()] * 8, [own[:3] for own in histories[:8]])
    new = [own[3 : 3 + max(longest - n, 1)] for n, own in enumerate(histories[:8])]
    scored, plain = (live.walk(states, new, scored=each)[1] for each in (True, False))
    mixed = observe_walks(live, [*scored[:1], *plain[1:5], *scored[5:]]).rows
    expected = observe_walks(live, scored).rows
    assert mixed["features"] == pytest.approx(expected["features"], abs=1e-3)
