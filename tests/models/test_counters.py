"""Each counter against a loop that follows its definition, whole and cut in two."""

from collections import defaultdict

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from models.networks.counters import (
    LATEST,
    MAX_REPEATS,
    TOTAL,
    OverallCounter,
    QuestionCounter,
    SkillCounter,
)

DECAYS = [TOTAL, 0.6, LATEST]
CUTS = st.integers(0, 30)
VALUES = st.integers(-3, 3)


def in_two(counter, cut, *inputs):
    """What one learner's counter held before each answer, and its last state."""
    state, before = counter.empty(1), []
    for piece in (slice(cut), slice(cut, None)):
        if len(inputs[0][piece]):
            found, state = counter(state, *(each[None, piece] for each in inputs))
            before.append(found[0])
    return torch.cat(before).numpy(), state


def columns(values):
    return torch.tensor(values).float().unsqueeze(1).expand(-1, len(DECAYS))


@given(st.lists(VALUES, min_size=1, max_size=30), CUTS)
def test_overall_sums_decay_with_each_answer(values, cut):
    expected = [np.zeros(3)]
    for value in values:
        expected.append(expected[-1] * DECAYS + value)
    before, state = in_two(OverallCounter(DECAYS), cut, columns(values))
    assert_allclose(np.vstack([before, state]), expected, atol=1e-5)


@given(
    st.lists(
        st.tuples(st.sets(st.sampled_from([1, 2, 3, 1024, 1025]), max_size=3), VALUES),
        min_size=1,
        max_size=30,
    ),
    CUTS,
)
def test_a_skills_sums_move_only_with_its_own_answers(answers, cut):
    counter = SkillCounter(5000, DECAYS)
    slot = {1025: 1}  # Skills share slots from here on.
    tags = [[*skills, 0, 0, 0][:3] for skills, _ in answers]
    sums, expected = defaultdict(lambda: np.zeros(3)), []
    for row, (skills, value) in zip(tags, answers, strict=True):
        expected.append([sums[slot.get(skill, skill)] for skill in row])
        for each in {slot.get(skill, skill) for skill in skills}:
            sums[each] = sums[each] * DECAYS + value
    before, table = in_two(counter, cut, torch.tensor(tags), columns([v for _, v in answers]))
    assert_allclose(before, expected, atol=1e-5)
    asked = [0, 1, 2, 3, 1024, 1025]
    found = counter.read(table, torch.tensor([[asked]]))[0, 0]
    assert_allclose(found, [sums[slot.get(skill, skill)] for skill in asked], atol=1e-5)


@pytest.mark.parametrize(("bank", "slots"), [(600, 600), (50_000, 256)])
@given(
    st.lists(st.tuples(st.sampled_from([0, 1, 1, 2, 257, 513]), st.booleans()), min_size=1), CUTS
)
def test_a_question_is_counted_until_another_takes_its_slot(bank, slots, answers, cut):
    held, expected = {}, []

    def counts(question):
        holder, pair = held.get(question % slots, (None, None))
        return pair if holder == question else np.zeros(2)

    for question, correct in answers:
        expected.append(counts(question))
        if question:
            pair = np.add(counts(question), [correct, not correct])
            held[question % slots] = question, pair.clip(max=MAX_REPEATS)
    counter = QuestionCounter(bank)
    questions, results = torch.tensor(answers).T
    before, table = in_two(counter, cut, questions, results.float())
    assert_allclose(counter.counted(torch.tensor(before)), expected)
    asked = [0, 1, 2, 3, 257, 513]
    found = counter.counted(counter.read(table, torch.tensor([asked])))[0]
    assert_allclose(found, [counts(q) for q in asked])


def test_a_state_stops_growing_with_the_bank():
    assert QuestionCounter(10**6).empty(1).nbytes == QuestionCounter(10**4).empty(1).nbytes < 600
    assert SkillCounter(10**5, DECAYS).slots == SkillCounter(10**4, DECAYS).slots
