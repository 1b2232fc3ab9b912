import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from models.interface import Question
from models.networks.laplacian import MAX_NEIGHBOURS, Laplacian
from models.networks.similarity import similar_texts
from models.vocabulary import Vocabulary


def laplacian_of(tags):
    vocabulary = Vocabulary([Question(str(n), tuple(skills)) for n, skills in enumerate(tags)])
    return Laplacian.of_skills(vocabulary.tags[1:], seed=0)


def chances(questions):
    return torch.rand(questions, 3, generator=torch.Generator().manual_seed(0), requires_grad=True)


@given(st.lists(st.sets(st.sampled_from("abcde"), max_size=3), min_size=1, max_size=15))
def test_the_penalty_and_its_gradient_are_those_of_the_papers_double_sum(tags):
    y, laplacian = chances(len(tags)), laplacian_of(tags)
    share = torch.tensor([[bool(one & other) for other in tags] for one in tags])
    expected = (share[..., None] * (y[:, None] - y[None]) ** 2).sum((0, 1))
    found = laplacian(y)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    gradients = (torch.autograd.grad(value.sum(), y) for value in (found, expected))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
    assert laplacian.pairs == share.sum() - share.diagonal().sum()


def test_the_penalty_over_texts_weighs_each_pair_by_its_similarity():
    texts = ["add fractions", "add decimals", None, "divide fractions"]
    y, weights = chances(len(texts)), torch.tensor(similar_texts(texts, seed=0).toarray())
    expected = (weights[..., None] * (y[:, None] - y[None]) ** 2).sum((0, 1))
    torch.testing.assert_close(Laplacian.of_texts(texts, seed=0)(y), expected)


def test_smoothing_moves_a_question_towards_its_neighbours_and_leaves_a_lone_one():
    rows = torch.tensor([[0.0], [4.0], [7.0], [9.0]])
    laplacian_of([{"a"}, {"a"}, {"b"}, set()]).smooth(rows, 0.5)
    assert rows.flatten().tolist() == [1, 3, 7, 9]


def test_many_questions_of_one_skill_are_one_entry():
    assert laplacian_of([{"a"}] * 20_000).weights.values().numel() == 1


def test_a_tag_that_joins_all_groups_is_sampled_without_bias():
    count = 3000
    y, laplacian = chances(count), laplacian_of([{"maths", str(n)} for n in range(count)])
    assert laplacian.weights.values().numel() < 2.1 * MAX_NEIGHBOURS * count
    complete_graph = 2 * count**2 * np.var(y.detach().numpy(), axis=0)
    assert laplacian(y).detach().numpy() == pytest.approx(complete_graph, rel=0.01)
