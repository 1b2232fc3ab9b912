import numpy as np
import polars as pl
import torch
from hypothesis import given
from hypothesis import strategies as st

from ingest.log import Log
from models.vocabulary import Vocabulary
from training.batches import Lanes, answered_questions, to_sequences


@given(st.lists(st.integers(1, 25), min_size=1, max_size=12), st.integers(1, 5), st.integers(2, 8))
def test_lanes_pass_over_each_learner_once_and_in_order(lengths, count, window):
    learner = np.repeat(np.arange(len(lengths)), lengths)
    ids = [f"{n:03}" for n in range(len(learner))]
    log = Log.from_rows(pl.DataFrame({"learner_id": learner, "question_id": ids, "correct": True}))
    sequences = to_sequences(log, Vocabulary(answered_questions(log)))
    lanes = Lanes(sequences, count, window, np.random.default_rng(0))

    histories, current = [], {}
    for batch in lanes.batches(torch.device("cpu")):
        for lane, fresh in enumerate(batch.fresh):
            if fresh:
                current[lane] = []
                histories.append(current[lane])
            else:
                assert len(current[lane]) % window == 0  # No padding went into the state.
            current[lane] += batch.answers.question[lane][batch.real[lane]].tolist()
    assert sorted(histories) == [
        (np.flatnonzero(learner == n) + 1).tolist() for n in range(len(lengths))
    ]


def test_a_learner_is_taken_as_often_as_asked():
    rows = {"learner_id": [0, 0, 0, 1, 2, 2], "question_id": list("abcdef"), "correct": True}
    log = Log.from_rows(pl.DataFrame(rows))
    sequences = to_sequences(log, Vocabulary(answered_questions(log)))
    lanes = Lanes(sequences, 2, 2, np.random.default_rng(0), visits=np.array([1, 3, 2]))
    places = [batch.places[batch.real.numpy()] for batch in lanes.batches(torch.device("cpu"))]
    assert np.bincount(np.concatenate(places)).tolist() == [1, 1, 1, 3, 2, 2]
