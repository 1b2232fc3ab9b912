import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from models.networks.similarity import NEIGHBOURS, similar_texts


@pytest.mark.parametrize(
    "texts",
    [
        [
            "Add the fractions 1/2 and 1/3.",
            "ADD THESE FRACTIONS",
            "A circle's area",
            "Area of circles",
        ],
        ["求三角形的面积", "这个三角形的面积是多少", "解下列一元二次方程", "一元二次方程有几个根"],
        ["จงหาพื้นที่ของวงกลม", "วงกลมนี้มีพื้นที่เท่าใด", "จงแก้สมการกำลังสอง", "สมการกำลังสองมีกี่คำตอบ"],
    ],
)
def test_the_nearest_question_is_the_one_on_the_same_topic(texts):
    assert similar_texts(texts, seed=0).toarray().argmax(1).tolist() == [1, 0, 3, 2]


@given(st.lists(st.none() | st.text("abc ", max_size=12), max_size=NEIGHBOURS))
def test_a_small_bank_gets_every_cosine_and_no_text_gets_none(texts):
    texts = [*texts, "abc"]
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 3), sublinear_tf=True)
    vectors = vectorizer.fit_transform(text or "" for text in texts).toarray()
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, 0)
    assert similar_texts(texts, seed=0).toarray() == pytest.approx(cosines, abs=1e-5)


def test_a_large_bank_of_templates_stays_sparse_and_joins_each_question_to_its_own_kind():
    templates = ["What is {} times {}?", "Simplify the fraction {}/{}.", "Solve x + {} = {} for x."]
    numbers = np.random.default_rng(0).integers(100, size=(1500, 2))
    texts = [templates[n % 3].format(*pair) for n, pair in enumerate(numbers)]
    edges = similar_texts(texts, seed=0).tocoo()
    assert (np.bincount(edges.row) == NEIGHBOURS).all()
    assert (edges.row != edges.col).all()
    assert np.mean(edges.row % 3 == edges.col % 3) > 0.9
